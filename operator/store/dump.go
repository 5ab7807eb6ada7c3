package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/query"
)

// Path returns the database's file in a folder. Closed, it is all of the database.
func Path(dir string) string { return filepath.Join(dir, fileName) }

// Dump makes an SQLite database in an empty folder, with all that the store holds at one instant. It holds up no writer.
func (s *Store) Dump(ctx context.Context, dir string) error {
	if !s.shared {
		if err := os.WriteFile(Path(dir), nil, 0o600); err != nil {
			return err
		}
		return s.sql.Exec(`VACUUM INTO ?`, Path(dir))
	}
	dump, err := Open(ctx, dir)
	if err != nil {
		return err
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	return errors.Join(dump.Update(func(to Queries) error {
		return s.database.Transact(func(from Session) error {
			if err := from.Exec(`SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY`); err != nil {
				return err
			}
			_, err := copyTables(ctx, to.sql, from, to.sql)
			return err
		})
	}), dump.Close())
}

// CheckIntegrity reads all of an SQLite store, and returns what is wrong with it.
func (s *Store) CheckIntegrity() error {
	verdict, err := query.Value[string](s.sql, `PRAGMA integrity_check(1)`)
	if err == nil && verdict != "ok" {
		return errors.New(verdict)
	}
	return err
}

// CheckUnserved refuses a shared database of which a replica is alive.
func (q Queries) CheckUnserved() error {
	// objsubid is 1 for a lock that is named by one number, as a replica's is.
	served, err := query.Value[bool](q.sql, `SELECT TRUE FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND mode = 'ExclusiveLock'
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) LIMIT 1`)
	if served {
		return fault.New(fault.Refused, "an operator is serving the PostgreSQL database").WithHint("stop every replica first")
	}
	return err
}

// Replace is Copy into a shared store that nobody serves, whatever it holds.
func Replace(ctx context.Context, from, to *Store) error {
	_, err := copyOver(ctx, from, to, Queries.CheckUnserved)
	return err
}
