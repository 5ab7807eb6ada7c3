package agent

import (
	"context"
	"errors"
	"sync/atomic"
	"unicode/utf8"

	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/keystore"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
)

const (
	defaultName       = "home"
	defaultPhoneLabel = "Terminal phone on {host}"
	shortestPhrase    = 8
	// goodPace is how many records a time-out must bring to earn another, so that a trickle cannot hold a command for ever.
	goodPace = 100
)

// phoneVault is a terminal phone whose secret has been read.
type phoneVault struct {
	folder  device.Folder
	profile profile.Profile
	secret  secret.Key
}

func phoneFolder(r *shell.Run) (device.Folder, error) {
	folders, err := common.Folders(r)
	if err != nil {
		return device.Folder{}, err
	}
	folder, err := folderAt(r, folders.Phone)
	folder.Keys.Passphrase = func() (string, error) { return r.Secret("The phone's passphrase:") }
	return folder, err
}

// findPhone returns the phone of an airdress, still locked.
func findPhone(r *shell.Run, airdress string) (v phoneVault, err error) {
	if v.folder, err = phoneFolder(r); err != nil {
		return v, err
	}
	if v.profile, err = profile.Select(airdress, v.folder.Dir); fault.Is(err, fault.NotSignedIn) && airdress == "" {
		err = fault.New(fault.NotSignedIn, "there is no terminal phone in %s", v.folder.Dir).
			WithHint("run this where the phone is, or create an airdress with `airdress-agent up` or `airdress-agent phone init LINK`")
	}
	return v, err
}

func (v *phoneVault) unlock(ctx context.Context) (err error) {
	if v.secret.IsZero() {
		v.secret, err = keystore.Open(ctx, v.folder.Dir, v.folder.Keys)
	}
	return err
}

// keeping says what protects the phone's key.
func (v *phoneVault) keeping() string {
	kind, where, err := keystore.Describe(v.folder.Dir)
	switch {
	case err != nil:
		return "The phone's key cannot be found in " + v.folder.Dir + "."
	case kind == keystore.Passphrase:
		return "The phone's key is sealed with its passphrase."
	}
	return "The phone's key is in " + where + ".\nIt has no passphrase, so any program that runs as you can approve devices; `airdress-agent phone passphrase` adds one."
}

// here ends a suggested command, so that it concerns this phone.
func (v *phoneVault) here(r *shell.Run) string {
	return common.Here(r, v.profile, "phone-dir", v.folder.Dir)
}

// open starts the phone, or releases the lock.
func (v *phoneVault) open(ctx context.Context, lock *device.Lock) (*phone.Terminal, error) {
	t, err := phone.Open(ctx, lock, device.Opening{Secret: v.secret})
	if err == nil {
		t.Exposed = !hasPassphrase(v.folder.Dir)
	}
	return t, err
}

func hasPassphrase(dir string) bool {
	kind, _, err := keystore.Describe(dir)
	return err == nil && kind == keystore.Passphrase
}

// use runs work on the open phone, within the command's time-out. A try that runs out with
// nothing written, while the phone is catching up at a good pace, is followed by another.
func (v *phoneVault) use(r *shell.Run, work func(context.Context, *phone.Phone) error) error {
	if err := v.unlock(r.Ctx()); err != nil {
		return err
	}
	var brought atomic.Int64
	show, earlier := v.folder.OnCatchUp, 0
	v.folder.OnCatchUp = func(records int) {
		brought.Store(int64(records))
		show(earlier + records)
	}
	defer func() { v.folder.OnCatchUp = show }()
	for {
		late, err := v.try(r, work)
		records := int(brought.Swap(0))
		if !late || !fault.Is(err, fault.Unreachable) || records < goodPace {
			return err
		}
		earlier += records
		r.Note("Still catching up: %d records so far.", earlier)
	}
}

// try gives opening the phone one time-out, and work another.
func (v *phoneVault) try(r *shell.Run, work func(context.Context, *phone.Phone) error) (late bool, err error) {
	within := func(step func(context.Context) error) {
		ctx, cancel := r.Bounded()
		defer cancel()
		err = step(ctx)
		late = errors.Is(ctx.Err(), context.DeadlineExceeded)
	}
	var t *phone.Terminal
	within(func(ctx context.Context) error {
		lock, err := v.folder.LockInTurn(ctx, v.profile, true)
		if err == nil {
			t, err = v.open(ctx, lock)
		}
		return err
	})
	if err == nil {
		defer t.Close()
		within(func(ctx context.Context) error { return work(common.Context(ctx, r), t.Phone) })
	}
	return late, err
}

type phoneCommand func(context.Context, *shell.Run, *phone.Phone) error

func onPhone(run phoneCommand) func(*shell.Run) error {
	return func(r *shell.Run) error {
		v, err := findPhone(r, r.Airdress)
		if err != nil {
			return err
		}
		return v.use(r, func(ctx context.Context, p *phone.Phone) error { return run(ctx, r, p) })
	}
}

// choosePassphrase asks a person twice, and takes one line from a script.
func choosePassphrase(r *shell.Run) (string, error) {
	if r.Interactive() {
		r.Note("The phone approves devices, so it gets a passphrase that your agents do not know.")
	}
	for {
		first, err := r.Secret("New passphrase:")
		switch short := utf8.RuneCountInString(first) < shortestPhrase; {
		case err != nil:
			return "", err
		case short && r.Interactive():
			r.Note("It needs at least %d characters.", shortestPhrase)
			continue
		case short:
			return "", fault.New(fault.Invalid, "a passphrase needs at least %d characters", shortestPhrase).WithHint("choose a few words that others cannot guess")
		case !r.Interactive():
			return first, nil
		}
		if second, err := r.Secret("The same again:"); err != nil || second == first {
			return first, err
		}
		r.Note("The two differ.")
	}
}

// newPhoneSecret returns the secret for a new phone. A folder's first gets a passphrase, unless a script makes it.
func newPhoneSecret(r *shell.Run, folder device.Folder) (secret.Key, error) {
	if _, _, err := keystore.Describe(folder.Dir); err != nil && r.Interactive() && !r.Bool("yes") {
		folder.Keys = keystore.Options{Kind: keystore.Passphrase, Passphrase: func() (string, error) { return choosePassphrase(r) }}
	}
	return folder.NewSecret(r.Ctx())
}

// foundAirdress creates an airdress and its phone, and returns the root for its recovery code to be shown.
func foundAirdress(r *shell.Run, folder device.Folder, link, name, label string) (v phoneVault, root roster.Root, err error) {
	as := phone.Founding{Name: protocol.CleanLabel(name), Label: labelFrom(label)}
	if as.Invitation, err = protocol.ParseLink(link, protocol.ForSetup); err == nil {
		err = as.Check()
	}
	if err != nil {
		return v, root, err
	}
	v.folder = folder
	if v.secret, err = newPhoneSecret(r, folder); err != nil {
		return v, root, err
	}
	ctx, cancel := r.Bounded()
	defer cancel()
	v.profile, root, err = phone.Found(ctx, folder, v.secret, as)
	return v, root, err
}

const recoveryAdvice = "The airdress %q is made. This is its recovery code, shown only now; keep it off this machine:\n\n  %s\n"

func initPhone(r *shell.Run) error {
	folder, err := phoneFolder(r)
	if err != nil {
		return err
	}
	v, root, err := foundAirdress(r, folder, r.Arg(0), r.String("name"), r.String("label"))
	if err != nil {
		return err
	}
	return r.Print(map[string]any{"airdress": v.profile.Name, "fingerprint": v.profile.Airdress, "recovery_code": root.RecoveryCode()},
		recoveryAdvice+"\n%s\nNext, sign a machine in: airdress-agent phone link%s", v.profile.Name, root.RecoveryCode(), v.keeping(), v.here(r))
}
