package restores

import (
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestARevokedDeviceThatConnectsFirstGetsNowhere(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, stolen, paused := n.Device("studio"), n.Device("stolen"), n.Device("paused")
	api := studio.Editor("api", "plans")
	backup := n.Backup()
	stolen.Stop()
	paused.Stop()
	Must(n.Phone.Revoke(n.Ctx(), "stolen"))(t)
	Must(n.Phone.Suspend(n.Ctx(), "paused"))(t)
	studio.Stop()
	openPhone := putAway(n, n.Phone)

	n.Restore(backup)
	thief := stolen.Probe().Online()
	Equal(t, thief.Standing(), roster.Approved)
	stolen.SignIn() // which its device has brought back
	Refused(t, Failure(thief.Post("plans", "first")), fault.PendingAdd)
	Refused(t, thief.Revoke(n.Ctx(), thief.ID()), fault.PendingAdd)
	Refused(t, Failure(member.Call(n.Ctx(), thief.Member, protocol.OpConfirm, thief.Roster().Head())), fault.Refused)
	// Nor can it pass its own revocation off as a lost entry, and so fork the roster.
	entries := n.Records(protocol.RosterLog)
	last := entries[len(entries)-1].Record
	chain := protocol.Chain{Head: protocol.Head{Seq: last.Seq, Hash: protocol.RecordHash(protocol.Encode(last))}, At: last.At}
	leaving := protocol.Sign(thief.SigningKey(), protocol.Unsigned{
		Header: protocol.Header{Airdress: n.Root.Airdress(), Log: protocol.RosterLog, Kind: protocol.KindEntry, Device: thief.ID(), Roster: thief.Roster().Head()},
		Body:   protocol.Encode(roster.Entry{Action: roster.Revoke, At: thief.Now(), Device: thief.ID()}),
	})
	Refused(t, Failure(member.Call(n.Ctx(), thief.Member, protocol.OpPutBack, [][]byte{protocol.Encode(chain.Next(leaving[0], thief.Now()))})), fault.Revoked)

	studio.Start()
	n.Phone = Must(openPhone())(t)
	carryOn(n, studio)
	Must(api.Post("plans", "after"))(t)
	Must(thief.Sync(n.Ctx()))(t)
	Equal(t, thief.Standing(), roster.Revoked)
	Refused(t, Failure(link.OpenSignIn(n.Ctx(), stolen.Profile.Endpoint, stolen.Profile.Pass)), fault.NotSignedIn)
	plans := n.Phone.BusKeys().Topic("plans")
	Same(t, thief.Opens(plans, "after"))
	suspended := paused.Probe().Online()
	Equal(t, suspended.Standing(), roster.Suspended)
	Same(t, suspended.Opens(plans, "after"))

	suspended.Close()
	paused.Start()
	Must(n.Phone.Resume(n.Ctx(), "paused"))(t)
	carryOn(n, paused)
	Same(t, paused.Command("reader").History("plans"), "after")
	paused.Verify()
}

func TestARevokedPhoneThatConnectsFirstCannotExtendTheRoster(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	openStolen := putAway(n, n.SecondPhone())
	backup := n.Backup()
	Must(n.Phone.Revoke(n.Ctx(), "tablet"))(t)
	studio.Stop()
	openPhone := putAway(n, n.Phone)

	n.Restore(backup)
	stolen := Must(openStolen())(t)
	Refused(t, Failure(stolen.Revoke(n.Ctx(), "phone")), fault.PendingAdd)
	Refused(t, stolen.Member.Revoke(n.Ctx(), stolen.ID()), fault.PendingAdd)

	studio.Start()
	n.Phone = Must(openPhone())(t)
	carryOn(n, studio)
	Must(stolen.Sync(n.Ctx()))(t)
	Equal(t, stolen.Standing(), roster.Revoked)
	Equal(t, n.Phone.InGroup(protocol.BusGroupLog, stolen.ID()), false)
}

// The backup knows only the stolen phone, and no device that knows better is running.
func TestAForkByTheBackupsOnlyPhoneHaltsDevicesUntilTheTruePhoneIsNamed(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	n.Device("other").Stop()
	backup := n.Backup()
	openStolen := putAway(n, n.Phone)
	tablet := recovered(n)
	studio.Host.Status(n.Ctx())
	studio.Stop()
	trusted, openTablet := tablet.ID(), putAway(n, tablet)

	n.Restore(backup)
	stolen := Must(openStolen())(t)
	Must(stolen.Revoke(n.Ctx(), "other"))(t)
	studio.Start()
	api := studio.Command("api")
	Refused(t, Failure(api.Post("plans", "secret")), fault.OperatorDishonest)
	alerted(t, studio, "two different rosters")
	_, err := openTablet()
	Refused(t, err, fault.NotSignedIn)
	Equal(t, strings.HasSuffix(fault.From(err).Hint, "--phone "+trusted.String()), true)

	n.Restore(backup, trusted)
	Refused(t, Failure(stolen.Sync(n.Ctx())), fault.PendingAdd, fault.Unreachable)
	n.Phone = Must(openTablet())(t)
	Eventually(t, "the host to dial again", func() bool { return studio.Host.Status(n.Ctx()).Unconfirmed == "" })
	carryOn(n, studio)
	Must(api.Post("plans", "secret"))(t)
	Equal(t, n.Phone.InGroup(protocol.BusGroupLog, stolen.ID()), false)
}

func TestADeviceThatLeftAfterTheBackupIsPutBackByAnother(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, gone := n.Device("studio"), n.Device("gone").Probe().Online()
	backup, openPhone := n.Backup(), putAway(n, n.Phone)
	Check(t, gone.Revoke(n.Ctx(), gone.ID()))
	studio.Host.Status(n.Ctx())
	gone.Close()

	n.Restore(backup)
	studio.Host.Status(n.Ctx())
	Eventually(t, "the entry", func() bool { return len(n.Records(protocol.RosterLog)) == 4 })
	n.Phone = Must(openPhone())(t)
	Equal(t, n.Phone.Roster().Standing(gone.ID(), n.Phone.Now()), roster.Revoked)
}

func TestTheRecoveryCodeEndsTheWaitForALostPhone(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api := studio.Editor("api", "plans")
	Must(api.Post("plans", "before"))(t)
	n.Phone.Close()
	n.Restore(n.Backup())
	n.Phone = recovered(n)
	carryOn(n, studio)
	Must(api.Post("plans", "after"))(t)
	Same(t, n.Device("late").Command("late").History("plans"), "before", "after")
}
