package keys

import (
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestJunkKeyPackagesBlockNoRecovery(t *testing.T) {
	t.Parallel()
	n := New(t)
	api := n.Device("studio").Editor("api", "plans")
	rogue := n.Device("rogue").Probe().Online()
	// Its host keeps a true stock, so the junk must come first.
	Eventually(t, "a stock that starts with junk", func() bool {
		taken, _ := member.Call(n.Ctx(), n.Phone.Member, protocol.OpTakeKeyPackage, rogue.ID())
		Must(member.Call(n.Ctx(), rogue.Member, protocol.OpStock, [][]byte{[]byte("junk")}))(t)
		return string(taken) == "junk"
	})
	rogue.Close()

	Same(t, recoverPhone(n), "phone")
	Must(api.Post("plans", "recovered"))(t)
	Same(t, history(n, n.Phone, "plans"), "recovered")
}

func TestAnItemThatDevicesRefuseBlocksNoRevocation(t *testing.T) {
	t.Parallel()
	n := New(t)
	api := n.Device("studio").Editor("api", "plans")
	rogue := n.Device("rogue").Probe().Online()
	Must(rogue.Post("plans", "first"))(t)
	repeat(t, protocol.MaxRetryLag+64, func() error { return Failure(api.Post("plans", "filler")) })
	// A further try that has seen nothing would have every reader search the whole log.
	stale := protocol.Header{Log: rogue.BusKeys().Topic("plans"), Kind: protocol.KindSealed, Again: true}
	Refused(t, rogue.Forge(stale, Body([]byte("noise"))), fault.EpochStale)
	stale.Again = false
	Check(t, rogue.Forge(stale, Body([]byte("noise"))))

	Must(n.Phone.Revoke(n.Ctx(), "rogue"))(t)
	Equal(t, n.Phone.Roster().Standing(rogue.ID(), n.Phone.Now()), roster.Revoked)
}
