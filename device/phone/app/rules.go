package app

import (
	"context"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// audience is who can read a topic, and who is made to follow it.
type audience struct {
	Restricted   bool       `json:"restricted"`
	Subscription bus.Tie    `json:"subscription"`
	Agents       []listener `json:"agents"`
}

type listener struct {
	ID        protocol.ID `json:"device_id"`
	Label     string      `json:"label"`
	Listed    bool        `json:"listed"`
	Permanent bool        `json:"permanent"`
}

var _ = onPhone("audience", func(_ context.Context, p *phone.Phone, of inTopic) (audience, error) {
	shown := audience{Agents: []listener{}}
	if p.BusKeys().Naming.IsZero() {
		return shown, nil
	}
	known, ties := p.Roster(), map[protocol.ID]bus.Tie{}
	rules, _ := p.Rules() // the next change replaces any that cannot be read
	for _, s := range rules.Subscriptions {
		if s.Topic == of.Topic {
			ties[s.Device] = s.Tie
		}
	}
	k := known.Keying(p.BusKeys().Topic(of.Topic))
	shown.Restricted, shown.Subscription = k.Confined(), ties[protocol.ID{}]
	for _, d := range known.Devices() {
		if d.Role == roster.Agent && d.RevokedBy() == 0 {
			shown.Agents = append(shown.Agents, listener{ID: d.ID, Label: d.Label, Listed: k.Lists(d.ID), Permanent: ties[d.ID] != ""})
		}
	}
	return shown, nil
})

type someAgents struct {
	inTopic
	Agents []string `json:"device_ids"`
}

var _ = onPhone("restrict", func(ctx context.Context, p *phone.Phone, to someAgents) (phone.Topic, error) {
	return p.Restrict(ctx, to.Topic, to.Agents)
})

var _ = onPhone("unrestrict", func(ctx context.Context, p *phone.Phone, of inTopic) (phone.Topic, error) {
	return p.Unrestrict(ctx, of.Topic)
})

var _ = onPhone("subscribe", func(ctx context.Context, p *phone.Phone, to struct {
	someAgents
	ForAll bus.Tie `json:"subscription"`
}) (phone.Topic, error) {
	return p.SetSubscriptions(ctx, to.Topic, to.ForAll, to.Agents)
})

var _ = onPhone("checks_secrets", func(_ context.Context, p *phone.Phone, _ none) (bool, error) { return p.ChecksSecrets(), nil })

var _ = onPhone("check_secrets", func(ctx context.Context, p *phone.Phone, set struct {
	On bool `json:"on"`
}) (none, error) {
	return none{}, p.CheckSecrets(ctx, set.On)
})
