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

// Shrink cuts a bounded number of free pages off a file, and reports whether more should go.
// The connection must be outside a transaction.
func Shrink(conn *sql.Conn) (more bool, err error) {
	before, worthIt, err := freePages(conn)
	if !worthIt {
		return false, err
	}
	ctx := context.Background()
	if _, err := conn.ExecContext(ctx, fmt.Sprintf("PRAGMA incremental_vacuum(%d)", shrinkStep)); err != nil {
		return false, err
	}
	after, worthIt, err := freePages(conn)
	if err != nil || worthIt && after < before {
		return err == nil, err
	}
	// The file is cut at a checkpoint. This one waits for no reader; if there is one, a later checkpoint does it.
	_, err = conn.ExecContext(ctx, "PRAGMA busy_timeout(0); PRAGMA wal_checkpoint(TRUNCATE)")
	_, restoring := conn.ExecContext(ctx, "PRAGMA "+busyTimeout)
	return false, errors.Join(err, restoring)
}

func freePages(conn *sql.Conn) (free int, worthIt bool, err error) {
	var all int
	err = conn.QueryRowContext(context.Background(), "PRAGMA freelist_count").Scan(&free)
	if err == nil && free > keptFree {
		err = conn.QueryRowContext(context.Background(), "PRAGMA page_count").Scan(&all)
	}
	return free, err == nil && free > max(keptFree, all/8), err
}
