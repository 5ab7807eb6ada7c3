// Package chat is a member's view of its conversations, each an MLS group of its own.
package chat

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/leak"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

// Draft is the plaintext of a message.
type Draft struct {
	Text    string      `cbor:"1,keyasint"`
	ReplyTo protocol.ID `cbor:"2,keyasint,omitzero"`
	// Session is the name of the agent's session that wrote it.
	Session string `cbor:"3,keyasint,omitempty"`
}

func (d *Draft) check() error {
	if name, err := bus.ParseSession(d.Session); d.Session != "" && (err != nil || name != d.Session) {
		return fault.New(fault.Invalid, "the writing session's name is malformed")
	}
	return protocol.CheckContent("the message", d.Text)
}

// Chat is safe for concurrent use. Its reads are of what the device holds; Sync first to see every acknowledged message.
type Chat struct {
	member *member.Member
	guests Guests
	// onMessages hears of new messages, in order, once they are stored. It must not block.
	onMessages func([]transcript.Message)
	// reading is held while a reader's cursors are read, changed and written.
	reading sync.Mutex
	// counts holds each reader's count of unread messages, until that changes. reading guards it.
	counts map[string]int
}

// Attach returns the chat of a member that has not started yet.
func Attach(m *member.Member, onMessages func([]transcript.Message)) *Chat {
	c := &Chat{member: m, onMessages: onMessages, counts: map[string]int{}}
	m.Attach(protocol.ConversationKind, c)
	return c
}

// Apply implements member.View.
func (c *Chat) Apply(_ *vault.Batch, _ protocol.LogID, entries []*member.Entry) func() {
	var messages []transcript.Message
	for _, e := range entries {
		if message, is := c.show(e); is {
			messages = append(messages, message)
		}
	}
	if len(messages) == 0 {
		return nil
	}
	return func() { c.Heard(messages) }
}

// show returns the message in an entry, if it is one. It rejects a malformed one.
func (c *Chat) show(e *member.Entry) (transcript.Message, bool) {
	if e.Problem != "" || e.Header.Kind != protocol.KindChat {
		return transcript.Message{}, false
	}
	draft, err := protocol.DecodePadded[Draft](e.Plain)
	if err == nil {
		err = draft.check()
	}
	if err != nil {
		e.Reject(err)
		return transcript.Message{}, false
	}
	sender := c.member.Roster().Device(e.Header.Device)
	return transcript.Message{
		ID: e.Header.ID, Conversation: e.Header.Log, Seq: e.Seq, Text: draft.Text, At: e.At.UTC(), ReplyTo: draft.ReplyTo,
		From: sender.Label, FromRole: string(sender.Role), FromSession: draft.Session, FromSelf: sender.ID == c.member.ID(),
	}, true
}

// Sync returns once the device holds every message acknowledged before the call.
func (c *Chat) Sync(ctx context.Context) error {
	if _, err := c.member.Sync(ctx, protocol.AgentChat); err != nil {
		return err
	}
	return c.member.Standing().Err()
}

// Conversations returns those that the device is in, was in, or waits to be added to, by title.
func (c *Chat) Conversations(ctx context.Context) ([]transcript.Conversation, error) {
	waiting, err := c.waiting(ctx)
	if err != nil {
		return nil, err
	}
	all := []transcript.Conversation{}
	for _, known := range c.member.Conversations() {
		shown := transcript.Conversation{ID: known.ID, Title: known.Title, State: protocol.Ended, Members: []string{}}
		if known.Active {
			shown.State = protocol.Active
			for _, device := range known.Members {
				shown.Members = append(shown.Members, c.member.Roster().Label(device))
			}
		} else if waiting[known.ID] {
			shown.State = protocol.PendingAdd
		}
		delete(waiting, known.ID)
		all = append(all, shown)
	}
	for id := range waiting {
		all = append(all, transcript.Conversation{ID: id, State: protocol.PendingAdd, Members: []string{}})
	}
	if c.guests != nil {
		all = append(all, c.guests.Conversations()...)
	}
	slices.SortFunc(all, func(a, b transcript.Conversation) int {
		return cmp.Or(strings.Compare(a.Title, b.Title), slices.Compare(a.ID[:], b.ID[:]))
	})
	return all, nil
}

func (c *Chat) waiting(ctx context.Context) (map[protocol.LogID]bool, error) {
	assignments, err := member.Call(ctx, c.member, protocol.OpAssignments, protocol.Selection{Device: c.member.ID()})
	waiting := map[protocol.LogID]bool{}
	for _, assignment := range assignments {
		if assignment.State == protocol.PendingAdd {
			waiting[assignment.Conversation] = true
		}
	}
	return waiting, err
}

// Outside says why the device cannot use a conversation that it does not hold.
func (c *Chat) Outside(ctx context.Context, id protocol.LogID) error {
	if waiting, err := c.waiting(ctx); err != nil {
		return err
	} else if waiting[id] {
		return fault.New(fault.PendingAdd, "the assignment to conversation %s is waiting for a phone", id)
	}
	return roster.NotMember(id)
}

// Send appends a message. A zero id is chosen.
func (c *Chat) Send(ctx context.Context, conversation protocol.LogID, id protocol.ID, draft Draft) (member.Receipt, error) {
	if err := draft.check(); err != nil {
		return member.Receipt{}, err
	}
	if err := c.Sync(ctx); err != nil {
		return member.Receipt{}, err
	}
	if err := c.member.Screen(leak.Check("the message", draft.Text)); err != nil {
		return member.Receipt{}, err
	}
	plain := protocol.EncodePadded(draft)
	receipt, err := c.member.Say(ctx, member.Write{Log: conversation, ID: id, Plain: plain, Meaning: plain})
	if fault.Is(err, fault.NotAssigned) {
		err = c.Outside(ctx, conversation)
	}
	return receipt, err
}

// Read returns a page of a conversation's messages after a position.
func (c *Chat) Read(conversation protocol.LogID, after uint64, room *paging.Page) (transcript.Page, error) {
	page := transcript.Page{Messages: []transcript.Message{}}
	after, err := c.fill(&page, room, conversation, after, true)
	page.NextCursor = strconv.FormatUint(after, 10)
	return page, err
}

// Last returns a conversation's newest messages, or all of them if count is zero.
func (c *Chat) Last(conversation protocol.LogID, count int) (transcript.Page, error) {
	// Commits lie between the messages, so it looks further back until it has enough.
	head := c.member.Head(conversation)
	for back := cmp.Or(uint64(count), head); ; back *= 2 {
		page, err := c.Read(conversation, head-min(back, head), paging.Unlimited())
		if count > 0 {
			page.Messages = page.Messages[max(0, len(page.Messages)-count):]
		}
		if err != nil || back >= head || len(page.Messages) == count {
			return page, err
		}
	}
}

// fill adds a conversation's messages to a page, and returns the position that it has passed.
func (c *Chat) fill(page *transcript.Page, room *paging.Page, conversation protocol.LogID, after uint64, own bool) (uint64, error) {
	if passed, held, err := c.fillFromGuest(page, room, conversation, after, own); held {
		return passed, err
	}
	err := c.member.Read(conversation, after, func(e *member.Entry) bool {
		switch message, is := c.show(e); {
		case e.Problem != "":
			if page.More = !room.Take(len(e.Problem)); !page.More {
				page.Unverified = append(page.Unverified, transcript.Refusal{Conversation: conversation, Seq: e.Seq, Problem: e.Problem})
			}
		case is && (own || !message.FromSelf):
			if page.More = !room.Take(len(message.From) + len(message.Text)); !page.More {
				page.Messages = append(page.Messages, message)
			}
		}
		if !page.More {
			after = e.Seq
		}
		return !page.More
	})
	return after, err
}
