package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"

	"github.com/airdress/airdress/internal/sqlitefile"
)

const (
	fileName = "operator.db"
	// connections is the writer and a few readers, each with a page cache of its own.
	connections = 5
)

// file is a Database in an SQLite file.
type file struct {
	*sqlitefile.Statements
	db     *sql.DB
	conn   *sql.Conn
	writer *sqlitefile.Statements
	// uncut is set while the file is larger than the database that has shrunk in it. Store.writing guards it.
	uncut bool
}

// Exists reports whether dir holds an operator's database.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, fileName))
	return err == nil
}

// Open opens the SQLite database in dir, creating or migrating it as needed.
func Open(ctx context.Context, dir string) (*Store, error) {
	db, err := sqlitefile.Open(filepath.Join(dir, fileName))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	f := &file{Statements: sqlitefile.On(db), db: db}
	if err = Migrate(ctx, db, goose.DialectSQLite3, func(schema string) string { return schema }); err == nil {
		f.conn, err = db.Conn(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	f.writer = sqlitefile.On(f.conn)
	return On(f), nil
}

func (f *file) Transact(work func(Session) error) error {
	return f.writer.Transact(func() error { return work(f.writer) })
}

func (f *file) Close() error {
	return errors.Join(f.writer.Close(), f.conn.Close(), f.Statements.Close(), f.db.Close())
}
