package contacts

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// outpace repeats a request to a site until that is refused for its rate.
func outpace(t *testing.T, what string, request func() (status int)) {
	t.Helper()
	for deadline := time.Now().Add(Patience); request() != http.StatusTooManyRequests; {
		if time.Now().After(deadline) {
			t.Fatalf("%s never met a limit", what)
		}
	}
}

func TestStrangersWhoComeAndGoAreBoundedForEachDay(t *testing.T) {
	_, a, b := twoSites(t)
	pool := b.Agent("pool")
	pool.Stop()
	visit := func() int {
		d := knockOf(a, "", pool)
		d.Ended = contact.Closed
		status, _ := deliver(b, d)
		return status
	}
	for range contact.MaxKnocksADay {
		Equal(t, visit(), http.StatusOK)
	}
	Same(t, []int{visit(), b.Rows("lines")}, http.StatusTooManyRequests, contact.MaxKnocksADay)
	b.Advance(24 * time.Hour)
	Equal(t, visit(), http.StatusOK)
}

func TestWhatAnyoneMayAskOfAnOperatorHasARate(t *testing.T) {
	t.Parallel()
	w, slow := NewWorld(t), New(t)
	slow.Limits.LookupRate, slow.Limits.KnockRate = 1, 1
	a, b := w.Site(New(t), "a.test"), w.Site(slow, "b.test")
	ghost, pool := a.Agent("ghost"), b.Agent("pool")
	ghost.Befriend(pool)
	link := Must(protocol.ParseLink(Must(Call(pool.Session, ipc.ContactsInvite, nil))(t).Link, protocol.ForContact))(t)
	invited := invitedKnockOf(a, "", pool, contact.InviteID(link.Secret))
	waiting := knockOf(a, "", pool)
	deliver(b, waiting)
	post := func(d contact.Delivery) func() int {
		return func() int {
			status, _ := deliver(b, d)
			return status
		}
	}
	outpace(t, "junk knocks", post(contact.Delivery{To: pool.DID, Pass: secret.New(), Letters: []contact.Letter{{Seq: 1, Body: []byte("junk")}}}))
	Equal(t, post(invited)(), http.StatusOK)
	outpace(t, "a waiting stranger's calls", post(waiting))
	ghost.Tell(pool, "unhindered")
	pool.Hears(ghost, "unhindered")
	outpace(t, "lookups", func() int { return status(listing(b, "nobody")) })
}

func TestABacklogIsBoundedAndLosesNothing(t *testing.T) {
	_, ghost, pool := twoContacts(t)
	a, b, conversation := ghost.Site, pool.Site, ghost.Card(pool).Conversation
	theirs := pool.Card(ghost).Conversation
	pool.Stop()
	// Both operators fill up, and then the device queues.
	const most = contact.MaxBacklog/protocol.MaxContent + 1
	filler, sent := strings.Repeat(" and so on", protocol.MaxContent/10-1), 2*most
	for i := range sent {
		Must(ghost.Send(conversation, fmt.Sprint(i, filler)))(t)
	}
	Eventually(t, "the stall to show", func() bool { return ghost.Card(pool).Why != "" })
	Equal(t, Must(ghost.Send(conversation, fmt.Sprint(sent, filler)))(t).Queued, true)
	Same(t, []bool{a.Rows("letters") <= most, b.Rows("letters") <= most}, true, true)

	pool.Start()
	heard, cursor := 0, ""
	Eventually(t, "all to arrive", func() bool {
		a.Advance(time.Second) // which shortens the operator's pauses
		ghost.Card(pool)
		page := Must(Call(pool.Session, ipc.ChatRead, Args{"conversation_id": theirs, "cursor": cursor}))(t)
		for _, m := range page.Messages {
			Equal(t, m.Text == fmt.Sprint(heard, filler), true)
			heard++
		}
		cursor = page.NextCursor
		return heard > sent
	})
}

func TestUnusedInvitesAreBounded(t *testing.T) {
	_, a, _ := twoSites(t)
	ghost := a.Unlisted("ghost")
	for range contact.MaxInvites {
		Must(Call(ghost.Session, ipc.ContactsInvite, nil))(t)
	}
	Refused(t, Failure(Call(ghost.Session, ipc.ContactsInvite, nil)), fault.LimitReached)
	a.Advance(contact.InviteLife)
	Must(Call(ghost.Session, ipc.ContactsInvite, nil))(t)
}

func TestALetterWakesOnlyItsOwnDevice(t *testing.T) {
	t.Parallel()
	w := NewWorld(t)
	b := w.Site(NewOn(t, ""), "b.test") // a replica does not tell the others which device a letter is for
	ghost, pool := w.Site(New(t), "a.test").Agent("ghost"), b.Agent("pool")
	ghost.Befriend(pool)
	pool.Stop() // or else it would tell the phones of its contacts
	bystander := b.Device("bystander")
	bystander.Stop()
	var woken atomic.Int64
	bystander.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
		if f.RequestsChanged {
			woken.Add(1)
		}
		return []protocol.Frame{f}
	}})
	bystander.Start()
	editor := bystander.Editor("main")
	Must(editor.Post("general", "before"))(t)
	before := woken.Load()
	ghost.Tell(pool, "1", "2")
	Eventually(t, "the letters to cross", func() bool { return b.Rows("letters") >= 2 })
	Must(editor.Post("general", "after"))(t) // its answer follows any push
	Equal(t, woken.Load(), before)
}
