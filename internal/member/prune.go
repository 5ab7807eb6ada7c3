package member

import (
	"encoding/binary"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// Of a pruned topic the device holds its base, the records that the base refers to, and every record after it.

// Pruner is a View that keeps rows about entries.
type Pruner interface {
	// Pruned says that a log's entries up to a position are gone. It runs like Apply.
	Pruned(b *vault.Batch, log protocol.LogID, through uint64) error
}

func (m *Member) base(log protocol.LogID) (bus.Snapshot, error) {
	s, _, err := vault.Get[bus.Snapshot](m.config.Vault, vault.Bases.Key(log[:]))
	return s, err
}

// Checkpoint returns the act that prunes a topic's oldest records, or nil if none has passed its retention.
func (m *Member) Checkpoint(log protocol.LogID) (*protocol.Act, error) {
	var cutoff, oldest protocol.Time
	var along protocol.Chain
	err := m.Consult(log, func(l *bus.Ledger) {
		cutoff, oldest, along = m.OperatorNow().Add(-l.Policy.Retention()), m.chain(log).oldest, m.chain(log).Chain
	})
	if err != nil || oldest > cutoff {
		return nil, err
	}
	s, err := m.base(log)
	if err != nil {
		return nil, err
	}
	// An earlier checkpoint alone is not worth another.
	from, worthIt := s.Chain.Head.Seq, false
	err = m.replay(log, along, &s, func(record *protocol.Record) bool {
		if oldest = record.At; record.At > cutoff || along.Between(from, record.Seq) > protocol.MaxStride {
			return false
		}
		h, flaw := record.Item.Open()
		worthIt = worthIt || flaw != nil || !h.Does(protocol.Checkpoint)
		return true
	})
	if err != nil || !worthIt {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.chain(log).oldest = oldest
		return nil, err
	}
	return &protocol.Act{Verb: protocol.Checkpoint, Through: s.Chain.Head.Seq, Snapshot: s.Digest()}, nil
}

// prune checks a checkpoint against the device's own records, and deletes those that it covers.
func (m *Member) prune(b *vault.Batch, log protocol.LogID, c *chain, checkpoint *protocol.Act, at protocol.Time) error {
	s, err := m.base(log)
	before := s.Ledger.Sources()
	if err == nil {
		err = m.replay(log, c.Chain, &s, func(record *protocol.Record) bool {
			return record.Seq <= checkpoint.Through && c.Between(c.Pruned, record.Seq) <= protocol.MaxStride
		})
	}
	if err == nil {
		if flaw := s.Admits(checkpoint, c.ledger.Policy, at); flaw != nil {
			return flaw
		}
		pruning := s.Pruning(before)
		for _, seq := range pruning.Drop {
			b.Delete(vault.Kept.KeyAt(log[:], seq))
		}
		err = m.rebase(b, log, c, &s, pruning.Keep)
	}
	if err != nil {
		m.Fail(err)
	}
	return err
}

// rebase makes s the log's base, and drops the records up to it.
func (m *Member) rebase(b *vault.Batch, log protocol.LogID, c *chain, s *bus.Snapshot, keep []uint64) error {
	b.Put(vault.Bases.Key(log[:]), s)
	c.Pruned = s.Chain.Head.Seq
	return m.drop(b, log, c.Pruned, keep)
}

// drop deletes a log's records up to a position but for those to keep, which are sorted.
func (m *Member) drop(b *vault.Batch, log protocol.LogID, through uint64, keep []uint64) error {
	b.Require(vault.Erasing)
	err := m.runs(log, 0, func(run storedRun) bool {
		key, gone := vault.Records.KeyAt(log[:], run.First+uint64(len(run.Entries))-1), 0
		for ; gone < len(run.Entries) && run.First+uint64(gone) <= through; gone++ {
			if _, kept := slices.BinarySearch(keep, run.First+uint64(gone)); kept {
				b.Put(vault.Kept.KeyAt(log[:], run.First+uint64(gone)), run.Entries[gone])
			}
		}
		if gone == len(run.Entries) {
			b.Delete(key)
			return true
		}
		b.Put(key, storedRun{First: run.First + uint64(gone), Entries: run.Entries[gone:]})
		return false
	})
	if view, ok := m.views[log.Kind()].(Pruner); ok && err == nil {
		err = view.Pruned(b, log, through)
	}
	return err
}

// signedRecord checks a record that came out of its log's order.
func (m *Member) signedRecord(log protocol.LogID, encoded []byte) (*protocol.Record, *protocol.Header, error) {
	record, err := protocol.Decode[protocol.Record](encoded)
	if err != nil || log.Kind() != protocol.TopicKind {
		return nil, nil, dishonest("the operator sent a malformed record of a pruned log")
	}
	h, err := record.Item.Open()
	if err == nil && (h.Act == nil || h.Attested()) {
		err = unverified("it is no claim, state or policy")
	}
	if err == nil {
		err = m.checkAuthor(log, h, &record)
	}
	if err == nil {
		err = m.checkPlace(h, record.Seq)
	}
	return &record, h, err
}

// takeKept stores records ahead of the base that refers to them.
func (m *Member) takeKept(log protocol.LogID, records [][]byte) error {
	b := m.config.Vault.Batch()
	for _, encoded := range records {
		record, _, flaw := m.signedRecord(log, encoded)
		if fault.Is(flaw, fault.OperatorDishonest) {
			return flaw
		}
		stored := storedEntry{Record: encoded}
		if flaw != nil {
			stored.Problem = flaw.Error()
		}
		// What the device has verified in its place is not replaced.
		if c := m.chains[log]; c == nil || record.Seq > c.Pruned {
			b.Put(vault.Kept.KeyAt(log[:], record.Seq), stored)
		}
	}
	return m.save(b)
}

// takeBase starts a log over from a snapshot, on the word of the device that signed its checkpoint.
func (m *Member) takeBase(log protocol.LogID, base *protocol.Base) error {
	record, h, err := m.signedRecord(log, base.Checkpoint)
	s, malformed := bus.DecodeSnapshot(base.Snapshot)
	if err != nil || malformed != nil || !h.Does(protocol.Checkpoint) || record.Seq <= h.Act.Through ||
		s.Chain.Head.Seq != h.Act.Through || s.Digest() != h.Act.Snapshot {
		return dishonest("the operator pruned %s without a device's checkpoint", m.nameOf(log))
	}
	if !s.Chain.Outlasts(&m.chain(log).Chain) || s.Chain.Fresh(h) != nil || !m.reachable(record.Seq) {
		return dishonest("the operator's base of %s does not follow what this device has seen", m.nameOf(log))
	}
	if err := m.checkPolicy(log, &s); err != nil {
		return err
	}
	b, missing := m.config.Vault.Batch(), s.Ledger.Sources()
	err = vault.Under(m.config.Vault, vault.Kept.Key(log[:]), func(id []byte, stored storedEntry) bool {
		if seq := binary.BigEndian.Uint64(id[len(log):]); missing[seq] == protocol.RecordHash(stored.Record) {
			delete(missing, seq)
		} else {
			b.Delete(vault.Kept.Key(id))
		}
		return true
	})
	if err == nil && len(missing) > 0 {
		return dishonest("the operator withholds or has changed %d claims or values of %s", len(missing), m.nameOf(log))
	}
	c := &chain{chainRow: chainRow{Chain: s.Chain, Vouched: protocol.Head{Seq: record.Seq, Hash: protocol.RecordHash(base.Checkpoint)}}}
	if c.Reached = m.chain(log).Reached; err == nil {
		err = m.rebase(b, log, c, &s, nil)
	}
	if err != nil {
		m.Fail(err)
	}
	m.chains[log] = c
	b.Put(vault.Chains.Key(log[:]), c.chainRow)
	return m.save(b)
}

// checkPolicy takes a base's policy on a phone's word alone, since it decides whether this device writes plaintext.
// A kept record's position is not that word, so another policy than the one held must name it, or a later one, as what it replaces.
func (m *Member) checkPolicy(log protocol.LogID, s *bus.Snapshot) error {
	base := &s.Ledger
	held, err := m.ledger(log)
	if err != nil {
		return err
	}
	if base.PolicySource == held.PolicySource && (base.Policy == held.Policy || base.Policy == held.Policy.Sealed()) {
		return nil
	}
	stored, _, err := vault.Get[storedEntry](m.config.Vault, vault.Kept.KeyAt(log[:], base.PolicySource.Seq))
	if err != nil {
		m.Fail(err)
		return m.Err()
	}
	_, h, flaw := m.signedRecord(log, stored.Record)
	signed := flaw == nil && h.Does(protocol.SetPolicy) && m.Roster().IsPhone(h.Device) && (h.Act.Policy == base.Policy || h.Act.Policy.Sealed() == base.Policy)
	if at := base.PolicySource.Seq; !signed || h.Act.Expect < held.PolicySource.Seq || at <= h.Act.Expect || at > s.Chain.Head.Seq {
		return dishonest("the operator's base of %s has a policy that no phone signed, or an old one", m.nameOf(log))
	}
	return nil
}

// checkVouched refuses a log that ends before the checkpoint on which its base rests.
func (m *Member) checkVouched() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for log, c := range m.chains {
		if c.Head.Seq < c.Vouched.Seq {
			return dishonest("the operator withholds the end of %s", m.nameOf(log))
		}
	}
	return nil
}
