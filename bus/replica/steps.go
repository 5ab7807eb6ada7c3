package replica

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Take does what a request asks of the team's board, if the rules let this writer. The caller has called Sync.
func (r *Replica) Take(ctx context.Context, w Writer, kind team.Kind, q team.Request) (team.Outcome, error) {
	b, err := r.Board()
	if err != nil {
		return team.Outcome{}, err
	}
	e := &team.Entry{At: r.member.OperatorNow().UTC(), By: r.actor(r.member.ID(), w.Name)}
	if e.By == team.TheOwner && team.IsStop(q.Text) {
		q.Text, q.Status = "", team.Stopped
	}
	if e.Step, err = b.Plan(kind, &q, e.By, r.Resolve); err != nil {
		return team.Outcome{}, err
	}
	if kind != team.Live {
		return r.step(ctx, w, b, e)
	}
	if running := b.Running(e.Step.Between); running != nil && e.By == team.TheOwner {
		return team.Outcome{Card: *running, Existing: true}, nil
	}
	switch c, _ := b.Card(kind, e.Step.Card); {
	case c != nil && q.Text != "":
		return r.say(ctx, w, c, e.By, q.Text)
	case c != nil && e.By == team.TheOwner && e.Step.Value == team.Stopped:
		return r.stop(ctx, w, b, e, c)
	}
	return r.step(ctx, w, b, e)
}

// step writes an entry under a key made of the write's id, by which a repeat finds its first try.
func (r *Replica) step(ctx context.Context, w Writer, b *team.Board, e *team.Entry) (team.Outcome, error) {
	w.Once = cmp.Or(w.Once, protocol.NewID(r.member.Now()))
	p := bus.Payload{Kind: bus.KindState, Topic: bus.Board, Name: w.Once.String(), Root: bus.CardRoot(e.Step.Card)}
	first := b.Entry(p.Name)
	for ; first != nil && e.At.Sub(first.At) > protocol.RepeatWindow; first = b.Entry(p.Name) {
		p.Name += "+"
	}
	if first != nil {
		e.Step.Seen = first.Step.Seen // the rules have had their say, and the board has moved on
	} else if after, err := b.Try(e); err != nil {
		return team.Outcome{}, err
	} else {
		p.Also, p.Content = team.Notice(e, after)
	}
	if err := r.member.Screen(e.Step.CheckSecrets()); err != nil {
		return team.Outcome{}, err
	}
	var value bytes.Buffer
	encoder := json.NewEncoder(&value)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(&e.Step); err != nil {
		return team.Outcome{}, err
	}
	p.Data = value.Bytes()
	written, err := r.write(ctx, w, p, &protocol.Act{Verb: protocol.Put, Own: true}, protocol.Code{})
	if err == nil {
		b, err = r.Board()
	} else if fault.Is(err, fault.LimitReached) {
		err = fault.From(err).WithHint("cards that have ended free their room in eight days; `airdress-agent phone purge DEVICE` frees a revoked device's")
	}
	if err != nil {
		return team.Outcome{}, err
	}
	card, err := b.Outcome(&e.Step, written.Seq)
	if err != nil {
		// It lost a race. Left on the board, it would count if the winner were deleted. A sweep takes it if this fails.
		_ = r.strike(ctx, w, &team.Entry{Key: p.Name, Seq: written.Seq})
		return team.Outcome{}, err
	}
	return team.Outcome{Card: *card}, nil
}

// stop ends a live conversation for the owner, whatever its state. Where there is no room for
// one more key it deletes the conversation, so that no agent keeps one going by filling the board.
func (r *Replica) stop(ctx context.Context, w Writer, b *team.Board, e *team.Entry, c *team.Card) (team.Outcome, error) {
	if c.Ended() {
		return team.Outcome{Card: *c}, nil
	}
	outcome, err := r.step(ctx, w, b, e)
	if !fault.Is(err, fault.LimitReached) {
		return outcome, err
	}
	outcome.Card = *c
	outcome.Card.Status = team.Stopped
	return outcome, r.strike(ctx, w, b.First(c))
}
