package team

import (
	"maps"
	"slices"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// OwnerName is how the owner is shown. No session's name has a space.
const OwnerName = "the owner"

// Party is a session, shown as name@device, or the owner. The zero Party is nobody.
type Party struct {
	Address bus.Address
	Name    string
}

// MarshalText implements encoding.TextMarshaler.
func (p Party) MarshalText() ([]byte, error) { return []byte(p.Name), nil }

// UnmarshalText implements encoding.TextUnmarshaler. It restores only the name.
func (p *Party) UnmarshalText(text []byte) error {
	*p = Party{Name: string(text)}
	return nil
}

func (p Party) String() string { return p.Name }

func among(who bus.Address, parties ...Party) bool {
	return slices.ContainsFunc(parties, func(p Party) bool { return p.Name != "" && p.Address == who })
}

// Card is a gate, a suggestion, a to-do or a live conversation, as its steps have made it.
type Card struct {
	ID     uint64 `json:"id"`
	Kind   Kind   `json:"kind"`
	Status string `json:"status"`
	// Title and Body are the words of By, and Note those of NoteBy, who last set the status.
	Title     string    `json:"title"`
	Body      string    `json:"body,omitempty"`
	By        Party     `json:"by"`
	Note      string    `json:"note,omitempty"`
	NoteBy    Party     `json:"note_by,omitzero"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	UpdatedAt time.Time `json:"updated_at"`

	Producer Party      `json:"producer,omitzero"`
	Consumer Party      `json:"consumer,omitzero"`
	Owner    Party      `json:"owner,omitzero"`
	Evidence []Evidence `json:"evidence,omitempty"`
	// Waiting is the sessions, other than its parties, that a gate wakes.
	Waiting []Party `json:"waiting,omitempty"`

	Category string `json:"category,omitempty"`
	Votes    *Votes `json:"votes,omitempty"`

	Assignee Party  `json:"assignee,omitzero"`
	Source   string `json:"source,omitempty"`

	// Participants has an element for each session of a live conversation.
	Participants []Participant `json:"participants,omitempty"`

	ballots map[bus.Address]ballot
}

// Ended reports whether nothing more is expected of the card.
func (c *Card) Ended() bool {
	return slices.Contains([]string{Satisfied, Closed, Implemented, Rejected, Withdrawn, Done, Stopped}, c.Status)
}

// parties returns those who have a part in the card.
func (c *Card) parties() []Party {
	all := []Party{c.By, c.Producer, c.Consumer, c.Owner, c.Assignee}
	for _, p := range c.Participants {
		all = append(all, p.Session)
	}
	return all
}

// Involves reports whether a session has a part in the card, or waits for it.
func (c *Card) Involves(session bus.Address) bool {
	return among(session, c.parties()...) || among(session, c.Waiting...)
}

// AwaitsOwner reports whether the next step is the owner's.
func (c *Card) AwaitsOwner() bool {
	provided := slices.ContainsFunc(c.Evidence, func(e Evidence) bool { return e.Status == Provided })
	return !c.Ended() && (c.Status == StopNeeded || c.Kind == Suggestion && c.Status == Open || among(TheOwner, c.Assignee) ||
		c.Kind == Gate && (c.Status == Blocked || provided && among(TheOwner, c.Consumer)))
}

// Brief returns the card without its longer texts, for a list.
func (c *Card) Brief() Card {
	brief := *c
	brief.Body, brief.Note, brief.NoteBy, brief.CreatedAt, brief.Waiting, brief.Evidence = "", "", Party{}, time.Time{}, nil, nil
	for _, e := range c.Evidence {
		brief.Evidence = append(brief.Evidence, Evidence{Number: e.Number, Label: e.Label, Status: e.Status})
	}
	return brief
}

// Printable returns the card with nothing in its texts that could steer a display. Titles and labels never hold any.
func (c *Card) Printable() Card {
	plain := c.clone()
	texts := []*string{&plain.Body, &plain.Note}
	for i := range plain.Evidence {
		texts = append(texts, &plain.Evidence[i].Note, &plain.Evidence[i].Remark)
	}
	for i := range plain.Participants {
		texts = append(texts, &plain.Participants[i].Note)
	}
	for _, text := range texts {
		*text = protocol.Printable(*text)
	}
	return *plain
}

func (c *Card) clone() *Card {
	twin := *c
	twin.Evidence, twin.Waiting, twin.Participants = slices.Clone(c.Evidence), slices.Clone(c.Waiting), slices.Clone(c.Participants)
	if c.Votes != nil {
		twin.Votes, twin.ballots = new(*c.Votes), maps.Clone(c.ballots)
	}
	return &twin
}

func (c *Card) setStatus(m move) { c.Status, c.Note, c.NoteBy = m.Value, m.Note, m.by }

// refuse is the fault of a step whose writer may not take it.
func (c *Card) refuse(who, what string) error {
	return fault.New(fault.Refused, "only %s may %s", who, what).WithHint("ask one of them; %s %d says who they are", c.Kind.Noun(), c.ID)
}

// over is the fault of a step that comes too late.
func (c *Card) over() error {
	return fault.New(fault.Refused, "%s %d is %s", c.Kind.Noun(), c.ID, c.Status).WithHint("it takes no such step any more")
}
