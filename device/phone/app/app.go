// Package app is the web phone without its page and its browser: a phone over
// any Storage, and the calls by which a page uses it. Package web says how the parts fit.
package app

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/vault"
)

// Storage holds one phone. Only one App at a time may have it.
type Storage interface {
	vault.Store
	// Secret returns the key that seals the rows, and makes it if there is none.
	Secret() (secret.Key, error)
	// Erase deletes the rows and the key.
	Erase() error
}

// App is safe for concurrent use.
type App struct {
	storage Storage
	log     *slog.Logger
	// changed tells the page to look again. It must not block.
	changed func()
	// entering is held while the phone is made or erased.
	entering sync.Mutex

	mu   sync.Mutex // guards the fields below
	home home
	// phone is nil until there is one. Then broken says why the stored one does not open, if there is one.
	phone  *phone.Phone
	broken error
	// refusal is why no phone approved this one.
	refusal  error
	requests []phone.Request
	previews map[protocol.LogID]preview
}

// home is where the phone belongs. It is one sealed row beside the vault's.
type home struct {
	Operator string        `cbor:"1,keyasint"`
	Airdress protocol.Hash `cbor:"2,keyasint"`
	// Token and Code are kept while the phone waits for approval, which so outlasts a reload.
	Token secret.Key    `cbor:"3,keyasint,omitzero"`
	Code  protocol.Code `cbor:"4,keyasint,omitzero"`
	// Fresh is set from the join until the owner has said what becomes of the terminal phones.
	Fresh bool `cbor:"5,keyasint,omitempty"`
	// Fingerprint is that by which the operator is known at a new address.
	Fingerprint protocol.Hash `cbor:"6,keyasint,omitzero"`
}

// homeKey is in none of the vault's tables, which are letters.
const homeKey = "\x00"

// Open starts the phone that is in the storage, if there is one. It does not wait for the operator.
func Open(storage Storage, log *slog.Logger, changed func()) *App {
	a := &App{storage: storage, log: log, changed: changed}
	a.broken = a.resume()
	return a
}

func (a *App) resume() error {
	rows, err := a.storage.Scan([]byte(homeKey), []byte(homeKey+"\x00"), 1)
	if len(rows) == 0 {
		return err
	}
	key, err := a.storage.Secret()
	if err != nil {
		return err
	}
	plain, err := homeSeal(key).Open(rows[0].Value, nil)
	if err != nil {
		return fault.New(fault.KeyMissing, "the browser has lost the key that sealed this phone")
	}
	if a.home, err = protocol.Decode[home](plain); err != nil {
		return err
	}
	m, err := a.openMember(a.home.Airdress, nil)
	if err != nil {
		return err
	}
	p, err := phone.Launch(m)
	if err == nil {
		a.adopt(p)
	}
	return err
}

func homeSeal(key secret.Key) secret.Key { return key.Derive(protocol.LabelPrefix+"app home", nil) }

// changeHome stores a change, and only then lets it be seen.
func (a *App) changeHome(change func(*home)) error {
	key, err := a.storage.Secret()
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	next := a.home
	change(&next)
	row := vault.Row{Key: []byte(homeKey), Value: homeSeal(key).Seal(protocol.Encode(next), nil)}
	if err := a.storage.Commit([]vault.Row{row}, vault.Erasing); err != nil {
		return err
	}
	a.home = next
	return nil
}

func (a *App) whereabouts() home {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.home
}

// openMember opens the vault, and first gives it keys if there is an applicant.
func (a *App) openMember(airdress protocol.Hash, applicant *member.Applicant) (*member.Member, error) {
	key, err := a.storage.Secret()
	if err != nil {
		return nil, err
	}
	v, err := vault.Open(a.storage, key, airdress)
	if err == nil && applicant != nil {
		_, err = member.Enrol(v, *applicant)
	}
	if err != nil {
		return nil, err
	}
	// It is not Resident, because a broken topic must not keep the owner from revoking.
	return member.Open(member.Config{
		Vault: v, Now: time.Now, Log: a.log, OnCatchUp: func(int) { a.changed() },
		Locate: func() (link.Endpoint, secret.Key) {
			at := a.whereabouts()
			return link.Endpoint{URL: at.Operator}, at.Token
		},
	})
}

// adopt makes a running phone the app's.
func (a *App) adopt(p *phone.Phone) {
	a.mu.Lock()
	a.phone, a.requests, a.previews = p, nil, map[protocol.LogID]preview{}
	a.mu.Unlock()
	go a.relayChanges(p)
	go a.awaitApproval(p)
	go keepDoing(p, a.fetchRequests)
	go keepDoing(p, func(ctx context.Context, p *phone.Phone) error { return errors.Join(p.Tend(ctx), p.OnBus(ctx)) })
}

func (a *App) current() *phone.Phone {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.phone
}

func (a *App) relayChanges(p *phone.Phone) {
	defer a.changed()
	for {
		changed, stepped := p.Changed(), p.Bus.TeamChanged()
		a.changed()
		select {
		case <-changed:
		case <-stepped:
		case <-p.Heard:
		case <-p.Posted:
		case <-p.Done():
			return
		}
	}
}

// keepDoing runs a chore after each change, and now and then, while the phone is connected and in good standing.
func keepDoing(p *phone.Phone, chore func(context.Context, *phone.Phone) error) {
	const retry = 3 * time.Second
	for p.Err() == nil {
		changed, pause := p.Changed(), time.Minute
		if p.Connected() && p.Standing() == roster.Approved {
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			if err := chore(ctx, p); err != nil {
				p.Log().Debug("a chore failed", "error", err)
				changed, pause = nil, retry
			}
			cancel()
		}
		select {
		case <-changed:
		case <-time.After(pause):
		case <-p.Done():
		}
	}
}

// erase stops the phone, if one runs, and deletes it. It needs a.entering.
func (a *App) erase() error {
	if p := a.current(); p != nil {
		p.Close()
	}
	err := a.storage.Erase()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.home, a.phone, a.broken, a.refusal = home{}, nil, err, nil
	return err
}
