package team

import (
	"slices"
	"strconv"
	"strings"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// StopCommand is the message with which the owner ends a live conversation.
const StopCommand = "stop conversation"

// IsStop reports whether a whole message is StopCommand, in any letter case and with the full stop that a phone's keyboard adds.
func IsStop(text string) bool {
	return strings.EqualFold(strings.TrimRight(protocol.CleanLabel(text), ".! "), StopCommand)
}

// Participant is a session in a live conversation, with its last receipt if it has given one.
type Participant struct {
	Session Party  `json:"session"`
	Receipt string `json:"receipt,omitempty"`
	Note    string `json:"note,omitempty"`

	seq uint64
}

func (c *Card) seat(session bus.Address) int {
	return slices.IndexFunc(c.Participants, func(p Participant) bool { return p.Session.Address == session })
}

func (c *Card) applyToLive(m move, party func(bus.Address) Party) (replaced uint64, err error) {
	switch {
	case m.Verb != SetReceipt && !m.byOwner():
		return 0, fault.New(fault.Refused, "only the owner starts or stops a live conversation").
			WithHint("to ask for its end, give the receipt %s", StopNeeded)
	case m.Verb == Create:
		return 0, c.convene(m.Between, party)
	case c.Status == Stopped:
		return 0, c.over()
	case m.Verb == SetStatus:
		c.setStatus(m)
		return 0, nil
	case c.seat(m.by.Address) < 0:
		return 0, c.refuse("its participants", "give a receipt in a live conversation")
	}
	p := &c.Participants[c.seat(m.by.Address)]
	replaced, p.Receipt, p.Note, p.seq = p.seq, m.Value, m.Note, m.seq
	receipts := map[string]int{}
	for _, p := range c.Participants {
		receipts[p.Receipt]++
	}
	switch {
	case receipts[StopNeeded] > 0 || receipts[Settled] == len(c.Participants):
		c.Status = StopNeeded
	case receipts[WaitingOnPeer] > 0:
		c.Status = WaitingOnPeer
	default:
		c.Status = Active
	}
	return replaced, nil
}

func (c *Card) convene(sessions []bus.Address, party func(bus.Address) Party) error {
	if len(sessions) < 2 || len(sessions) > MaxParticipants {
		return fault.New(fault.Invalid, "a live conversation is between 2 to %d sessions, not %d", MaxParticipants, len(sessions))
	}
	for _, session := range sessions {
		if session == TheOwner || c.seat(session) >= 0 {
			return fault.New(fault.Invalid, "a live conversation is between different sessions; the owner is in each one anyway")
		}
		c.Participants = append(c.Participants, Participant{Session: party(session)})
	}
	c.Status = Active
	return nil
}

// Hearing returns why a session or the owner may not read a live conversation, or nil.
func (c *Card) Hearing(who bus.Address) error {
	if who != TheOwner && c.seat(who) < 0 {
		return c.refuse("its participants and the owner", "read or write a live conversation")
	}
	return nil
}

// Message returns the direct message with which a session or the owner says something in a live conversation.
func (c *Card) Message(from bus.Address, p bus.Payload) (bus.Payload, error) {
	if err := c.Hearing(from); err != nil {
		return p, err
	} else if c.Ended() {
		return p, c.over()
	}
	others := c.others(from)
	p.Topic, p.Root, p.To, p.Also = bus.Direct, bus.CardRoot(c.ID), others[0], others[1:]
	if p.Parent == (protocol.ID{}) {
		p.Parent = p.Root
	}
	return p, nil
}

// Holds reports whether a verified item is a message about the card. In a live conversation only its own parties' count, up to any stop.
func (c *Card) Holds(item *bus.Item) bool {
	heard := (item.FromOwner || c.seat(item.From) >= 0) && (!c.Ended() || !item.SentAt.After(c.UpdatedAt))
	return item.Kind == bus.KindMessage && item.Card == c.ID && (heard || c.Kind != Live)
}

// Running returns the live conversation between just these sessions that has not been stopped, or nil.
func (b *Board) Running(sessions []bus.Address) *Card {
	for _, c := range b.cards {
		same := len(c.Participants) == len(sessions) &&
			!slices.ContainsFunc(c.Participants, func(p Participant) bool { return !slices.Contains(sessions, p.Session.Address) })
		if c.Kind == Live && !c.Ended() && same {
			return c
		}
	}
	return nil
}

// Conversation returns the live conversation with an id. Given none, it takes the one that is running for a
// session or the owner, or else the one that was stopped last, so that whoever comes back to it hears of the stop.
func (b *Board) Conversation(id uint64, who bus.Address) (*Card, error) {
	if id != 0 {
		return b.Card(Live, id)
	}
	var running, stopped *Card
	var ids []string
	for _, c := range b.cards {
		switch {
		case c.Kind != Live || c.Hearing(who) != nil:
		case !c.Ended():
			running, ids = c, append(ids, strconv.FormatUint(c.ID, 10))
		case stopped == nil || c.UpdatedAt.After(stopped.UpdatedAt):
			stopped = c
		}
	}
	switch {
	case len(ids) > 1:
		return nil, fault.New(fault.Invalid, "%d live conversations are running", len(ids)).WithHint("give one id of: %s", strings.Join(ids, ", "))
	case running != nil:
		return running, nil
	case stopped != nil:
		return stopped, nil
	}
	return nil, fault.New(fault.NotFound, "there is no live conversation to take part in").WithHint("the owner starts one on a phone")
}
