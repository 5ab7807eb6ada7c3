// Package team holds the rules of teamwork: gates, suggestions, to-dos and live conversations.
//
// Each is a card, and nobody ever writes a card. Sessions and phones write steps, each as a
// key of its own on the bus's board, and every reader folds the steps, with their verified
// writers, into cards. A step that the rules refuse changes nothing, however it was written.
// The package does no I/O and reads no clock.
package team

import (
	"cmp"
	"slices"
	"strings"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/leak"
	"github.com/airdress/airdress/internal/protocol"
)

// Kind says what a card is.
type Kind string

// The kinds of card.
const (
	Gate       Kind = "gate"
	Suggestion Kind = "suggestion"
	Todo       Kind = "todo"
	Live       Kind = "live"
)

// Noun returns the kind as a sentence names it.
func (k Kind) Noun() string {
	switch k {
	case Todo:
		return "to-do"
	case Live:
		return "live conversation"
	case "":
		return "card"
	}
	return string(k)
}

// Verb says what a step does.
type Verb string

// The verbs.
const (
	Create      Verb = "create"
	SetStatus   Verb = "status"
	SetEvidence Verb = "evidence"
	Vote        Verb = "vote"
	SetReceipt  Verb = "receipt"
)

// The statuses of cards, of evidence and of receipts, and the votes.
const (
	Open      = "open"
	Waiting   = "waiting"
	Blocked   = "blocked"
	Satisfied = "satisfied"
	Closed    = "closed"

	Missing  = "missing"
	Provided = "provided"
	Accepted = "accepted"
	Rejected = "rejected"

	Implemented = "implemented"
	Deferred    = "deferred"
	Withdrawn   = "withdrawn"
	Done        = "done"

	Active        = "active"
	WaitingOnPeer = "waiting_on_peer"
	Settled       = "settled_by_agent"
	StopNeeded    = "owner_stop_needed"
	Stopped       = "stopped"

	Up     = "up"
	Down   = "down"
	NoVote = "none"
)

// Limits on a step, which keep a whole card near the size of one page of results.
const (
	MaxBody     = 4 << 10
	MaxNote     = 1 << 10
	MaxEvidence = 16
	// MaxParticipants bounds a live conversation, and MaxWaiting the outsiders that one gate wakes.
	MaxParticipants = 8
	MaxWaiting      = 64
)

// Values returns what a verb may set on a kind of card. For Create it is a suggestion's categories.
func Values(kind Kind, verb Verb) []string {
	switch {
	case kind == Gate && verb == SetStatus:
		return []string{Open, Waiting, Blocked, Closed}
	case kind == Gate && verb == SetEvidence:
		return []string{Provided, Accepted, Rejected}
	case kind == Suggestion && verb == Create:
		return []string{"feature", "approval", "topic"}
	case kind == Suggestion && verb == SetStatus:
		return []string{Accepted, Implemented, Rejected, Deferred, Open, Withdrawn}
	case kind == Suggestion && verb == Vote:
		return []string{Up, Down, NoVote}
	case kind == Todo && verb == SetStatus:
		return []string{Open, Done, Blocked}
	case kind == Live && verb == SetStatus:
		return []string{Stopped}
	case kind == Live && verb == SetReceipt:
		return []string{Active, WaitingOnPeer, Settled, StopNeeded}
	}
	return nil
}

// TheOwner stands for the owner wherever a step or a card names a session. No session has this address.
var TheOwner = bus.Address{}

// Step is the value of a key on the board.
type Step struct {
	Kind Kind `json:"kind"`
	Verb Verb `json:"verb"`
	// Card is the position of the step that created the card. It is 0 in that step.
	Card uint64 `json:"card,omitempty"`
	// Value is one of Values.
	Value string `json:"value,omitempty"`
	Note  string `json:"note,omitempty"`

	// Evidence counts from 1. Seen is its version as whoever judges it saw it.
	Evidence int    `json:"evidence,omitempty"`
	Seen     uint64 `json:"seen,omitempty"`

	// The rest is for Create.
	Title    string        `json:"title,omitempty"`
	Body     string        `json:"body,omitempty"`
	Producer bus.Address   `json:"producer,omitzero"`
	Consumer bus.Address   `json:"consumer,omitzero"`
	Owner    bus.Address   `json:"owner,omitzero"`
	Required []string      `json:"required,omitempty"`
	Assignee bus.Address   `json:"assignee,omitzero"`
	Source   string        `json:"source,omitempty"`
	Between  []bus.Address `json:"between,omitempty"`
}

// Check holds a step to the limits, for its writer and for every reader alike.
func (s *Step) Check() error {
	values := Values(s.Kind, s.Verb)
	switch {
	case (s.Verb == Create) != (s.Card == 0), values == nil && (s.Verb != Create || Values(s.Kind, SetStatus) == nil):
		return fault.New(fault.Invalid, "a %.40s has no such step as %.40q", s.Kind.Noun(), s.Verb)
	case s.Kind == Gate && s.Value == Satisfied:
		return fault.New(fault.Refused, "nobody sets a gate to satisfied: it is so once all its evidence is accepted").
			WithHint("the consumer or the owner accepts each piece")
	case values != nil && !slices.Contains(values, s.Value):
		return fault.New(fault.Invalid, "%.40q is not one of %s", s.Value, strings.Join(values, ", "))
	}
	if err := checkText("the note", s.Note, MaxNote); err != nil || s.Verb != Create {
		return err
	}
	if err := protocol.CheckLabel("the title", s.Title); err != nil {
		return err
	}
	for _, who := range append([]bus.Address{s.Producer, s.Consumer, s.Owner, s.Assignee}, s.Between...) {
		if name, _ := bus.ParseSession(who.Name); who != TheOwner && (name == "" || name != who.Name) {
			return fault.New(fault.Invalid, "a session's name is malformed")
		}
	}
	if s.Source != "" {
		if err := protocol.CheckLabel("the source", s.Source); err != nil {
			return err
		}
	}
	return checkText("the body", s.Body, MaxBody)
}

// CheckSecrets refuses a step that holds a secret. It looks at the texts as they were typed, and names the one at fault.
func (s *Step) CheckSecrets() error {
	return cmp.Or(
		leak.Check("the title", s.Title), leak.Check("the body", s.Body), leak.Check("the note", s.Note), leak.Check("the source", s.Source),
		leak.Check("the required evidence", strings.Join(s.Required, "\n")),
	)
}

// checkText accepts a text that may be left out.
func checkText(what, text string, limit int) error {
	if text == "" {
		return nil
	}
	if err := protocol.CheckSize(what, len(text), limit); err != nil {
		return err
	}
	return protocol.CheckContent(what, text)
}
