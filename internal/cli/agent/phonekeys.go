package agent

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/keystore"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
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

// newcomer returns the phone that the flags describe, still without its secret.
func newcomer(r *shell.Run) (n phone.Newcomer, err error) {
	n.Label = labelFrom(r.String("label"))
	if err = roster.CheckNames(n.Label, ""); err == nil {
		n.Folder, err = phoneFolder(r)
	}
	return n, err
}

func joinPhone(r *shell.Run) error {
	invitation, err := protocol.ParseLink(r.Arg(0), protocol.ForSignIn)
	if err != nil {
		return err
	}
	n, err := newcomer(r)
	if err != nil {
		return err
	}
	// The link works once, so this is checked before it is spent.
	if n.Folder.Has(profile.Profile{Pass: link.Pass{Airdress: invitation.Airdress}}) {
		return phone.Occupied(n.Folder)
	}
	if n.Secret, err = newPhoneSecret(r, n.Folder); err != nil {
		return err
	}
	t, err := n.Join(r.Ctx(), r.Arg(0), r.Seconds("wait"), func(code protocol.Code) error {
		return r.Event("pending", map[string]any{"code": code, "kind": roster.PhoneJoin},
			"Approve this code on one of your phones, after comparing it with the one shown there:\n  airdress-agent phone approve %s", code)
	})
	if err != nil {
		return err
	}
	name, id, v := t.Roster().Name(), t.ID(), phoneVault{folder: n.Folder}
	t.Close() // whoever reads the event may use the phone at once
	return r.Event("approved", map[string]any{"airdress": name, "device_id": id},
		"This is now a phone of %q. It reads chat from now on.\n%s", name, v.keeping())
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
	n, err := newcomer(r)
	if err != nil {
		return err
	}
	endpoint, known, err := findByRoot(r, root)
	if err == nil {
		err = makeRoom(r, n.Folder, known)
	}
	if err == nil {
		n.Secret, err = newPhoneSecret(r, n.Folder)
	}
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
	v := phoneVault{folder: n.Folder, profile: t.Profile()}
	return r.Print(map[string]any{"airdress": t.Roster().Name(), "device_id": t.ID(), "revoked": append([]string{}, revoked...)},
		"This is now the only phone of %q, and the bus is as it was. Past chat is gone; a running agent adds the phone to its conversations.\n"+
			"%s\nCheck that you know every device: airdress-agent phone devices%s",
		t.Roster().Name(), v.keeping(), v.here(r))
}

// findByRoot returns the operator and the roster of a recovery code's airdress, and so proves the code.
func findByRoot(r *shell.Run, root roster.Root) (endpoint link.Endpoint, _ *roster.Roster, err error) {
	folders, err := common.Folders(r)
	if err != nil {
		return endpoint, nil, err
	}
	known, _ := profile.Select(root.Airdress().String(), folders.SignIns, folders.Agent, folders.Phone) // --operator-url does as well
	if endpoint = known.With(common.Override(r)); endpoint.URL == "" {
		return endpoint, nil, fault.New(fault.Usage, "this machine knows no airdress that has this recovery code").
			WithHint("check the code, and name the operator with --operator-url URL")
	}
	if endpoint, err = profile.Settle(endpoint); err != nil {
		return endpoint, nil, err
	}
	ctx, cancel := r.Bounded()
	defer cancel()
	session, err := phone.OpenAsRoot(ctx, endpoint, root)
	if err != nil {
		return endpoint, nil, err
	}
	defer session.Close()
	return endpoint, session.Roster(), nil
}

// makeRoom gets consent to a recovery, and deletes the airdress's earlier phone from the folder. That needs no passphrase.
func makeRoom(r *shell.Run, folder device.Folder, known *roster.Roster) error {
	held, err := profile.Load(folder.Dir)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(held, func(p profile.Profile) bool { return p.Airdress == known.Airdress() })
	switch {
	case at < 0:
		return r.Confirm("Make a new phone here, and revoke every other phone?", r.Bool("yes") || !r.Interactive())
	case !known.IsPhone(held[at].Device):
		return phone.Occupied(folder)
	case len(held) > 1:
		return fault.New(fault.Refused, "%s holds this airdress's phone under one key with those of others", folder.Dir).WithHint("give a new --phone-dir")
	}
	if err := r.Confirm("Delete the phone that is here with its chat, make a new one, and revoke every other phone?", r.Bool("yes")); err != nil {
		return err
	}
	ctx, cancel := r.Bounded()
	defer cancel()
	lock, err := folder.LockInTurn(ctx, held[at], true)
	if err != nil {
		return err
	}
	defer lock.Release()
	return lock.Erase(ctx)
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
	return common.Writing(name, usage, []string{"DEVICE"}, nil, onPhone(func(ctx context.Context, r *shell.Run, p *phone.Phone) error {
		device, err := change(p, ctx, r.Arg(0))
		if err != nil {
			return err
		}
		return r.Print(p.Roster().Summary(device, p.Now()), "%q %s", device.Label, done)
	}))
}
