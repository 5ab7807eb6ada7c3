package team

import (
	"fmt"
	"slices"
	"strings"

	"github.com/airdress/airdress/bus"
)

// others returns the sessions that have a part in the card, but for one.
func (c *Card) others(but bus.Address, more ...Party) (sessions []bus.Address) {
	for _, p := range append(c.parties(), more...) {
		if p.Address != TheOwner && p.Address != but && !slices.Contains(sessions, p.Address) {
			sessions = append(sessions, p.Address)
		}
	}
	return sessions
}

// Notice returns whom an entry wakes, and with what words, given the card after it. The words reach them as the
// writer's, who may be the owner, so they quote nothing that another wrote.
func Notice(e *Entry, after *Card) (sessions []bus.Address, text string) {
	s := &e.Step
	switch {
	case s.Verb == Vote, s.Verb == SetReceipt, e.By != TheOwner && !among(e.By, after.parties()...):
		return nil, ""
	case s.Verb == Create && s.Kind == Live:
		text = "A live conversation starts, about: " + s.Title + "\n" + s.Body
	case s.Verb == Create:
		text = fmt.Sprintf("A new %s: %s", s.Kind.Noun(), s.Title)
	case s.Verb == SetEvidence && after.Status == Satisfied:
		text = fmt.Sprintf("Gate %d is satisfied: evidence %d is accepted too. %s", s.Card, s.Evidence, s.Note)
	case s.Verb == SetEvidence:
		text = fmt.Sprintf("Evidence %d of gate %d is %s. %s", s.Evidence, s.Card, s.Value, s.Note)
	default:
		noun := s.Kind.Noun()
		text = fmt.Sprintf("%s %d is %s. %s", strings.ToUpper(noun[:1])+noun[1:], s.Card, s.Value, s.Note)
	}
	// Every acceptance wakes those who wait: of two that cross, neither writer knows that it is the last.
	if sessions = after.others(e.By); s.Value == Accepted || s.Value == Closed {
		sessions = after.others(e.By, after.Waiting...)
	}
	if len(sessions) == 0 {
		return nil, ""
	}
	return sessions, strings.TrimSpace(text)
}
