package client

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/profile"
)

func moveCommand() *cli.Command {
	return shell.Command("move", "give this machine's sign-in, device and phone the operator's new address", []string{"URL"},
		[]cli.Flag{common.StateDir(), common.PhoneDir()}, move)
}

func move(r *shell.Run) error {
	folders, err := common.Folders(r)
	if err != nil {
		return err
	}
	p, err := profile.Select(r.Airdress, folders.SignIns, folders.Agent, folders.Phone)
	if err != nil {
		return err
	}
	to, err := profile.Settle(link.Endpoint{URL: r.Arg(0), CAFile: shell.Path(r.CAFile)})
	if err != nil {
		return err
	}
	ctx, cancel := r.Bounded()
	defer cancel()
	if err := link.CheckMove(ctx, to, p.Operator); err != nil {
		return err
	}
	var moved []string
	for _, holder := range []struct{ name, folder string }{{"sign-in", folders.SignIns}, {"device", folders.Agent}, {"phone", folders.Phone}} {
		if found, err := profile.Move(holder.folder, p.Airdress, to); err != nil {
			return err
		} else if found {
			moved = append(moved, holder.name)
		}
	}
	return r.Print(map[string]any{"airdress": p.Name, "operator": to.URL, "moved": moved},
		"%q is now at %s for this machine's %s.\nWhatever is running follows when it next dials.", p.Name, to.URL, strings.Join(moved, " and "))
}
