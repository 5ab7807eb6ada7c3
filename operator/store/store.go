package store

import (
	"encoding"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
	"github.com/airdress/airdress/internal/roster"
)

// Session runs the SQL that the package's comment describes.
type Session interface {
	query.Source
	// Exec runs a statement. In a transaction it may wait to travel with a later one, which then reports its error.
	Exec(text string, args ...any) error
	// Change runs a statement and returns how many rows it changed.
	Change(text string, args ...any) (int64, error)
}

// Database is what a Store runs on. Its own Session sees what is committed, and is safe for concurrent use.
type Database interface {
	Session
	// Transact runs work in a transaction, and returns nil only after its fsync. It is called for one at a time.
	Transact(work func(Session) error) error
	Close() error
}

// Queries reads, and inside Store.Update also writes.
type Queries struct {
	sql Session
	// updates counts the transactions of this Store.
	updates int64
	shared  bool
	opening opening
}

// Store is an open database. Its own Queries see what is committed, and are safe for concurrent use.
type Store struct {
	Queries
	database Database

	writing      sync.Mutex // guards transactions, and is held during one
	transactions int64

	clockAhead atomic.Int64
}

// On returns the Store in a database that has the schema. Closing it closes the database.
func On(database Database) *Store {
	_, shared := database.(Shared)
	return &Store{Queries: Queries{sql: database, shared: shared}, database: database}
}

// Edition names a transaction among those of this Store and the commits of any other connection.
type Edition struct{ others, own int64 }

// Follows reports whether nothing has changed the database between an earlier transaction and this one.
func (e Edition) Follows(earlier Edition) bool { return e == Edition{earlier.others, earlier.own + 1} }

// Edition returns that of a running transaction of UpdateAirdresses. In a shared
// database it leaves out other replicas' transactions of that kind, which Progress counts.
func (q Queries) Edition() (Edition, error) {
	if q.shared {
		return Edition{others: q.opening.updates, own: q.updates}, nil
	}
	others, err := query.Value[int64](q.sql, `PRAGMA data_version`)
	return Edition{others: others, own: q.updates}, err
}

// Update runs work in one transaction, while no other runs in any replica. Once it returns nil
// the changes are on disk. After an error they are whole or absent, and the caller cannot tell which.
func (s *Store) Update(work func(Queries) error) error {
	if !s.shared {
		return s.transact(work)
	}
	return s.transact(func(q Queries) error { return updateAll(q, work) })
}

// UpdateAirdresses is Update for work that keeps to the rows of some airdresses, so that other replicas can work on the rest.
func (s *Store) UpdateAirdresses(roots []protocol.Hash, work func(Queries) error) error {
	if !s.shared {
		return s.transact(work)
	}
	return s.transact(func(q Queries) (err error) {
		if q.opening, err = s.open(q, roots); err != nil {
			return err
		}
		return work(q)
	})
}

func (s *Store) transact(work func(Queries) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.transactions++
	return s.database.Transact(func(sql Session) error {
		if s.shared {
			sql = &counted{Pipeline: sql.(Pipeline)}
		}
		return work(Queries{sql: sql, updates: s.transactions, shared: s.shared})
	})
}

// Close closes the database.
func (s *Store) Close() error { return s.database.Close() }

// Sweep deletes what has outlived its use, a bounded amount at a time, and reports whether more is left.
func (q Queries) Sweep(now protocol.Time) (more bool, err error) {
	const chunk = 5000
	swept, err := q.sql.Change(`DELETE FROM appends WHERE id IN (SELECT id FROM appends ORDER BY id LIMIT ?) AND at < ?`,
		chunk, now.Add(-protocol.RepeatWindow))
	if err != nil || swept == chunk {
		return err == nil, err
	}
	if more, err = q.sweepAIRC(now); more || err != nil {
		return more, err
	}
	return false, errors.Join(
		q.sql.Exec(`DELETE FROM setup_links WHERE expires < ?`, now),
		q.sql.Exec(`DELETE FROM sign_ins WHERE token IS NULL AND expires < ?`, now),
		// A phone that asked to join and was never answered has left key packages.
		q.sql.Exec(`DELETE FROM key_packages WHERE (airdress, device) IN (SELECT airdress, device FROM requests WHERE kind = ?1
			GROUP BY airdress, device HAVING max(expires) < ?2 AND count(*) FILTER (WHERE state = ?3) = 0)`, roster.PhoneJoin, now, protocol.Approved),
		q.sql.Exec(`DELETE FROM requests WHERE expires < ?`, now.Add(-protocol.RequestLife)),
		q.sql.Exec(`DELETE FROM requests WHERE kind = ? AND expires < ?`, roster.Permission, now.Add(-protocol.PromptLife)),
		q.sweepConnections(), q.sweepLines(now),
	)
}

// column scans a BLOB with a function.
type column func([]byte) error

func (c column) Scan(src any) error {
	raw, _ := src.([]byte)
	return c(raw)
}

func fixed(into encoding.BinaryUnmarshaler) column { return into.UnmarshalBinary }

func encoded[T any](into *T) column {
	return func(raw []byte) (err error) {
		*into, err = protocol.Decode[T](raw)
		return err
	}
}
