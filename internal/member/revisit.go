package member

import (
	"math"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// After a restore the device reads each topic again from its start, to have the claims and state
// that the operator has. Its stored records all stay. Those beyond the backup are then off the
// chain: they can be read, at positions that nothing else will have, and count for nothing.

// reach returns the last position that the device has ever had of the log.
func (c *chain) reach() uint64 { return max(c.Head.Seq, c.Reached) }

// startOver forgets what the device has concluded from a topic's records. It needs m.mu.
func (m *Member) startOver(b *vault.Batch, log protocol.LogID, c *chain) error {
	*c = chain{chainRow: chainRow{Reached: c.reach()}}
	b.Put(vault.Chains.Key(log[:]), c.chainRow)
	b.Delete(vault.Ledgers.Key(log[:]))
	b.Delete(vault.Bases.Key(log[:]))
	return vault.Under(m.config.Vault, vault.Kept.Key(log[:]), func(id []byte, _ protocol.Raw) bool {
		b.Delete(vault.Kept.Key(id))
		return true
	})
}

// PruneLost deletes what the device holds of a topic that a restore lost whole, once the default
// retention has passed since. In a topic that has a record, a checkpoint does that.
func (m *Member) PruneLost(log protocol.LogID) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	c, caughtUp := m.chains[log], m.line != nil && m.line.topics
	due := m.OperatorNow().Sub(protocol.RestoreTime(m.Incarnation())) >= protocol.Policy{}.Retention()
	if c == nil || c.Head.Seq > 0 || !caughtUp || !due || m.following(log, 0) > c.Reached {
		return nil
	}
	b := m.config.Vault.Batch()
	if err := m.drop(b, log, c.Reached, nil); err != nil {
		m.Fail(err)
	}
	return m.save(b)
}

// novelty says how new some records are to the device.
type novelty int

const (
	unseen novelty = iota
	// passed records lie before the device's reach, so they are no news to a view, and are stored.
	passed
	// stored records are in the vault already.
	stored
)

// sift returns how many of the records, from the first, are alike in their novelty. It
// refuses one that differs from what the device holds at its position. It needs m.mu.
func (m *Member) sift(log protocol.LogID, c *chain, records [][]byte) (count int, alike novelty, err error) {
	if c.Head.Seq >= c.Reached {
		return len(records), unseen, nil
	}
	first, malformed := protocol.Decode[protocol.Record](records[0])
	if malformed != nil || first.Seq == 0 || first.Seq > c.Reached {
		return len(records), unseen, nil //nolint:nilerr // take says what is wrong with it
	}
	records = records[:min(uint64(len(records)), c.Reached-first.Seq+1)]
	held := map[uint64]protocol.Hash{}
	err = m.stored(log, first.Seq-1, func(seq uint64, s *storedEntry) bool {
		held[seq] = protocol.RecordHash(s.Record)
		return seq < first.Seq+uint64(len(records))
	})
	if err != nil {
		m.Fail(err)
		return 0, 0, m.Err()
	}
	_, holdsFirst := held[first.Seq]
	for ; count < len(records); count++ {
		seq := first.Seq + uint64(count)
		hash, holds := held[seq]
		if holds != holdsFirst || count > 0 && holds && hash != protocol.RecordHash(records[count]) {
			break // it may be a mark, which stands elsewhere; the next round tells
		} else if holds && hash != protocol.RecordHash(records[count]) {
			return 0, 0, dishonest("the operator has rewritten item %d of %s in its restore", seq, m.nameOf(log))
		}
	}
	if holdsFirst {
		return count, stored, nil
	}
	return count, passed, nil
}

// chained is stored for the records that a chain holds.
func (m *Member) chained(log protocol.LogID, c protocol.Chain, after uint64, each func(seq uint64, s *storedEntry) bool) error {
	return m.stored(log, after, func(seq uint64, s *storedEntry) bool {
		return seq <= c.Head.Seq && (!c.Holds(seq) || each(seq, s))
	})
}

// Back returns the position that lies a number of records before another in a log, or zero. It passes the gaps that restores have left.
func (m *Member) Back(log protocol.LogID, until, count uint64) uint64 {
	if m.Incarnation() == 0 {
		return until - min(until, count)
	}
	for count > 0 {
		if until = m.preceding(log, until); until == 0 {
			break
		}
		first := m.following(log, until-min(until, count))
		if first > until {
			return 0 // it has just been pruned
		}
		count, until = count-(until-first+1), first-1
	}
	return until
}

// following returns the first position after another at which the device holds a record, or one beyond all.
func (m *Member) following(log protocol.LogID, after uint64) (next uint64) {
	next = math.MaxUint64
	err := m.stored(log, after, func(seq uint64, _ *storedEntry) bool {
		next = seq
		return false
	})
	if err != nil {
		m.Fail(err)
	}
	return next
}

// preceding returns the last such position up to until, or zero. It bisects, since the vault reads only forwards.
func (m *Member) preceding(log protocol.LogID, until uint64) (found uint64) {
	for from := until; found < until; from = found + (until-found+1)/2 {
		if next := m.following(log, from-1); next <= until {
			found = next
		} else {
			until = from - 1
		}
	}
	return found
}
