package bus

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Kind says what a bus item is.
type Kind string

// The kinds of item.
const (
	KindMessage Kind = "message"
	// KindSession is an announcement in the Directory.
	KindSession Kind = "session"
)

// Payload is the plaintext of a sealed item.
type Payload struct {
	Kind Kind `cbor:"1,keyasint"`
	// Topic and From are the names whose keyed hashes the header holds.
	Topic string `cbor:"2,keyasint"`
	From  string `cbor:"3,keyasint"`
	Label string `cbor:"4,keyasint"`

	Content    string `cbor:"5,keyasint,omitempty"`
	Data       []byte `cbor:"6,keyasint,omitempty"`
	DataSchema string `cbor:"7,keyasint,omitempty"`

	// Present and Topics are what a session announces.
	Present bool     `cbor:"8,keyasint,omitempty"`
	Topics  []string `cbor:"9,keyasint,omitempty"`
}

// Meaning returns what a retry must share with its first try. A label may change between them.
func (p Payload) Meaning() []byte {
	p.Label = ""
	return protocol.Encode(p)
}

// Check holds a payload to the limits, for its writer and for every reader alike.
func (p *Payload) Check() error {
	if !isSession(p.From) {
		return fault.New(fault.Invalid, "the writing session's name is malformed")
	}
	if err := protocol.CheckLabel("the session's label", p.Label); err != nil {
		return err
	}
	switch {
	case p.Kind == KindMessage && isTopic(p.Topic):
		return p.checkMessage()
	case p.Kind == KindSession && p.Topic == Directory && len(p.Topics) <= MaxSubscriptions &&
		!slices.ContainsFunc(p.Topics, func(name string) bool { return !isTopic(name) }):
		return nil
	}
	return fault.New(fault.Invalid, "an item of kind %.40q is malformed or in the wrong topic", p.Kind)
}

func (p *Payload) checkMessage() error {
	if err := protocol.CheckContent("content", p.Content); err != nil {
		return err
	}
	if p.Data != nil {
		if err := CheckJSON("data", p.Data, protocol.MaxContent); err != nil {
			return err
		}
		if !bytes.HasPrefix(bytes.TrimSpace(p.Data), []byte("{")) {
			return fault.New(fault.Invalid, "data must be a JSON object")
		}
	}
	if p.DataSchema == "" {
		return nil
	}
	return protocol.CheckLabel("data_schema", p.DataSchema)
}

// MaxJSONDepth keeps values within what every reader's parser takes.
const MaxJSONDepth = 32

// CheckJSON accepts one JSON value of bounded size and depth.
func CheckJSON(what string, value []byte, limit int) error {
	if err := protocol.CheckSize(what, len(value), limit); err != nil {
		return err
	}
	if !utf8.Valid(value) || !json.Valid(value) {
		return fault.New(fault.Invalid, "%s is not valid JSON", what)
	}
	depth, quoted := 0, false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			if depth++; depth > MaxJSONDepth {
				return fault.New(fault.TooLarge, "%s is nested more than %d levels deep", what, MaxJSONDepth).WithHint("flatten it")
			}
		}
	}
	return nil
}

// Verify decodes an item's plaintext, and checks that its names are the ones that its header was signed for.
func (k Keys) Verify(h *protocol.Header, plaintext []byte) (*Payload, error) {
	p, err := protocol.DecodePadded[Payload](plaintext)
	if err != nil {
		return nil, fault.New(fault.Unverified, "the item's content is malformed: %v", err)
	}
	if k.Topic(p.Topic) != h.Log || k.Session(h.Device, p.From) != h.Session {
		return nil, fault.New(fault.Unverified, "the item names another topic or session than it was signed for")
	}
	return &p, p.Check()
}
