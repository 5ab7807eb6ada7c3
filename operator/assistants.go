package operator

import (
	"context"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

func (c call) assistants(protocol.None) ([]protocol.Assistant, error) { return c.q.Assistants(c.Key) }

func (c call) grantAssistant(grant protocol.Assistant) (none protocol.None, err error) {
	if grant.Name, err = bus.ParseSession(grant.Name); err != nil {
		return none, err
	}
	if taken, err := c.q.Assistant(c.Key, grant.Token); err != nil || taken != nil {
		return none, err // a repeat
	}
	all, err := c.q.Assistants(c.Key)
	if err != nil {
		return none, err
	}
	if len(slices.DeleteFunc(all, func(a protocol.Assistant) bool { return a.Name == grant.Name })) >= protocol.MaxAssistants {
		return none, fault.New(fault.LimitReached, "the airdress has its limit of %d hosted assistants", protocol.MaxAssistants)
	} else if c.trial {
		return none, nil
	}
	grant.Granted = c.now
	return none, c.q.GrantAssistant(c.Key, grant)
}

func (c call) suspendAssistant(a protocol.Assistant) (protocol.None, error) {
	if c.trial {
		return foundAssistant(c.hasAssistant(a.Name))
	}
	return foundAssistant(c.q.SuspendAssistant(c.Key, a.Name, a.Suspended))
}

func (c call) revokeAssistant(name string) (protocol.None, error) {
	if c.trial {
		return foundAssistant(c.hasAssistant(name))
	}
	return foundAssistant(c.q.RevokeAssistant(c.Key, name))
}

func (c call) hasAssistant(name string) (bool, error) {
	all, err := c.q.Assistants(c.Key)
	return slices.ContainsFunc(all, func(a protocol.Assistant) bool { return a.Name == name }), err
}

func foundAssistant(found bool, err error) (protocol.None, error) {
	if err == nil && !found {
		err = fault.New(fault.NotFound, "no hosted assistant has that name").WithHint("`airdress-agent phone assistant list` shows them")
	}
	return protocol.None{}, err
}

// Assistant is a hosted assistant's way to the open topics. Its token is checked again with every call.
type Assistant struct {
	Name string

	operator *Operator
	caller   caller
	room     *room
}

var errNoAssistant = fault.New(fault.NotSignedIn, "the operator does not know this token").
	WithHint("the owner grants one with `airdress-agent phone assistant grant NAME`")

// Assistant returns the hosted assistant that has a bearer token.
func (o *Operator) Assistant(ctx context.Context, token string) (*Assistant, error) {
	airdress, key, ok := protocol.ParseAssistantToken(token)
	if !ok {
		return nil, errNoAssistant
	}
	a := &Assistant{operator: o, caller: caller{airdress: airdress, token: protocol.TokenHash(key)}}
	return asAssistant(ctx, a, func(c call, grant *protocol.Assistant) (*Assistant, error) {
		return &Assistant{Name: grant.Name, operator: o, caller: a.caller, room: c.room}, nil
	})
}

func asAssistant[R any](ctx context.Context, a *Assistant, run func(call, *protocol.Assistant) (R, error)) (R, error) {
	return inTurn(ctx, a.operator, a.caller.airdress, func(t *turn) (result R, err error) {
		s, err := t.space(a.caller.airdress)
		if fault.Is(err, fault.NotSignedIn) {
			return result, errNoAssistant
		} else if err != nil {
			return result, err
		}
		switch grant, err := s.q.Assistant(s.Key, a.caller.token); {
		case err != nil:
			return result, err
		case grant == nil:
			return result, errNoAssistant
		case grant.Suspended:
			return result, fault.New(fault.Suspended, "the owner has suspended this assistant")
		default:
			return run(call{space: s, caller: a.caller}, grant)
		}
	})
}

// Roster returns the airdress's newest roster.
func (a *Assistant) Roster() *roster.Roster { return a.room.access().roster }

// OpenTopics is protocol.OpOpenTopics.
func (a *Assistant) OpenTopics(ctx context.Context) ([]protocol.OpenTopic, error) {
	return asAssistant(ctx, a, func(c call, _ *protocol.Assistant) ([]protocol.OpenTopic, error) {
		return c.openTopics(protocol.None{})
	})
}

// ReadOpen is protocol.OpReadOpen.
func (a *Assistant) ReadOpen(ctx context.Context, want protocol.ReadOpen) (protocol.OpenPage, error) {
	return asAssistant(ctx, a, func(c call, _ *protocol.Assistant) (protocol.OpenPage, error) { return c.readOpen(want) })
}

// Attest appends the assistant's message to an open topic on the operator's word, and returns the item's id.
// A dry run only checks it.
func (a *Assistant) Attest(ctx context.Context, log protocol.LogID, idempotencyKey string, p bus.Payload) (protocol.ID, error) {
	p.From, p.Label = a.Name, "hosted assistant "+a.Name
	if err := p.Check(); err != nil {
		return protocol.ID{}, err
	}
	return asAssistant(ctx, a, func(c call, _ *protocol.Assistant) (protocol.ID, error) {
		group, err := c.log(protocol.BusGroupLog)
		if err != nil {
			return protocol.ID{}, err
		}
		id, digest := protocol.NewID(c.now), protocol.Sum("attested", log[:], p.Meaning(nil))
		if idempotencyKey != "" {
			keyed := protocol.Sum("attested id", a.caller.token[:], []byte(idempotencyKey))
			id = protocol.ID(keyed[:len(id)])
		}
		attested := protocol.Unsigned{Body: protocol.Encode(p), Header: protocol.Header{
			Airdress: c.Root, Log: log, ID: id, Kind: protocol.KindOpen, Epoch: group.Group.Epoch, Roster: c.roster.Head(), Digest: protocol.ID(digest[:len(id)]),
		}}
		if dryrun.On(ctx) {
			_, err := c.wouldAppend(&attested.Header, attested.Item())
			return protocol.ID{}, err
		}
		seq, err := c.append(&attested.Header, attested.Item())
		return bus.ItemID(log, seq, id), err
	})
}
