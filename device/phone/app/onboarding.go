package app

import (
	"context"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/roster"
)

var _ = onPhone("onboarding", func(_ context.Context, p *phone.Phone, _ none) (bool, error) {
	return p.OnboardingRequired(), nil
})

var _ = onPhone("require_onboarding", func(ctx context.Context, p *phone.Phone, _ none) (string, error) {
	return p.RequireOnboarding(ctx)
})

var _ = onPhone("waive_onboarding", func(ctx context.Context, p *phone.Phone, _ none) (none, error) {
	return none{}, p.WaiveOnboarding(ctx)
})

var _ = onPhone("profile", func(_ context.Context, p *phone.Phone, of byDevice) (roster.Profile, error) {
	return p.ProfileOf(of.Device)
})
