package keys

import (
	"testing"
	"time"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// recoverPhone replaces n.Phone, and returns the labels of those that it revoked.
func recoverPhone(n *Net) []string {
	n.T.Helper()
	recovered, revoked, err := n.Newcomer("spare").Recover(n.Ctx(), link.Endpoint{URL: n.Relay.URL}, n.Root)
	Check(n.T, err)
	n.T.Cleanup(recovered.Close)
	n.Phone = recovered
	return revoked
}

func history(n *Net, p *phone.Terminal, topic string) []string {
	n.T.Helper()
	Check(n.T, p.Bus.Sync(n.Ctx()))
	return Contents(Must(p.Bus.Read("owner", topic, 0, paging.Unlimited()))(n.T))
}

func awaitSeat(n *Net, conversation protocol.LogID, device protocol.ID) {
	n.T.Helper()
	Check(n.T, n.Phone.Await(n.Ctx(), func() (bool, error) { return n.Phone.InGroup(conversation, device), nil }))
}

func TestRecoveryShutsOutLostPhonesAndConversationsGoOn(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"online", "offline"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			n := New(t)
			studio := n.Device("studio")
			api, talk := studio.Editor("api", "plans"), n.Conversation("Talk", "studio")
			n.SecondPhone().Close()
			thief := probeOf(n, n.Phone)
			Must(api.Send(talk, "before"))(t)
			Must(api.Post("plans", "before"))(t)
			if agent == "offline" {
				studio.Stop()
			}
			Same(t, recoverPhone(n), "phone", "tablet")
			if agent == "offline" {
				studio.Start()
			}

			awaitSeat(n, talk, n.Phone.ID())
			n.Say(talk, "after")
			Must(api.Post("plans", "after"))(t)
			Same(t, api.Transcript(talk), "before", "after")
			Same(t, heard(n, n.Phone, talk), "after")
			Same(t, history(n, n.Phone, "plans"), "before", "after")
			Same(t, thief.Opens(talk, "before", "after"), "before")
			Same(t, thief.Opens(thief.BusKeys().Topic("plans"), "before", "after"), "before")
			Equal(t, len(n.Phone.Alerts()), 0)
			Same(t, studio.Host.Status(n.Ctx()).Alerts)
		})
	}
}

func TestTheCodeAloneBringsBackStateAndHistory(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api := studio.Editor("api", "plans")
	Must(api.Post("plans", "first"))(t)
	Do(api, ipc.BusStatePut, Args{"topic": "plans", "key": "release", "value": "thursday", "if_version": 0})
	n.Device("laptop").Stop()
	Must(n.Phone.Revoke(n.Ctx(), "laptop"))(t)
	Must(api.Post("plans", "second"))(t)
	studio.Stop()
	n.Phone.Close()

	// Neither an agent that is only away, nor one that has expired, is needed.
	for _, away := range []time.Duration{0, protocol.ApprovalTerm} {
		n.Advance(away)
		recoverPhone(n)
		fresh := n.Device("fresh")
		web := fresh.Editor("web", "plans")
		Equal(t, string(Do(web, ipc.BusStateGet, Args{"topic": "plans", "key": "release"}).Value), `"thursday"`)
		if away == 0 {
			Same(t, web.History("plans"), "first", "second")
		}
		Same(t, fresh.Host.Status(n.Ctx()).Alerts)
		fresh.Stop()
	}
}
