// Package phone is the owner's device. It alone approves, revokes, and adds agents to conversations.
package phone

import (
	"context"
	"errors"
	"time"

	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
)

// Phone is safe for concurrent use.
type Phone struct {
	*member.Member
	Bus  *replica.Replica
	Chat *chat.Chat
	// Heard gets a signal when chat messages have come.
	Heard chan struct{}
}

// Start connects a member as a phone, and does what its groups were waiting for.
func Start(ctx context.Context, m *member.Member) (*Phone, error) {
	p := &Phone{Member: m, Heard: make(chan struct{}, 1)}
	p.Chat = chat.Attach(m, func([]transcript.Message) {
		select {
		case p.Heard <- struct{}{}:
		default:
		}
	})
	var err error
	if p.Bus, err = replica.Attach(m, nil); err != nil {
		return nil, err
	}
	m.Start()
	if _, err := m.Sync(ctx); err != nil {
		return nil, err
	}
	if err := m.Standing().Err(); err != nil {
		return nil, err
	}
	// A group that cannot be mended must not keep the owner from revoking a device.
	if err := m.Tend(ctx); err != nil {
		m.Log().Warn("tending the groups failed", "error", err)
	}
	return p, nil
}

// writer is the phone as a session on the bus.
func (p *Phone) writer() replica.Writer { return replica.Writer{Name: "owner", Label: p.Card().Label} }

// Link returns a one-time link that signs a machine in.
func (p *Phone) Link(ctx context.Context) (string, error) {
	invitation := protocol.Invitation{Secret: secret.New()}
	if _, err := member.Call(ctx, p.Member, protocol.OpOfferSignIn, protocol.TokenHash(invitation.Secret)); err != nil {
		return "", err
	}
	known := p.Roster()
	invitation.Airdress, invitation.Roster = known.Airdress(), known.Head()
	var err error
	invitation.Operator, err = protocol.ParseOperatorURL(p.Endpoint().URL)
	return invitation.Link(protocol.ForSignIn), err
}

// Devices returns every device that was ever admitted, oldest first.
func (p *Phone) Devices(ctx context.Context) ([]roster.Summary, error) {
	online, err := member.Call(ctx, p.Member, protocol.OpOnline, protocol.None{})
	return p.Roster().Summaries(p.Now(), online), err
}

// Revoke ends a device for good, and replaces the keys of each group that it shared with this phone.
func (p *Phone) Revoke(ctx context.Context, name string) (*roster.Device, error) {
	device, err := p.Roster().Find(name)
	if err != nil {
		return nil, err
	}
	if device.ID == p.ID() {
		return nil, fault.New(fault.Refused, "a phone does not revoke itself, so that an airdress is never left without one").
			WithHint("revoke it from another phone")
	}
	if err := p.Member.Revoke(ctx, device.ID); err != nil {
		return nil, err
	}
	p.rekey(ctx, protocol.BusGroupLog)
	for _, conversation := range p.Conversations() {
		if conversation.Active {
			p.rekey(ctx, conversation.ID)
		}
	}
	return device, nil
}

// rekey takes out of a group those who must go. It is only a head start:
// whoever encrypts next does the same first.
func (p *Phone) rekey(ctx context.Context, log protocol.LogID) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := p.Commit(ctx, log, member.Change{}); err != nil && !errors.Is(err, context.Canceled) {
		p.Log().Warn("the group's keys will be replaced with its next message", "error", err)
	}
}
