package agent

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/device/keystore"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

func phoneLabelFlag() cli.Flag {
	return &cli.StringFlag{Name: "label", Value: defaultPhoneLabel, Usage: "this phone's `LABEL`"}
}

func phoneKeyCommands() []*cli.Command {
	return []*cli.Command{
		shell.Command("join", "become a further phone, with a sign-in link and another phone's approval", []string{"LINK"},
			[]cli.Flag{phoneLabelFlag(), waitFlag()}, joinPhone),
		shell.Command("recover", "replace every phone, with the recovery code; it is asked for unless it is given", []string{"[CODE...]"},
			[]cli.Flag{phoneLabelFlag()}, recoverPhone),
		shell.Command("passphrase", "give the phone a passphrase, or change it", nil, nil, setPassphrase),
	}
}

func newcomer(r *shell.Run) (n phone.Newcomer, err error) {
	n.Label = labelFrom(r.String("label"))
	if err := roster.CheckNames(n.Label, ""); err != nil {
		return n, err
	}
	if n.Folder, err = phoneFolder(r); err == nil {
		n.Secret, err = newPhoneSecret(r, n.Folder)
	}
	return n, err
}

func joinPhone(r *shell.Run) error {
	if _, err := protocol.ParseLink(r.Arg(0), protocol.ForSignIn); err != nil {
		return err
	}
	n, err := newcomer(r)
	if err != nil {
		return err
	}
	t, err := n.Join(r.Ctx(), r.Arg(0), r.Seconds("wait"), func(code protocol.Code) error {
		return r.Event("pending", map[string]any{"code": code, "kind": roster.PhoneJoin},
			"Approve this code on one of your phones, after comparing it with the one shown there:\n  airdress-agent phone approve %s", code)
	})
	if err != nil {
		return err
	}
	name, id := t.Roster().Name(), t.ID()
	t.Close() // whoever reads the event may use the phone at once
	return r.Event("approved", map[string]any{"airdress": name, "device_id": id}, "This is now a phone of %q. It reads chat from now on.", name)
}

func recoverPhone(r *shell.Run) (err error) {
	code := strings.Join(r.Args().Slice(), " ")
	if code == "" {
		if code, err = r.Secret("Recovery code:"); err != nil {
			return err
		}
	}
	root, err := roster.ParseRecoveryCode(code)
	if err != nil {
		return err
	}
	folders, err := common.Folders(r)
	if err != nil {
		return err
	}
	known, _ := profile.Select(root.Airdress().String(), folders.SignIns, folders.Agent) // --operator-url does as well
	if known.With(common.Override(r)).URL == "" {
		return fault.New(fault.Usage, "this machine knows no airdress that has this recovery code").WithHint("check the code, and name the operator with --operator-url URL")
	}
	endpoint, err := profile.Settle(known.With(common.Override(r)))
	if err == nil && r.Interactive() {
		err = r.Confirm("Make a new phone here, and revoke every other phone?", r.Bool("yes"))
	}
	if err != nil {
		return err
	}
	n, err := newcomer(r)
	if err != nil {
		return err
	}
	// It reads the whole history of the bus's keys.
	ctx, cancel := context.WithTimeout(r.Ctx(), max(r.Timeout, defaultWait))
	defer cancel()
	t, revoked, err := n.Recover(ctx, endpoint, root)
	if err != nil {
		return err
	}
	defer t.Close()
	return r.Print(map[string]any{"airdress": t.Roster().Name(), "device_id": t.ID(), "revoked": append([]string{}, revoked...)},
		"This is now the only phone of %q, and the bus is as it was. Past chat is gone; a running agent adds the phone to its conversations.\n"+
			"Check that you know every device: airdress-agent phone devices", t.Roster().Name())
}

func setPassphrase(r *shell.Run) error {
	v, err := findPhone(r, r.Airdress)
	if err == nil {
		err = v.unlock(r.Ctx())
	}
	if err == nil {
		err = keystore.Protect(r.Ctx(), v.folder.Dir, v.secret, keystore.Options{Passphrase: func() (string, error) { return choosePassphrase(r) }})
	}
	if err != nil {
		return err
	}
	return r.Print(map[string]any{"keys": keystore.Passphrase}, "The phone's key is sealed with its passphrase. A copy that was made before stays as good as it was.")
}

func standingCommand(name, usage, done string, change func(*phone.Phone, context.Context, string) (*roster.Device, error)) *cli.Command {
	return shell.Command(name, usage, []string{"DEVICE"}, nil, onPhone(func(ctx context.Context, r *shell.Run, p *phone.Phone) error {
		device, err := change(p, ctx, r.Arg(0))
		if err != nil {
			return err
		}
		return r.Print(p.Roster().Summary(device, p.Now()), "%q %s", device.Label, done)
	}))
}
