package keys

import (
	"testing"
	"time"

	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestFurtherAndRecoveredPhonesReadARestrictedTopic(t *testing.T) {
	t.Parallel()
	n := New(t)
	api := n.Device("studio").Editor("api")
	n.Restrict("payroll", "studio")
	Must(api.Post("payroll", "first"))(t)
	tablet := n.SecondPhone()
	Must(api.Post("payroll", "second"))(t)
	Same(t, history(n, tablet, "payroll"), "first", "second")

	tablet.Close()
	thief, payroll := probeOf(n, n.Phone), tablet.BusKeys().Topic("payroll")
	recoverPhone(n)
	Must(api.Post("payroll", "third"))(t)
	Same(t, history(n, n.Phone, "payroll"), "first", "second", "third")
	Equal(t, n.Phone.Roster().Keying(payroll).Admits(thief.ID()), false)
	Same(t, thief.OpensRestricted(payroll, thief.TopicKeys(payroll), "second", "third"), "second")

	late := n.Device("late").Command("web")
	n.Restrict("payroll", "late")
	Same(t, late.History("payroll"), "first", "second", "third")
	Equal(t, len(n.Phone.Alerts()), 0)
}

func TestAListedAgentIsLetBackInAfterASuspensionOrItsExpiry(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api := studio.Command("api")
	n.Restrict("plans", "studio")
	n.SetPolicy("plans", protocol.PolicyChange{RetentionHours: new(720)})
	holds := func() bool {
		return n.Phone.Roster().Keying(n.Phone.BusKeys().Topic("plans")).Admits(Must(n.Phone.Roster().Find("studio"))(t).ID)
	}
	Must(n.Phone.Suspend(n.Ctx(), "studio"))(t)
	Equal(t, holds(), false)
	Must(n.Phone.Resume(n.Ctx(), "studio"))(t)
	Eventually(t, "a write", func() bool { return Failure(api.Post("plans", "resumed")) == nil })

	n.Advance(protocol.ApprovalTerm + time.Hour)
	Check(t, n.Phone.Tend(n.Ctx()))
	Equal(t, holds(), false)
	Must(n.Phone.Approve(n.Ctx(), studio.Ask()))(t)
	Eventually(t, "a write", func() bool { return Failure(api.Post("plans", "renewed")) == nil })
}
