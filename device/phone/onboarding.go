package phone

import (
	"context"

	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// OnboardingRequired reports whether an agent's join must carry the onboarding string.
func (p *Phone) OnboardingRequired() bool { return p.Roster().OnboardingCheck() != protocol.Hash{} }

// describeApplication adds what a join or a renewal encloses. It never shows the onboarding string.
func (p *Phone) describeApplication(q member.Request, shown *Request) {
	if a, err := p.ApplicationOf(q.Request); err != nil {
		shown.Remark = "Its profile cannot be shown: " + err.Error() + "."
	} else {
		shown.Profile = a.Profile
	}
	if q.Kind != roster.Join || q.State != protocol.Open || !p.OnboardingRequired() {
		return
	}
	if err := p.CheckOnboarding(q.Request); err != nil {
		shown.Obstacle = err.Error()
	} else {
		shown.Remark = "Its onboarding string is right."
	}
}

// admit enters a join or a renewal in the roster, and keeps the profile that came with it.
func (p *Phone) admit(ctx context.Context, q *roster.Request) error {
	if err := p.CheckOnboarding(q); err != nil {
		return obstructed(q.Code, err)
	}
	if err := p.Grant(ctx, q); err != nil {
		return err
	}
	if a, err := p.ApplicationOf(q); err == nil && !a.Profile.IsZero() {
		return p.KeepProfile(q.Device, a.Profile)
	}
	return nil
}
