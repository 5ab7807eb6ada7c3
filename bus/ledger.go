package bus

import (
	"maps"
	"slices"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Ledger is a topic's claims, state and policy, as its headers have made them.
// The operator runs it to decide, and every device to check the decision. A
// token or a version is the position of the record that made it, so none repeats.
// The zero Ledger is an empty topic's.
type Ledger struct {
	// Claims may still hold leases that have expired.
	Claims map[protocol.ID]*Lease `cbor:"1,keyasint,omitempty"`
	// Queue holds the tickets of those who wait for a claim, first come first.
	Queue []*Lease `cbor:"2,keyasint,omitempty"`
	// State holds the record with each key's value.
	State  map[protocol.ID]protocol.Head `cbor:"3,keyasint,omitempty"`
	Policy protocol.Policy               `cbor:"4,keyasint,omitzero"`
	// PolicySource is the record that set the policy.
	PolicySource protocol.Head `cbor:"5,keyasint,omitzero"`
	// Owners holds the device of each key that was put as its Own.
	Owners map[protocol.ID]protocol.ID `cbor:"10,keyasint,omitempty"`
}

func malformed() error {
	return fault.New(fault.Unverified, "the item's header asks for something that no rule allows")
}

// ErrStale is the refusal of a write whose session does not hold the claim that it names.
var ErrStale = fault.New(fault.FencingStale, "this session does not hold the claim, or holds it no longer")

// ErrSealed is the refusal of a reader without a device.
var ErrSealed = fault.New(fault.NotApproved, "no open topic has that name, and a sealed one can be read only with an approved device's keys")

// Check returns why an item is refused at a time, or nil. The caller has verified its author.
func (l *Ledger) Check(h *protocol.Header, byPhone bool, at protocol.Time) error {
	if err := l.checkVisibility(h); err != nil {
		return err
	}
	if h.Fence != nil && !l.grants(h.Fence.Name, h.Fence.Token, h, at) {
		return ErrStale
	}
	act := h.Act
	if act == nil {
		return nil
	}
	switch act.Verb {
	case protocol.Claim, protocol.Queue:
		return l.checkClaim(h, at)
	case protocol.Renew, protocol.Release, protocol.Handoff:
		// The owner may break any claim.
		held := l.Claims[act.Name]
		breaks := byPhone && act.Verb == protocol.Release && held.Live(at) && held.Token == act.Expect
		if !breaks && !l.grants(act.Name, act.Expect, h, at) {
			return ErrStale
		}
		if act.TTL != 0 {
			return CheckTTL(int(act.TTL))
		}
	case protocol.Put, protocol.Delete:
		return l.checkState(h, byPhone)
	case protocol.SetPolicy:
		if !byPhone {
			return fault.New(fault.Refused, "only a phone sets a topic's policy")
		}
		// So the order of policies is the phones' word, whatever positions they are shown at.
		if act.Expect != l.PolicySource.Seq {
			return fault.New(fault.StateVersionConflict, "the topic's policy has changed meanwhile")
		}
		return CheckRetention(int(act.Policy.Retention() / time.Hour))
	case protocol.Unqueue, protocol.Checkpoint:
	default:
		return malformed()
	}
	return nil
}

// checkVisibility allows plaintext only for the messages of an open topic, and for the policy that makes it so.
func (l *Ledger) checkVisibility(h *protocol.Header) error {
	plain := h.Kind == protocol.KindOpen
	switch {
	case h.Attested() && (h.Act != nil || h.Fence != nil):
		return malformed()
	case h.Act != nil:
		if plain != (h.Act.Verb == protocol.SetPolicy && h.Act.Policy.Open) {
			return malformed()
		}
	case plain && !l.Policy.Open:
		return fault.New(fault.EpochStale, "the topic is sealed, and takes no plaintext")
	case h.Attested() && !l.Policy.Attested:
		return fault.New(fault.SignatureRequired, "the topic takes only what a device has signed")
	}
	return nil
}

// slot returns where a key stands in State. Own keys stand apart, so that none can take an ordinary key's place.
func slot(act *protocol.Act) protocol.ID {
	if !act.Own {
		return act.Name
	}
	sum := protocol.Sum("own key", act.Name[:])
	return protocol.ID(sum[:len(protocol.ID{})])
}

func (l *Ledger) checkState(h *protocol.Header, byPhone bool) error {
	act, key := h.Act, slot(h.Act)
	current := l.State[key].Seq
	switch owner, owned := l.Owners[key]; {
	case act.Purge != (protocol.ID{}) && (!byPhone || act.Verb != protocol.Delete):
		return fault.New(fault.Refused, "only a phone deletes all of a device's keys")
	case owned && (!act.Own || owner != h.Device && !byPhone):
		return fault.New(fault.Refused, "only the device that put this key, or a phone, may change it")
	case current != act.Expect && current == 0:
		return fault.New(fault.StateVersionConflict, "the key does not exist, so its version is 0, not %d", act.Expect)
	case current != act.Expect:
		return fault.New(fault.StateVersionConflict, "the key is at version %d, not %d", current, act.Expect)
	case current == 0 && act.Verb == protocol.Put && len(l.State) >= protocol.MaxStateKeys:
		return fault.New(fault.LimitReached, "the topic has its limit of %d keys", protocol.MaxStateKeys).WithHint("delete some, or use another topic")
	case current == 0 && act.Verb == protocol.Put && act.Own && !byPhone && l.hasItsShare(h.Device):
		return fault.New(fault.LimitReached, "the device has its share of the topic's %d keys", protocol.MaxStateKeys)
	}
	return nil
}

// hasItsShare reports whether a device owns as many keys as there is room left for. So none fills a topic alone.
func (l *Ledger) hasItsShare(device protocol.ID) bool {
	room := protocol.MaxStateKeys - len(l.State)
	if len(l.Owners) < room {
		return false
	}
	for _, owner := range l.Owners {
		if owner == device {
			room--
		}
	}
	return room <= 0
}

// Apply records an item that Check has allowed, and that stands at place in the log.
func (l *Ledger) Apply(h *protocol.Header, place protocol.Head, at protocol.Time) {
	act := h.Act
	if act == nil {
		return
	}
	switch act.Verb {
	case protocol.Put:
		if l.State == nil {
			l.State = map[protocol.ID]protocol.Head{}
		}
		if l.State[slot(act)] = place; act.Own {
			if l.Owners == nil {
				l.Owners = map[protocol.ID]protocol.ID{}
			}
			l.Owners[slot(act)] = h.Device
		}
	case protocol.Delete:
		delete(l.State, slot(act))
		if delete(l.Owners, slot(act)); act.Purge != (protocol.ID{}) {
			maps.DeleteFunc(l.Owners, func(_, owner protocol.ID) bool { return owner == act.Purge })
			maps.DeleteFunc(l.State, func(key protocol.ID, _ protocol.Head) bool { return l.Owners[key] == protocol.ID{} })
		}
	case protocol.SetPolicy:
		l.Policy, l.PolicySource = act.Policy, place
	case protocol.Checkpoint:
		l.sweep(at)
	default:
		l.applyToClaims(h, place, at)
	}
}

// Sources returns the records that the ledger refers to, by position. They outlast retention.
func (l *Ledger) Sources() map[uint64]protocol.Hash {
	heads := append(slices.Collect(maps.Values(l.State)), l.PolicySource)
	for _, lease := range l.Claims {
		heads = append(heads, lease.Source)
	}
	sources := make(map[uint64]protocol.Hash, len(heads))
	for _, head := range heads {
		sources[head.Seq] = head.Hash
	}
	delete(sources, 0)
	return sources
}

// WorthSaving reports whether a ledger that was last saved some records ago
// should be saved again. Between saves it is restored by replay, so a write's
// cost does not grow with the ledger.
func (l *Ledger) WorthSaving(recordsSince uint64) bool {
	const fewest = 2048
	return recordsSince >= uint64(max(fewest, 2*(len(l.State)+len(l.Claims))))
}

// CheckRetention accepts a topic's retention.
func CheckRetention(hours int) error {
	if longest := int(protocol.MaxRetention / time.Hour); hours < 1 || hours > longest {
		return fault.New(fault.Invalid, "retention_hours is %d, and must be from 1 to %d", hours, longest)
	}
	return nil
}
