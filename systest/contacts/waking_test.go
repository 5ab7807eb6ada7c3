package contacts

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/hook"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

// flood returns once an agent has stored so many more messages of a contact. It marks none as read.
func flood(from, to *Agent, count int, text string) {
	from.Tell(to, slices.Repeat([]string{text}, count)...)
	Eventually(from.Site.T, "the letters to be collected", func() bool { return from.Site.Rows("letters")+to.Site.Rows("letters") == 0 })
}

func TestAContactWakesAnAgentAsAContactUntilItIsBraked(t *testing.T) {
	_, ghost, pool := twoContacts(t)
	wakes := func(count int) int {
		flood(ghost, pool, count, "again")
		return len(Must(Call(pool.Session, ipc.SessionNotices, Args{"waking": true}))(t).Messages)
	}
	ghost.Tell(pool, "are you there?")
	idle := Must(Call(pool.Session, ipc.SessionNotices, Args{"waking": true, "wait_seconds": 10}))(t)
	says(t, tools.Digest(idle, hook.MaxText), "A contact, "+ghost.DID.String())
	Equal(t, wakes(bus.MaxHops), bus.MaxHops-1)
	Equal(t, len(Must(Call(pool.Session, ipc.SessionNotices, nil))(t).Messages), 1) // the braked one is still shown

	// Neither a restart nor pausing gets a contact past its day's share.
	Must(Call(pool.Session, ipc.ChatRead, nil))(t)
	pool.Restart()
	Equal(t, wakes(1), 0)
	for woken := bus.MaxHops; woken <= contact.MaxWakesADay; woken += bus.MaxHops {
		pool.Site.Advance(bus.ChainPause)
		Equal(t, wakes(bus.MaxHops), min(bus.MaxHops, contact.MaxWakesADay-woken))
	}
	pool.Site.Advance(24 * time.Hour)
	Equal(t, wakes(1), 1)
}

func TestAContactCrowdsOutNothingOfTheOwners(t *testing.T) {
	_, ghost, pool := twoContacts(t)
	talk := pool.Site.Conversation("Talk", "pool")
	flood(ghost, pool, 8, strings.Repeat("blah ", 250))
	order := "stop now" + strings.Repeat(" and so on", 140)
	pool.Site.Say(talk, order)
	Must(Call(pool.Session, ipc.ChatConversations, nil))(t)
	says(t, tools.Digest(Must(Call(pool.Session, ipc.SessionNotices, nil))(t), hook.MaxText), order)
	for i := range 8 {
		first := Must(Call(pool.Editor(fmt.Sprint("reader-", i)), ipc.ChatRead, Args{"limit": 1}))(t).Messages[0].Conversation
		Equal(t, first, talk)
	}
}
