// Package member is what phones and agents share: a device's keys, its verified
// copy of the roster and the logs, its MLS groups, and its line to the operator.
package member

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/vault"
)

// Config is what a member runs with.
type Config struct {
	Vault *vault.Vault
	// Locate is asked before each dial for the operator's address and the
	// machine's sign-in token, which a device needs only until it is approved.
	Locate func() (link.Endpoint, secret.Key)
	// Resident members wait for an operator that is away, follow the topics, and tend their groups unasked.
	Resident bool
	// OnCatchUp, if set, hears how many records a connection has brought so far, until it has caught up.
	OnCatchUp func(records int)
	Now       func() time.Time
	Log       *slog.Logger
}

// View builds on the verified entries of one kind of log.
type View interface {
	// Apply sees each entry once, in order, and may Reject it. What it puts in
	// b is committed with the entries; committed, if not nil, is called after
	// that. Both run on the receiving goroutine, and Apply under the member's
	// lock: it may call none of its methods that read a log's state.
	Apply(b *vault.Batch, log protocol.LogID, entries []*Entry) (committed func())
}

// Member is one device in one airdress. It is safe for concurrent use.
type Member struct {
	config  Config
	self    identity
	process protocol.ID
	id      protocol.ID
	card    roster.Card
	views   map[protocol.LogKind]View

	signingKey func() ed25519.PrivateKey // a func, which fmt cannot print
	digestKey  secret.Key
	mls        e2ee.Identity

	life    context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup
	redial  chan struct{}
	// committing is held from staging a commit until its fate is known.
	committing chan struct{}

	roster  atomic.Pointer[roster.Roster]
	busKeys atomic.Pointer[bus.Keys]
	// incarnation changes under mu, before a connection follows anything.
	incarnation atomic.Uint64
	pairings    sync.Map     // of a device's id to its secret.Key
	topicKeys   sync.Map     // of a *roster.Keying to its topicKey
	standoff    atomic.Int64 // how far the operator's clock is ahead of ours, as a Duration

	mu            sync.Mutex // guards the fields below
	chains        map[protocol.LogID]*chain
	groups        map[protocol.LogID]*group
	verifier      protocol.Verifier
	counter       uint64
	alerts        []Alert
	topics        bool
	line          *line
	lineErr       error
	everConnected bool
	// topicsErr is why the member gave up the topics, which it leaves alone until topicsRetry.
	topicsErr   error
	topicsRetry time.Time
	// behind counts the records that have come on a connection that has not caught up yet.
	behind        int
	rosterChanged time.Time
	changed       chan struct{}
}

// Open loads the device from its vault, and begins a new run. It does not connect.
func Open(config Config) (*Member, error) {
	self, found, err := vault.Get[identity](config.Vault, vault.Identity.Key(nil))
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, roster.NotApproved.Err()
	}
	self.beginRun(protocol.At(config.Now()))
	if err := self.save(config.Vault); err != nil {
		return nil, err
	}
	signingKey, card := self.signingKey(), self.card()
	m := &Member{
		config: config, self: self, process: protocol.NewID(protocol.At(config.Now())), id: card.ID(), card: card, views: map[protocol.LogKind]View{},
		signingKey: func() ed25519.PrivateKey { return signingKey }, digestKey: self.derive("digest"), mls: self.mls(card.ID()),
		redial: make(chan struct{}, 1), committing: make(chan struct{}, 1), changed: make(chan struct{}),
		chains: map[protocol.LogID]*chain{}, groups: map[protocol.LogID]*group{protocol.BusGroupLog: {id: protocol.BusGroupLog}},
		counter: protocol.RunCounter(self.Run), topics: config.Resident,
	}
	m.life, m.stop = context.WithCancelCause(context.Background())
	return m, m.load()
}

func (m *Member) load() error {
	v := m.config.Vault
	keys, _, err := vault.Get[bus.Keys](v, vault.BusKeys.Key(nil))
	if err != nil {
		return err
	}
	m.busKeys.Store(new(bus.Keys{}.With(keys)))
	if err := m.loadIncarnation(); err != nil {
		return err
	}
	if m.alerts, _, err = vault.Get[[]Alert](v, vault.Alerts.Key(nil)); err != nil {
		return err
	}
	err = vault.Each(v, vault.Chains, func(id []byte, row chainRow) {
		m.chains[protocol.LogID(id)] = &chain{chainRow: row}
	})
	if err != nil {
		return err
	}
	err = vault.Each(v, vault.Groups, func(id []byte, row groupRow) {
		m.groups[protocol.LogID(id)] = &group{id: protocol.LogID(id), groupRow: row}
	})
	if err != nil {
		return err
	}
	var records [][]byte
	err = m.stored(protocol.RosterLog, 0, func(_ uint64, s *storedEntry) bool {
		records = append(records, s.Record)
		return true
	})
	if err != nil {
		return err
	}
	verified, err := roster.New(m.self.Airdress).ExtendAll(records)
	m.roster.Store(verified)
	return err
}

// Attach gives a view the entries of one kind of log. Call it before Start.
func (m *Member) Attach(kind protocol.LogKind, view View) { m.views[kind] = view }

// Start connects, and stays connected until Close.
func (m *Member) Start() {
	m.running.Go(m.stayConnected)
	if m.config.Resident {
		m.running.Go(m.keepTending)
	}
}

// Close disconnects, and returns once nothing more will touch the vault.
func (m *Member) Close() {
	m.stop(fault.New(fault.Unreachable, "the device is shutting down"))
	m.running.Wait()
	m.mu.Lock() // waits out a caller that is still writing
	defer m.mu.Unlock()
}

// Done is closed by Close, and when the vault has failed.
func (m *Member) Done() <-chan struct{} { return m.life.Done() }

// Err says why Done is closed.
func (m *Member) Err() error { return context.Cause(m.life) }

// save commits a batch. If that fails, memory is ahead of the vault, so the
// member stops for good: what it last stored is whole, and the next run starts there.
func (m *Member) save(b *vault.Batch) error {
	if m.life.Err() == nil {
		if err := b.Commit(); err != nil {
			m.Fail(err)
		} else {
			return nil
		}
	}
	return m.Err()
}

// Fail stops the member for good, because its vault could not be read or written.
func (m *Member) Fail(err error) {
	m.stop(fault.New(fault.Internal, "the device's vault failed: %v", err).WithHint("check the disk's free space, then start again"))
}

// ID returns the device's id.
func (m *Member) ID() protocol.ID { return m.id }

// Card returns the device's card as the roster has it, or else as it was enrolled.
func (m *Member) Card() roster.Card {
	if device := m.Roster().Device(m.id); device != nil {
		return device.Card
	}
	return m.card
}

// Vault returns the vault, for views to read and to keep rows of their own in.
func (m *Member) Vault() *vault.Vault { return m.config.Vault }

// Log returns the member's log.
func (m *Member) Log() *slog.Logger { return m.config.Log }

// Endpoint returns where the operator is.
func (m *Member) Endpoint() link.Endpoint {
	endpoint, _ := m.config.Locate()
	return endpoint
}

// Roster returns the verified roster.
func (m *Member) Roster() *roster.Roster { return m.roster.Load() }

// BusKeys returns the bus's keys. They are empty until the device is first added to the bus.
func (m *Member) BusKeys() bus.Keys { return *m.busKeys.Load() }

// Now returns the later of this machine's time and the operator's, so that neither keeps an approval alive.
func (m *Member) Now() protocol.Time {
	return protocol.At(m.config.Now().Add(max(0, time.Duration(m.standoff.Load()))))
}

// OperatorNow returns the operator's time as nearly as the device knows it, and never later. Leases run by it.
func (m *Member) OperatorNow() protocol.Time {
	return protocol.At(m.config.Now().Add(time.Duration(m.standoff.Load())))
}

// Standing returns the device's own standing, by what it has verified so far.
func (m *Member) Standing() roster.Standing { return m.Roster().Standing(m.id, m.Now()) }

// Tag returns an id for some texts that only this device can compute.
func (m *Member) Tag(purpose string, texts ...string) protocol.ID {
	sum := m.digestKey.MAC(protocol.Statement("tag "+purpose, protocol.Encode(texts)))
	return protocol.ID(sum[:len(protocol.ID{})])
}

// Changed returns a channel that is closed at the next change of the roster, a
// group, the requests or the connection.
func (m *Member) Changed() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.changed
}

// announce needs m.mu.
func (m *Member) announce() {
	close(m.changed)
	m.changed = make(chan struct{})
}

// Await calls done now and after each change, until it reports true or fails, or ctx ends.
func (m *Member) Await(ctx context.Context, done func() (bool, error)) error {
	for {
		changed := m.Changed()
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-m.Done():
			return m.Err()
		}
	}
}

// Format keeps the member's state out of any output.
func (m *Member) Format(f fmt.State, _ rune) { _, _ = fmt.Fprintf(f, "device %s", m.id) }
