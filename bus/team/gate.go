package team

import (
	"slices"
	"strings"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Evidence is one thing that a gate requires.
type Evidence struct {
	Number int    `json:"number"`
	Label  string `json:"label"`
	Status string `json:"status"`
	// Note is the words of ProvidedBy. Version is the position of the step that provided it.
	Note       string `json:"note,omitempty"`
	ProvidedBy Party  `json:"provided_by,omitzero"`
	Version    uint64 `json:"version,omitempty"`
	// Remark is the words of JudgedBy, who accepted or rejected it.
	Remark   string `json:"remark,omitempty"`
	JudgedBy Party  `json:"judged_by,omitzero"`
}

func (c *Card) applyToGate(m move, party func(bus.Address) Party) error {
	switch {
	case m.Verb == Create:
		c.Producer, c.Consumer, c.Owner = party(m.Producer), party(m.Consumer), party(m.Owner)
		return c.require(m)
	case c.Status == Closed, c.Status == Satisfied && m.Value != Rejected:
		return c.over()
	case m.Verb == SetEvidence:
		return c.setEvidence(m)
	case m.Value == Closed && !m.byOwner() && !among(m.by.Address, c.By, c.Consumer, c.Owner):
		return c.refuse("a gate's creator, consumer or owner", "close it")
	case m.byOwner() || among(m.by.Address, c.parties()...):
		c.setStatus(m)
	case m.Value != Waiting:
		return c.refuse("a gate's parties", "set it to "+m.Value)
	case among(m.by.Address, c.Waiting...):
	case len(c.Waiting) == MaxWaiting:
		return fault.New(fault.LimitReached, "%d sessions wait for gate %d already", MaxWaiting, c.ID)
	default:
		c.Waiting = append(c.Waiting, m.by)
	}
	return nil
}

func (c *Card) require(m move) error {
	switch {
	case m.Producer != TheOwner && among(m.Producer, c.Consumer, c.Owner):
		return fault.New(fault.Invalid, "a gate's producer can be neither its consumer nor its owner, since those judge the evidence").
			WithHint("name another session as the consumer")
	case m.Owner != TheOwner && m.Owner.Device == m.Producer.Device && m.by.Address.Device == m.Producer.Device && m.Consumer.Device != m.Producer.Device:
		return fault.New(fault.Refused, "the producer's device cannot name one of its own sessions as a gate's owner, who judges the evidence").
			WithHint("leave the owner out, or have the consumer create the gate")
	case len(m.Required) == 0 || len(m.Required) > MaxEvidence:
		return fault.New(fault.Invalid, "a gate requires from 1 to %d pieces of evidence, not %d", MaxEvidence, len(m.Required))
	}
	for i, label := range m.Required {
		if err := protocol.CheckLabel("the name of a piece of evidence", label); err != nil {
			return err
		}
		if slices.ContainsFunc(c.Evidence, func(e Evidence) bool { return strings.EqualFold(e.Label, label) }) {
			return fault.New(fault.Invalid, "the gate requires the same evidence twice, as number %d too", i+1)
		}
		c.Evidence = append(c.Evidence, Evidence{Number: i + 1, Label: label, Status: Missing})
	}
	return nil
}

func (c *Card) setEvidence(m move) error {
	if m.Evidence < 1 || m.Evidence > len(c.Evidence) {
		return fault.New(fault.NotFound, "gate %d has no evidence %d", c.ID, m.Evidence).WithHint("its evidence is numbered from 1 to %d", len(c.Evidence))
	}
	e := &c.Evidence[m.Evidence-1]
	switch providing := m.Value == Provided; {
	case providing && !m.byOwner() && !among(m.by.Address, c.parties()...):
		return c.refuse("a gate's parties", "provide its evidence")
	case providing && e.Status == Accepted:
		return fault.New(fault.Refused, "evidence %d of gate %d is accepted already", e.Number, c.ID).WithHint("to change it, have it rejected first")
	case providing:
		*e = Evidence{Number: e.Number, Label: e.Label, Status: Provided, Note: m.Note, ProvidedBy: m.by, Version: m.seq}
	case !m.byOwner() && !among(m.by.Address, c.Consumer, c.Owner):
		return c.refuse("a gate's consumer or owner", "accept or reject its evidence")
	case m.Value == Accepted && e.Version > m.Seen:
		return fault.New(fault.StateVersionConflict, "evidence %d of gate %d has been provided anew", e.Number, c.ID).WithHint("read it again, then judge it")
	case m.Value == Accepted && e.Version < m.Seen:
		// What was accepted has been deleted since, and nothing older takes its place.
		*e = Evidence{Number: e.Number, Label: e.Label, Status: Accepted, Remark: m.Note, JudgedBy: m.by}
	default:
		e.Status, e.Remark, e.JudgedBy = m.Value, m.Note, m.by
	}
	if !slices.ContainsFunc(c.Evidence, func(e Evidence) bool { return e.Status != Accepted }) {
		c.Status, c.Note, c.NoteBy = Satisfied, "", Party{}
	} else if c.Status == Satisfied {
		c.Status = Open
	}
	return nil
}
