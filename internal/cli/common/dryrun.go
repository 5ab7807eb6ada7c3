package common

import (
	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/ipc"
)

// FlagDryRun is the name of the flag that DryRun returns.
const FlagDryRun = "dry-run"

// DryRun returns the flag of a command that writes to the bus or to chat.
func DryRun() cli.Flag {
	return &cli.BoolFlag{Name: FlagDryRun, DisableDefaultText: true, Usage: "run every check, and write nothing"}
}

// PrintPassed writes the result of a dry run whose write would have been taken.
func PrintPassed(r *shell.Run) error {
	return r.Print(ipc.Rehearsed{DryRun: true, OK: true}, "It passes every check. Nothing was written.")
}
