package restores

import (
	"slices"
	"testing"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

var schema = Args{"topic": "plans", "name": "schema"}

func TestAfterARestoreTheBusCarriesOnAndDevicesKeepWhatTheyHad(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, laptop := n.Device("studio"), n.Device("laptop")
	api, web := studio.Editor("api", "plans", "later"), laptop.Editor("web", "plans", "later")
	Must(api.Post("plans", "before"))(t)
	kept := put(api, 0, "old")
	Same(t, web.Mail(), "before")
	backup := n.Backup()

	lost := Must(api.Post("plans", "lost"))(t)
	Must(api.Post("later", "in a lost topic"))(t)
	put(api, kept, "new")
	lateMachine := n.Device("late")
	late := lateMachine.Editor("late", "plans")
	Same(t, web.History("plans"), "before", "lost")
	Same(t, late.History("plans"), "before", "lost")

	n.Restore(backup)
	Refused(t, Failure(api.Post("plans", "too soon")), fault.PendingAdd)
	carryOn(n, studio, laptop, lateMachine)
	alerted(t, studio, "says that it was restored")
	first := Do(web, ipc.Whoami, nil)
	Same(t, first.Alerts, first.Alert)
	Equal(t, Do(web, ipc.Whoami, nil).Alert, "")
	Equal(t, restoresHeardOf(n.Phone.Member), 1)

	Must(api.Post("plans", "after"))(t)
	Must(api.Post("later", "again"))(t)
	Same(t, web.Mail(), "lost", "in a lost topic", "after", "again")
	Same(t, web.History("plans"), "before", "lost", "after")
	Same(t, Contents(Do(web, ipc.BusSearch, Args{"query": "t", "topic": "plans"}).Page), "lost", "after")
	Do(web, ipc.BusReply, Args{"message_id": lost.ID, "content": "answered"})
	Same(t, late.History("plans"), "before", "lost", "after", "answered")
	Same(t, n.Device("newer").Editor("newer").History("plans"), "before", "after", "answered")

	value, version := get(web)
	Equal(t, value, `"old"`)
	Equal(t, version, kept)
	Eventually(t, "the session that came after the backup", func() bool {
		return slices.ContainsFunc(Do(api, ipc.BusSessions, nil).Sessions, func(s bus.Session) bool { return s.Name == "late" })
	})
	laptop.Restart()
	Same(t, web.History("later"), "in a lost topic", "again")
	value, _ = get(web)
	Equal(t, value, `"old"`)
	laptop.Verify()
	lateMachine.Verify()
}

func TestTokensAndVersionsNeverRepeatHoweverOftenABackupIsRestored(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, away := n.Device("studio"), n.Device("away")
	api, returning := studio.Editor("api", "plans"), away.Command("returning")
	highest := api.Take(schema)
	first := put(api, 0, 0)
	backups := []string{n.Backup()}
	rises := func(position uint64) {
		t.Helper()
		if position <= highest || position >= 1<<53 {
			t.Fatalf("%d comes after %d", position, highest)
		}
		highest = position
	}
	rises(put(api, first, "seen by the device that goes away"))
	get(returning)
	away.Stop()

	// The last is of a history that the restore before it has abandoned.
	for round, which := range []int{0, 0, 1} {
		n.Restore(backups[which])
		carryOn(n, studio)
		NextPush[ipc.Holding](t, api, ipc.PushLost)
		Same(t, api.Holders("plans"))
		Refused(t, Failure(Call(api, ipc.BusPost, Args{"topic": "plans", "content": "fenced", "fence": "schema"})), fault.FencingStale)
		rises(api.Take(schema))
		_, version := get(api)
		rises(put(api, version, round))
		backups = append(backups, n.Backup())
	}

	away.Start()
	carryOn(n, away)
	value, version := get(returning)
	Equal(t, value, "2")
	Equal(t, version, highest)
	Same(t, returning.Holders("plans"), "schema:api")
	studio.Verify()
	away.Verify()
}

func TestARestoreSealsTopicsAndEndsWhatMayHaveBeenTakenBack(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, ci := n.Device("studio"), n.SignedIn("ci")
	api := studio.Editor("api", "news")
	n.SetPolicy("news", protocol.PolicyChange{Open: new(true), Attested: new(true)})
	token := Must(n.Phone.GrantAssistant(n.Ctx(), "helper"))(t)
	Must(n.Operator.Assistant(n.Ctx(), token))(t)
	declined := n.SignedIn("stranger").Ask()
	backup := n.Backup()
	n.SetPolicy("news", protocol.PolicyChange{Open: new(false)})
	Must(n.Phone.Decline(n.Ctx(), declined))(t)

	n.Restore(backup)
	carryOn(n, studio)
	Must(api.Post("news", "for devices only"))(t)
	Equal(t, n.OperatorHolds("for devices only"), false)
	Refused(t, Failure(n.Operator.Assistant(n.Ctx(), token)), fault.NotSignedIn)
	Refused(t, Failure(n.Phone.Approve(n.Ctx(), declined)), fault.AnswerConflict)
	Refused(t, Failure(link.OpenSignIn(n.Ctx(), ci.Profile.Endpoint, ci.Profile.Pass)), fault.NotSignedIn)
	Equal(t, len(Must(studio.SignIn().OpenTopics(n.Ctx()))(t)), 0)

	Check(t, profile.SignOut(n.Ctx(), studio.Profile.Endpoint, studio.Profile.Pass))
	studio.Restart()
	Must(api.Post("news", "a device needs no sign-in"))(t)
	Refused(t, Failure(link.OpenSignIn(n.Ctx(), studio.Profile.Endpoint, studio.Profile.Pass)), fault.NotSignedIn)

	n.SetPolicy("news", protocol.PolicyChange{Open: new(true)})
	api.History("news") // so that the host has heard of it
	Must(api.Post("news", "for everybody"))(t)
	Equal(t, n.OperatorHolds("for everybody"), true)
}

func TestRetentionWorksAcrossARestore(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api := studio.Editor("api", "plans")
	log := n.Phone.BusKeys().Topic("plans")
	n.SetPolicy("plans", protocol.PolicyChange{Open: new(true), RetentionHours: new(1)})
	version := put(api, 0, "kept")
	prune := func(through uint64) {
		n.Advance(2 * time.Hour)
		n.Relay.Drop()
		Eventually(t, "a checkpoint", func() bool { return n.Pruned(log) >= through })
	}
	prune(Must(api.Post("plans", "pruned before the backup"))(t).Seq)
	Must(api.Post("plans", "in the backup"))(t)
	backup := n.Backup()
	put(api, version, "lost")
	prune(Must(api.Post("plans", "pruned and lost"))(t).Seq)

	n.Restore(backup)
	carryOn(n, studio)
	value, _ := get(api)
	Equal(t, value, `"kept"`)
	prune(Must(api.Post("plans", "pruned after the restore"))(t).Seq)
	Must(api.Post("plans", "recent"))(t)
	for _, m := range []*Machine{studio, n.Device("late")} {
		s := m.Command("reader")
		Same(t, s.History("plans"), "recent")
		value, _ := get(s)
		Equal(t, value, `"kept"`)
		m.Verify()
	}
}
