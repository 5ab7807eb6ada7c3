package protocol

import "time"

// Verb says what an item does to its topic's ledger.
type Verb uint8

// The verbs.
const (
	// Claim takes a name, and any Paths, for TTL seconds.
	Claim Verb = 1 + iota
	// Renew, Release and Handoff need the claim's token in Expect.
	Renew
	Release
	Handoff
	// Queue takes or keeps a Ticket in the line for a claim, and Unqueue gives it up.
	Queue
	Unqueue
	// Put and Delete need the key's version in Expect.
	Put
	Delete
	// SetPolicy needs a phone's signature, and in Expect the position of the policy that it replaces.
	SetPolicy
	// Checkpoint vouches for the topic as of Through, so that records up to there can go.
	Checkpoint
)

// Act is what the operator must know of an item to decide on it. It holds names only as keyed hashes.
type Act struct {
	Verb   Verb   `cbor:"1,keyasint"`
	Name   ID     `cbor:"2,keyasint,omitzero"`
	Expect uint64 `cbor:"3,keyasint,omitempty"`
	TTL    uint32 `cbor:"4,keyasint,omitempty"`
	// Editor tells apart the takers that share a session's name. It is zero for the command line.
	Editor ID `cbor:"5,keyasint,omitzero"`
	Ticket ID `cbor:"6,keyasint,omitzero"`
	// Paths holds, for each path, the hash of each of its prefixes, joined.
	Paths [][]byte `cbor:"7,keyasint,omitempty"`
	// ToDevice and ToSession receive a Handoff.
	ToDevice  ID `cbor:"8,keyasint,omitzero"`
	ToSession ID `cbor:"9,keyasint,omitzero"`

	Policy Policy `cbor:"10,keyasint,omitzero"`

	Through  uint64 `cbor:"11,keyasint,omitempty"`
	Snapshot Hash   `cbor:"12,keyasint,omitzero"`

	// Own marks a key that only the device which put it, or a phone, may change or delete.
	Own bool `cbor:"20,keyasint,omitempty"`
	// Purge, in a phone's Delete, names a device. It deletes all of that device's Own keys, and all keys that are nobody's.
	Purge ID `cbor:"21,keyasint,omitzero"`
}

// Fence makes a write depend on its session still holding a claim.
type Fence struct {
	_     struct{} `cbor:",toarray"`
	Name  ID
	Token uint64
}

// Policy is a topic's rules. The zero Policy is the default, and the strictest.
type Policy struct {
	// Open topics carry their messages as plaintext.
	Open bool `cbor:"1,keyasint,omitempty"`
	// Attested lets the operator write to an open topic for hosted assistants.
	Attested       bool `cbor:"2,keyasint,omitempty"`
	RetentionHours int  `cbor:"3,keyasint,omitempty"`
}

// Retention returns how long the topic's items are kept.
func (p Policy) Retention() time.Duration {
	if p.RetentionHours == 0 {
		return DefaultRetention
	}
	return time.Duration(p.RetentionHours) * time.Hour
}

// PolicyChange is the rules that a request wants set.
type PolicyChange struct {
	Open           *bool `cbor:"1,keyasint,omitempty"`
	Attested       *bool `cbor:"2,keyasint,omitempty"`
	RetentionHours *int  `cbor:"3,keyasint,omitempty"`
}

// With returns the policy after a change.
func (p Policy) With(change PolicyChange) Policy {
	if change.Open != nil {
		p.Open = *change.Open
	}
	if change.Attested != nil {
		p.Attested = *change.Attested
	}
	if change.RetentionHours != nil {
		p.RetentionHours = *change.RetentionHours
	}
	return p
}
