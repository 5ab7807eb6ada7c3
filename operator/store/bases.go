package store

import (
	"errors"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// ErrPruned means that records were asked for which a checkpoint has removed.
var ErrPruned = errors.New("the records have been pruned")

// Base is where a topic's log starts. It is zero if the log was never pruned.
type Base struct {
	Snapshot bus.Snapshot
	// Checkpoint is the record that vouches for it.
	Checkpoint []byte
}

// Base returns a topic's base.
func (q Queries) Base(log int64) (Base, error) {
	base, err := query.First(q.sql, func(b *Base) []any { return []any{encoded(&b.Snapshot), &b.Checkpoint} },
		`SELECT snapshot, checkpoint FROM bases WHERE log = ?`, log)
	if base == nil {
		return Base{}, err
	}
	return *base, err
}

// Snapshot returns the newest snapshot of a topic from which its stored records go on.
func (q Queries) Snapshot(log LogHead) (bus.Snapshot, error) {
	recent, err := query.First(q.sql, func(s *bus.Snapshot) []any { return []any{encoded(s)} }, `SELECT snapshot FROM snapshots WHERE log = ?`, log.Row)
	if err != nil {
		return bus.Snapshot{}, err
	}
	if recent != nil && recent.Chain.Head.Seq >= log.Pruned {
		return *recent, nil
	}
	base, err := q.Base(log.Row)
	return base.Snapshot, err
}

// SaveSnapshot stores a topic's recent snapshot.
func (q Queries) SaveSnapshot(log int64, s *bus.Snapshot) error {
	return q.sql.Exec(`INSERT INTO snapshots VALUES (?, ?) ON CONFLICT (log) DO UPDATE SET snapshot = excluded.snapshot`, log, protocol.Encode(s))
}

// Prune makes base the start of a log, and deletes the records up to it that it does not refer to.
func (q Queries) Prune(log int64, base Base, pruning bus.Pruning) error {
	through := base.Snapshot.Chain.Head.Seq
	err := q.sql.Exec(`INSERT INTO bases VALUES (?, ?, ?) ON CONFLICT (log) DO UPDATE SET snapshot = excluded.snapshot, checkpoint = excluded.checkpoint`,
		log, protocol.Encode(base.Snapshot), base.Checkpoint)
	for _, seq := range pruning.Drop {
		err = errors.Join(err, q.sql.Exec(`DELETE FROM kept WHERE log = ? AND seq = ?`, log, seq))
	}
	if err != nil {
		return err
	}
	err = q.runs(log, 0, through, func(run Run) (err error) {
		gone := min(run.Last, through) - run.After()
		for i, record := range run.Records[:gone] {
			if seq := run.After() + uint64(i) + 1; slices.Contains(pruning.Keep, seq) {
				err = errors.Join(err, q.sql.Exec(`INSERT INTO kept VALUES (?, ?, ?)`, log, seq, record))
			}
		}
		if run.Last > through {
			err = errors.Join(err, q.sql.Exec(`UPDATE runs SET records = ? WHERE log = ? AND last_seq = ?`, protocol.Encode(run.Records[gone:]), log, run.Last))
		}
		return err
	})
	return errors.Join(err, q.sql.Exec(`DELETE FROM runs WHERE log = ? AND last_seq <= ?`, log, through))
}

// Kept calls each with the pruned records that a log's base refers to, a bounded number at a time.
func (q Queries) Kept(log int64, each func(records [][]byte) error) error {
	type row struct {
		seq    uint64
		record []byte
	}
	for after := uint64(0); ; {
		rows, err := query.All(q.sql, func(r *row) []any { return []any{&r.seq, &r.record} },
			`SELECT seq, record FROM kept WHERE log = ? AND seq > ? ORDER BY seq LIMIT 64`, log, after)
		if len(rows) == 0 {
			return err
		}
		records := make([][]byte, len(rows))
		for i, r := range rows {
			records[i], after = r.record, r.seq
		}
		if err := each(records); err != nil {
			return err
		}
	}
}
