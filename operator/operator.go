// Package operator is the server: it orders, stores and relays the logs of many
// airdresses, and can read none of what they seal.
package operator

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/registry"
	"github.com/airdress/airdress/operator/store"
)

// Config says where an operator keeps its data, and what it runs with.
type Config struct {
	DataDir string
	// Database, if set, takes the place of DataDir, and other replicas may be serving it. The operator closes it, also if Open fails.
	Database *store.Store
	Log      *slog.Logger
	Now      func() time.Time
	Limits   Limits
	Outbound Outbound
	AIRC     registry.Config
}

// Operator is a running operator. It is an http.Handler.
type Operator struct {
	Admin
	log *slog.Logger
	// An operator has either the lock of its data folder, or is a replica.
	lock    *flock.Flock
	replica *replica
	further http.ServeMux

	// Serve sets server and certificates.
	server       *http.Server
	certificates certificates
	counters     counters
	pusher       *pusher
	post         postOffice
	gateway      *gateway
	// pruned wakes the sweeper.
	pruned chan struct{}

	// A drain sets draining, ends welcome, and waits for sockets, which counts the WebSockets' handlers.
	draining atomic.Bool
	welcome  context.Context
	dismiss  context.CancelFunc
	sockets  sync.WaitGroup

	limits                 Limits
	connections, strangers gauge
	// present holds each device's connection.
	present sync.Map

	jobs chan job
	// update, rooms, read and ledgers belong to the sequencer's goroutine.
	update  func([]protocol.Hash, func(store.Queries) error) error
	rooms   map[protocol.Hash]*room
	ledgers ledgers
	read    readings

	life context.Context
	stop context.CancelFunc

	mu      sync.Mutex // orders running.Add before Close's Wait
	running sync.WaitGroup
}

// Open starts an operator on a shared database, or on a data folder that no other is serving.
func Open(ctx context.Context, config Config) (_ *Operator, err error) {
	db, lock := config.Database, (*flock.Flock)(nil)
	if db == nil {
		if db, lock, err = openFolder(ctx, config.DataDir); err != nil {
			return nil, err
		}
	}
	o := &Operator{
		Admin: Admin{store: db, now: config.Now}, log: config.Log, lock: lock, limits: config.Limits.orDefault(),
		jobs: make(chan job, maxJobsAtOnce), update: db.UpdateAirdresses, rooms: map[protocol.Hash]*room{}, ledgers: ledgers{},
	}
	o.life, o.stop = context.WithCancel(context.Background())
	o.welcome, o.dismiss = context.WithCancel(o.life) //nolint:gosec // it ends with life
	o.pruned, o.pusher = make(chan struct{}, 1), newPusher(config.Outbound)
	if db.Shared() {
		o.replica, o.now = newReplica(), databaseClock(db, config.Now)
		if err := o.startReplica(); err != nil {
			return nil, errors.Join(err, o.Close())
		}
	}
	o.gateway = newGateway(o, config)
	o.running.Go(o.sequence)
	o.running.Go(o.sweep)
	o.openPostOffice(o.pusher.Client)
	return o, nil
}

// Close drops every connection, waits for the work in hand and closes the database.
func (o *Operator) Close() error {
	o.mu.Lock()
	o.stop()
	o.mu.Unlock()
	o.running.Wait()
	o.pusher.Client.Close()
	if o.lock == nil {
		return o.Admin.Close()
	}
	return errors.Join(o.Admin.Close(), o.lock.Close())
}

// enter counts a connection as running, unless the operator is closing.
func (o *Operator) enter() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.life.Err() != nil {
		return false
	}
	o.running.Add(1)
	return true
}
