package team

import "github.com/airdress/airdress/bus"

func (c *Card) applyToTodo(m move, party func(bus.Address) Party) error {
	switch {
	case m.Verb == Create:
		c.Assignee, c.Source = party(m.Assignee), m.Source
	case m.byOwner(), among(m.by.Address, c.By, c.Assignee):
		c.setStatus(m)
	default:
		return c.refuse("a to-do's assignee, its creator or the owner", "set its status")
	}
	return nil
}
