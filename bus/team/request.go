package team

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Request is a step as a model or a person words it.
type Request struct {
	// ID is the card to change. A request with a Title creates one.
	ID uint64 `json:"id,omitempty"`
	Draft

	// Status is the card's, or with Evidence, which is a number or a label, that evidence's.
	Status   string `json:"status,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// Version, if set, keeps an acceptance from covering evidence that was provided after that version.
	Version *uint64 `json:"version,omitempty"`
	Vote    string  `json:"vote,omitempty"`
	Receipt string  `json:"receipt,omitempty"`
	Note    string  `json:"note,omitempty"`
	// Text is a message in a live conversation, which is no step.
	Text string `json:"text,omitempty"`
}

// Draft is a new card. It names sessions as name or name@device, and the owner as "owner".
type Draft struct {
	Title            string   `json:"title,omitempty"`
	Body             string   `json:"body,omitempty"`
	Producer         string   `json:"producer,omitempty"`
	Consumer         string   `json:"consumer,omitempty"`
	Owner            string   `json:"owner,omitempty"`
	RequiredEvidence []string `json:"required_evidence,omitempty"`
	Category         string   `json:"category,omitempty"`
	Assignee         string   `json:"assignee,omitempty"`
	Source           string   `json:"source,omitempty"`
	Between          []string `json:"between,omitempty"`
}

// Outcome is a card after a request.
type Outcome struct {
	Card Card `json:"card"`
	// MessageID is set if the request was a message.
	MessageID protocol.ID `json:"message_id,omitzero"`
	// Existing means that the live conversation which it asked for was running already.
	Existing bool `json:"existing,omitempty"`
}

// Resolver finds the session that a name means.
type Resolver func(name string) (bus.Address, error)

// word returns a value as Values spells it, from any letter case and separators, or from another name that it goes by.
func word(text string) string {
	text = strings.Join(strings.Fields(strings.NewReplacer("-", " ", "_", " ").Replace(strings.ToLower(text))), "_")
	return cmp.Or(map[string]string{
		"accept": Accepted, "reject": Rejected, "provide": Provided, "defer": Deferred, "withdraw": Withdrawn, "close": Closed,
		"settled": Settled, "stop_needed": StopNeeded, "operator_stop_needed": StopNeeded,
		"platform_feature": "feature", "human_approval_action": "approval", "forum_creation": "topic",
	}[text], text)
}

// Plan returns the step that a session or the owner means by a request. Whether it may take it is for Try to say.
func (b *Board) Plan(kind Kind, q *Request, by bus.Address, resolve Resolver) (Step, error) {
	s := Step{Kind: kind, Card: q.ID, Note: strings.TrimSpace(q.Note)}
	changes := slices.DeleteFunc([]string{q.Status, q.Vote, q.Receipt, q.Text}, func(text string) bool { return text == "" })
	switch drafted := !reflect.ValueOf(q.Draft).IsZero(); {
	case drafted && q.ID == 0 && len(changes) == 0 && q.Evidence == "" && s.Note == "":
		return s, q.plan(&s, by, resolve)
	case drafted || len(changes) != 1 || q.ID == 0 && kind != Live:
		return s, fault.New(fault.Invalid, "a call either creates a %s, from a title, or makes one change to the one with an id", kind.Noun()).
			WithHint("leave out what belongs to the other")
	case kind == Live:
		c, err := b.Conversation(q.ID, by)
		if err != nil {
			return s, err
		}
		s.Card = c.ID
	}
	switch s.Value = word(changes[0]); {
	case q.Vote != "":
		s.Verb = Vote
	case q.Receipt != "" && s.Value == Waiting:
		s.Verb, s.Value = SetReceipt, WaitingOnPeer
	case q.Receipt != "":
		s.Verb = SetReceipt
	case q.Evidence != "":
		s.Verb = SetEvidence
		return s, b.planEvidence(&s, q)
	default:
		s.Verb = SetStatus
	}
	return s, nil
}

func (b *Board) planEvidence(s *Step, q *Request) error {
	c, err := b.Card(Gate, q.ID)
	if err != nil {
		return err
	}
	name := protocol.CleanLabel(q.Evidence)
	i := slices.IndexFunc(c.Evidence, func(e Evidence) bool { return strconv.Itoa(e.Number) == name })
	if i < 0 {
		i = slices.IndexFunc(c.Evidence, func(e Evidence) bool { return strings.EqualFold(e.Label, name) })
	}
	if i < 0 {
		return fault.New(fault.NotFound, "gate %d has no such evidence", c.ID).WithHint("give its label, or its number from 1 to %d", len(c.Evidence))
	}
	if s.Evidence = i + 1; s.Value == Accepted {
		s.Seen = *cmp.Or(q.Version, &c.Evidence[i].Version)
	}
	if current := c.Evidence[i].Version; s.Seen > current {
		return fault.New(fault.StateVersionConflict, "evidence %d of gate %d is at version %d, not %d", s.Evidence, c.ID, current, s.Seen).
			WithHint("read it again, then judge it")
	}
	return nil
}

func (d *Draft) plan(s *Step, by bus.Address, resolve Resolver) (err error) {
	find := func(name string, otherwise bus.Address) bus.Address {
		switch name = strings.ToLower(protocol.CleanLabel(name)); {
		case name == "" || err != nil:
			return otherwise
		case name == "owner" || name == OwnerName:
			return TheOwner
		}
		var session bus.Address
		session, err = resolve(name)
		return session
	}
	s.Verb, s.Title, s.Body = Create, protocol.CleanLabel(d.Title), strings.TrimSpace(d.Body)
	if len(d.Between) > MaxParticipants {
		return fault.New(fault.Invalid, "a live conversation is between 2 to %d sessions, not %d", MaxParticipants, len(d.Between))
	}
	switch s.Kind {
	case Gate:
		if strings.TrimSpace(d.Producer) == "" {
			return fault.New(fault.Invalid, "a gate needs a producer").WithHint("name the session that the consumer waits for")
		}
		s.Producer, s.Consumer, s.Owner = find(d.Producer, by), find(d.Consumer, by), find(d.Owner, TheOwner)
		for _, label := range d.RequiredEvidence {
			s.Required = append(s.Required, protocol.CleanLabel(label))
		}
	case Suggestion:
		s.Value = cmp.Or(word(d.Category), Values(Suggestion, Create)[0])
	case Todo:
		s.Assignee, s.Source = find(d.Assignee, by), protocol.CleanLabel(d.Source)
	case Live:
		for _, name := range d.Between {
			s.Between = append(s.Between, find(name, TheOwner))
		}
	}
	return err
}
