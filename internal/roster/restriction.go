package roster

import (
	"maps"
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// These actions concern no one device. They are in the roster because every item names the
// roster's head, so the operator cannot keep one from a device unnoticed, or from a newcomer at all.
const (
	// Restrict gives a topic a new key, which only some devices get.
	Restrict Action = 16 + iota
	// Rule replaces the owner's rules.
	Rule
)

// MaxRestricted bounds the topics that have keys of their own. Each gets a new one when a device that holds it goes.
const MaxRestricted = 256

// SealedRules is the owner's rules, under the bus's key of an epoch.
type SealedRules struct {
	Epoch protocol.Epoch `cbor:"1,keyasint"`
	Body  []byte         `cbor:"2,keyasint"`
}

// Restriction is who may read and write a topic, and its key for each of them.
type Restriction struct {
	Log protocol.LogID `cbor:"1,keyasint"`
	// Listed is the agents that the owner named. Everyone lists them all, also those to come.
	Listed   []protocol.ID `cbor:"2,keyasint,omitempty"`
	Everyone bool          `cbor:"3,keyasint,omitempty"`
	// Keys holds the key for each phone and listed agent in good standing, and Escrow holds it for the recovery code.
	Keys   map[protocol.ID][]byte `cbor:"4,keyasint"`
	Escrow []byte                 `cbor:"5,keyasint"`
	// Past is the topic's name and its key before, under this one.
	Past []byte `cbor:"6,keyasint"`
}

// Keying is a Restriction in its place in the roster. It is nil for a topic that every member may use.
type Keying struct {
	Restriction
	// Entry is its position, Phone its signer, and Before the topic's keying until then.
	Entry  uint64
	Phone  protocol.ID
	Before *Keying
}

// Admits reports whether a device may use the topic.
func (k *Keying) Admits(device protocol.ID) bool { return k == nil || k.Keys[device] != nil }

// Confined reports whether the topic is kept to a list, and so never carries plaintext.
func (k *Keying) Confined() bool { return k != nil && !k.Everyone }

// Lists reports whether an agent is entitled to the topic while it is in good standing.
func (k *Keying) Lists(agent protocol.ID) bool {
	return !k.Confined() || slices.Contains(k.Listed, agent)
}

// ErrRestricted is the refusal of a device that a topic does not admit.
var ErrRestricted = fault.New(fault.Restricted, "the topic is restricted, and the device is not on its list")

// ErrNeverOpen is the refusal of plaintext in a restricted topic.
var ErrNeverOpen = fault.New(fault.Restricted, "a restricted topic cannot be open").
	WithHint("the owner can lift the restriction with `airdress-agent phone topic unrestrict TOPIC`")

// Rules returns the owner's newest rules, or nil.
func (r *Roster) Rules() *SealedRules { return r.rules }

// Keying returns a topic's newest keying.
func (r *Roster) Keying(log protocol.LogID) *Keying { return r.keyings[log] }

// Keyings returns the newest keying of each topic that has one.
func (r *Roster) Keyings() []*Keying { return slices.Collect(maps.Values(r.keyings)) }

// KeyingOf returns the keying under which an item was written.
func (r *Roster) KeyingOf(h *protocol.Header) *Keying {
	k := r.keyings[h.Log]
	for k != nil && k.Entry > h.Roster.Seq {
		k = k.Before
	}
	return k
}

// Entitled returns the devices that should hold a topic's key at a time.
func (r *Roster) Entitled(to *Restriction, at protocol.Time) (devices []protocol.ID) {
	for id, device := range r.devices {
		if (device.Role == Phone || to.Everyone || slices.Contains(to.Listed, id)) && r.Standing(id, at).Good() {
			devices = append(devices, id)
		}
	}
	return devices
}

// Outdated reports whether a topic's key is held by others than those entitled to it.
func (r *Roster) Outdated(k *Keying, at protocol.Time) bool {
	entitled := r.Entitled(&k.Restriction, at)
	return len(entitled) != len(k.Keys) || slices.ContainsFunc(entitled, func(id protocol.ID) bool { return !k.Admits(id) })
}

// checkRestriction refuses an item that its topic's keying does not allow.
func (r *Roster) checkRestriction(h *protocol.Header) error {
	switch k := r.KeyingOf(h); {
	case !h.Attested() && !k.Admits(h.Device):
		return ErrRestricted
	case h.Kind == protocol.KindOpen && k.Confined():
		return ErrNeverOpen
	}
	return nil
}

// decree is apply for the actions that concern no one device.
func (r *Roster) decree(e *Entry, signer protocol.ID) error {
	switch to := e.Restriction; {
	case !r.IsPhone(signer):
		return fault.New(fault.Refused, "only a phone sets rules and restricts topics")
	case e.Action == Rule && e.Rules != nil:
		r.rules = e.Rules
	case e.Action == Rule, to == nil, to.Log.Kind() != protocol.TopicKind, to.Keys[signer] == nil:
		return refuse("a roster entry lacks its rules or its restriction")
	case r.keyings[to.Log] == nil && len(r.keyings) >= MaxRestricted:
		return fault.New(fault.LimitReached, "the airdress has its limit of %d topics that are or were restricted", MaxRestricted)
	default:
		keyings := make(map[protocol.LogID]*Keying, len(r.keyings)+1)
		maps.Copy(keyings, r.keyings)
		keyings[to.Log] = &Keying{Restriction: *to, Entry: r.Head().Seq, Phone: signer, Before: r.keyings[to.Log]}
		r.keyings = keyings
	}
	return nil
}
