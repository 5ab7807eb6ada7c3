// Package agent holds the commands of `airdress-agent`.
package agent

import (
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/keystore"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/protocol"
)

// Main runs the binary and returns its exit status.
func Main(args []string) int {
	return shell.Main("airdress-agent", "this machine's device, and the terminal phone", append([]*cli.Command{
		upCommand(), deviceCommands(), phoneCommands(), serviceCommands(),
	}, shell.Elsewhere("airdress", "auth", "setup", "doctor", "bus", "inbox", "operator")...), args)
}

func keystoreFlag() cli.Flag {
	return &cli.StringFlag{Name: "keystore", EnvVars: []string{"AIRDRESS_KEYSTORE"}, Usage: "the `PLACE` for a new key: auto, keyring or file (default auto)"}
}

// folderAt returns a state folder, with the command line's say on it.
func folderAt(r *shell.Run, dir string) (device.Folder, error) {
	kind, err := keystore.ParseKind(r.String("keystore"))
	return device.Folder{
		Dir: dir, Override: common.Override(r), Now: time.Now, Log: r.Log, OnCatchUp: showCatchUp(r),
		Keys: keystore.Options{Kind: kind, ConsentToFile: func() error {
			return r.Confirm("This machine has no keyring. Keep the key in a file that only you can read?", r.Bool("yes"))
		}},
	}, err
}

// showCatchUp tells a person of each further ten thousand records.
func showCatchUp(r *shell.Run) func(records int) {
	const step = 10_000
	shown := 0
	return func(records int) {
		if records/step > shown {
			r.Note("Catching up: %d records so far.", records/step*step)
		}
		shown = records / step
	}
}

// labelFrom fills {host} in a template.
func labelFrom(template string) string {
	host, _ := os.Hostname() // a label does without
	host, _, _ = strings.Cut(host, ".")
	return protocol.CleanLabel(strings.ReplaceAll(template, "{host}", host))
}
