package app

import (
	"context"
	"slices"
	"time"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// phase says which screens the page shows.
type phase string

const (
	unpaired phase = "unpaired"
	waiting  phase = "waiting"
	ready    phase = "ready"
	// stopped is a phone that is suspended or revoked, and broken one whose vault has failed.
	stopped phase = "stopped"
	broken  phase = "broken"
)

// overview is what every screen may need. It comes from the vault, so it is there offline too.
type overview struct {
	Phase phase `json:"phase"`
	// Problem is why the phone is broken, not approved or not connected.
	Problem *fault.Error `json:"problem"`
	Online  bool         `json:"online"`
	// CatchingUp counts the records that a connection has brought, until it has caught up.
	CatchingUp int `json:"catching_up"`
	// Now is the operator's time, by which leases and requests end.
	Now time.Time `json:"now"`

	Name        string          `json:"name"`
	Fingerprint protocol.Hash   `json:"fingerprint"`
	Operator    string          `json:"operator"`
	DeviceID    protocol.ID     `json:"device_id"`
	Label       string          `json:"label"`
	Standing    roster.Standing `json:"standing"`
	Code        protocol.Code   `json:"code,omitzero"`

	// Retirable is the terminal phones, until the owner has said what becomes of them.
	Retirable     []roster.Summary `json:"retirable"`
	Requests      []phone.Request  `json:"requests"`
	Conversations []conversation   `json:"conversations"`
	Alerts        []alert          `json:"alerts"`
	// Awaiting counts the team's cards whose next step is the owner's.
	Awaiting int `json:"awaiting"`
}

type alert struct {
	At      time.Time `json:"at"`
	Message string    `json:"message"`
}

func terminalPhones(p *phone.Phone) []roster.Summary {
	return slices.DeleteFunc(p.Roster().Summaries(p.Now(), nil), func(d roster.Summary) bool {
		return d.Role != roster.Phone || d.Harness == harness || !d.Standing.Good()
	})
}

var _ = onApp("overview", func(a *App, _ context.Context, _ none) (o overview, err error) {
	a.mu.Lock()
	p, at, failure, refusal := a.phone, a.home, a.broken, a.refusal
	o = overview{
		Phase: unpaired, Now: time.Now(), Operator: at.Operator, Fingerprint: at.Airdress, Code: at.Code,
		Retirable: []roster.Summary{}, Requests: append([]phone.Request{}, a.requests...), Conversations: []conversation{}, Alerts: []alert{},
	}
	a.mu.Unlock()
	if p != nil && failure == nil {
		failure = p.Err()
	}
	if failure != nil {
		o.Phase, o.Problem = broken, explain(failure)
	}
	if p == nil || failure != nil {
		return o, nil
	}

	var trouble error
	o.Name, o.DeviceID, o.Label, o.Standing, o.Now = p.Roster().Name(), p.ID(), p.Card().Label, p.Standing(), p.OperatorNow().UTC()
	o.CatchingUp, trouble = p.Trouble()
	o.Online, o.Problem = p.Connected(), explain(trouble)
	switch o.Standing {
	case roster.NotApproved:
		if o.Phase = waiting; refusal != nil {
			o.Problem, o.Code = explain(refusal), protocol.Code{}
		}
		return o, nil
	case roster.Approved:
		o.Phase = ready
	default:
		o.Phase = stopped
		return o, nil
	}
	if at.Fresh {
		o.Retirable = terminalPhones(p)
	}
	for _, raised := range slices.Backward(p.Alerts()) {
		o.Alerts = append(o.Alerts, alert{raised.At.UTC(), raised.Message})
	}
	if o.Awaiting, err = awaiting(p); err != nil {
		return o, err
	}
	o.Conversations, err = a.conversations(p)
	return o, err
})

// wake is for a page that was asleep. It has the phone notice a dead connection, or dial again at once.
var _ = onPhone("wake", func(ctx context.Context, p *phone.Phone, _ none) (none, error) {
	_, _ = p.TrySync(ctx) // the overview tells how that went
	return none{}, nil
})
