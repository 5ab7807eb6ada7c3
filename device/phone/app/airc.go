package app

import (
	"context"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

type aircTarget struct {
	Device protocol.ID `json:"device_id"`
	Guest  string      `json:"handle"`
}

// airc lists nobody where the operator does not serve AIRC.
var _ = onPhone("airc", func(ctx context.Context, p *phone.Phone, _ none) ([]phone.AIRCAccount, error) {
	accounts, err := p.AIRCAccounts(ctx)
	if fault.Is(err, fault.NotEnabled) {
		return accounts, nil
	}
	return accounts, err
})

var _ = onPhone("airc_block", func(ctx context.Context, p *phone.Phone, of aircTarget) (none, error) {
	_, err := p.BlockAIRC(ctx, of.Device.String(), of.Guest)
	return none{}, err
})

var _ = onPhone("airc_release", func(ctx context.Context, p *phone.Phone, of aircTarget) (none, error) {
	_, err := p.ReleaseAIRC(ctx, of.Device.String())
	return none{}, err
})
