package phone

import (
	"context"
	"math"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Board returns the team's cards, with every step that was acknowledged before the call.
func (p *Phone) Board(ctx context.Context) (*team.Board, error) {
	if err := p.Bus.Sync(ctx); err != nil {
		return nil, err
	}
	return p.Bus.Board()
}

// Take does what a request asks of the team's board, as the owner. It then clears away what no agent may: the spent steps of others.
func (p *Phone) Take(ctx context.Context, kind team.Kind, q team.Request) (team.Outcome, error) {
	return p.TakeOnce(ctx, protocol.ID{}, kind, q)
}

// TakeOnce is Take with an id, under which a repeat lands once.
func (p *Phone) TakeOnce(ctx context.Context, once protocol.ID, kind team.Kind, q team.Request) (team.Outcome, error) {
	if err := p.Bus.Sync(ctx); err != nil {
		return team.Outcome{}, err
	}
	w := p.writer()
	w.Once = once
	outcome, err := p.Bus.Take(ctx, w, kind, q)
	if stepped := err == nil && outcome.MessageID == (protocol.ID{}); stepped || fault.Is(err, fault.LimitReached) {
		if err := p.Bus.Sweep(ctx, p.writer()); err != nil {
			p.Log().Debug("sweeping the board failed", "error", err)
		}
	}
	return outcome, err
}

// Purge deletes a revoked device's steps from the board, and with them the cards that it created.
func (p *Phone) Purge(ctx context.Context, name string) (*roster.Device, error) {
	device, err := p.Roster().Find(name)
	if err != nil {
		return nil, err
	}
	if device.RevokedBy() == 0 {
		return nil, fault.New(fault.Refused, "%q is not revoked", device.Label).WithHint("revoke it first, or it could write them again")
	}
	if err := p.Bus.Sync(ctx); err != nil {
		return nil, err
	}
	return device, p.Bus.Purge(ctx, p.writer(), device.ID)
}

// Overhear returns the newest messages about a card after a position, oldest first.
func (p *Phone) Overhear(c *team.Card, after uint64) ([]bus.Item, error) {
	const most = 200
	return p.Bus.LastSaid(replica.Everyone, c, after, math.MaxUint64, most)
}

// isLive reports whether a card is a live conversation.
func (p *Phone) isLive(card uint64) bool {
	board, err := p.Bus.Board()
	if err == nil {
		_, err = board.Card(team.Live, card)
	}
	return err == nil
}
