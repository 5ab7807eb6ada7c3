package phone

import (
	"context"
	"math"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/protocol"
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
	if err == nil && q.Text == "" {
		if err := p.Bus.Sweep(ctx, p.writer()); err != nil {
			p.Log().Debug("sweeping the board failed", "error", err)
		}
	}
	return outcome, err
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
