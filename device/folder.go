// Package device opens a device's state folder: its secret, and for each
// airdress a lock and a vault. The host and the terminal phone both run on one.
package device

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/airdress/airdress/device/keystore"
	"github.com/airdress/airdress/device/vaultfile"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/vault"
	"github.com/airdress/airdress/ipc"
)

// Folder is a state folder, and what its devices run with.
type Folder struct {
	Dir string
	// SignIns is the folder of the machine's sign-ins, if the devices follow them.
	SignIns string
	// Override holds what was given on the command line.
	Override link.Endpoint
	Keys     keystore.Options
	// OnCatchUp is member.Config's.
	OnCatchUp func(records int)
	Now       func() time.Time
	Log       *slog.Logger
}

func (f Folder) path(p profile.Profile, extension string) string {
	return filepath.Join(f.Dir, p.Key()+extension)
}

func (f Folder) vaultPath(p profile.Profile) string { return f.path(p, ".vault") }

// Has reports whether the folder holds a device of the airdress.
func (f Folder) Has(p profile.Profile) bool {
	_, err := os.Stat(f.vaultPath(p))
	return err == nil
}

// NewSecret returns the folder's secret, and makes it if the folder holds nothing that an earlier one sealed.
func (f Folder) NewSecret(ctx context.Context) (secret.Key, error) {
	if devices, err := profile.Load(f.Dir); err != nil {
		return secret.Key{}, err
	} else if len(devices) > 0 {
		return keystore.Open(ctx, f.Dir, f.Keys)
	}
	return keystore.Create(ctx, f.Dir, f.Keys)
}

// locate returns the newest address and token, so that a running device follows a new sign-in.
func (f Folder) locate(p profile.Profile) (link.Endpoint, secret.Key) {
	for _, folder := range []string{f.Dir, f.SignIns} {
		if folder == "" {
			continue
		}
		if newer, found, err := profile.Lookup(folder, p.Airdress); err != nil {
			f.Log.Warn("cannot read the profiles", "error", err)
		} else if found {
			p = newer
		}
	}
	return p.With(f.Override), p.Token
}

// Device is an open vault and the member that lives in it, not yet started.
type Device struct {
	*member.Member
	*Lock
	file    *vaultfile.File
	closing sync.Once
}

// Opening says how to open a vault.
type Opening struct {
	// Secret is the folder's.
	Secret secret.Key
	// Applicant, if set, gives a new vault its keys.
	Applicant *member.Applicant
	Resident  bool
	// Phone says that the vault is a phone's. Otherwise it must be an agent's.
	Phone bool
	// Token is the sign-in of a phone that waits for approval. It is never stored.
	Token secret.Key
	// Host is what a host says of itself.
	Host ipc.Welcome
}

// Open opens the locked vault. After a failure the caller still holds the lock.
func (l *Lock) Open(ctx context.Context, how Opening) (*Device, error) {
	f, p := l.Folder, l.Profile
	if how.Applicant == nil && !f.Has(p) {
		return nil, roster.NotApproved.Err()
	}
	file, err := vaultfile.Open(ctx, f.vaultPath(p))
	if err != nil {
		return nil, err
	}
	d := &Device{Lock: l, file: file}
	v, err := vault.Open(file, how.Secret, p.Airdress)
	if err == nil && how.Applicant != nil {
		err = l.enrol(v, *how.Applicant)
	}
	if err == nil {
		d.Member, err = member.Open(member.Config{
			Vault: v, Resident: how.Resident, OnCatchUp: f.OnCatchUp, Now: f.Now, Log: f.Log,
			Locate: func() (link.Endpoint, secret.Key) {
				endpoint, token := f.locate(p)
				if !how.Token.IsZero() {
					token = how.Token
				}
				return endpoint, token
			},
		})
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	// A host on a phone's keys would lend them to every editor, and its leaving would delete them.
	if role := d.Card().Role; how.Phone != (role == roster.Phone) {
		d.shut()
		return nil, fault.New(fault.Refused, "%s is the %s's folder", f.Dir, role).
			WithHint("give --state-dir and --phone-dir a folder each")
	}
	return d, nil
}

func (l *Lock) enrol(v *vault.Vault, as member.Applicant) error {
	card, err := member.Enrol(v, as)
	if err != nil {
		return err
	}
	own := l.Profile
	own.Token, own.Device = secret.Key{}, card.ID()
	own, err = profile.Save(l.Folder.Dir, own)
	l.Profile.Name, l.Profile.Device = own.Name, own.Device
	return err
}

// shut stops the member and closes the vault, and keeps the lock.
func (d *Device) shut() {
	d.closing.Do(func() {
		d.Member.Close()
		if err := d.file.Close(); err != nil {
			d.Folder.Log.Warn("closing the vault failed", "error", err)
		}
	})
}

// Close stops the member, closes the vault and releases the lock.
func (d *Device) Close() {
	d.shut()
	d.Release()
}

// Erase stops the member and deletes its keys and history. Close must still be called.
func (d *Device) Erase(ctx context.Context) error {
	d.shut()
	return d.Lock.Erase(ctx)
}

// Erase deletes a vault that is not open, and the folder's secret with the last one.
func (l *Lock) Erase(ctx context.Context) error {
	if err := vaultfile.Remove(l.Folder.vaultPath(l.Profile)); err != nil {
		return err
	}
	if _, err := profile.Remove(l.Folder.Dir, l.Profile.Airdress); err != nil {
		return err
	}
	return l.Folder.DropUnusedSecret(ctx)
}

// DropUnusedSecret deletes the folder's secret if it seals no vault.
func (f Folder) DropUnusedSecret(ctx context.Context) error {
	if left, err := profile.Load(f.Dir); err != nil || len(left) > 0 {
		return err
	}
	if err := keystore.Destroy(context.WithoutCancel(ctx), f.Dir); err != nil {
		f.Log.Warn("the folder's secret could not be removed, but it now opens nothing", "error", err)
	}
	return nil
}
