// Package transcript holds chat as people and agents see it. It has no keys, so any client can import it.
package transcript

import (
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Message is a verified, decrypted message.
type Message struct {
	ID           protocol.ID    `json:"message_id"`
	Conversation protocol.LogID `json:"conversation_id"`
	Seq          uint64         `json:"seq"`
	// From is the sending device's label and FromRole its role, both from the roster.
	From        string      `json:"from"`
	FromRole    string      `json:"from_role"`
	FromSession string      `json:"from_session,omitempty"`
	FromSelf    bool        `json:"from_self"`
	Text        string      `json:"text"`
	At          time.Time   `json:"at"`
	ReplyTo     protocol.ID `json:"reply_to,omitzero"`
	// Contact is the DID of the other person's agent, in a conversation with one. Its messages have ContactRole.
	Contact string `json:"contact,omitempty"`
	// Hops is set in a push, and in a conversation with a contact. It counts the agents' messages since the owner's last.
	Hops int `json:"hops,omitempty"`
}

// ContactRole is the FromRole of another person's agent.
const ContactRole = "contact"

// FromOwner reports whether a phone sent the message.
func (m *Message) FromOwner() bool { return m.FromRole == string(roster.Phone) }

// Refusal reports a record that failed verification, without any of its content.
type Refusal struct {
	Conversation protocol.LogID `json:"conversation_id"`
	Seq          uint64         `json:"seq"`
	Problem      string         `json:"problem"`
}

// Page is messages, oldest first.
type Page struct {
	Messages   []Message `json:"messages"`
	Unverified []Refusal `json:"unverified,omitempty"`
	// NextCursor is where a conversation's next page starts, now or once there is more.
	NextCursor string `json:"next_cursor"`
	More       bool   `json:"more"`
}

// Conversation is a conversation as one device sees it. Its Title is unknown until the device is added.
type Conversation struct {
	ID      protocol.LogID           `json:"conversation_id"`
	Title   string                   `json:"title"`
	State   protocol.AssignmentState `json:"state"`
	Members []string                 `json:"members"`
	// Contact is the DID of the other person's agent, in a conversation with one.
	Contact string `json:"contact,omitempty"`
}

// ParseID reads a conversation's id.
func ParseID(text string) (id protocol.LogID, err error) {
	if id.UnmarshalText([]byte(text)) != nil || id.Kind() != protocol.ConversationKind {
		return id, fault.New(fault.Invalid, "%.80q is not a conversation's id", text).
			WithHint("the chat_conversations tool and `airdress-agent phone chat list` show the ids")
	}
	return id, nil
}
