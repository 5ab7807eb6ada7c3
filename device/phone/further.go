//go:build !js

package phone

import (
	"context"
	"errors"
	"time"

	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
)

// Newcomer is a further phone for an airdress that exists.
type Newcomer struct {
	Folder device.Folder
	Secret secret.Key
	Label  string
}

// Occupied is the fault for a new phone in a folder that has a device of its airdress.
func Occupied(folder device.Folder) error {
	return fault.New(fault.Refused, "%s holds a device of this airdress already", folder.Dir).WithHint("use that one, or give a new --phone-dir")
}

// enrol makes the phone's vault and has admit get it into the roster. If that fails, it deletes the vault again.
func (n Newcomer) enrol(ctx context.Context, p profile.Profile, admit func(*device.Device) error) (*device.Device, error) {
	lock, err := n.Folder.LockInTurn(ctx, p, true)
	if err != nil {
		return nil, err
	}
	if n.Folder.Has(p) {
		lock.Release()
		return nil, Occupied(n.Folder)
	}
	d, err := lock.Open(ctx, device.Opening{
		Secret: n.Secret, Phone: true, Token: p.Token, Applicant: &member.Applicant{Airdress: p.Airdress, Pin: p.Roster, Role: roster.Phone, Label: n.Label},
	})
	if err != nil {
		defer lock.Release()
		return nil, errors.Join(err, lock.Erase(ctx))
	}
	if err := admit(d); err != nil {
		defer d.Close()
		return nil, errors.Join(err, d.Erase(ctx))
	}
	return d, nil
}

// Join asks one of the airdress's phones to approve this one. pending gets the code to compare.
func (n Newcomer) Join(ctx context.Context, signInLink string, wait time.Duration, pending func(protocol.Code) error) (*Terminal, error) {
	p, err := profile.Redeem(ctx, signInLink, n.Folder.Override)
	if err != nil {
		return nil, errors.Join(err, n.Folder.DropUnusedSecret(ctx))
	}
	defer n.signOut(ctx, p)
	var phone *Phone
	d, err := n.enrol(ctx, p, func(d *device.Device) (err error) {
		if phone, err = connect(ctx, d.Member); err != nil {
			return err
		}
		code, err := phone.AskToJoin(ctx, wait)
		if err == nil {
			err = pending(code)
		}
		if err != nil {
			return err
		}
		return d.AwaitApproval(ctx, code, wait)
	})
	if err != nil {
		return nil, err
	}
	// From here on it is a phone whatever fails, and any later command finishes the rest.
	finishing, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := d.Tend(finishing); err != nil {
		d.Log().Warn("the phone is approved, but has not finished joining", "error", err)
	}
	return &Terminal{Phone: phone, device: d}, nil
}

// signOut ends the sign-in that a join used, however the join ended.
func (n Newcomer) signOut(ctx context.Context, p profile.Profile) {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if err := profile.SignOut(ctx, p.Endpoint, p.Pass); err != nil {
		n.Folder.Log.Debug("the join's sign-in was not ended; its token is stored nowhere", "error", err)
	}
}

// Recover makes the only phone of the root's airdress, and returns the labels of those that it revoked.
func (n Newcomer) Recover(ctx context.Context, endpoint link.Endpoint, root roster.Root) (_ *Terminal, revoked []string, err error) {
	session, err := OpenAsRoot(ctx, endpoint, root)
	if err != nil {
		return nil, nil, errors.Join(err, n.Folder.DropUnusedSecret(ctx))
	}
	defer session.Close()
	p := profile.Profile{Name: session.Roster().Name(), Endpoint: endpoint, Pass: link.Pass{Airdress: root.Airdress(), Roster: session.Roster().Head()}}
	if p.Operator, err = link.Fingerprint(ctx, endpoint); err != nil {
		return nil, nil, errors.Join(err, n.Folder.DropUnusedSecret(ctx))
	}
	for _, other := range session.Roster().Devices() {
		if other.Role == roster.Phone && other.RevokedBy() == 0 {
			revoked = append(revoked, other.Label)
		}
	}
	var phone *Phone
	d, err := n.enrol(ctx, p, func(d *device.Device) (err error) {
		phone, err = Recover(ctx, session, root, d.Member)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if err := errors.Join(d.Tend(ctx), d.Restock(ctx)); err != nil {
		d.Log().Warn("the phone is recovered, but is not in the conversations yet", "error", err)
	}
	return &Terminal{Phone: phone, device: d}, revoked, nil
}
