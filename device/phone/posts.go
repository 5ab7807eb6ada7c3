package phone

import (
	"context"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/protocol"
)

// Posting is a message of the owner's on the bus. It goes to what it answers, or else to a session, or else to a topic.
type Posting struct {
	ReplyTo        protocol.ID
	Session, Topic string
	Text           string
	// Once is as in replica.Writer.
	Once protocol.ID
}

// Publish posts as the session "owner".
func (p *Phone) Publish(ctx context.Context, post Posting) (err error) {
	if err := p.Bus.Sync(ctx); err != nil {
		return err
	}
	w, payload := p.writer(), bus.Payload{Kind: bus.KindMessage, Content: post.Text}
	switch w.Once = post.Once; {
	case post.ReplyTo != protocol.ID{}:
		var parent bus.Item
		parent, err = p.Bus.Find(replica.Everyone, post.ReplyTo)
		if parent.Card != 0 && p.isLive(parent.Card) { // so that all hear it, and it can be the stop
			_, err = p.TakeOnce(ctx, post.Once, team.Live, team.Request{ID: parent.Card, Text: post.Text})
			return err
		}
		payload.Answer(&parent, p.OperatorNow().UTC())
		if payload.Hops = 0; parent.Topic == bus.Direct && parent.From == p.Bus.Address(w.Name) {
			payload.To = parent.To
		}
	case post.Session != "":
		payload.Topic = bus.Direct
		payload.To, err = p.Bus.Resolve(post.Session)
	default:
		payload.Topic, err = bus.ParseTopic(post.Topic)
	}
	if err == nil {
		_, err = p.Bus.Post(ctx, w, payload)
	}
	return err
}

// Claims returns the live claims of all topics.
func (p *Phone) Claims() (all []bus.Claim, err error) { return p.Bus.AllClaims(p.writer()) }

// BreakClaim ends another's claim. The token says which grant is meant, so that a later holder keeps theirs.
func (p *Phone) BreakClaim(ctx context.Context, held replica.Holding) error {
	if err := p.Bus.Sync(ctx); err != nil {
		return err
	}
	_, err := p.Bus.Release(ctx, p.writer(), held)
	return err
}
