package app

import (
	"context"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/protocol"
)

func (a *App) fetchRequests(ctx context.Context, p *phone.Phone) error {
	open, err := p.OpenRequests(ctx)
	if err != nil {
		return err
	}
	defer a.changed()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.phone == p {
		a.requests = open
	}
	return nil
}

type byCode struct {
	Code protocol.Code `json:"code"`
}

var _ = onPhone("approve", func(ctx context.Context, p *phone.Phone, q byCode) (phone.Request, error) {
	return p.Approve(ctx, q.Code)
})

var _ = onPhone("decline", func(ctx context.Context, p *phone.Phone, q byCode) (phone.Request, error) {
	return p.Decline(ctx, q.Code)
})

// outcome says what became of a request that is no longer listed.
var _ = onPhone("outcome", func(ctx context.Context, p *phone.Phone, q byCode) (protocol.RequestState, error) {
	filed, err := p.Request(ctx, q.Code)
	return filed.State, err
})
