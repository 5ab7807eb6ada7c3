package replica_test

import (
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestABadItemIsReportedAndPassed(t *testing.T) {
	t.Parallel()
	n := New(t)
	forger, honest := n.Device("rogue").Probe().Online(), n.Device("honest").Probe().Online()
	Must(honest.Post("plans", "first"))(t)
	Check(t, forger.Bus.Sync(n.Ctx()))
	keys := forger.BusKeys()
	header := protocol.Header{Log: keys.Topic("plans"), Kind: protocol.KindSealed, Session: forger.Bus.SessionID("api")}
	original := n.Records(header.Log)[0]
	seal := func(change func(*protocol.Header, *bus.Payload)) func(*protocol.Header) []byte {
		return func(h *protocol.Header) []byte {
			p := bus.Payload{Kind: bus.KindMessage, Topic: "plans", From: "api", Label: "api", Content: "unchanged"}
			change(h, &p)
			return keys.Seal(h, protocol.EncodePadded(p))
		}
	}
	// Unchanged it passes, so each refusal below has its own cause.
	Check(t, forger.Forge(header, seal(func(*protocol.Header, *bus.Payload) {})))

	bad := 0
	for name, body := range map[string]func(*protocol.Header) []byte{
		"noise":                    Body([]byte("not sealed")),
		"another topic's name":     seal(func(_ *protocol.Header, p *bus.Payload) { p.Topic = "other" }),
		"another session's name":   seal(func(_ *protocol.Header, p *bus.Payload) { p.From = "web" }),
		"another device's session": seal(func(h *protocol.Header, p *bus.Payload) { h.Session, p.From = original.Header.Session, "probe" }),
		"a label that steers":      seal(func(_ *protocol.Header, p *bus.Payload) { p.Label = "\x1b[2J" }),
		"data that is no JSON":     seal(func(_ *protocol.Header, p *bus.Payload) { p.Data = []byte("{") }),
		"an unknown kind":          seal(func(_ *protocol.Header, p *bus.Payload) { p.Kind = "unheard-of" }),
		"another's ciphertext":     Body(original.Item.Body),
	} {
		Check(t, forger.Forge(header, body))
		if bad++; len(honest.Topic("plans").Unverified) != bad {
			t.Fatalf("%s was not reported", name)
		}
	}
	Must(honest.Post("plans", "last"))(t)
	Same(t, Contents(honest.Topic("plans")), "first", "unchanged", "last")
}

func TestAnItemIsNotFiledUnderTheOperatorsChoiceOfTopic(t *testing.T) {
	t.Parallel()
	n := New(t)
	author, reader := n.Device("author").Probe().Online(), n.Device("reader")
	reader.Stop()
	Must(author.Post("staging", "deploy now"))(t)
	reader.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
		if keys := author.BusKeys(); f.Log == keys.Topic("staging") {
			f.Log = keys.Topic("production")
		}
		return []protocol.Frame{f}
	}})
	page := reader.Probe().Online().Topic("production")
	Same(t, Contents(page))
	Equal(t, len(page.Unverified), 1)
}

func TestAnItemOutlivesItsSessionAndItsDevice(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api := studio.Editor("api", "plans")
	Must(api.Post("plans", "last words"))(t)
	api.Close()
	Equal(t, Must(studio.Host.Leave(n.Ctx(), ipc.Leave{}))(t).SignedOut, true)

	page := n.Device("laptop").Probe().Online().Topic("plans")
	Same(t, Contents(page), "last words")
	Same(t, []string{page.Items[0].FromSession, page.Items[0].FromDevice, page.Items[0].SignedBy}, "api", "studio", bus.DeviceSigned)
}
