package app

import (
	"context"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/protocol"
)

var _ = onPhone("push_settings", func(ctx context.Context, p *phone.Phone, _ none) (protocol.PushSettings, error) {
	return p.PushSettings(ctx)
})

var _ = onPhone("push_to", func(ctx context.Context, p *phone.Phone, to struct {
	Endpoint string `json:"endpoint"`
}) (none, error) {
	return none{}, p.SetPushEndpoint(ctx, to.Endpoint)
})
