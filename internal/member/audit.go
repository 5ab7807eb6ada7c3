package member

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// maxFindings bounds an audit's report.
const maxFindings = 100

// Audit is the outcome of checking again all that the device holds.
type Audit struct {
	Logs, Records int
	Findings      []string
}

func (a *Audit) note(log string, seq uint64, what any) {
	if len(a.Findings) < maxFindings {
		a.Findings = append(a.Findings, fmt.Sprintf("item %d of %s: %v", seq, log, what))
	}
}

// Audit reads every stored record again. It checks each log's chain, each
// item's signature under today's roster, and each verdict on claims and state.
func (m *Member) Audit(ctx context.Context) (a Audit, err error) {
	m.mu.Lock()
	logs := slices.SortedFunc(maps.Keys(m.chains), func(a, b protocol.LogID) int { return slices.Compare(a[:], b[:]) })
	m.mu.Unlock()
	for _, log := range logs {
		// If a checkpoint prunes the log meanwhile, it starts over.
		for before, pruned := a, ^uint64(0); pruned != m.Pruned(log); {
			a, pruned = before, m.Pruned(log)
			if err := m.auditLog(ctx, log, &a); err != nil {
				return a, err
			}
		}
	}
	return a, nil
}

func (m *Member) auditLog(ctx context.Context, log protocol.LogID, a *Audit) error {
	m.mu.Lock()
	along, head, name := m.chain(log).Chain, m.chain(log).Head, m.nameOf(log)
	m.mu.Unlock()
	s, err := m.base(log)
	if err != nil || head.Seq == 0 {
		return err
	}
	a.Logs++
	known, replayed, verifier := m.Roster(), roster.New(m.self.Airdress), &protocol.Verifier{}
	check := func(record *protocol.Record) (h *protocol.Header, err error) {
		if h, err = record.Item.Open(); err != nil {
			return nil, err
		}
		if record.Restoring() != nil {
			s.Ledger.Restored()
			return h, nil
		}
		if log == protocol.RosterLog {
			extended, _, err := replayed.Extend(&record.Item)
			if err == nil {
				replayed = extended
			}
			return h, err
		}
		if h.Log != log || !h.Fits() {
			return nil, unverified("it was written for another log")
		}
		if err = known.Vouches(h, record, verifier); err == nil {
			err = s.Chain.Fresh(h)
		}
		if err == nil && log.Kind() == protocol.TopicKind {
			err = s.Ledger.Check(h, known.IsPhone(h.Device), record.At)
		}
		return h, err
	}
	if err := m.auditSources(log, name, &s, a); err != nil {
		return err
	}
	err = m.chained(log, along, s.Chain.Head.Seq, func(seq uint64, stored *storedEntry) bool {
		a.Records++
		record, flaw := protocol.Decode[protocol.Record](stored.Record)
		var h *protocol.Header
		if flaw == nil {
			h, flaw = check(&record)
		}
		// A conversation starts, and goes on, where the device was added or started it. Any group goes on at a restore.
		seated := h != nil && log.Kind() != protocol.TopicKind && record.Seq > s.Chain.Head.Seq &&
			(slices.Contains(h.Added, m.id) || h.Epoch.Number == 0 && h.Device == m.id || h.Kind == protocol.KindRestore)
		if !s.Chain.Continues(&record) && !seated {
			a.note(name, seq, "it does not follow the one before")
		}
		if stored.Problem != "" {
			a.note(name, seq, "it was refused: "+stored.Problem)
		} else if flaw != nil {
			a.note(name, seq, flaw)
		}
		if s.Chain.Advance(&record, stored.Record); flaw == nil && !stored.Void {
			s.Ledger.Apply(h, s.Chain.Head, record.At)
			s.Chain.Count(h)
		}
		return seq < head.Seq && ctx.Err() == nil
	})
	if err == nil && ctx.Err() == nil && s.Chain.Head != head {
		a.note(name, head.Seq, "the log's records do not end at its head")
	}
	return cmp.Or(err, ctx.Err())
}

// auditSources checks that the records behind a base's claims and state are all there.
func (m *Member) auditSources(log protocol.LogID, name string, s *bus.Snapshot, a *Audit) error {
	missing := s.Ledger.Sources()
	var heads []protocol.Head
	for seq, hash := range missing {
		heads = append(heads, protocol.Head{Seq: seq, Hash: hash})
	}
	err := m.Sources(log, heads, func(e *Entry) {
		a.Records++
		if delete(missing, e.Seq); e.Problem != "" {
			a.note(name, e.Seq, e.Problem)
		}
	})
	for seq := range missing {
		a.note(name, seq, "a claim or a value that the topic's checkpoint names is missing")
	}
	return err
}
