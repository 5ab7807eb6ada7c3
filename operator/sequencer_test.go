package operator_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
	"github.com/airdress/airdress/operator"
)

func TestAFailedTransactionLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	for name, stored := range map[string]bool{"lost": false, "stored but reported as failed": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := New(t)
			n.OnlyFirstReplica()
			api, web := n.Device("studio").Command("api"), n.Device("laptop").Command("web")
			talk, random := n.Conversation("Talk", "studio", "laptop"), rand.New(rand.NewPCG(1, 0))
			n.Device("gone").Stop()
			Check(t, n.Operator.FailTransactions(n.Ctx(), stored, func() bool { return random.IntN(12) == 0 }))

			var texts []string
			var version uint64
			for i := range 12 {
				text, lock := fmt.Sprint("write ", i), Args{"topic": "work", "name": "lock"}
				texts = append(texts, text)
				Must(api.Post("plans", text))(t)
				Must(api.Send(talk, text))(t)
				version = Do(web, ipc.BusStatePut, Args{"topic": "work", "key": "k", "value": i, "if_version": version}).Version
				web.Take(lock)
				Do(web, ipc.BusRelease, lock)
				if i == 6 {
					Must(n.Phone.Revoke(n.Ctx(), "gone"))(t)
				}
			}
			n.RestartOperator()
			Same(t, web.History("plans"), texts...)
			Same(t, web.Transcript(talk), texts...)
			Equal(t, len(api.Items("work")), 3*len(texts))
			Same(t, append(Do(api, ipc.Whoami, nil).Alerts, Do(web, ipc.Whoami, nil).Alerts...))
		})
	}
}

func TestASwitchByAnotherConnectionToTheDatabaseHoldsAtTheNextCall(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, outside := n.Device("studio").Command("api"), operator.AdminOf(n.OpenStore())
	defer func() { Check(t, outside.Close()) }()
	for _, admin := range []*operator.Admin{outside, &n.Operator.Admin, outside} {
		Must(api.Post("plans", "on"))(t)
		Check(t, admin.Switch(n.Root.Airdress(), map[protocol.Feature]bool{protocol.AgentBus: false}))
		Refused(t, Failure(api.Post("plans", "off")), fault.NotEnabled)
		Check(t, admin.Switch(n.Root.Airdress(), map[protocol.Feature]bool{protocol.AgentBus: true}))
	}
	Same(t, api.History("plans"), "on", "on", "on")
}
