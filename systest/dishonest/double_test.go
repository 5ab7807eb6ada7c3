package dishonest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// scene is an airdress in which "author" has posted "first" to the topic plans, and "reader" has been away since before.
type scene struct {
	*Net
	author *Probe
	// rogue is the author's machine.
	rogue, reader *Machine
	plans         protocol.LogID
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{Net: New(t)}
	s.rogue = s.Device("author")
	s.reader = s.Device("reader")
	s.reader.Stop()
	s.author = s.rogue.Probe().Online()
	s.plans = s.author.BusKeys().Topic("plans")
	Must(s.author.Post("plans", "first"))(t)
	return s
}

// signed returns an item of the author's that the real operator never sees.
func (s *scene) signed(h protocol.Header, p bus.Payload) protocol.Item {
	keys := s.author.BusKeys()
	p.Topic, p.From, p.Label = "plans", "api", "api"
	h.Log, h.Kind, h.Session = s.plans, max(h.Kind, protocol.KindSealed), s.author.Bus.SessionID("api")
	if h.Act != nil {
		keys.Bind(&p, h.Act)
	}
	return s.author.Sign(h, func(h *protocol.Header) []byte {
		if h.Kind == protocol.KindOpen {
			return protocol.EncodePadded(p)
		}
		return keys.Seal(h, protocol.EncodePadded(p))
	})
}

func message(content string) bus.Payload { return bus.Payload{Kind: bus.KindMessage, Content: content} }

// altered returns an item with another header under the same signature.
func altered(t testing.TB, item protocol.Item, change func(*protocol.Header)) protocol.Item {
	h := Must(item.Open())(t)
	change(h)
	item.Header = protocol.Encode(h)
	return item
}

func (s *scene) items(log protocol.LogID) (items []protocol.Item) {
	for _, record := range s.Records(log) {
		items = append(items, record.Item)
	}
	return items
}

// chained returns well-formed records that put items after those given.
func chained(before []Stored, at time.Time, items ...protocol.Item) (records [][]byte) {
	var chain protocol.Chain
	add := func(record protocol.Record) {
		records = append(records, protocol.Encode(record))
		chain.Advance(&record, records[len(records)-1])
	}
	for _, stored := range before {
		add(stored.Record)
	}
	for _, item := range items {
		add(chain.Next(item, protocol.At(at)))
	}
	return records
}

// replace has the operator show the reader other frames in place of a log's.
func (s *scene) replace(log protocol.LogID, instead ...protocol.Frame) {
	s.reader.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
		if f.Log == log {
			return instead
		}
		return []protocol.Frame{f}
	}})
}

// extend has the operator show the reader more items at the end of a log that it does not hold yet.
func (s *scene) extend(log protocol.LogID, items ...protocol.Item) {
	s.replace(log, protocol.Frame{Log: log, Records: chained(s.Records(log), s.Now(), items...)})
}

// told starts the reader's host, and returns a session once whoami has an alert with all the words.
func (s *scene) told(words ...string) *Session {
	s.T.Helper()
	s.reader.Start()
	session := s.reader.Command("web")
	var alerts []string
	defer func() { s.T.Log(alerts) }()
	Eventually(s.T, fmt.Sprintf("an alert with %q", words), func() bool {
		alerts = Do(session, ipc.Whoami, nil).Alerts
		return slices.ContainsFunc(alerts, func(alert string) bool { return holds(alert, words...) })
	})
	return session
}

func holds(text string, words ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func says(t testing.TB, text string, words ...string) {
	t.Helper()
	if !holds(text, words...) {
		t.Fatalf("want %q in:\n%s", words, text)
	}
}

// halted checks that a session is refused the bus, and told why.
func halted(t testing.TB, session *Session) {
	t.Helper()
	Refused(t, Failure(session.Post("plans", "hello")), fault.OperatorDishonest)
}

// owner closes the phone, and returns its machine.
func owner(n *Net) *Machine { return machineOf(n, n.Phone) }

func machineOf(n *Net, p *phone.Terminal) *Machine {
	p.Close()
	m := &Machine{Net: n, Name: "phone", Home: filepath.Join(filepath.Dir(n.DataDir), "owner-of-"+p.Roster().Name())}
	m.Folder = n.Folder(profile.Under(m.Home).Phone, m.Name)
	m.Profile = Must(profile.Select("", m.Folder.Dir))(n.T)
	return m
}

// answering changes each reply that decodes as an R.
func answering[R any](change func(R) R) func(protocol.Frame) []protocol.Frame {
	return func(f protocol.Frame) []protocol.Frame {
		if result, err := protocol.Decode[R](f.Result); err == nil {
			f.Result = protocol.Encode(change(result))
		}
		return []protocol.Frame{f}
	}
}

// members returns whom a group's last commit lists.
func members(n *Net, log protocol.LogID) (listed []protocol.ID) {
	for _, record := range n.Records(log) {
		if record.Header.Kind == protocol.KindCommit {
			listed = record.Header.Members
		}
	}
	return listed
}
