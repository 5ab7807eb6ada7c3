package member

import (
	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// Consult calls look with a topic's claims, state and policy, under the member's lock. look must not change them.
func (m *Member) Consult(log protocol.LogID, look func(*bus.Ledger)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	ledger, err := m.ledger(log)
	if err == nil {
		look(ledger)
	}
	return err
}

// ledger needs m.mu, and the log's records committed. On first use it replays what came since the last snapshot.
func (m *Member) ledger(log protocol.LogID) (*bus.Ledger, error) {
	c := m.chains[log]
	if c == nil {
		return &bus.Ledger{}, nil
	}
	if c.ledger != nil {
		return c.ledger, nil
	}
	s, _, err := vault.Get[bus.Snapshot](m.config.Vault, vault.Ledgers.Key(log[:]))
	if err == nil && s.Chain.Head.Seq < c.Pruned {
		s, err = m.base(log)
	}
	if c.ledgerSaved = s.Chain.Head.Seq; err == nil {
		err = m.replay(log, c.Chain, &s, func(*protocol.Record) bool { return true })
	}
	if err != nil {
		m.Fail(err)
		return nil, m.Err()
	}
	c.ledger = &s.Ledger
	return c.ledger, nil
}

// replay moves a snapshot on over the stored records of a chain, for as long as wanted says.
func (m *Member) replay(log protocol.LogID, along protocol.Chain, s *bus.Snapshot, wanted func(*protocol.Record) bool) error {
	var failure error
	err := m.chained(log, along, s.Chain.Head.Seq, func(_ uint64, stored *storedEntry) bool {
		record, err := protocol.Decode[protocol.Record](stored.Record)
		if failure = err; err != nil || !wanted(&record) {
			return false
		}
		failure = s.Replay(&record, stored.Record, !stored.Void)
		return failure == nil
	})
	if err != nil {
		return err
	}
	return failure
}

func (c *chain) saveLedger(b *vault.Batch, log protocol.LogID) {
	if c.ledger != nil && c.ledger.WorthSaving(c.Head.Seq-c.ledgerSaved) {
		b.Put(vault.Ledgers.Key(log[:]), bus.Snapshot{Chain: c.Chain, Ledger: *c.ledger})
		c.ledgerSaved = c.Head.Seq
	}
}

// judge repeats the operator's verdict on an authenticated item of a topic, and applies the item if it stands.
func (m *Member) judge(b *vault.Batch, log protocol.LogID, c *chain, h *protocol.Header, place protocol.Head, at protocol.Time) error {
	if err := c.ledger.Check(h, m.Roster().IsPhone(h.Device), at); err != nil {
		return unverified("the operator let it through against the topic's rules: %v", err)
	}
	if h.Does(protocol.Checkpoint) && h.Act.Through > c.Pruned {
		if err := m.prune(b, log, c, h.Act, at); err != nil {
			return err
		}
	}
	c.ledger.Apply(h, place, at)
	return nil
}
