package store

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// The SQL in this file and in replicas.go runs only on a Shared database, and is PostgreSQL's own.

// Shared is a Database that several replicas serve at once. The Sessions of its transactions are Pipelines.
type Shared interface {
	Database
	Listen(ctx context.Context) (Listener, error)
}

// Pipeline is a transaction in a Shared database.
type Pipeline interface {
	Session
	// AfterCommit runs a statement once the transaction is on disk, in the same round trip.
	AfterCommit(text string, args ...any)
}

// Listener is one connection to a Shared database.
type Listener interface {
	Session
	// Wait returns the payload of the next notification.
	Wait(ctx context.Context) (string, error)
	Close() error
}

// The advisory locks. A transaction takes everythingLock, then those of its airdresses in order, then setupLock.
const (
	// OtherLocks and airdressLocks are the first of a lock's two numbers.
	OtherLocks    = 0x61697200
	airdressLocks = OtherLocks + 1

	SchemaLock     = 1
	everythingLock = 2
	setupLock      = 3
)

const selectClock = `SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`

// Progress is how far the transactions of all replicas have taken one airdress.
type Progress struct {
	Edition int64
	// Requests and Connections are the last editions that changed a request, and in which a device connected.
	Requests, Connections int64
	Bytes                 int64
	At                    protocol.Time
}

// opening is what a transaction of some airdresses finds once it holds their locks.
type opening struct {
	// started tells one run of one server from another, and updates counts the calls of Update by anyone.
	started, updates int64
	progress         map[protocol.Hash]Progress
	// foreseen holds the ids that Foresee has looked up, with nil for one that has no answer yet.
	foreseen map[appendKey]*Accepted
}

// counted is a Pipeline that counts its writes.
type counted struct {
	Pipeline
	writes int
}

func (c *counted) Exec(text string, args ...any) error {
	c.writes++
	return c.Pipeline.Exec(text, args...)
}

func (c *counted) Change(text string, args ...any) (int64, error) {
	c.writes++
	return c.Pipeline.Change(text, args...)
}

// Shared reports whether other replicas may be serving the database.
func (q Queries) Shared() bool { return q.shared }

// Writes counts the running transaction's writes so far. It stays zero unless the database is shared.
func (q Queries) Writes() int {
	if c, ok := q.sql.(*counted); ok {
		return c.writes
	}
	return 0
}

// Progress returns that of one of the running transaction's airdresses, as it was at the start.
func (q Queries) Progress(root protocol.Hash) Progress { return q.opening.progress[root] }

// ServerStarted changes when PostgreSQL restarts or another takes its place, and so whenever it can have lost commits.
func (q Queries) ServerStarted() int64 { return q.opening.started }

// Updates counts the transactions of Update that have written, in any process.
func (q Queries) Updates() int64 { return q.opening.updates }

// updateAll is Update in a shared database.
func updateAll(q Queries, work func(Queries) error) error {
	if err := q.lock(everythingLock); err != nil {
		return err
	}
	before := q.Writes()
	if err := work(q); err != nil || q.Writes() == before {
		return err
	}
	// Nothing that any replica has read before holds after this.
	return q.sql.Exec(`INSERT INTO editions VALUES (0, 1, 0, 0, 0, 0) ON CONFLICT (airdress) DO UPDATE SET edition = editions.edition + 1`)
}

// lock waits until no other transaction holds a lock, and holds it to the end of this one.
func (q Queries) lock(which int) error {
	if !q.shared {
		return nil
	}
	return q.sql.Exec(`SELECT pg_advisory_xact_lock(?, ?)`, OtherLocks, which)
}

// open locks some airdresses, and then reads the clock and how far they are, all in one round trip.
func (s *Store) open(q Queries, roots []protocol.Hash) (o opening, err error) {
	locks, names := make([]int64, len(roots)), make([][]byte, len(roots))
	for i := range roots {
		locks[i], names[i] = int64(int32(binary.BigEndian.Uint32(roots[i][:]))), roots[i][:]
	}
	slices.Sort(locks)
	if err := q.sql.Exec(`SELECT pg_advisory_xact_lock_shared(?, ?)`, OtherLocks, everythingLock); err != nil {
		return o, err
	}
	if err := q.sql.Exec(`SELECT pg_advisory_xact_lock(?, lock) FROM unnest(CAST(? AS INT[])) AS lock`, airdressLocks, locks); err != nil {
		return o, err
	}
	o.progress, o.foreseen = make(map[protocol.Hash]Progress, len(roots)), map[appendKey]*Accepted{}
	// The one row without a root is of the whole database.
	err = q.sql.Each(`SELECT root, edition, requests, connections, bytes, at FROM airdresses JOIN editions ON airdress = id WHERE root = ANY(?)
		UNION ALL SELECT NULL, coalesce((SELECT edition FROM editions WHERE airdress = 0), 0), 0,
			CAST(extract(epoch FROM pg_postmaster_start_time()) * 1000000 AS BIGINT), 0, (`+selectClock+`)`,
		[]any{names}, func(row query.Row) error {
			var root []byte
			var p Progress
			if err := row.Scan(&root, &p.Edition, &p.Requests, &p.Connections, &p.Bytes, &p.At); err != nil {
				return err
			}
			if root != nil {
				o.progress[protocol.Hash(root)] = p
			} else {
				o.updates, o.started = p.Edition, p.Connections
				s.noteClock(p.At)
			}
			return nil
		})
	return o, err
}

func (s *Store) noteClock(database protocol.Time) {
	s.clockAhead.Store(int64(database.Sub(protocol.At(time.Now()))))
}

// ClockAhead is how far a shared database's clock was ahead of this machine's, when a transaction last began or Attend last looked.
func (s *Store) ClockAhead() time.Duration { return time.Duration(s.clockAhead.Load()) }
