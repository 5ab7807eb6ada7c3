package team

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/paging"
)

// Query selects one whole card by its id, or else a page of brief ones.
type Query struct {
	Kind Kind   `json:"kind,omitempty"`
	ID   uint64 `json:"id,omitempty"`
	// All includes the cards that have lately ended.
	All     bool   `json:"all,omitempty"`
	AfterID uint64 `json:"after_id,omitempty"`
}

// Page is cards, oldest first. NextAfterID is set if there are more.
type Page struct {
	Cards       []Card `json:"cards"`
	NextAfterID uint64 `json:"next_after_id,omitempty"`
	// Replies is the direct messages about a whole card. Only a phone fills it in.
	Replies []bus.Item `json:"replies,omitempty"`
}

// Select answers a query.
func (b *Board) Select(q Query, now time.Time) (Page, error) {
	if !slices.Contains([]Kind{"", Gate, Suggestion, Todo, Live}, q.Kind) {
		return Page{}, fault.New(fault.Invalid, "a card's kind is gate, suggestion, todo or live, not %.40q", q.Kind)
	}
	if q.ID == 0 {
		return List(slices.DeleteFunc(b.Cards(q.Kind, q.All, now), func(c *Card) bool { return c.ID <= q.AfterID })), nil
	}
	c, err := b.Card(q.Kind, q.ID)
	if err != nil {
		return Page{}, err
	}
	return Page{Cards: []Card{*c}}, nil
}

// List returns as many of some cards as fit a page, in brief.
func List(cards []*Card) Page {
	page, room := Page{Cards: []Card{}}, paging.OfList()
	for i, c := range cards {
		brief := c.Brief()
		if encoded, _ := json.Marshal(brief); !room.Take(len(encoded)) { // plain values
			page.NextAfterID = cards[i-1].ID // the first always fits
			break
		}
		page.Cards = append(page.Cards, brief)
	}
	return page
}
