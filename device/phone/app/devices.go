package app

import (
	"context"
	"time"

	"rsc.io/qr"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

type device struct {
	roster.Summary
	// LastActive is when it last signed something that this phone holds.
	LastActive time.Time `json:"last_active,omitzero"`
}

// devices shows nobody as online while the phone is not.
var _ = onPhone("devices", func(ctx context.Context, p *phone.Phone, _ none) (shown []device, err error) {
	all := p.Roster().Summaries(p.Now(), nil)
	if p.Connected() {
		all, err = p.Devices(ctx)
	}
	for _, summary := range all {
		one := device{Summary: summary}
		if at := p.LastActive(summary.ID); at != 0 {
			one.LastActive = at.UTC()
		}
		shown = append(shown, one)
	}
	return shown, err
})

type byDevice struct {
	Device protocol.ID `json:"device_id"`
}

func ofDevice(change func(*phone.Phone, context.Context, string) (*roster.Device, error)) func(context.Context, *phone.Phone, byDevice) (none, error) {
	return func(ctx context.Context, p *phone.Phone, of byDevice) (none, error) {
		_, err := change(p, ctx, of.Device.String())
		return none{}, err
	}
}

var (
	_ = onPhone("suspend", ofDevice((*phone.Phone).Suspend))
	_ = onPhone("resume", ofDevice((*phone.Phone).Resume))
	_ = onPhone("revoke", ofDevice((*phone.Phone).Revoke))
)

type signInLink struct {
	Link string `json:"link"`
	// QR holds the code's rows, true where it is dark.
	QR [][]bool `json:"qr"`
}

var _ = onPhone("link", func(ctx context.Context, p *phone.Phone, in struct {
	App string `json:"app"`
}) (made signInLink, err error) {
	if made.Link, err = p.Link(ctx); err != nil {
		return made, err
	}
	scanned, err := phone.LinkInApp(made.Link, in.App)
	if err != nil {
		return made, err
	}
	code, err := qr.Encode(scanned, qr.L)
	if err != nil {
		return made, err
	}
	for y := range code.Size {
		row := make([]bool, code.Size)
		for x := range row {
			row[x] = code.Black(x, y)
		}
		made.QR = append(made.QR, row)
	}
	return made, nil
})
