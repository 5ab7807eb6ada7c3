package team

import (
	"cmp"
	"slices"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

const (
	// Afterlife is how long a card that has ended is still shown, and can be taken up again.
	Afterlife = 7 * 24 * time.Hour
	// grace keeps a card's steps for longer than it takes any, so that none is accepted and then swept away.
	grace = 24 * time.Hour
)

// Entry is a key on the board, with what the bus has verified of it.
type Entry struct {
	Key string
	Seq uint64
	At  time.Time
	// Device signed it. By is the session that it wrote as, or TheOwner if it is a phone.
	Device protocol.ID
	By     bus.Address
	// Step is zero if the key's value is no step.
	Step Step
}

// Board is the cards that some entries make. It is never changed once folded.
type Board struct {
	entries []*Entry
	// cards is in order of id.
	cards []*Card
	// idle holds the entries without which the cards would be the same: why each was refused, or nil if a later one replaced it.
	idle  map[uint64]error
	label func(device protocol.ID) string
}

// move is a step as a rule sees it.
type move struct {
	*Step
	seq uint64
	at  time.Time
	by  Party
}

func (m move) byOwner() bool { return m.by.Address == TheOwner }

// Fold applies the rules to entries, which are in the log's order. label names a device.
func Fold(entries []*Entry, label func(device protocol.ID) string) *Board {
	b := &Board{entries: entries, idle: map[uint64]error{}, label: label}
	for _, e := range entries {
		card, replaced, err := b.apply(e, b.find(e.Step.Card))
		switch {
		case err != nil:
			b.idle[e.Seq] = err
		case e.Step.Verb == Create:
			b.cards = append(b.cards, card)
		case replaced != 0:
			b.idle[replaced] = nil
		}
	}
	return b
}

// Try returns the card as it would be after one more entry, or why the entry would not count.
func (b *Board) Try(e *Entry) (*Card, error) {
	card := b.find(e.Step.Card)
	if card != nil {
		card = card.clone()
	}
	card, _, err := b.apply(e, card)
	return card, err
}

// Outcome returns the card after a step that stands at a position, or why the step does not count: another may have got in first.
func (b *Board) Outcome(s *Step, seq uint64) (*Card, error) {
	if err := b.idle[seq]; err != nil {
		return nil, err
	}
	return b.Card(s.Kind, cmp.Or(s.Card, seq))
}

// apply changes a card, or creates one, and returns any earlier entry that no longer matters. An error leaves the card as it was.
func (b *Board) apply(e *Entry, c *Card) (_ *Card, replaced uint64, err error) {
	m := move{Step: &e.Step, seq: e.Seq, at: e.At, by: b.party(e.By)}
	if err := m.Check(); err != nil {
		return nil, 0, err
	}
	if m.Verb == Create {
		c = &Card{ID: m.seq, Kind: m.Kind, Status: Open, Title: m.Title, Body: m.Body, By: m.by, CreatedAt: m.at}
	} else if c == nil || c.Kind != m.Kind || c.bygone(m.at) {
		return nil, 0, noSuch(m.Kind, m.Card)
	}
	switch m.Kind {
	case Gate:
		err = c.applyToGate(m, b.party)
	case Suggestion:
		replaced, err = c.applyToSuggestion(m)
	case Todo:
		err = c.applyToTodo(m, b.party)
	case Live:
		replaced, err = c.applyToLive(m, b.party)
	}
	if err != nil {
		return nil, 0, err
	}
	c.UpdatedAt = m.at
	return c, replaced, nil
}

func (b *Board) party(who bus.Address) Party {
	if who == TheOwner {
		return Party{Name: OwnerName}
	}
	return Party{Address: who, Name: who.Name + "@" + b.label(who.Device)}
}

func (c *Card) bygone(now time.Time) bool { return c.Ended() && now.Sub(c.UpdatedAt) > Afterlife }

func (b *Board) find(id uint64) *Card {
	if i, found := slices.BinarySearchFunc(b.cards, id, func(c *Card, id uint64) int { return cmp.Compare(c.ID, id) }); found {
		return b.cards[i]
	}
	return nil
}

func noSuch(kind Kind, id uint64) error {
	return fault.New(fault.NotFound, "there is no %s %d, or it ended over a week ago", kind.Noun(), id).WithHint("list them to see their ids")
}

// Card returns the card with an id, which must be of a kind if one is given. The caller must not change it.
func (b *Board) Card(kind Kind, id uint64) (*Card, error) {
	if c := b.find(id); c != nil && (kind == "" || c.Kind == kind) {
		return c, nil
	}
	return nil, noSuch(kind, id)
}

// Cards returns the cards of a kind, or of all if none is given, oldest first. With all it includes those that have lately ended.
func (b *Board) Cards(kind Kind, all bool, now time.Time) []*Card {
	return slices.DeleteFunc(slices.Clone(b.cards), func(c *Card) bool {
		return kind != "" && c.Kind != kind || c.Ended() && !all || c.bygone(now)
	})
}

// Entry returns the entry under a key, or nil.
func (b *Board) Entry(key string) *Entry {
	if i := slices.IndexFunc(b.entries, func(e *Entry) bool { return e.Key == key }); i >= 0 {
		return b.entries[i]
	}
	return nil
}

// Spent returns the entries that may be deleted, in any order. Of a card that ended long ago that
// is only the first step, since without its last it would come back; the rest are spent once that is gone.
func (b *Board) Spent(now time.Time) []*Entry {
	return slices.DeleteFunc(slices.Clone(b.entries), func(e *Entry) bool {
		_, idle := b.idle[e.Seq]
		created := b.find(e.Seq)
		return !idle && (created == nil || !created.bygone(now.Add(-grace)))
	})
}

// First returns the entry that created a card.
func (b *Board) First(c *Card) *Entry {
	i, _ := slices.BinarySearchFunc(b.entries, c.ID, func(e *Entry, seq uint64) int { return cmp.Compare(e.Seq, seq) })
	return b.entries[i]
}
