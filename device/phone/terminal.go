//go:build !js

package phone

import (
	"context"
	"errors"

	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
)

// Terminal is a phone whose vault is in a state folder.
type Terminal struct {
	*Phone
	device *device.Device
}

// Profile returns the phone's profile in its folder.
func (t *Terminal) Profile() profile.Profile { return t.device.Profile }

// Folder returns the phone's folder.
func (t *Terminal) Folder() device.Folder { return t.device.Folder }

// Close closes the vault and releases its lock.
func (t *Terminal) Close() { t.device.Close() }

// Open starts the phone in a locked vault. It takes the lock over, also when it fails.
func Open(ctx context.Context, lock *device.Lock, how device.Opening) (*Terminal, error) {
	how.Phone = true
	d, err := lock.Open(ctx, how)
	if err != nil {
		lock.Release()
		return nil, err
	}
	p, err := Start(ctx, d.Member)
	if err != nil {
		d.Close()
		return nil, err
	}
	return &Terminal{Phone: p, device: d}, nil
}

// Found creates an airdress with its first phone in a folder. The root is returned to be shown, and kept nowhere.
func Found(ctx context.Context, folder device.Folder, folderSecret secret.Key, as Founding) (profile.Profile, roster.Root, error) {
	root := roster.NewRoot()
	p := profile.Profile{Name: as.Name, Pass: link.Pass{Airdress: root.Airdress()}}
	var err error
	if p.Endpoint, err = profile.Settle(link.Endpoint{URL: as.Invitation.Operator}.With(folder.Override)); err != nil {
		return p, root, err
	}
	if p.Operator, err = link.Fingerprint(ctx, p.Endpoint); err != nil {
		return p, root, errors.Join(err, folder.DropUnusedSecret(ctx))
	}
	d, err := Newcomer{Folder: folder, Secret: folderSecret, Label: as.Label}.enrol(ctx, p, func(d *device.Device) error {
		return as.Create(ctx, p.Endpoint, root, d.Member)
	})
	if err != nil {
		return p, root, err
	}
	defer d.Close()
	// The airdress exists, so its recovery code must be shown. Any later command starts the bus too.
	if _, err := Start(ctx, d.Member); err != nil {
		folder.Log.Warn("the airdress is made, but its bus is not started yet", "error", err)
	}
	return d.Profile, root, nil
}
