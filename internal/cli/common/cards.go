package common

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/cli/shell"
)

// CardText writes a whole card for a person. Further lines of a text are indented, so that none passes for a field.
func CardText(c *team.Card) string {
	lines := []string{fmt.Sprintf("%s %d is %s: %s", c.Kind.Noun(), c.ID, c.Status, c.Title)}
	field := func(name string, value any) {
		if text := fmt.Sprint(value); text != "" {
			lines = append(lines, fmt.Sprintf("  %-9s %s", name, strings.ReplaceAll(shell.Plain(text), "\n", "\n            | ")))
		}
	}
	quote := func(name string, by team.Party, text string) {
		if by.Name != "" {
			field(name, strings.TrimSuffix(by.Name+": "+text, ": "))
		}
	}
	quote("by", c.By, c.Body)
	field("producer", c.Producer)
	field("consumer", c.Consumer)
	field("owner", c.Owner)
	field("assignee", c.Assignee)
	field("source", c.Source)
	field("category", c.Category)
	if c.Votes != nil {
		field("votes", detail(c))
	}
	quote("set by", c.NoteBy, c.Note)
	for _, waiter := range c.Waiting {
		field("waiting", waiter)
	}
	for _, e := range c.Evidence {
		field("evidence", fmt.Sprintf("%d is %s: %s", e.Number, e.Status, e.Label))
		if e.Status == team.Provided {
			field("  version", e.Version)
		}
		quote("  from", e.ProvidedBy, e.Note)
		quote("  judge", e.JudgedBy, e.Remark)
	}
	for _, p := range c.Participants {
		quote("with", team.Party{Name: p.Session.Name + ", " + cmp.Or(p.Receipt, "no receipt yet")}, p.Note)
	}
	return strings.Join(lines, "\n")
}

// detail says in a few words what is particular to a card's kind.
func detail(c *team.Card) string {
	switch c.Kind {
	case team.Gate:
		accepted := 0
		for _, e := range c.Evidence {
			if e.Status == team.Accepted {
				accepted++
			}
		}
		return fmt.Sprintf("%s for %s, %d of %d accepted", c.Producer, c.Consumer, accepted, len(c.Evidence))
	case team.Suggestion:
		return fmt.Sprintf("%d up, %d down", c.Votes.Up, c.Votes.Down)
	case team.Todo:
		return "for " + c.Assignee.Name
	}
	var names []string
	for _, p := range c.Participants {
		names = append(names, p.Session.Name)
	}
	return strings.Join(names, ", ")
}

// CardRow returns a card's id, status, title and detail.
func CardRow(c *team.Card) []string { return []string{fmt.Sprint(c.ID), c.Status, c.Title, detail(c)} }

// Writer names who wrote an item. Only what a phone signed is the owner's.
func Writer(item *bus.Item) string {
	switch {
	case item.FromOwner:
		return team.OwnerName
	case item.FromSession == "owner":
		return "a session called owner"
	}
	return item.FromSession
}

// SaidText writes a message of a live conversation for a person.
func SaidText(item *bus.Item) string {
	return fmt.Sprintf("%s  %s: %s", Day(item.SentAt), Writer(item), shell.Indent(item.Content))
}
