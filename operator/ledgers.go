package operator

import (
	"errors"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// maxLedgers bounds the topics whose ledgers are kept in memory between transactions.
const maxLedgers = 4096

// ledger is a topic's ledger in memory. The database holds a recent snapshot, and the records since.
type ledger struct {
	bus.Ledger
	// head is the last record that it has seen, and saved the last in the snapshot.
	head  protocol.Head
	saved uint64
}

// ledgers is by log row, and belongs to the sequencer.
type ledgers map[int64]*ledger

func (all ledgers) keep(row int64, l *ledger) {
	for other := range all {
		if len(all) < maxLedgers {
			break
		}
		delete(all, other)
	}
	all[row] = l
}

// ledgerOf returns a topic's ledger. One in memory first takes in what other replicas have added.
func (s *space) ledgerOf(log *openLog) (*ledger, error) {
	if log.ledger != nil {
		return log.ledger, nil
	}
	known := s.ledgers[log.Row]
	if known != nil && known.head == log.Chain.Head {
		log.ledger = known
		return known, nil
	}
	var snapshot bus.Snapshot
	var saved uint64
	var err error
	if known != nil && known.head.Seq >= log.Pruned && known.head.Seq < log.Seq && !known.WorthSaving(log.Seq-known.head.Seq) {
		snapshot, saved = bus.Snapshot{Chain: protocol.Chain{Head: known.head}, Ledger: known.Ledger}, known.saved
	} else {
		snapshot, err = s.q.Snapshot(log.LogHead)
		saved = snapshot.Chain.Head.Seq
	}
	if err == nil {
		err = s.replay(log, &snapshot, log.Seq)
	}
	if err != nil {
		return nil, err
	}
	log.ledger = &ledger{Ledger: snapshot.Ledger, head: snapshot.Chain.Head, saved: saved}
	if log.Row != 0 { // which all new logs share
		s.ledgers.keep(log.Row, log.ledger)
	}
	return log.ledger, nil
}

func (s *space) replay(log *openLog, snapshot *bus.Snapshot, until uint64) error {
	return s.q.Records(log.Row, snapshot.Chain.Head.Seq, until, func(records [][]byte) error {
		for _, encoded := range records {
			record, err := protocol.Decode[protocol.Record](encoded)
			if err == nil {
				err = snapshot.Replay(&record, encoded, true)
			}
			if err != nil {
				return errors.New("a stored log does not replay: " + err.Error()) // a failure, not a refusal
			}
		}
		return nil
	})
}

func (s *space) saveLedger(log *openLog) error {
	l := log.ledger
	if l == nil {
		return nil
	}
	if s.ledgers[log.Row] != l {
		s.ledgers.keep(log.Row, l)
	}
	if !l.WorthSaving(l.head.Seq - l.saved) {
		return nil
	}
	l.saved = l.head.Seq
	return s.q.SaveSnapshot(log.Row, &bus.Snapshot{Chain: log.Chain, Ledger: l.Ledger})
}

// decideInTopic is decide for what a topic's ledger rules on.
func (s *space) decideInTopic(log *openLog, h *protocol.Header, record *protocol.Record) (effects func() error, err error) {
	l, err := s.ledgerOf(log)
	if err == nil {
		err = l.Check(h, s.roster.IsPhone(h.Device), record.At)
	}
	if err != nil {
		return nil, err
	}
	further := func() error { return nil }
	switch {
	case h.Does(protocol.Checkpoint):
		further, err = s.decideCheckpoint(log, h.Act, record.At)
	case h.Does(protocol.SetPolicy):
		further = func() error { return s.noteVisibility(log, h.Act.Policy) }
	}
	return func() error {
		l.head = log.Chain.Head
		l.Apply(h, l.head, record.At)
		return further()
	}, err
}

// decideCheckpoint accepts only a checkpoint that the operator's own replay bears out.
func (s *space) decideCheckpoint(log *openLog, checkpoint *protocol.Act, at protocol.Time) (prune func() error, err error) {
	if checkpoint.Through <= log.Pruned || checkpoint.Through > log.Seq || !log.Chain.Holds(checkpoint.Through) ||
		log.Chain.Between(log.Pruned, checkpoint.Through) > protocol.MaxStride {
		return nil, fault.New(fault.Refused, "the checkpoint does not follow the topic's last")
	}
	base, err := s.q.Base(log.Row)
	before := base.Snapshot.Ledger.Sources()
	if err == nil {
		err = s.replay(log, &base.Snapshot, checkpoint.Through)
	}
	if err == nil {
		err = base.Snapshot.Admits(checkpoint, log.ledger.Policy, at)
	}
	return func() error {
		log.Pruned = checkpoint.Through
		return s.q.Prune(log.Row, store.Base{Snapshot: base.Snapshot, Checkpoint: log.added[len(log.added)-1]}, base.Snapshot.Pruning(before))
	}, err
}
