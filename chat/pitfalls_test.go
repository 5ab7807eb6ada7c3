package chat_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestMessagesBehindCommitsArriveInOrderAcrossRestarts(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	n.Device("guest").Stop()
	talk := n.Conversation("Talk", "studio")
	var want []string
	say := func() {
		want = append(want, fmt.Sprint("message ", len(want)))
		n.Say(talk, want[len(want)-1])
	}
	for range 2 {
		p := studio.Probe()
		say()
		Must(n.Phone.Assign(n.Ctx(), talk, "guest"))(t)
		say()
		n.Unassign(talk, "guest")
		say()
		Same(t, Texts(p.Online().Transcript(talk)), want...)
		Same(t, Texts(Must(p.Chat.Last(talk, 2))(t)), want[len(want)-2:]...)
		Same(t, Texts(Must(p.Chat.TakeUnread("api", paging.Full()))(t)), want[len(want)-3:]...)
		Same(t, p.Alerts())
		p.Close()
	}
}

func TestAReassignedAgentStartsAfresh(t *testing.T) {
	t.Parallel()
	n := New(t)
	present, away := n.Device("present").Probe().Online(), n.Device("away").Probe()
	talk := n.Conversation("Talk", "present", "away")
	n.Say(talk, "first stay")
	n.Unassign(talk, "")
	n.Say(talk, "in between")
	for _, label := range []string{"present", "away"} {
		Must(n.Phone.Assign(n.Ctx(), talk, label))(t)
	}
	n.Say(talk, "second stay")
	Must(away.Online().Chat.Send(n.Ctx(), talk, protocol.ID{}, chat.Draft{Text: "back"}))(t)
	for _, p := range []*Probe{present, away} {
		Same(t, Texts(p.Transcript(talk)), "first stay", "second stay", "back")
		Same(t, p.Alerts())
	}
}

func TestABadMessageIsReportedAndPassed(t *testing.T) {
	t.Parallel()
	n := New(t)
	rogue, other, reader := n.Device("rogue"), n.Device("other"), n.Device("reader")
	talk, aside := n.Conversation("Talk", "rogue", "other", "reader"), n.Conversation("Aside", "rogue", "reader")
	forger, victim := rogue.Probe().Online(), other.Probe().Online()
	encrypt := func(state *e2ee.Group, draft any) func(*protocol.Header) []byte {
		return func(h *protocol.Header) []byte { return Must(state.Protect(protocol.EncodePadded(draft), h.ID[:]))(t) }
	}
	own, hello := forger.Group(talk), chat.Draft{Text: "hello"}
	var sent []byte
	header := protocol.Header{Log: talk, Kind: protocol.KindChat}
	// The forger's own well-formed message passes, so each refusal below has its own cause.
	Check(t, forger.Forge(header, func(h *protocol.Header) []byte {
		sent = encrypt(own, hello)(h)
		return sent
	}))
	reader.Editor("api").Transcript(talk)

	p, bad := reader.Probe().Online(), 0
	for name, body := range map[string]func(*protocol.Header) []byte{
		"noise":                        Body([]byte("not MLS")),
		"a replay from before a start": Body(sent),
		"another member's ciphertext":  encrypt(victim.Group(talk), hello),
		"another conversation's":       encrypt(forger.Group(aside), hello),
		"no draft":                     encrypt(own, 7),
		"too long":                     encrypt(own, chat.Draft{Text: strings.Repeat("x", protocol.MaxContent+1)}),
		"a session that steers":        encrypt(own, chat.Draft{Text: "hello", Session: "a\x1b[2J"}),
	} {
		Check(t, forger.Forge(header, body))
		if bad++; len(p.Transcript(talk).Unverified) != bad {
			t.Fatalf("%s was not reported", name)
		}
	}
	n.Say(talk, "the next one")
	Same(t, Texts(p.Transcript(talk)), "hello", "the next one")
	Same(t, Texts(p.Transcript(aside)))
}
