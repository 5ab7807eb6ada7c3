package browser

import (
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestTheOwnerRestrictsATopicSubscribesAndSwitchesTheSecretCheck(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, web := n.Device("studio").Editor("api"), n.Device("laptop").Editor("web")
	n.Restrict("payroll", "studio", "laptop")
	Must(api.Post("payroll", "the figures"))(t)

	p := paired(t, n)
	p.tap("Bus", "payroll")
	p.see("the figures", "Restricted")
	p.tap("Claims, state and policy", "Restrict", "laptop")
	p.shot("restrict")
	p.tap("Restrict to these")
	p.gone("laptop")
	Refused(t, Failure(Call(web, ipc.BusRead, Args{"topic": "payroll"})), fault.Restricted)

	p.tap("Subscriptions", "Every session, until it leaves", "studio")
	p.shot("subscriptions")
	p.tap("Save")
	p.see("Permanent for")
	p.shot("audience")
	Refused(t, Failure(Call(api, ipc.TeamSubscriptions, Args{"leave": "payroll"})), fault.Refused)
	p.tap("Let every agent in", "Lift the restriction")
	p.see("Every device")
	Same(t, web.History("payroll"), "the figures")
	Same(t, Do(web, ipc.Whoami, nil).Topics, "general", "payroll")

	p.tap("Back", "Back", "Devices", "pocket", "Switch off", "Switch it off")
	p.see("Off: devices write")
	p.shot("secret check")
	Same(t, Do(web, ipc.BusTopics, nil).PolicyWarnings, "the owner has switched the secret check off")
	Must(web.Post("payroll", roster.NewRoot().RecoveryCode()))(t)
}
