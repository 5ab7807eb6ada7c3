// Package postgres runs the operator's store on PostgreSQL. It is apart from
// package store, so that no program that holds keys links the driver.
package postgres

import (
	"context"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/operator/store"
)

// readers is how many connections serve readers that are behind. A replica has two more: it writes on one, and listens on the other.
const readers = 4

// database is a store.Shared.
type database struct {
	session
	config          *pgx.ConnConfig
	readers, writer *pgxpool.Pool
}

// Open opens the store in the database that a postgres:// URL names, creating or migrating its tables as needed.
func Open(ctx context.Context, url string) (*store.Store, error) { return open(ctx, url, true) }

// OpenExisting is Open for a database that an operator has used before.
func OpenExisting(ctx context.Context, url string) (*store.Store, error) {
	return open(ctx, url, false)
}

func open(ctx context.Context, url string, create bool) (*store.Store, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	d := &database{config: config.ConnConfig}
	if err := d.migrate(ctx, create); err != nil {
		return nil, explain(d.config, err)
	}
	config.AfterConnect, config.PingTimeout = prepare, connectTimeout
	one := config.Copy()
	config.MaxConns, one.MaxConns = readers, 1
	if d.readers, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, err
	}
	if d.writer, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), one); err != nil {
		d.readers.Close()
		return nil, err
	}
	d.session = session{to: d.readers, texts: new(sync.Map)}
	return store.On(d), nil
}

func (d *database) migrate(ctx context.Context, create bool) (err error) {
	db := stdlib.OpenDB(*d.config, stdlib.OptionAfterConnect(prepare))
	defer func() { err = errors.Join(err, db.Close()) }()
	db.SetMaxOpenConns(1)
	// Replicas that start together take turns. The lock goes with the connection.
	if _, err := db.ExecContext(ctx, `SELECT pg_advisory_lock($1, $2)`, store.OtherLocks, store.SchemaLock); err != nil {
		return err
	}
	var exists bool
	if err := db.QueryRowContext(ctx, `SELECT to_regclass('airdresses') IS NOT NULL`).Scan(&exists); err != nil {
		return err
	} else if !exists && !create {
		return fault.New(fault.NotFound, "%s holds no operator's data", describe(d.config)).
			WithHint("give the --database that `airdress operator serve` uses")
	}
	return store.Migrate(ctx, db, goose.DialectPostgres, translateSchema)
}

// Transact makes one round trip for each read or Change of work, and one for the commit.
func (d *database) Transact(work func(store.Session) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := d.writer.Acquire(ctx)
	if err != nil {
		return explain(d.config, err)
	}
	defer conn.Release() // which closes a connection that is still in a transaction, and so undoes that
	tx := &transaction{session: session{to: conn, texts: d.texts, waiting: new(pgx.Batch)}}
	// Each statement must see all that was committed before it, and so all that its locks waited for.
	tx.waiting.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	if err := work(tx); err != nil {
		return err
	}
	return tx.commit()
}

// Listen opens a connection of its own.
func (d *database) Listen(ctx context.Context) (store.Listener, error) {
	conn, err := pgx.ConnectConfig(ctx, d.config)
	if err != nil {
		return nil, explain(d.config, err)
	}
	l := &listener{session: session{to: conn, texts: d.texts}, conn: conn}
	if err := prepare(ctx, conn); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (d *database) Close() error {
	d.writer.Close()
	d.readers.Close()
	return nil
}

type listener struct {
	session
	conn *pgx.Conn
}

func (l *listener) Wait(ctx context.Context) (string, error) {
	notification, err := l.conn.WaitForNotification(ctx)
	if notification == nil {
		return "", err
	}
	return notification.Payload, nil
}

func (l *listener) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	return l.conn.Close(ctx)
}
