package app

import (
	"context"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/device/phone"
)

// card is one of the team's cards as the page shows it.
type card struct {
	team.Card
	Ended  bool `json:"ended"`
	Awaits bool `json:"awaits"`
}

type ofCard struct {
	ID uint64 `json:"id"`
}

// heldBoard returns the board as the phone holds it, which is empty until the phone is on the bus.
func heldBoard(p *phone.Phone) (*team.Board, error) {
	if p.BusKeys().Naming.IsZero() {
		return team.Fold(nil, nil), nil
	}
	return p.Bus.Board()
}

// held returns the card, or nil if it is gone.
func (of ofCard) held(p *phone.Phone) (*team.Card, error) {
	board, err := heldBoard(p)
	if err != nil {
		return nil, err
	}
	c, _ := board.Card("", of.ID)
	return c, nil
}

func awaiting(p *phone.Phone) (int, error) {
	board, err := heldBoard(p)
	if err != nil {
		return 0, err
	}
	return len(slices.DeleteFunc(board.Cards("", false, p.OperatorNow().UTC()), func(c *team.Card) bool { return !c.AwaitsOwner() })), nil
}

// cards returns, newest first and in brief, the cards that have not ended and a screenful of those that have.
var _ = onPhone("cards", func(_ context.Context, p *phone.Phone, _ none) ([]card, error) {
	board, err := heldBoard(p)
	if err != nil {
		return nil, err
	}
	cards, room := []card{}, screenful
	all := board.Cards("", true, p.OperatorNow().UTC())
	slices.SortStableFunc(all, func(a, b *team.Card) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	for _, c := range all {
		if c.Ended() {
			room--
		}
		if !c.Ended() || room >= 0 {
			cards = append(cards, card{Card: c.Brief(), Ended: c.Ended(), Awaits: c.AwaitsOwner()})
		}
	}
	return cards, nil
})

// card returns one whole, or null.
var _ = onPhone("card", func(_ context.Context, p *phone.Phone, of ofCard) (*card, error) {
	c, err := of.held(p)
	if c == nil {
		return nil, err
	}
	return &card{Card: c.Printable(), Ended: c.Ended(), Awaits: c.AwaitsOwner()}, nil
})

// card_messages returns a part of a live conversation, or of the replies about another card.
var _ = onPhone("card_messages", func(_ context.Context, p *phone.Phone, of struct {
	ofCard
	window
}) (stretch[post], error) {
	s := stretch[post]{Entries: []post{}}
	c, err := of.held(p)
	if c == nil {
		return s, err
	}
	if s.Through = p.Head(p.BusKeys().Topic(bus.Direct)); of.After != nil {
		s.After = *of.After
	} else if of.Through != nil {
		s.Through = *of.Through
	}
	items, err := p.Bus.LastSaid(replica.Everyone, c, s.After, s.Through, screenful+1)
	if s.Earlier = len(items) > screenful; s.Earlier {
		s.After, items = items[0].Seq, items[1:]
	}
	for _, item := range items {
		s.Entries = append(s.Entries, postOf(p, item))
	}
	return s, err
})

// step creates or changes a card, or speaks in a live conversation. It returns the card's id.
var _ = onPhone("step", func(ctx context.Context, p *phone.Phone, asked struct {
	team.Request
	Kind team.Kind `json:"kind"`
	Once string    `json:"once"`
}) (uint64, error) {
	outcome, err := p.TakeOnce(ctx, saying{Once: asked.Once}.id(p), asked.Kind, asked.Request)
	return outcome.Card.ID, err
})
