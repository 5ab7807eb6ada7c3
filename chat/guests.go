package chat

import (
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
)

// Guests is the conversations with contacts, which are in no log of the airdress. They are listed and read like any other.
type Guests interface {
	Conversations() []transcript.Conversation
	// Heads returns the position of each one's last message.
	Heads() Cursors
	// Read calls each with the messages after a position, until it returns false. It reports whether the conversation is one of these.
	Read(conversation protocol.LogID, after uint64, each func(transcript.Message) bool) (held bool, err error)
}

// Host adds conversations with contacts, which must tell Heard of their new messages. Call it before the member starts.
func (c *Chat) Host(guests Guests) { c.guests = guests }

// Heard tells of new messages, once they are stored.
func (c *Chat) Heard(messages []transcript.Message) {
	c.reading.Lock()
	clear(c.counts)
	c.reading.Unlock()
	if c.onMessages != nil {
		c.onMessages(messages)
	}
}

// heads returns the last position of every conversation: first the airdress's own, so that no contact keeps them off a page.
func (c *Chat) heads() []Cursors {
	own := Cursors{}
	for _, conversation := range c.member.Conversations() {
		own[conversation.ID] = c.member.Head(conversation.ID)
	}
	if c.guests == nil {
		return []Cursors{own}
	}
	return []Cursors{own, c.guests.Heads()}
}

// fillFromGuest is fill, if the conversation is with a contact.
func (c *Chat) fillFromGuest(page *transcript.Page, room *paging.Page, conversation protocol.LogID, after uint64, own bool) (passed uint64, held bool, err error) {
	if c.guests == nil {
		return after, false, nil
	}
	held, err = c.guests.Read(conversation, after, func(message transcript.Message) bool {
		if own || !message.FromSelf {
			if page.More = !room.Take(len(message.From) + len(message.Contact) + len(message.Text)); page.More {
				return false
			}
			page.Messages = append(page.Messages, message)
		}
		after = message.Seq
		return true
	})
	return after, held, err
}
