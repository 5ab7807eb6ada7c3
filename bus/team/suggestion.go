package team

import (
	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
)

// Votes counts a suggestion's votes. A session has one, which it may change.
type Votes struct {
	Up   int `json:"up"`
	Down int `json:"down"`
}

type ballot struct {
	vote string
	seq  uint64
}

func (v *Votes) add(vote string, count int) {
	switch vote {
	case Up:
		v.Up += count
	case Down:
		v.Down += count
	}
}

func (c *Card) applyToSuggestion(m move) (replaced uint64, err error) {
	switch {
	case m.Verb == Create:
		c.Category, c.Votes, c.ballots = m.Value, &Votes{}, map[bus.Address]ballot{}
	case m.Verb == Vote && c.Ended():
		return 0, c.over()
	case m.Verb == Vote:
		earlier := c.ballots[m.by.Address]
		c.Votes.add(earlier.vote, -1)
		c.Votes.add(m.Value, 1)
		c.ballots[m.by.Address] = ballot{vote: m.Value, seq: m.seq}
		return earlier.seq, nil
	case m.byOwner(), m.Value == Withdrawn && c.Status == Open && among(m.by.Address, c.By):
		c.setStatus(m)
	default:
		return 0, fault.New(fault.Refused, "only the owner gives a verdict, and only its author withdraws a suggestion that has none").
			WithHint("vote on it; the owner decides on a phone")
	}
	return 0, nil
}
