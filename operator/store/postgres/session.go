package postgres

import (
	"bytes"
	"context"
	"database/sql/driver"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/airdress/airdress/internal/query"
)

const (
	// patience is how long the database may be silent. It outlasts the locks of a replica that froze.
	patience = 30 * time.Second
	// mostWaiting and mostWaitingBytes bound the statements that travel together.
	mostWaiting, mostWaitingBytes = 1024, 8 << 20
)

// session is a store.Session on a pool or on one connection.
type session struct {
	to interface {
		SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
	}
	// texts holds each statement's translation.
	texts *sync.Map
	// waiting is a transaction's statements that have not been sent. Outside one it is nil.
	waiting      *pgx.Batch
	waitingBytes int
}

func (s *session) Exec(text string, args ...any) error {
	batch, _, err := s.queue(text, args)
	if err != nil || s.waiting != nil && batch.Len() < mostWaiting && s.waitingBytes < mostWaitingBytes {
		return err
	}
	return s.send(batch, nil)
}

func (s *session) Change(text string, args ...any) (changed int64, err error) {
	batch, statement, err := s.queue(text, args)
	if err != nil {
		return 0, err
	}
	statement.Exec(func(tag pgconn.CommandTag) error {
		changed = tag.RowsAffected()
		return nil
	})
	err = s.send(batch, nil)
	return changed, err
}

func (s *session) Each(text string, args []any, read func(query.Row) error) error {
	batch, _, err := s.queue(text, args)
	if err != nil {
		return err
	}
	return s.send(batch, read)
}

// queue adds a statement to those that wait.
func (s *session) queue(text string, args []any) (*pgx.Batch, *pgx.QueuedQuery, error) {
	values, size := make([]any, len(args)), 0
	for i, arg := range args {
		var err error
		if values[i], err = plain(arg); err != nil {
			return nil, nil, err
		}
		blob, _ := values[i].([]byte)
		size += len(blob)
	}
	translated, known := s.texts.Load(text)
	if !known {
		translated = translateQuery(text)
		s.texts.Store(text, translated)
	}
	batch := s.waiting
	if batch == nil {
		batch = new(pgx.Batch)
	} else {
		s.waitingBytes += size
	}
	return batch, batch.Queue(translated.(string), values...), nil
}

// send makes one round trip. read, if any, gets the rows of the last statement.
func (s *session) send(batch *pgx.Batch, read func(query.Row) error) error {
	if s.waiting != nil {
		s.waiting, s.waitingBytes = new(pgx.Batch), 0
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	silence := time.AfterFunc(patience, cancel)
	defer silence.Stop()
	if read != nil {
		batch.QueuedQueries[batch.Len()-1].Query(func(rows pgx.Rows) error {
			for rows.Next() {
				if err := read(rows); err != nil {
					return err
				}
				silence.Reset(patience)
			}
			return rows.Err()
		})
	}
	err := s.to.SendBatch(ctx, batch).Close()
	if err != nil && ctx.Err() != nil {
		return errors.New("the database has not answered for " + patience.String())
	}
	return err
}

// plain converts an argument as database/sql does for SQLite, into a value that its caller can no longer change.
func plain(arg any) (any, error) {
	switch arg.(type) {
	case []int64, [][]byte:
		return arg, nil
	}
	value, err := driver.DefaultParameterConverter.ConvertValue(arg)
	switch value := value.(type) {
	case []byte:
		return bytes.Clone(value), nil
	case string:
		// PostgreSQL would refuse these, and so let one caller undo everybody's transaction.
		return strings.ReplaceAll(strings.ToValidUTF8(value, "\uFFFD"), "\x00", "\uFFFD"), nil
	}
	return value, err
}

// transaction is a store.Pipeline.
type transaction struct {
	session
	after []func() error
}

func (t *transaction) AfterCommit(text string, args ...any) {
	t.after = append(t.after, func() error {
		_, _, err := t.queue(text, args)
		return err
	})
}

func (t *transaction) commit() error {
	t.waiting.Queue(`COMMIT`).Exec(func(tag pgconn.CommandTag) error {
		// That is how PostgreSQL answers if a statement failed, and its error was passed over.
		if tag.String() != "COMMIT" {
			return pgx.ErrTxCommitRollback
		}
		return nil
	})
	for _, queue := range t.after {
		if err := queue(); err != nil {
			return err
		}
	}
	return t.send(t.waiting, nil)
}
