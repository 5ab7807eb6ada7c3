// Package store is the operator's database: its schema and queries, and none of its rules.
package store

import (
	"context"
	"database/sql"
	"embed"
	"encoding"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/pressly/goose/v3"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/sqlitefile"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	fileName = "operator.db"
	// connections is the writer and a few readers, each with a page cache of its own.
	connections = 5
)

// Queries reads, and inside Store.Update also writes.
type Queries struct {
	sql *sqlitefile.Statements
	// updates counts the transactions of this Store.
	updates int64
}

// Store is an open database. Its own Queries see what is committed, and are safe for concurrent use.
type Store struct {
	Queries
	db *sql.DB

	writing sync.Mutex // guards writer and conn
	writer  Queries
	conn    *sql.Conn
}

// Exists reports whether dir holds an operator's database.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, fileName))
	return err == nil
}

// Open opens the database in dir, creating or migrating it as needed.
func Open(ctx context.Context, dir string) (*Store, error) {
	db, err := sqlitefile.Open(filepath.Join(dir, fileName))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	s := &Store{Queries: Queries{sql: sqlitefile.On(db)}, db: db}
	if err = migrate(ctx, db); err == nil {
		s.conn, err = db.Conn(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.writer = Queries{sql: sqlitefile.On(s.conn)}
	return s, nil
}

func migrate(ctx context.Context, db *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fault.New(fault.VersionMismatch, "the database has schema %d, and this release knows only up to %d", stored, known).
			WithHint("run the newer airdress that wrote it")
	}
	_, err = provider.Up(ctx)
	return err
}

// Edition names a transaction among those of this Store and the commits of any other connection.
type Edition struct{ others, own int64 }

// Follows reports whether nothing has changed the database between an earlier transaction and this one.
func (e Edition) Follows(earlier Edition) bool { return e == Edition{earlier.others, earlier.own + 1} }

// Edition returns that of the running transaction.
func (q Queries) Edition() (Edition, error) {
	others, err := sqlitefile.Value[int64](q.sql, `PRAGMA data_version`)
	return Edition{others: others, own: q.updates}, err
}

// Update runs work in one transaction. Once it returns nil the changes are on
// disk. After an error they are whole or absent, and the caller cannot tell which.
func (s *Store) Update(work func(Queries) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.writer.updates++
	return s.writer.sql.Transact(func() error { return work(s.writer) })
}

// Close closes the database.
func (s *Store) Close() error {
	return errors.Join(s.writer.sql.Close(), s.conn.Close(), s.sql.Close(), s.db.Close())
}

// Sweep deletes what has outlived its use, a bounded amount at a time, and reports whether more is left.
func (q Queries) Sweep(now protocol.Time) (more bool, err error) {
	const chunk = 5000
	swept, err := q.sql.Change(`DELETE FROM appends WHERE id IN (SELECT id FROM appends ORDER BY id LIMIT ?) AND at < ?`,
		chunk, now.Add(-protocol.RepeatWindow))
	if err != nil || swept == chunk {
		return err == nil, err
	}
	return false, errors.Join(
		q.sql.Exec(`DELETE FROM setup_links WHERE expires < ?`, now),
		q.sql.Exec(`DELETE FROM sign_ins WHERE token IS NULL AND expires < ?`, now),
		// A phone that asked to join and was never answered has left key packages.
		q.sql.Exec(`DELETE FROM key_packages WHERE (airdress, device) IN (SELECT airdress, device FROM requests WHERE kind = ?1
			GROUP BY airdress, device HAVING max(expires) < ?2 AND NOT max(state = ?3))`, roster.PhoneJoin, now, protocol.Approved),
		q.sql.Exec(`DELETE FROM requests WHERE expires < ?`, now.Add(-protocol.RequestLife)),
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
