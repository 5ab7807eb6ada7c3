package operator

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/operator/store"
)

// Admin is what whoever runs the operator can do with its data folder, whether or not it is serving.
type Admin struct {
	store *store.Store
	now   func() time.Time
}

// OpenAdmin opens the data of an operator that has served before.
func OpenAdmin(ctx context.Context, dataDir string) (*Admin, error) {
	if !store.Exists(dataDir) {
		return nil, errNoData(dataDir)
	}
	if err := checkNotMoved(dataDir); err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, dataDir)
	if err != nil {
		return nil, err
	}
	return AdminOf(db), nil
}

// AdminOf returns the Admin of an open database, which its Close closes.
func AdminOf(db *store.Store) *Admin { return &Admin{store: db, now: time.Now} }

// Close closes the database.
func (a *Admin) Close() error { return a.store.Close() }

// Airdresses returns the airdresses, oldest first.
func (a *Admin) Airdresses() ([]store.Airdress, error) { return a.store.Airdresses() }

// Invite returns a one-time setup link for another airdress.
func (a *Admin) Invite() (string, error) { return a.setupLink(false) }

// FirstSetupLink returns a setup link that works only while no airdress exists, or "" if one does.
func (a *Admin) FirstSetupLink() (string, error) {
	if existing, err := a.Airdresses(); err != nil || len(existing) > 0 {
		return "", err
	}
	return a.setupLink(true)
}

func (a *Admin) setupLink(firstOnly bool) (link string, err error) {
	invitation := protocol.Invitation{Secret: secret.New()}
	err = a.store.Update(func(q store.Queries) error {
		if invitation.Operator, err = q.PublicURL(); err != nil {
			return err
		}
		return q.AddSetupLink(protocol.TokenHash(invitation.Secret), firstOnly, protocol.At(a.now()).Add(protocol.SetupLinkLife))
	})
	return invitation.Link(protocol.ForSetup), err
}

// Find returns the airdresses with a name, or whose fingerprint starts with it. An empty name finds all.
func (a *Admin) Find(name string) ([]store.Airdress, error) {
	all, err := a.Airdresses()
	name = protocol.CleanLabel(name)
	if err != nil || name == "" {
		return all, err
	}
	found := slices.DeleteFunc(all, func(one store.Airdress) bool {
		return !protocol.Abbreviates(name, one.Root) && !strings.EqualFold(one.Name, name)
	})
	if len(found) == 0 {
		return nil, fault.New(fault.NotFound, "this operator has no airdress called %q", name).
			WithHint("`airdress operator features` lists them")
	}
	return found, nil
}

// Switch turns features of one airdress on or off. A serving operator obeys from its next call on.
func (a *Admin) Switch(root protocol.Hash, on map[protocol.Feature]bool) error {
	return a.store.Update(func(q store.Queries) error {
		airdress, err := q.Airdress(root)
		if err != nil || airdress == nil {
			return err
		}
		airdress.Off = slices.DeleteFunc(protocol.AllFeatures(), func(feature protocol.Feature) bool {
			if wanted, named := on[feature]; named {
				return wanted
			}
			return !slices.Contains(airdress.Off, feature)
		})
		return q.SaveAirdress(airdress)
	})
}
