package airc

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Content is what a sender chooses of a message.
type Content struct {
	Text string `cbor:"1,keyasint,omitempty" json:"text"`
	Type string `cbor:"2,keyasint,omitempty" json:"type,omitempty"`
	// Payload is a JSON object, kept as it was sent.
	Payload json.RawMessage `cbor:"3,keyasint,omitempty" json:"payload,omitempty"`
	ReplyTo string          `cbor:"4,keyasint,omitempty" json:"reply_to,omitempty"`
}

// Check accepts a text, a payload, or both.
func (c *Content) Check() error {
	err := cmp.Or(CheckWord("the type", c.Type), CheckWord("reply_to", c.ReplyTo))
	if c.Payload == nil || c.Text != "" {
		err = cmp.Or(err, protocol.CheckContent("the text", c.Text))
	}
	if err != nil || c.Payload == nil {
		return err
	}
	if err := bus.CheckJSON("the payload", c.Payload, MaxPayload); err != nil {
		return err
	} else if c.Payload[0] != '{' {
		return fault.New(fault.Invalid, "the payload is no JSON object").WithHint(`write it like {"type": "context:code", "data": {}}`)
	}
	return nil
}

// Size is what the content counts as against a limit.
func (c *Content) Size() int { return RowBytes + len(c.Text) + len(c.Payload) }

// Excerpt returns the start of the text, on one line that is safe to print.
func (c *Content) Excerpt() string { return OneLine(cmp.Or(c.Text, string(c.Payload))) }

// OneLine returns as much of a text as makes a label.
func OneLine(text string) string {
	const longest = protocol.MaxLabel - len("…")
	line := protocol.Printable(protocol.CleanLabel(text))
	if len(line) > protocol.MaxLabel {
		return strings.ToValidUTF8(line[:longest], "") + "…"
	}
	return line
}

// Status says how far a message has come.
type Status string

// The statuses.
const (
	// Held waits for its recipient's consent, and Queued for another registry.
	Held   Status = "held"
	Queued Status = "queued"
	// Delivered is in its recipient's inbox. Relayed is with another registry, which may be holding it.
	Delivered Status = "delivered"
	Relayed   Status = "relayed"
	Failed    Status = "failed"
	// Unapproved is on a device, and leaves once the owner consents.
	Unapproved Status = "waiting_for_owner"
)

// Message is a message as a registry keeps it.
type Message struct {
	// At is when it came, was released or failed. No two of a registry's messages have the same.
	At      protocol.Time `cbor:"1,keyasint"`
	ID      string        `cbor:"2,keyasint"`
	From    Address       `cbor:"3,keyasint"`
	To      Address       `cbor:"4,keyasint"`
	Content Content       `cbor:"5,keyasint"`
	// Signed means that this registry verified its sender's signature.
	Signed  bool   `cbor:"6,keyasint,omitempty"`
	Status  Status `cbor:"7,keyasint"`
	Failure string `cbor:"8,keyasint,omitempty"`
}

// Check refuses a message that no registry would have stored.
func (m *Message) Check() error {
	return cmp.Or(m.From.Check(), m.To.Check(), CheckWord("the id", m.ID), CheckWord("the status", string(m.Status)), m.Content.Check(),
		protocol.CheckSize("the failure", len(m.Failure), protocol.MaxLabel))
}

// Consent is where one handle stands towards another. The zero value is that the two have never met.
type Consent string

// The states of consent.
const (
	Pending  Consent = "pending"
	Accepted Consent = "accepted"
	Blocked  Consent = "blocked"
)

// Peer is one that a handle has dealings with.
type Peer struct {
	Address Address `cbor:"1,keyasint"           json:"handle"`
	Consent Consent `cbor:"2,keyasint"           json:"consent"`
	// Note is the start of what a pending one said.
	Note  string        `cbor:"3,keyasint,omitempty" json:"-"`
	Since protocol.Time `cbor:"4,keyasint"           json:"-"`
	// Last is the At of the newest message between the two that the handle can read.
	Last protocol.Time `cbor:"5,keyasint,omitempty" json:"-"`
}

// Presence is what a handle says of itself to anyone who asks.
type Presence struct {
	Status    string `cbor:"1,keyasint,omitempty" json:"status"`
	WorkingOn string `cbor:"2,keyasint,omitempty" json:"working_on,omitempty"`
}

// Online is one line of a list of who is online.
type Online struct {
	Handle   Address `cbor:"1,keyasint" json:"handle"`
	Presence `cbor:"2,keyasint"`
}
