package browser

import (
	"slices"
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestTheOwnerWatchesTheBusPostsAndBreaksAClaim(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, web := studio.Editor("api", "general", "release"), n.Device("laptop").Editor("web", "general", "release")
	question := Must(api.Post("release", "I am taking the migration. Who has the changelog?"))(t)
	answer := Do(web, ipc.BusReply, Args{"message_id": question.ID, "content": "I have it, in `docs/`.", "data": Args{"eta_minutes": 20}})
	migration := Args{"topic": "release", "name": "migration", "ttl_seconds": 900}
	token := api.Take(migration)
	web.Take(Args{"topic": "release", "name": "changelog", "ttl_seconds": 600})
	Do(api, ipc.BusStatePut, Args{"topic": "release", "key": "build", "value": Args{"id": int64(1)<<53 + 1, "green": true}, "if_version": 0})
	Must(studio.Editor("owner").Post("general", "A session may call itself anything."))(t)

	p := paired(t, n)
	Do(api, ipc.BusPost, Args{"to_session": "web", "content": "Rebase before you push."})
	p.tap("Bus")
	p.see("3 live sessions · 2 claims", "web: I have it", "api: Rebase before you push.", "owner: A session may")
	p.shot("bus")
	p.tap("release")
	p.see("Who has the changelog?", "api claimed “migration”", `"eta_minutes": 20`, "Sealed")
	p.fill("Post to #release", "Hold the release until noon.")
	p.tap("Send")
	p.see("Hold the release until noon.")
	Equal(t, slices.Contains(api.History("release"), "Hold the release until noon."), true)
	p.shot("topic")
	p.tap("api") // the quote in the reply
	p.see("Thread", "I have it")
	p.gone("Hold the release")
	p.fill("Reply in the thread", "Thank you both.")
	p.tap("Send")
	p.see("Thank you both.")
	p.shot("thread")
	Equal(t, slices.ContainsFunc(web.Items("release"), func(item bus.Item) bool { return item.InReplyTo == answer.ID && item.FromDevice == "pocket" }), true)

	p.tap("Back", "Claims, state and policy", "build")
	p.see(`"id": 9007199254740993`, "api on studio", " left", "72 hours")
	p.shot("topic details")
	p.tap("Back", "Back", "Overview")
	p.see("laptop · #general · #release")
	p.shot("overview")
	p.tap("Break migration", "Break the claim")
	p.gone("migration")
	Equal(t, NextPush[ipc.Holding](t, api, ipc.PushLost).Token, token)
	Refused(t, Failure(Call(api, ipc.BusPost, Args{"topic": "release", "content": "late", "fence": "migration"})), fault.FencingStale)
	web.Take(migration)
	// The tap that meant the old grant cannot end the new one.
	Refused(t, n.Phone.BreakClaim(n.Ctx(), replica.Holding{Topic: "release", Name: "migration", Token: token}), fault.FencingStale)

	p.tap("Message web")
	p.fill("Message", "The migration is yours.")
	p.tap("Send")
	p.see("The migration is yours.", "on studio to web")
	p.shot("direct")
	Eventually(t, "the direct message", func() bool { return slices.Contains(web.Mail(), "The migration is yours.") })

	// Other kinds of request, one answered here and one on the other phone.
	Do(api, ipc.BusTopicPolicy, Args{"topic": "release", "visibility": "open"})
	p.tap("Back", "Requests")
	p.see("to set topic release to OPEN")
	p.tap("Approve")
	p.see("Approved")
	stranger := n.SignedIn("stranger").Ask()
	p.see("stranger")
	p.shot("requests")
	Must(n.Phone.Decline(n.Ctx(), stranger))(t)
	p.see("Declined elsewhere")
	p.tap("Bus", "release")
	p.see("Open: the operator can read it")
}

func TestAnAlertIsCountedUntilItIsSeen(t *testing.T) {
	t.Parallel()
	n := New(t)
	m := n.Device("studio")
	p := paired(t, n)
	// Two sessions answer each other until the brake stops them.
	pair := []*Session{m.Editor("ping"), m.Editor("pong")}
	last := Must(pair[0].Post("general", "ping"))(t)
	for i := range bus.MaxHops + 1 {
		last = Do(pair[(i+1)%2], ipc.BusReply, Args{"message_id": last.ID, "content": "again"})
	}
	Equal(t, p.text("nav .badge"), "1")
	p.tap("Bus", "Overview")
	p.text(".alarm .alert")
	p.shot("alert")
	p.tap("Mark as seen")
	await[bool](p, "the count to go", `() => !document.querySelector("nav .badge, .alarm")`)
}
