package sqlitefile

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

const (
	// A file keeps an eighth of its pages free, or keptFree if that is more: new rows would only take them again.
	keptFree = 16
	// shrinkStep bounds the pages that one transaction moves.
	shrinkStep = 512
)

// shrinkable lets a new database give pages back. Once it has a page, that can no longer be chosen.
func shrinkable(db *sql.DB) error {
	var pages int
	err := db.QueryRow("PRAGMA page_count").Scan(&pages)
	if err == nil && pages == 0 {
		_, err = db.Exec("PRAGMA auto_vacuum = INCREMENTAL")
	}
	return err
}

// Shrink drops a bounded number of a database's free pages, if it has many, and reports whether any went.
// The file keeps its size until Cut. The connection must be outside a transaction.
func Shrink(conn *sql.Conn) (shrunk bool, err error) {
	before, worthIt, err := freePages(conn)
	if !worthIt {
		return false, err
	}
	if _, err := conn.ExecContext(context.Background(), fmt.Sprintf("PRAGMA incremental_vacuum(%d)", shrinkStep)); err != nil {
		return false, err
	}
	after, _, err := freePages(conn)
	return err == nil && after < before, err
}

// ErrInUse means that another connection kept Cut from finishing.
var ErrInUse = errors.New("the database is being read")

// Cut empties the write-ahead log, and cuts the file to the database's size. It waits for no reader.
func Cut(conn *sql.Conn) error {
	ctx := context.Background()
	if _, err := conn.ExecContext(ctx, "PRAGMA busy_timeout(0)"); err != nil {
		return err
	}
	var busy bool
	err := conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, new(int), new(int))
	if _, restoring := conn.ExecContext(ctx, "PRAGMA "+busyTimeout); err != nil || restoring != nil || !busy {
		return errors.Join(err, restoring)
	}
	return ErrInUse
}

func freePages(conn *sql.Conn) (free int, worthIt bool, err error) {
	var all int
	err = conn.QueryRowContext(context.Background(), "PRAGMA freelist_count").Scan(&free)
	if err == nil && free > keptFree {
		err = conn.QueryRowContext(context.Background(), "PRAGMA page_count").Scan(&all)
	}
	return free, err == nil && free > max(keptFree, all/8), err
}
