package store

import (
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
	"github.com/airdress/airdress/internal/roster"
)

// LogHead is where a log ends. Row is zero until the log is first saved.
type LogHead struct {
	Row int64
	ID  protocol.LogID
	Seq uint64
	// Pruned is the position of a topic's base.
	Pruned uint64
}

// LogState is what deciding on a log's next item takes.
type LogState struct {
	Chain protocol.Chain `cbor:"1,keyasint"`
	Group roster.Group   `cbor:"2,keyasint,omitzero"`
}

// Log is a log without its records.
type Log struct {
	LogHead
	LogState
	Bytes int64
}

const logColumns = `id, name, seq, pruned, bytes, state`

func (h *LogHead) columns() []any { return []any{&h.Row, fixed(&h.ID), &h.Seq, &h.Pruned} }
func (l *Log) columns() []any     { return append(l.LogHead.columns(), &l.Bytes, encoded(&l.LogState)) }

// Log returns a log, which is empty if it was never saved.
func (q Queries) Log(a Key, id protocol.LogID) (*Log, error) {
	log, err := query.First(q.sql, (*Log).columns, `SELECT `+logColumns+` FROM logs WHERE airdress = ? AND name = ?`, a, id[:])
	if log == nil {
		log = &Log{LogHead: LogHead{ID: id}}
	}
	return log, err
}

// LogHeads returns the ends of an airdress's logs at one instant, ordered by id and so by kind.
func (q Queries) LogHeads(a Key) ([]LogHead, error) {
	return query.All(q.sql, (*LogHead).columns, `SELECT id, name, seq, pruned FROM logs WHERE airdress = ? ORDER BY name`, a)
}

// CountLogs returns how many logs an airdress has.
func (q Queries) CountLogs(a Key) (int, error) {
	return query.Value[int](q.sql, `SELECT count(*) FROM logs WHERE airdress = ?`, a)
}

// Stored returns the bytes of an airdress's records.
func (q Queries) Stored(a Key) (int64, error) {
	return query.Value[int64](q.sql, `SELECT coalesce(sum(bytes), 0) FROM logs WHERE airdress = ?`, a)
}

// Measure counts the bytes of a log's records afresh.
func (q Queries) Measure(log int64) (int64, error) {
	return query.Value[int64](q.sql, `SELECT (SELECT coalesce(sum(length(records)), 0) FROM runs WHERE log = ?1)
		+ (SELECT coalesce(sum(length(record)), 0) FROM kept WHERE log = ?1)`, log)
}

// SaveLog stores a log's state, and sets its Row and Seq.
func (q Queries) SaveLog(a Key, log *Log) (err error) {
	log.Seq = log.Chain.Head.Seq
	state := protocol.Encode(log.LogState)
	if log.Row != 0 {
		return q.sql.Exec(`UPDATE logs SET seq = ?, pruned = ?, bytes = ?, state = ? WHERE id = ?`, log.Seq, log.Pruned, log.Bytes, state, log.Row)
	}
	log.Row, err = query.Value[int64](q.sql, `INSERT INTO logs (airdress, name, seq, pruned, bytes, state) VALUES (?, ?, ?, 0, 0, ?) RETURNING id`,
		a, log.ID[:], log.Seq, state)
	return err
}

// Run is consecutive encoded records that end at Last.
type Run struct {
	Last    uint64
	Records [][]byte
}

// After returns the position before the run's first record.
func (r Run) After() uint64 { return r.Last - uint64(len(r.Records)) }

// AddRun stores records.
func (q Queries) AddRun(log int64, run Run) error {
	return q.sql.Exec(`INSERT INTO runs VALUES (?, ?, ?)`, log, run.Last, protocol.Encode(run.Records))
}

// runs calls each with the runs that hold a log's records after one position and
// up to another. It holds a bounded number in memory, and no query open during a call.
func (q Queries) runs(log int64, after, until uint64, each func(Run) error) error {
	const mostAtOnce = 32
	for limit := 1; after < until; limit = min(4*limit, mostAtOnce) {
		runs, err := query.All(q.sql, func(r *Run) []any { return []any{&r.Last, encoded(&r.Records)} },
			`SELECT last_seq, records FROM runs WHERE log = ? AND last_seq > ? ORDER BY last_seq LIMIT ?`, log, after, limit)
		if len(runs) == 0 {
			return err
		}
		for _, run := range runs {
			if after = run.Last; run.After() < until {
				if err := each(run); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Records calls each with a log's records after one position and up to another,
// in order and about a frame's worth at a time. It returns ErrPruned if some are gone.
func (q Queries) Records(log int64, after, until uint64, each func(records [][]byte) error) error {
	var records [][]byte
	size := 0
	err := q.runs(log, after, until, func(run Run) error {
		if run.After() > after && !run.jumpsOver(after) {
			return ErrPruned
		}
		after = max(after, run.After())
		last := min(run.Last, until)
		for _, record := range run.Records[after-run.After() : last-run.After()] {
			records, size = append(records, record), size+len(record)
		}
		if after = last; after < until && size < protocol.FrameTarget {
			return nil
		}
		defer func() { records, size = nil, 0 }()
		return each(records)
	})
	if err == nil && after < until {
		return ErrPruned
	}
	return err
}
