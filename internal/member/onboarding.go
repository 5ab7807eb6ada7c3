package member

import (
	"context"
	"crypto/hmac"
	"crypto/rand"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/leak"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

func profileKey(device protocol.ID) []byte { return vault.Profiles.Key(device[:]) }

// ProfileOf returns a device's profile as this device keeps it: an agent its own, and a phone those that it approved.
func (m *Member) ProfileOf(device protocol.ID) (roster.Profile, error) {
	kept, _, err := vault.Get[roster.Profile](m.config.Vault, profileKey(device))
	return kept, err
}

// CheckProfile is the secret check of a join profile.
func CheckProfile(profile roster.Profile) error {
	for _, fact := range profile.Facts() {
		if err := leak.Check("the profile's "+fact.Name+" field", fact.Value); err != nil {
			return err
		}
	}
	return nil
}

// KeepProfile replaces a device's profile.
func (m *Member) KeepProfile(device protocol.ID, profile roster.Profile) error {
	b := m.config.Vault.Batch()
	b.Put(profileKey(device), profile)
	b.Require(vault.Durable)
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.save(b)
}

// application returns what the device's next join or renewal encloses, and its digest, which is zero if that is nothing.
func (m *Member) application(onboarding string) (a roster.Application, digest protocol.ID, err error) {
	a.Onboarding = onboarding
	if a.Profile, err = m.ProfileOf(m.id); err == nil && (onboarding != "" || !a.Profile.IsZero()) {
		digest, err = m.Tag("application", string(protocol.Encode(a))), a.Check()
	}
	return a, digest, err
}

// encloseApplication adds the device's profile and an onboarding string to its request.
func (m *Member) encloseApplication(q *roster.Request, onboarding string) error {
	a, digest, err := m.application(onboarding)
	if err != nil || digest == (protocol.ID{}) {
		return err
	}
	if q.Enclosure, err = m.Roster().Enclose(q, a, m.Now()); err == nil {
		q.Enclosure.Digest = digest
	}
	return err
}

// StillSays reports whether one of the device's own requests encloses what a new one would, for the same phones.
func (m *Member) StillSays(q *roster.Request, onboarding string) bool {
	_, digest, err := m.application(onboarding)
	if err != nil || q.Enclosure == nil {
		return err == nil && digest == protocol.ID{}
	}
	for _, phone := range m.Roster().Phones(m.Now()) {
		if q.Enclosure.Keys[phone] == nil {
			return false
		}
	}
	return q.Enclosure.Digest == digest
}

// ApplicationOf returns what a join or a renewal encloses for this phone, which may be nothing.
func (m *Member) ApplicationOf(q *roster.Request) (roster.Application, error) {
	return disclose[roster.Application](m, q)
}

// onboardingCheck is keyed, so that neither the operator nor an applicant can test a string against the roster.
func (m *Member) onboardingCheck(raw []byte) (protocol.Hash, error) {
	naming := m.BusKeys().Naming
	if naming.IsZero() {
		return protocol.Hash{}, roster.NotMember(protocol.BusGroupLog)
	}
	return naming.MAC(protocol.Statement("onboarding", raw)), nil
}

// ErrWrongOnboarding is a phone's refusal of a join whose onboarding string is not the owner's. The applicant is never told.
var ErrWrongOnboarding = fault.New(fault.Refused, "its onboarding string is wrong").
	WithHint("decline it, or have that machine join again with the right one")

// CheckOnboarding refuses, on a phone, a join that lacks the onboarding string which the roster requires.
func (m *Member) CheckOnboarding(q *roster.Request) error {
	known := m.Roster()
	wanted := known.OnboardingCheck()
	if err := known.CheckOnboarding(q); err != nil || q.Kind != roster.Join || wanted == (protocol.Hash{}) {
		return err
	}
	a, err := m.ApplicationOf(q)
	if err != nil {
		return err
	}
	raw, err := protocol.Unspell(a.Onboarding)
	if err != nil {
		return ErrWrongOnboarding
	}
	given, err := m.onboardingCheck(raw)
	if err == nil && !hmac.Equal(given[:], wanted[:]) {
		return ErrWrongOnboarding
	}
	return err
}

// RequireOnboarding makes a new onboarding string, which replaces any earlier one. It is returned to be shown, and kept nowhere.
func (m *Member) RequireOnboarding(ctx context.Context) (string, error) {
	var raw [20]byte
	rand.Read(raw[:])
	check, err := m.onboardingCheck(raw[:])
	if err != nil {
		return "", err
	}
	return protocol.Spell(raw[:]), m.setOnboarding(ctx, check)
}

// WaiveOnboarding lets agents ask to join without a string.
func (m *Member) WaiveOnboarding(ctx context.Context) error {
	return m.setOnboarding(ctx, protocol.Hash{})
}

func (m *Member) setOnboarding(ctx context.Context, check protocol.Hash) error {
	if _, err := m.Sync(ctx); err != nil {
		return err
	}
	return m.amend(ctx, protocol.Code{}, func() (roster.Entry, error) {
		if m.Roster().OnboardingCheck() == check {
			return roster.Entry{}, errNeedless
		}
		return roster.Entry{Action: roster.Onboard, Onboarding: check}, nil
	})
}
