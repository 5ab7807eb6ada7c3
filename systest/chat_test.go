package systest

import (
	"testing"

	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestAnAssignmentWaitsForAPhoneAndEndsAtOnce(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, talk := n.Device("studio"), n.Conversation("Upload test")
	api, signIn := studio.Editor("api"), studio.SignIn()
	of := protocol.Selection{Conversation: talk, Device: studio.Host.Status(n.Ctx()).DeviceID}
	assignment := func() protocol.Assignment {
		return Must(link.Call(n.Ctx(), signIn.Conn, protocol.OpAssignments, of))(t)[0]
	}
	Refused(t, Failure(api.Send(talk, "hello?")), fault.NotAssigned)

	Must(link.Call(n.Ctx(), signIn.Conn, protocol.OpAsk, roster.NewAssignment(talk, of.Device, protocol.At(n.Now()))))(t)
	Equal(t, assignment().State, protocol.PendingAdd)
	Refused(t, Failure(api.Send(talk, "hello?")), fault.PendingAdd)

	Must(n.Phone.Approve(n.Ctx(), assignment().ID))(t)
	Equal(t, assignment().State, protocol.Active)
	n.Say(talk, "how is it going?")
	pushed := NextPush[transcript.Message](t, api, ipc.PushMessage)
	Same(t, []string{pushed.Text, pushed.From, pushed.FromRole}, "how is it going?", "phone", "phone")
	Must(api.Send(talk, "fixed"))(t)
	Check(t, n.Phone.Chat.Sync(n.Ctx()))
	Same(t, Texts(Must(n.Phone.Chat.Last(talk, 0))(t)), "how is it going?", "fixed")

	Must(link.Call(n.Ctx(), signIn.Conn, protocol.OpUnassign, of))(t)
	Equal(t, assignment().State, protocol.Ended)
	Refused(t, Failure(api.Send(talk, "still here?")), fault.NotAssigned)
	forged := studio.Probe().Online().Forge(protocol.Header{Log: talk, Kind: protocol.KindChat}, Body([]byte("still here?")))
	Refused(t, forged, fault.NotAssigned)
}

func TestAnAgentReadsNothingFromBeforeOrAfterItsAssignment(t *testing.T) {
	t.Parallel()
	for by, unassign := range map[string]func(*Machine, protocol.Selection){
		"phone": func(m *Machine, of protocol.Selection) { m.Net.Unassign(of.Conversation, m.Name) },
		"sign-in": func(m *Machine, of protocol.Selection) {
			Must(link.Call(m.Net.Ctx(), m.SignIn().Conn, protocol.OpUnassign, of))(m.Net.T)
		},
	} {
		t.Run("unassigned by a "+by, func(t *testing.T) {
			t.Parallel()
			n := New(t)
			guest, regular := n.Device("guest"), n.Device("regular")
			// Both are away throughout, so neither deletes a key.
			guest.Stop()
			regular.Stop()
			talk := n.Conversation("Talk", "regular")
			n.Say(talk, "before")
			id := Must(n.Phone.Assign(n.Ctx(), talk, "guest"))(t).ID
			n.Say(talk, "during")
			unassign(guest, protocol.Selection{Conversation: talk, Device: id})
			n.Say(talk, "after")

			all, p := []string{"before", "during", "after"}, guest.Probe()
			Same(t, regular.Probe().Opens(talk, all...), all...)
			Same(t, p.Opens(talk, all...), "during")
			Same(t, Texts(p.Online().Transcript(talk)), "during")
			Equal(t, p.Group(talk), nil)
		})
	}
}
