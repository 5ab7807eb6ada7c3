// Package sqlitefile opens SQLite databases the one way that the operator and
// the vault both need, and runs prepared statements on them.
package sqlitefile

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"modernc.org/sqlite" // the driver, without cgo

	"github.com/airdress/airdress/internal/query"
)

const busyTimeout = "busy_timeout(10000)"

// Open opens or creates a database that only this user can read. It has a
// write-ahead log, and a commit returns only after fsync unless the caller's
// pragmas say otherwise.
func Open(path string, pragmas ...string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// Closing any descriptor drops this process's locks on a file, so only a new one is touched.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		_ = file.Close()
	} else if !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	// A commit needs its data and the file's size on disk, and not the file's times. macOS has no such call, and keeps F_FULLFSYNC.
	_, _ = sqlite.Fdatasync(true)
	// Pages of 8 KiB halve the system calls of a batch, and cost a single write next to nothing.
	always := []string{busyTimeout, "page_size(8192)", "synchronous(FULL)", "fullfsync(ON)"}
	query := url.Values{"_pragma": append(always, pragmas...)}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String())
	if err != nil {
		return nil, err
	}
	// The file remembers these. They come last, because they fix the page size.
	if err = shrinkable(db); err == nil {
		_, err = db.Exec("PRAGMA journal_mode = WAL")
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Preparer is a pool or one connection.
type Preparer interface {
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// Statements runs SQL, preparing each text once. It is safe for concurrent use.
type Statements struct {
	on Preparer

	mu       sync.Mutex // guards prepared
	prepared map[string]*sql.Stmt
}

// On returns Statements that run on a pool or a connection.
func On(preparer Preparer) *Statements {
	return &Statements{on: preparer, prepared: map[string]*sql.Stmt{}}
}

func (s *Statements) statement(query string) (*sql.Stmt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.prepared[query]; known != nil {
		return known, nil
	}
	statement, err := s.on.PrepareContext(context.Background(), query) //nolint:sqlclosecheck // kept until Close
	if err == nil {
		s.prepared[query] = statement
	}
	return statement, err
}

// Change runs a statement and returns how many rows it changed.
func (s *Statements) Change(query string, args ...any) (int64, error) {
	statement, err := s.statement(query) //nolint:sqlclosecheck // kept until Close
	if err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Exec runs a statement.
func (s *Statements) Exec(query string, args ...any) error {
	_, err := s.Change(query, args...)
	return err
}

// Transact runs work between BEGIN and COMMIT, and rolls back if either fails.
// The Statements must be on one connection.
func (s *Statements) Transact(work func() error) error {
	if err := s.Exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	err := work()
	if err == nil {
		err = s.Exec("COMMIT")
	}
	if err != nil {
		_ = s.Exec("ROLLBACK") // fails only if SQLite has rolled back by itself
	}
	return err
}

// Close releases the prepared statements.
func (s *Statements) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, statement := range s.prepared {
		err = errors.Join(err, statement.Close())
	}
	return err
}

// Each calls read with each row of a query.
func (s *Statements) Each(text string, args []any, read func(query.Row) error) error {
	statement, err := s.statement(text) //nolint:sqlclosecheck // kept until Close
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := read(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
