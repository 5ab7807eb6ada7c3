package agent

import (
	"context"

	"github.com/airdress/airdress/device/host"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/operator/store"
)

// signInUnlessRestored leaves signing in until the host runs, if there was a restore: that ends every sign-in, and a device brings back its own.
func (u *upward) signInUnlessRestored() (*store.Restore, error) {
	root := u.phone.profile.Airdress
	served, err := u.operator.Find(root.String())
	if err != nil {
		return nil, err
	}
	_, signedIn, err := profile.Lookup(u.folders.SignIns, root)
	if err != nil {
		return nil, err
	} else if signedIn && served[0].Incarnation > 0 {
		return &served[0].Restore, nil
	}
	return nil, u.signIn()
}

// carryOn lets the host put back its roster, and then has the terminal phone do its part. Without it the operator must still serve, for the other phones.
func (u *upward) carryOn(h *host.Host, restored *store.Restore) error {
	h.Status(u.Ctx())
	if err := u.signIn(); err != nil || restored.Hold == nil {
		return err
	}
	if u.retired {
		u.Note("The operator was restored from a backup. Open each of your phones, so that the bus can go on.")
		return nil
	}
	u.Note("The operator was restored from a backup, so the phone starts the bus again.")
	if err := u.phone.use(u.Run, func(context.Context, *phone.Phone) error { return nil }); err != nil {
		u.Note("The phone could not be used (%v). Run `airdress-agent phone devices` in another terminal.", err)
	}
	return nil
}
