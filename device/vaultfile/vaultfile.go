// Package vaultfile keeps a vault's rows in one SQLite file.
package vaultfile

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/airdress/airdress/internal/query"
	"github.com/airdress/airdress/internal/sqlitefile"
	"github.com/airdress/airdress/internal/statefile"
	"github.com/airdress/airdress/internal/vault"
)

// File is a vault.Store. Its opener must hold the vault's lock.
type File struct {
	db       *sql.DB
	deferred deferred

	mu      sync.Mutex // guards the fields below
	conn    *sql.Conn
	sql     *sqlitefile.Statements
	syncing bool
}

// Open opens or creates the file.
func Open(ctx context.Context, path string) (*File, error) {
	db, err := sqlitefile.Open(path, "secure_delete(ON)", "locking_mode(EXCLUSIVE)")
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	f := &File{db: db, conn: conn, sql: sqlitefile.On(conn), syncing: true}
	f.deferred.write = func() { _ = f.settle() } // the next call reports a failure
	if err := f.sql.Exec(`CREATE TABLE IF NOT EXISTS rows (key BLOB PRIMARY KEY, value BLOB NOT NULL)`); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Scan implements vault.Store.
func (f *File) Scan(from, until []byte, limit int) ([]vault.Row, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.flush(); err != nil {
		return nil, err
	}
	return query.All(f.sql, func(r *vault.Row) []any { return []any{&r.Key, &r.Value} },
		`SELECT key, value FROM rows WHERE key >= ? AND key < ? ORDER BY key LIMIT ?`, from, until, limit)
}

// Commit implements vault.Store.
func (f *File) Commit(changes []vault.Row, durability vault.Durability) error {
	if durability == vault.Deferred {
		if full, err := f.deferred.add(changes); !full {
			return err
		}
		return f.settle()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.flush(); err != nil {
		return err
	}
	return f.write(changes, durability)
}

func (f *File) settle() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.flush()
}

// flush writes what is deferred. It needs f.mu.
func (f *File) flush() error {
	changes, err := f.deferred.take()
	if changes == nil {
		return err
	}
	if err = f.write(changes, vault.Atomic); err != nil {
		f.deferred.fail(err)
	}
	return err
}

func (f *File) write(changes []vault.Row, durability vault.Durability) error {
	if err := f.setSyncing(durability >= vault.Durable); err != nil {
		return err
	}
	err := f.sql.Transact(func() (err error) {
		for i := 0; i < len(changes) && err == nil; i++ {
			if row := changes[i]; row.Value == nil {
				err = f.sql.Exec(`DELETE FROM rows WHERE key = ?`, row.Key)
			} else {
				err = f.sql.Exec(`INSERT INTO rows VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value`, row.Key, row.Value)
			}
		}
		return err
	})
	if err != nil || durability < vault.Erasing {
		return err
	}
	for more := true; more; {
		if more, err = sqlitefile.Shrink(f.conn); err != nil {
			return err
		}
	}
	// secure_delete zeroes the old rows' pages; this takes their copies out of the write-ahead log.
	return f.pragma("wal_checkpoint(TRUNCATE)")
}

func (f *File) setSyncing(on bool) error {
	if on == f.syncing {
		return nil
	}
	err := f.pragma(map[bool]string{true: "synchronous = FULL", false: "synchronous = NORMAL"}[on])
	if err == nil {
		f.syncing = on
	}
	return err
}

// pragma is never kept prepared, because some pragmas act as they are compiled.
func (f *File) pragma(text string) error {
	_, err := f.conn.ExecContext(context.Background(), "PRAGMA "+text)
	return err
}

// Close closes the file.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.flush()
	f.deferred.fail(fs.ErrClosed)
	return errors.Join(err, f.sql.Close(), f.conn.Close(), f.db.Close())
}

// Remove deletes a file that is not open.
func Remove(path string) error {
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if err := os.Remove(path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return statefile.SyncDir(filepath.Dir(path))
}
