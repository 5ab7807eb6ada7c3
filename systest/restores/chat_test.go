package restores

import (
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestConversationsCarryOnAndNoUnassignmentIsUndone(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, away, ousted, dropped := n.Device("studio"), n.Device("away"), n.Device("ousted"), n.Device("dropped")
	api, returning := studio.Editor("api"), away.Command("returning")
	talk := n.Conversation("Talk", "studio", "away", "ousted", "dropped")
	away.Stop()
	ousted.Stop() // so it never learns of its unassignment
	n.Say(talk, "before")
	backup := n.Backup()

	n.Unassign(talk, "ousted")
	Must(api.Send(talk, "lost"))(t)
	newer := n.Conversation("Newer", "studio")
	n.Say(newer, "lost too")
	Same(t, api.Transcript(newer), "lost too")
	openPhone := putAway(n, n.Phone) // so it never learns of this one
	Must(link.Call(n.Ctx(), studio.SignIn().Conn, protocol.OpUnassign, protocol.Selection{Conversation: talk, Device: idOf(n, dropped)}))(t)
	dropped.Host.Status(n.Ctx())

	n.Restore(backup)
	ousted.Start()
	n.Phone = Must(openPhone())(t)
	carryOn(n, studio, ousted, dropped)
	backIn(n, talk, studio)
	backIn(n, newer, studio)
	n.Say(talk, "after")
	Must(api.Send(newer, "found again"))(t)
	Same(t, api.Transcript(talk), "before", "lost", "after")
	Check(t, n.Phone.Chat.Sync(n.Ctx()))
	Same(t, Texts(Must(n.Phone.Chat.Last(newer, 2))(t)), "lost too", "found again")

	away.Start()
	backIn(n, talk, away)
	Must(returning.Send(talk, "back"))(t)
	Same(t, returning.Transcript(talk), "before", "back")
	fresh := n.Conversation("Fresh", "studio")
	Must(api.Send(fresh, "new"))(t)
	studio.Verify()
	away.Verify()
	Equal(t, len(Must(n.Phone.Audit(n.Ctx()))(t).Findings), 0)

	for _, m := range []*Machine{ousted, dropped} {
		Refused(t, Failure(m.Command("out").Send(talk, "let me in")), fault.NotAssigned, fault.PendingAdd)
		Same(t, m.Probe().Opens(talk, "after", "back"))
	}
}

func TestAnAgentThatIsUnassignedBeforeItIsBackStaysOut(t *testing.T) {
	t.Parallel()
	n := New(t)
	away := n.Device("away")
	talk := n.Conversation("Talk", "away")
	away.Host.Status(n.Ctx())
	away.Stop()
	n.Restore(n.Backup())
	carryOn(n)
	n.Unassign(talk, "away")
	away.Start()
	Eventually(t, "its request", func() bool { return len(Must(n.Phone.OpenRequests(n.Ctx()))(t)) == 1 })
	carryOn(n, away)
	Equal(t, n.Phone.InGroup(talk, idOf(n, away)), false)
}

func TestWithTwoPhonesBothAreAwaitedAndTheOwnerLetsAgentsBackIn(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, talk := studio.Editor("api"), n.Conversation("Talk", "studio")
	openTablet := putAway(n, n.SecondPhone())
	n.Restore(n.Backup())
	Refused(t, n.Phone.Tend(n.Ctx()), fault.PendingAdd)
	Refused(t, Failure(n.Phone.Link(n.Ctx())), fault.PendingAdd)

	tablet := Must(openTablet())(t)
	carryOn(n, studio)
	Eventually(t, "the agent's request", func() bool { return len(Must(tablet.OpenRequests(n.Ctx()))(t)) == 1 })
	Check(t, tablet.Tend(n.Ctx()))
	Equal(t, tablet.InGroup(talk, idOf(n, studio)), false)
	Must(tablet.Approve(n.Ctx(), Must(tablet.OpenRequests(n.Ctx()))(t)[0].Code))(t)
	Must(api.Send(talk, "to both"))(t)
	Check(t, n.Phone.Chat.Sync(n.Ctx()))
	Same(t, Texts(Must(n.Phone.Chat.Last(talk, 0))(t)), "to both")
}
