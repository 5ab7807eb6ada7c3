package bus

import (
	"maps"
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Snapshot is all that must be known of a topic's records up to some point, to check those after it.
type Snapshot struct {
	Chain  protocol.Chain `cbor:"1,keyasint"`
	Ledger Ledger         `cbor:"2,keyasint"`
}

// Replay takes in the next record, given also as it was encoded. It was verified when it was stored.
func (s *Snapshot) Replay(record *protocol.Record, encoded []byte, counts bool) error {
	if !s.Chain.Continues(record) {
		return fault.New(fault.Unverified, "the stored records after position %d do not follow it", s.Chain.Head.Seq)
	}
	if s.Chain.Advance(record, encoded); !counts {
		return nil
	}
	h, err := protocol.Decode[protocol.Header](record.Item.Header)
	if err == nil {
		if h.Kind == protocol.KindRestore {
			s.Ledger.Restored()
		}
		s.Ledger.Apply(&h, s.Chain.Head, record.At)
		s.Chain.Count(&h)
	}
	return err
}

// DecodeSnapshot reads a snapshot that came from outside.
func DecodeSnapshot(encoded []byte) (Snapshot, error) {
	s, err := protocol.Decode[Snapshot](encoded)
	if err == nil && slices.ContainsFunc(slices.AppendSeq(slices.Clip(s.Ledger.Queue), maps.Values(s.Ledger.Claims)), (*Lease).misshapen) {
		err = malformed()
	}
	return s, err
}

// Digest is what a checkpoint signs.
func (s *Snapshot) Digest() protocol.Hash { return protocol.Sum("snapshot", protocol.EncodeSorted(s)) }

// Admits refuses a checkpoint, made at a time under a policy, unless it is true of this snapshot and retention has passed.
func (s *Snapshot) Admits(checkpoint *protocol.Act, policy protocol.Policy, at protocol.Time) error {
	if s.Chain.Head.Seq != checkpoint.Through || s.Digest() != checkpoint.Snapshot {
		return fault.New(fault.Unverified, "a checkpoint misstates the topic's claims or state")
	}
	if at.Sub(s.Chain.At) < policy.Retention() {
		return fault.New(fault.Unverified, "a checkpoint would drop items before their retention has passed")
	}
	return nil
}

// Pruning is what changes about the kept records when a topic's base moves on.
type Pruning struct {
	// Keep is the records since the old base that the new one refers to, and Drop the older ones that it does not.
	Keep, Drop []uint64
}

// Pruning compares the snapshot with the Sources of an earlier one.
func (s *Snapshot) Pruning(before map[uint64]protocol.Hash) (p Pruning) {
	after := s.Ledger.Sources()
	for seq := range before {
		if _, live := after[seq]; !live {
			p.Drop = append(p.Drop, seq)
		}
		delete(after, seq)
	}
	p.Keep = slices.Sorted(maps.Keys(after))
	return p
}
