package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
)

// work is what writers do. Each is named like the kind of item that it makes on the bus.
type work string

const (
	posting  work = "message"
	setting  work = "state"
	claiming work = "claim"
)

// server is a running contender. What its methods open is closed when their context ends.
type server interface {
	// follow makes a log, and returns once a second reader is reporting its writes to ledger.
	follow(ctx context.Context, w work, log string, ledger *load.Ledger) error
	// connect opens a connection that writers can share.
	connect(ctx context.Context, w work, log, name string) (connection, error)
}

// connection returns the writer of a key.
type connection func(key string) (load.Write, error)

// The contenders.
const (
	airdress    = "airdress"
	airdressMCP = "airdress-mcp"
	onPostgres  = "airdress-postgres"
	onReplicas  = "airdress-replicas"
	jetStream   = "jetstream"
	unsynced    = "jetstream-nosync"
	redis       = "redis"
	etcd        = "etcd"
	emptyMCP    = "empty-mcp"
)

func (b *bench) start(ctx context.Context, r *rig.Rig, contender string) (server, error) {
	switch contender {
	case jetStream, unsynced:
		return startJetStream(ctx, r, b.tool("nats-server"), contender == jetStream)
	case onPostgres, onReplicas:
		pair, err := rig.NewPostgresPair(ctx, r, contender == onReplicas)
		return ours{Pair: pair}, err
	case redis:
		return startRedis(ctx, r, b.redis)
	case etcd:
		return startEtcd(ctx, r, b.tool("etcd"))
	}
	pair, err := rig.NewPair(ctx, r)
	return ours{Pair: pair, mcp: contender == airdressMCP}, err
}

// traffic is the load of a row.
type traffic struct {
	work work
	size int
	// alone has one writer, and measures its delay and not its rate.
	alone bool
}

// trial is one timed run of some traffic.
type trial struct {
	traffic
	writers, connections int
	duration             time.Duration
	log                  string
}

func (t trial) run(ctx context.Context, r *rig.Rig, s server) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*t.duration+rig.Patience)
	defer cancel()
	ledger := load.NewLedger(t.writers, t.size)
	if err := s.follow(ctx, t.work, t.log, ledger); err != nil {
		return sample{}, err
	}
	writes, err := t.openWriters(ctx, s)
	if err != nil {
		return sample{}, err
	}
	writers := load.New(ledger, writes...)
	drive := writers.Flood
	if t.alone {
		drive = writers.OneByOne
	}
	unix.Sync() // so that nobody pays for what an earlier run left unwritten
	if _, err := drive(ctx, load.For(t.duration/5)); err != nil {
		return sample{}, err
	}
	var result load.Result
	spent, err := r.Spent(func() (err error) {
		result, err = drive(ctx, load.For(t.duration))
		return err
	})
	taken := sample{value: result.PerSecond(), cpu: map[string]float64{}}
	if t.alone {
		taken.value = load.Millis(result.Delay)
	}
	for name, used := range spent {
		taken.cpu[name] = result.MicrosEach(used)
	}
	return taken, err
}

func (t trial) openWriters(ctx context.Context, s server) (_ []load.Write, err error) {
	connections, writes := make([]connection, t.connections), make([]load.Write, t.writers)
	for i := 0; i < len(connections) && err == nil; i++ {
		connections[i], err = s.connect(ctx, t.work, t.log, fmt.Sprint(t.log, "-", i))
	}
	for i := 0; i < len(writes) && err == nil; i++ {
		writes[i], err = connections[i%len(connections)](fmt.Sprint("key-", i))
	}
	return writes, err
}

// onFresh runs work against a contender that has just started with no data, while no other runs.
func (b *bench) onFresh(ctx context.Context, contender string, work func(context.Context, *rig.Rig, server) error) error {
	return rig.With(ctx, b.Config, func(ctx context.Context, r *rig.Rig) error {
		s, err := b.start(ctx, r, contender)
		if err != nil {
			return err
		}
		return work(ctx, r, s)
	})
}

// bestConnections tries each number of connections twice, and returns the one with the highest rate.
func (b *bench) bestConnections(ctx context.Context, r *rig.Rig, s server, t trial) (best int, rates map[int]float64, err error) {
	rates = map[int]float64{}
	t.duration /= 4
	for i, connections := range slices.Repeat(b.connections, 2) {
		t.connections, t.log = connections, fmt.Sprint("probe", i)
		taken, err := t.run(ctx, r, s)
		if err != nil {
			return 0, nil, err
		}
		rates[connections] = max(rates[connections], taken.value)
		if rates[connections] > rates[best] {
			best = connections
		}
	}
	return best, rates, nil
}

// round runs the traffic once for a cell's contender. The first round also settles its connections.
func (tr traffic) round(ctx context.Context, b *bench, c *cell) (taken sample, err error) {
	t := trial{traffic: tr, writers: b.writers, duration: b.duration, log: "bench"}
	switch {
	case tr.alone:
		t.writers, t.duration, c.Connections = 1, b.duration/2, 1
	case len(b.connections) == 1:
		c.Connections = b.connections[0]
	case c.Connections == 0:
		if err := b.onFresh(ctx, c.contender, func(ctx context.Context, r *rig.Rig, s server) (err error) {
			c.Connections, c.Probes, err = b.bestConnections(ctx, r, s, t)
			return err
		}); err != nil {
			return taken, err
		}
	}
	t.connections = c.Connections
	err = b.onFresh(ctx, c.contender, func(ctx context.Context, r *rig.Rig, s server) (err error) {
		taken, err = t.run(ctx, r, s)
		return err
	})
	return taken, err
}
