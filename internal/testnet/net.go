// Package testnet runs a whole airdress inside a test: a real operator on
// loopback, the owner's phone, and any number of machines with their hosts.
package testnet

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/keystore"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/testnet/testpostgres"
	"github.com/airdress/airdress/operator"
	"github.com/airdress/airdress/operator/registry"
)

// Patience bounds any one wait of a test. It is reached only by a test that fails.
const Patience = 30 * time.Second

// Net is an operator with one airdress. Everything in it shares one clock, and ends with the test.
type Net struct {
	T testing.TB
	// Operator is the first of Replicas.
	Operator *operator.Operator
	Replicas []Replica
	// The data is in DataDir, unless Database is the URL of one in PostgreSQL.
	DataDir, Database string
	// Relay is what all clients reach the operator through.
	Relay *Relay
	Phone *phone.Terminal
	Root  roster.Root
	// PublicURL, which is the relay's unless it is set, Limits and Outbound hold from the operator's next start.
	PublicURL string
	Limits    operator.Limits
	Outbound  operator.Outbound
	AIRC      registry.Config

	dir   string
	ahead atomic.Int64
}

// New starts an operator and creates the airdress "home". It runs on the suite's database.
func New(t testing.TB) *Net {
	t.Helper()
	return NewOn(t, testpostgres.Suite().NewDatabase(t))
}

// NewAgo is New with a clock that is behind until Advance, for a history that ends at the real time.
func NewAgo(t testing.TB, ago time.Duration) *Net {
	t.Helper()
	return start(t, testpostgres.Suite().NewDatabase(t), -ago)
}

// NewOn is New on the PostgreSQL database at a URL, or on SQLite if that is empty.
func NewOn(t testing.TB, database string) *Net {
	t.Helper()
	return start(t, database, 0)
}

func start(t testing.TB, database string, ahead time.Duration) *Net {
	t.Helper()
	// Not t.TempDir, whose long names would push every socket out to /tmp.
	dir := Must(os.MkdirTemp("", "net"))(t)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	n := &Net{T: t, dir: dir, DataDir: filepath.Join(dir, "operator"), Database: database, Relay: newRelay(t)}
	n.Advance(ahead)
	n.StartOperator()
	t.Cleanup(n.StopOperator)
	n.Phone, n.Root = n.Found("home")
	return n
}

// Must returns a function that gives the value, or ends a test on the error.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return value
	}
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", fault.From(err).Code, err)
	}
}

// Refused ends the test unless err is a fault with one of the codes.
func Refused(t testing.TB, err error, codes ...fault.Code) {
	t.Helper()
	if err == nil {
		t.Fatalf("it succeeded, and should have been refused with %v", codes)
	} else if !fault.Is(err, codes...) {
		t.Fatalf("refused with %s (%v), not with %v", fault.From(err).Code, err, codes)
	}
}

// Eventually waits for something that happens in the background.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// Ctx returns a context that ends after Patience.
func (n *Net) Ctx() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	n.T.Cleanup(cancel)
	return ctx
}

// Now is the shared clock.
func (n *Net) Now() time.Time { return time.Now().Add(time.Duration(n.ahead.Load())) }

// Advance moves the clock forward, as if every machine had slept. Timers do not notice.
func (n *Net) Advance(d time.Duration) { n.ahead.Add(int64(d)) }

// Log returns a logger that prints if AIRDRESS_TEST_LOG is set.
func (n *Net) Log(who string) *slog.Logger {
	if os.Getenv("AIRDRESS_TEST_LOG") == "" {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})).With("who", who)
}

// Folder returns a state folder whose key is in a file.
func (n *Net) Folder(dir, who string) device.Folder {
	return device.Folder{Dir: dir, Keys: keystore.Options{Kind: keystore.File}, Now: n.Now, Log: n.Log(who)}
}

// Found creates an airdress on the operator, and returns its phone.
func (n *Net) Found(name string) (*phone.Terminal, roster.Root) {
	t := n.T
	t.Helper()
	folder := n.Folder(profile.Under(filepath.Join(n.dir, "owner-of-"+name)).Phone, "phone")
	secret := Must(folder.NewSecret(n.Ctx()))(t)
	invitation := Must(protocol.ParseLink(Must(n.Operator.Invite())(t), protocol.ForSetup))(t)
	p, root, err := phone.Found(n.Ctx(), folder, secret, phone.Founding{Invitation: invitation, Name: name, Label: "phone"})
	Check(t, err)
	owner := Must(phone.Open(n.Ctx(), Must(folder.Lock(n.Ctx(), p))(t), device.Opening{Secret: secret}))(t)
	t.Cleanup(owner.Close)
	return owner, root
}
