package bus_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/testnet/seeded"
)

func TestMain(m *testing.M) { seeded.Main(m) }

// hold is a claim or a ticket in the model, which compares names and paths in the clear.
type hold struct {
	name, path string
	taker      bus.Taker
	handed     bool
	token      uint64
	ttl, left  uint32
}

func (h hold) collides(other hold) bool {
	inside := func(a, b string) bool {
		return b == "." || strings.HasPrefix(strings.ToLower(a)+"/", strings.ToLower(b)+"/")
	}
	return h.name == other.name || h.path != "" && other.path != "" && (inside(h.path, other.path) || inside(other.path, h.path))
}

func (h hold) ofSession(t bus.Taker) bool {
	return h.taker.Device == t.Device && h.taker.Session == t.Session
}

// model holds only what is live, and counts leases down.
type model struct {
	claims   map[string]hold
	queue    []hold
	versions map[string]uint64
}

func (m *model) pass(seconds uint32) {
	for name, h := range m.claims {
		h.left -= min(h.left, seconds)
		if m.claims[name] = h; h.left == 0 {
			delete(m.claims, name)
		}
	}
	for i := range m.queue {
		m.queue[i].left -= min(m.queue[i].left, seconds)
	}
	m.queue = slices.DeleteFunc(m.queue, func(h hold) bool { return h.left == 0 })
}

func (m *model) grants(name string, token uint64, t bus.Taker) bool {
	h, held := m.claims[name]
	return held && h.token == token && h.ofSession(t)
}

// do returns the code of the refusal, or does what the act says. want.token is the act's position.
func (m *model) do(act *protocol.Act, want hold) fault.Code {
	held, taken := m.claims[want.name]
	place := slices.IndexFunc(m.queue, func(h hold) bool { return h.taker == want.taker && h.name == want.name })
	switch act.Verb {
	case protocol.Claim:
		again := taken && held.ofSession(want.taker) && (held.handed || held.taker == want.taker && want.taker.Editor != protocol.ID{})
		rivals := maps.Clone(m.claims)
		ahead := m.queue
		if again {
			delete(rivals, want.name)
			want.token, ahead = held.token, nil
		} else if place >= 0 {
			ahead = m.queue[:place]
		}
		if slices.ContainsFunc(slices.AppendSeq(slices.Clone(ahead), maps.Values(rivals)), want.collides) {
			return fault.ClaimConflict
		}
		m.claims[want.name] = want
		fallthrough
	case protocol.Unqueue:
		if place >= 0 {
			m.queue = slices.Delete(m.queue, place, place+1)
		}
	case protocol.Queue:
		if place < 0 {
			m.queue = append(m.queue, want)
		} else {
			m.queue[place].left = want.ttl
		}
	case protocol.Put, protocol.Delete:
		if m.versions[want.name] != act.Expect {
			return fault.StateVersionConflict
		}
		if m.versions[want.name] = want.token; act.Verb == protocol.Delete {
			delete(m.versions, want.name)
		}
	case protocol.Renew, protocol.Release, protocol.Handoff:
		if !m.grants(want.name, act.Expect, want.taker) {
			return fault.FencingStale
		}
		if act.Verb == protocol.Handoff {
			held.taker, held.handed, held.token = bus.Taker{Device: act.ToDevice, Session: act.ToSession}, true, want.token
		}
		held.left = held.ttl
		if m.claims[want.name] = held; act.Verb == protocol.Release {
			delete(m.claims, want.name)
		}
	}
	return ""
}

func TestTheLedgerAgreesWithAModel(t *testing.T) {
	t.Parallel()
	keys := bus.Keys{Naming: secret.New()}
	names, paths := rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]string{"", "", ".", "src", "SRC/x.go", "src/x.go", "src/y.go", "src2", "docs/src"})
	takers := rapid.Custom(func(t *rapid.T) bus.Taker {
		id := func(first byte) protocol.ID { return protocol.ID{rapid.ByteRange(first, first+1).Draw(t, "id")} }
		return bus.Taker{Device: id(1), Session: id(1), Editor: id(0)}
	})
	verbs := rapid.SampledFrom([]protocol.Verb{
		protocol.Claim, protocol.Queue, protocol.Handoff, protocol.Renew, protocol.Release, protocol.Put, protocol.Unqueue, protocol.Delete, protocol.Checkpoint,
	})
	seen := map[fault.Code]bool{}
	rapid.Check(t, func(t *rapid.T) {
		var ledger bus.Ledger
		last := map[string]hold{} // each claim as it last was, which its holder may still believe
		m, now := model{claims: map[string]hold{}, versions: map[string]uint64{}}, protocol.Time(1)
		for seq := uint64(1); seq <= 200; seq++ {
			seconds := rapid.SampledFrom([]uint32{0, 0, 0, 1, 5, 10}).Draw(t, "seconds")
			maps.Copy(last, m.claims)
			m.pass(seconds)
			now = now.Add(time.Duration(seconds) * time.Second)

			want := hold{name: names.Draw(t, "name"), taker: takers.Draw(t, "taker"), token: seq, ttl: rapid.SampledFrom([]uint32{10, 30}).Draw(t, "ttl")}
			if held, taken := last[want.name]; taken && rapid.Bool().Draw(t, "as its holder") {
				want.taker = held.taker
			}
			act := &protocol.Act{Verb: verbs.Draw(t, "verb"), Name: keys.Claim("t", want.name), Editor: want.taker.Editor, Expect: last[want.name].token}
			switch want.left = want.ttl; act.Verb {
			case protocol.Claim, protocol.Queue, protocol.Unqueue:
				act.TTL, act.Ticket, want.path = want.ttl, act.Name, paths.Draw(t, "path")
				act.Paths = keys.Paths("t", bus.Place{Paths: strings.Fields(want.path)})
			case protocol.Handoff:
				to := takers.Draw(t, "to")
				act.ToDevice, act.ToSession = to.Device, to.Session
			case protocol.Put, protocol.Delete:
				act.Name, act.Expect = keys.StateKey("t", want.name), m.versions[want.name]
			}
			if rapid.IntRange(0, 4).Draw(t, "mistaken") == 4 {
				act.Expect = rapid.Uint64Range(0, seq).Draw(t, "expect")
			}
			h := &protocol.Header{Kind: protocol.KindSealed, Device: want.taker.Device, Session: want.taker.Session, Act: act}
			if act.Verb == protocol.Put && rapid.Bool().Draw(t, "fenced") {
				h.Fence = &protocol.Fence{Name: keys.Claim("t", want.name), Token: last[want.name].token - rapid.Uint64Range(0, 1).Draw(t, "older")}
			}

			wanted := fault.FencingStale
			if h.Fence == nil || m.grants(want.name, h.Fence.Token, want.taker) {
				wanted = m.do(act, want)
			}
			seen[wanted] = true
			if err := ledger.Check(h, false, now); err == nil && wanted == "" {
				ledger.Apply(h, protocol.Head{Seq: seq}, now)
			} else if !fault.Is(err, wanted) {
				t.Fatalf("write %d got %v, and the model says %q", seq, err, wanted)
			}
			if seq%16 == 0 { // a restart changes nothing
				var err error
				if ledger, err = protocol.Decode[bus.Ledger](protocol.Encode(ledger)); err != nil {
					t.Fatal(err)
				}
			}
			for _, name := range []string{"a", "b", "c"} {
				lease, held := ledger.Claims[keys.Claim("t", name)], m.claims[name]
				if lease.Live(now) != (held.left > 0) || held.left > 0 && (lease.Token != held.token || lease.Taker != held.taker) ||
					ledger.State[keys.StateKey("t", name)].Seq != m.versions[name] {
					t.Fatalf("after write %d, %s is %+v, and the model says %+v", seq, name, lease, held)
				}
			}
		}
	})
	if len(seen) != 4 {
		t.Errorf("the runs met only the outcomes %v", seen)
	}
}
