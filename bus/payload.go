package bus

import (
	"bytes"
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Kind says what a bus item is.
type Kind string

// The kinds of item.
const (
	KindMessage Kind = "message"
	KindAck     Kind = "ack"
	KindClaim   Kind = "claim"
	KindHandoff Kind = "handoff"
	KindState   Kind = "state"
	KindPolicy  Kind = "policy"
	// KindTeam is how a put on the Board is shown: as its writer's word to the sessions that it is for.
	KindTeam Kind = "team"

	// These are bookkeeping, and never shown.
	KindSession    Kind = "session"
	KindCheckpoint Kind = "checkpoint"
	// KindBoxed is a direct message, or its ack, as other devices see it.
	KindBoxed Kind = "boxed"
)

// KindOf returns the kind of the items that have a verb.
func KindOf(verb protocol.Verb) Kind {
	switch verb {
	case protocol.Handoff:
		return KindHandoff
	case protocol.Put, protocol.Delete:
		return KindState
	case protocol.SetPolicy:
		return KindPolicy
	case protocol.Checkpoint:
		return KindCheckpoint
	}
	return KindClaim
}

// The states of an ack.
const (
	Handled   = "handled"
	Delivered = "delivered"
)

// Address is a session.
type Address struct {
	Device protocol.ID `cbor:"1,keyasint"`
	Name   string      `cbor:"2,keyasint"`
}

// Payload is the plaintext of an item.
type Payload struct {
	Kind Kind `cbor:"1,keyasint"`
	// Topic and From are the names whose keyed hashes the header holds.
	Topic string `cbor:"2,keyasint"`
	From  string `cbor:"3,keyasint"`
	Label string `cbor:"4,keyasint"`

	// Content is a message's text, or the note of an ack or a hand-off.
	Content string `cbor:"5,keyasint,omitempty"`
	// Data is a message's structured content, or a key's value.
	Data       []byte `cbor:"6,keyasint,omitempty"`
	DataSchema string `cbor:"7,keyasint,omitempty"`

	// Present and Topics are what a session announces.
	Present bool     `cbor:"8,keyasint,omitempty"`
	Topics  []string `cbor:"9,keyasint,omitempty"`

	// To is whom a direct message or a hand-off is for, or who wrote what this answers.
	To Address `cbor:"10,keyasint,omitzero"`
	// Parent is the item that this answers, and Root the first of their thread.
	Parent protocol.ID `cbor:"11,keyasint,omitzero"`
	Root   protocol.ID `cbor:"12,keyasint,omitzero"`
	// Hops counts the messages before this one in a chain of agents answering agents.
	Hops     int    `cbor:"13,keyasint,omitempty"`
	AckState string `cbor:"14,keyasint,omitempty"`

	// Name is a claim's name or a state key, and Fence the name of the claim that the write depends on.
	Name  string `cbor:"15,keyasint,omitempty"`
	Fence string `cbor:"16,keyasint,omitempty"`
	Place Place  `cbor:"17,keyasint,omitzero"`

	Box *Box `cbor:"18,keyasint,omitempty"`

	// Also is further sessions that a direct message is for, or all that a put on the Board is for.
	Also []Address `cbor:"19,keyasint,omitempty"`
}

// Meaning returns what a retry must share with its first try: what its caller said, and nothing looked up for it.
func (p Payload) Meaning(act *protocol.Act) []byte {
	said := struct {
		_       struct{} `cbor:",toarray"`
		Payload Payload
		Act     protocol.Act
	}{Payload: p}
	said.Payload.Label, said.Payload.Hops = "", 0
	if act != nil {
		said.Act = protocol.Act{Verb: act.Verb, TTL: act.TTL, Policy: act.Policy, Through: act.Through}
	}
	switch p.Kind {
	case KindState:
		said.Act.Expect, said.Payload.Content, said.Payload.Also = act.Expect, "", nil
	case KindHandoff:
		said.Payload.Place = Place{}
	}
	return protocol.Encode(said)
}

// Check holds a payload to the limits, for its writer and for every reader alike.
func (p *Payload) Check() error {
	if !isSession(p.From) || p.To != (Address{}) && !isSession(p.To.Name) || p.Hops < 0 || p.Hops > MaxHops+1 {
		return fault.New(fault.Invalid, "a session's name is malformed")
	}
	if err := protocol.CheckLabel("the session's label", p.Label); err != nil {
		return err
	}
	if err := p.checkParts(); err != nil {
		return err
	}
	named, direct := isTopic(p.Topic), p.Topic == Direct
	switch p.Kind {
	case KindMessage:
		if named || direct && p.To.Name != "" {
			return p.checkMessage()
		}
	case KindAck:
		if (named || direct) && p.Parent != (protocol.ID{}) && (p.AckState == Handled || p.AckState == Delivered) {
			return nil
		}
	case KindClaim, KindHandoff, KindState:
		if named || p.Kind == KindState && p.Topic == Board {
			return CheckName(p.Name)
		}
	case KindSession:
		if p.Topic == Directory && len(p.Topics) <= MaxSubscriptions && !slices.ContainsFunc(p.Topics, func(name string) bool { return !isTopic(name) }) {
			return nil
		}
	case KindPolicy, KindCheckpoint, KindBoxed:
		if p.Kind == KindCheckpoint || p.Kind == KindPolicy && named || p.Kind == KindBoxed && direct && p.Box != nil {
			return nil
		}
	}
	return fault.New(fault.Invalid, "an item of kind %.40q is malformed or in the wrong topic", p.Kind)
}

// checkParts checks the fields that several kinds may have.
func (p *Payload) checkParts() error {
	if p.Content != "" && p.Kind != KindMessage {
		if err := protocol.CheckContent("note", p.Content); err != nil {
			return err
		}
	}
	if p.Data != nil && p.Kind != KindMessage {
		if err := CheckJSON("value", p.Data, protocol.MaxValue); err != nil {
			return err
		}
	}
	if p.Fence != "" {
		if err := CheckName(p.Fence); err != nil {
			return err
		}
	}
	if len(p.Also) > MaxAlso || slices.ContainsFunc(p.Also, func(to Address) bool { return !isSession(to.Name) }) {
		return fault.New(fault.Invalid, "an item is for too many sessions, or one's name is malformed")
	}
	return p.Place.Check()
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

// Bind fills in the hashes of a payload's names, for its header.
func (k Keys) Bind(p *Payload, act *protocol.Act) {
	switch p.Kind {
	case KindState:
		act.Name = k.StateKey(p.Topic, p.Name)
	case KindClaim:
		act.Name, act.Paths = k.Claim(p.Topic, p.Name), k.Paths(p.Topic, p.Place)
	case KindHandoff:
		act.Name, act.ToDevice, act.ToSession = k.Claim(p.Topic, p.Name), p.To.Device, k.Session(p.To.Device, p.To.Name)
	}
}

// Decode reads an item's plaintext, and checks it against all of its header that can be compared without keys.
func Decode(h *protocol.Header, plaintext []byte) (*Payload, error) {
	p, err := protocol.DecodePadded[Payload](plaintext)
	if err != nil {
		return nil, fault.New(fault.Unverified, "the item's content is malformed: %v", err)
	}
	fits := slices.Contains([]Kind{KindMessage, KindAck}, p.Kind) && p.Topic != Direct
	if h.Act != nil {
		fits = p.Kind == KindOf(h.Act.Verb) && (p.Data != nil) == (h.Act.Verb == protocol.Put) && h.Act.Own == (p.Kind == KindState && p.Topic == Board)
	} else if h.Kind == protocol.KindSealed {
		fits = fits || p.Kind == KindSession || p.Kind == KindBoxed
	}
	if !fits || (p.Fence != "") != (h.Fence != nil) {
		return nil, fault.New(fault.Unverified, "the item's content is not of the kind that it was signed as")
	}
	return &p, p.Check()
}

// Verify is Decode for a member, which also checks that the names are the ones whose hashes were signed.
func (k Keys) Verify(h *protocol.Header, plaintext []byte) (*Payload, error) {
	p, err := Decode(h, plaintext)
	if err != nil {
		return nil, err
	}
	agree := k.Topic(p.Topic) == h.Log && (h.Attested() || k.Session(h.Device, p.From) == h.Session) &&
		(h.Fence == nil || h.Fence.Name == k.Claim(p.Topic, p.Fence))
	if signed := h.Act; signed != nil {
		var act protocol.Act
		k.Bind(p, &act)
		agree = agree && act.Name == signed.Name && act.ToDevice == signed.ToDevice && act.ToSession == signed.ToSession &&
			slices.EqualFunc(act.Paths, signed.Paths, bytes.Equal)
	}
	if !agree {
		return nil, fault.New(fault.Unverified, "the item names another topic, session, claim or key than it was signed for")
	}
	return p, nil
}
