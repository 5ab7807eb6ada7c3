package app

import (
	"context"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/protocol"
)

var _ = onPhone("contacts", func(ctx context.Context, p *phone.Phone, _ none) ([]phone.Book, error) {
	return p.Books(ctx)
})

var _ = onPhone("disconnect", func(ctx context.Context, p *phone.Phone, of struct {
	Device  protocol.ID `json:"device_id"`
	Contact contact.DID `json:"did"`
}) (none, error) {
	_, err := p.Disconnect(ctx, of.Device.String(), of.Contact.String())
	return none{}, err
})
