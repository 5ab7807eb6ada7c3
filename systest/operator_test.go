package systest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestEverythingOutlastsAnOperatorsRestart(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, web := n.Device("studio").Editor("api", "plans"), n.Device("laptop").Editor("web", "plans")
	talk, waiting := n.Conversation("Talk", "studio"), n.SignedIn("ci").Ask()
	Must(api.Post("plans", "before"))(t)
	sessions := Must(Call(web, ipc.BusSessions, nil))(t).Sessions

	n.StopOperator()
	posted := make(chan error)
	go func() { posted <- Failure(api.Post("plans", "during")) }()
	n.StartOperator()
	Check(t, <-posted)

	Same(t, web.History("plans"), "before", "during")
	n.Say(talk, "after")
	Same(t, api.Transcript(talk), "after")
	Must(n.Phone.Approve(n.Ctx(), waiting))(t)
	Equal(t, fmt.Sprint(Must(Call(web, ipc.BusSessions, nil))(t).Sessions), fmt.Sprint(sessions))
}

func TestAFeatureThatIsOffSaysSo(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, talk := n.Device("studio").Editor("api", "plans"), n.Conversation("Talk", "studio")
	newcomer := n.SignedIn("laptop")
	newcomer.Start()
	uses := map[protocol.Feature][]func() error{
		protocol.AgentBus: {
			func() error { return Failure(api.Post("plans", "hello")) },
			func() error { return Failure(Call(api, ipc.BusRead, nil)) },
		},
		protocol.AgentChat: {
			func() error { return Failure(api.Send(talk, "hello")) },
			func() error { return Failure(Call(api, ipc.ChatRead, nil)) },
		},
		protocol.AgentDevices: {
			func() error { return Failure(newcomer.Host.Join(n.Ctx(), ipc.Join{Label: "laptop"})) },
		},
	}
	for _, off := range protocol.AllFeatures() {
		Check(t, n.Operator.Switch(n.Root.Airdress(), map[protocol.Feature]bool{off: false}))
		for needed, calls := range uses {
			for _, call := range calls {
				if err := call(); needed == off || off == protocol.AgentDevices {
					Refused(t, err, fault.NotEnabled)
					Equal(t, fault.From(err).Message, string(off)+" is switched off for this airdress")
				} else {
					Check(t, err)
				}
			}
		}
		Check(t, n.Operator.Switch(n.Root.Airdress(), map[protocol.Feature]bool{off: true}))
	}
}

func TestRevokingNeedsNoFeature(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	Check(t, n.Operator.Switch(n.Root.Airdress(), map[protocol.Feature]bool{protocol.AgentDevices: false, protocol.AgentBus: false, protocol.AgentChat: false}))
	revoked := Must(n.Phone.Revoke(n.Ctx(), "studio"))(t)
	Equal(t, studio.Host.Status(n.Ctx()).Standing, roster.Revoked)
	Equal(t, n.Phone.InGroup(protocol.BusGroupLog, revoked.ID), false)
}

func TestAirdressesOnOneOperatorShareNothing(t *testing.T) {
	t.Parallel()
	n := New(t)
	type airdress struct {
		phone   *phone.Terminal
		machine *Machine
		editor  *Session
	}
	all := map[string]airdress{}
	for _, name := range []string{"work", "club", "lab"} {
		n.Phone, n.Root = n.Found(name)
		m := n.Device("agent-of-" + name)
		all[name] = airdress{n.Phone, m, m.Editor(name, "plans")}
		Must(all[name].editor.Post("plans", "for "+name))(t)
	}
	for name, a := range all {
		Same(t, a.editor.History("plans"), "for "+name)
		Same(t, sessionNames(t, a.editor), name)
		Equal(t, len(Must(a.phone.Devices(n.Ctx()))(t)), 2)
	}

	work, lab := all["work"], all["lab"]
	Refused(t, Failure(work.phone.Approve(n.Ctx(), n.SignedIn("for-the-lab").Ask())), fault.NotFound)
	borrowed := lab.machine.Profile.Pass
	borrowed.Token = work.machine.Profile.Token
	Refused(t, Failure(link.OpenSignIn(n.Ctx(), lab.machine.Profile.Endpoint, borrowed)), fault.NotSignedIn)

	Check(t, n.Operator.Switch(lab.machine.Profile.Airdress, map[protocol.Feature]bool{protocol.AgentBus: false}))
	Refused(t, Failure(lab.editor.Post("plans", "more")), fault.NotEnabled)
	Must(work.editor.Post("plans", "more"))(t)
}

func TestNoFileHoldsPlaintext(t *testing.T) {
	t.Parallel()
	const topic, session, note, datum, title, question, answer = "quarterly-release", "billing-service",
		"the migration lands on Thursday", "rollback-window", "Flaky upload", "how is the test going?", "it was a missing await"
	n := New(t)
	studio := n.Device("the-studio")
	api, talk := studio.Editor(session, topic), n.Conversation(title, "the-studio")
	Must(Call(api, ipc.BusPost, Args{"topic": topic, "content": note, "data": Args{datum: 1}}))(t)
	n.Say(talk, question)
	Must(api.Send(talk, answer))(t)

	// Labels are public, which shows that the search would find a text.
	Equal(t, n.OperatorHolds("the-studio"), true)
	keys := []string{n.Root.RecoveryCode(), string(studio.Profile.Token.Reveal()), string(n.Phone.BusKeys().Naming.Reveal())}
	for i, text := range append(keys, topic, session, note, datum, title, question, answer) {
		if operator, device := n.OperatorHolds(text), FilesHold(t, studio.Folder.Dir, text); operator || device {
			t.Errorf("text %d, %q, is with the operator (%t) or the device (%t)", i, text, operator, device)
		}
	}
}

func TestTheRecoveryCodeAloneOpensTheBus(t *testing.T) {
	t.Parallel()
	n := New(t)
	api := n.Device("studio").Editor("api", "plans")
	Must(api.Post("plans", "first"))(t)
	n.Device("laptop")
	Must(api.Post("plans", "second"))(t)
	Must(n.Phone.Revoke(n.Ctx(), "laptop"))(t)
	Must(api.Post("plans", "third"))(t)

	root := Must(roster.ParseRecoveryCode(strings.ToLower(n.Root.RecoveryCode())))(t)
	var keys bus.Keys
	for _, record := range n.Records(protocol.BusGroupLog) {
		escrow := Must(protocol.Decode[protocol.Commit](record.Item.Body))(t).Escrow
		keys = keys.With(Must(protocol.Decode[bus.Keys](Must(root.OpenEscrow(escrow))(t)))(t))
		if _, err := roster.NewRoot().OpenEscrow(escrow); err == nil {
			t.Fatal("another recovery code opens the escrow")
		}
	}
	var read []string
	for _, record := range n.Records(keys.Topic("plans")) {
		read = append(read, Must(keys.Verify(record.Header, Must(keys.Open(record.Header, record.Item.Body))(t)))(t).Content)
	}
	Same(t, read, "first", "second", "third")
}
