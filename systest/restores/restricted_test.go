package restores

import (
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestATopicThatWasRestrictedAfterTheBackupStaysSo(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, outsider := n.Device("studio"), n.Device("outsider")
	api := studio.Editor("api", "work")
	Must(api.Post("work", "for all"))(t)
	backup := n.Backup()
	outsider.Stop()
	n.Restrict("work", "studio")
	Must(api.Post("work", "lost"))(t)

	n.Restore(backup)
	outsider.Start()
	carryOn(n, studio, outsider)
	Must(api.Post("work", "for the list"))(t)
	Same(t, api.History("work"), "for all", "lost", "for the list")
	Refused(t, Failure(outsider.Command("web").Post("work", "me too")), fault.Restricted)
	studio.Verify()
	outsider.Verify()
	Same(t, outsider.Probe().Opens(n.Phone.BusKeys().Topic("work"), "for all", "for the list"), "for all")
}

func TestRestrictingSealsAnOpenTopicAndOutlastsARestore(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, laptop := n.Device("studio"), n.Device("laptop")
	api, web := studio.Editor("api"), laptop.Editor("web")
	n.SetPolicy("news", protocol.PolicyChange{Open: new(true)})
	backup := n.Backup()
	Equal(t, Must(n.Phone.Restrict(n.Ctx(), "news", []string{"studio"}))(t).Visibility, bus.Restricted)
	Must(api.Post("news", "for the list alone"))(t)
	Equal(t, n.OperatorHolds("for the list alone"), false)

	n.Restore(backup)
	carryOn(n, studio, laptop)
	Must(api.Post("news", "after the restore"))(t)
	Equal(t, n.OperatorHolds("after the restore"), false)
	Refused(t, Failure(web.Post("news", "hello")), fault.Restricted)
}
