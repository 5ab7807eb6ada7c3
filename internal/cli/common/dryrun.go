package common

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/ipc"
)

// FlagDryRun is the name of the flag that DryRun returns.
const FlagDryRun = "dry-run"

// DryRun returns the flag of a command that writes to the airdress.
func DryRun() cli.Flag {
	return &cli.BoolFlag{Name: FlagDryRun, DisableDefaultText: true, Usage: "run every check, and write nothing"}
}

// PrintPassed writes the result of a dry run whose write would have been taken.
func PrintPassed(r *shell.Run) error {
	return r.Print(ipc.Rehearsed{DryRun: true, OK: true}, "It passes every check. Nothing was written.")
}

// Context marks a command's context if it was given DryRun.
func Context(ctx context.Context, r *shell.Run) context.Context {
	if r.Bool(FlagDryRun) {
		return dryrun.Begin(ctx)
	}
	return ctx
}

// Writing is shell.Command with the flag DryRun, under which run must use Context. A dry run that meets no
// fault prints only that it passed, also if it found nothing to write.
func Writing(name, usage string, argNames []string, flags []cli.Flag, run func(*shell.Run) error) *cli.Command {
	return shell.Command(name, usage, argNames, append(flags, DryRun()), func(r *shell.Run) error {
		if r.Muted = r.Bool(FlagDryRun); !r.Muted {
			return run(r)
		}
		err := dryrun.Refusal(run(r))
		if r.Muted = false; err != nil {
			return err
		}
		return PrintPassed(r)
	})
}
