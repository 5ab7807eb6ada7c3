package keys

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
)

// manyConversations is more than a device's stock of key packages.
const manyConversations = protocol.KeyPackageStock + 4

// heard catches up, and returns all that a phone holds of a conversation.
func heard(n *Net, p *phone.Terminal, conversation protocol.LogID) []string {
	n.T.Helper()
	Check(n.T, p.Chat.Sync(n.Ctx()))
	return Texts(Must(p.Chat.Last(conversation, 0))(n.T))
}

func TestASecondPhoneIsAddedToEveryConversation(t *testing.T) {
	t.Parallel()
	n := New(t)
	var talks []protocol.LogID
	for i := range manyConversations {
		talks = append(talks, n.Conversation(fmt.Sprint("Talk ", i)))
	}
	n.Say(talks[0], "before")
	tablet := n.SecondPhone()
	Check(t, n.Phone.Tend(n.Ctx())) // as its next command does
	Must(tablet.Sync(n.Ctx()))(t)
	Equal(t, len(tablet.Conversations()), manyConversations)
	Must(tablet.Chat.Send(n.Ctx(), talks[0], protocol.ID{}, chat.Draft{Text: "after"}))(t)
	Same(t, heard(n, tablet, talks[0]), "after")
	Same(t, heard(n, n.Phone, talks[0]), "before", "after")
}

func TestAConversationThatIsNewHoldsBothPhones(t *testing.T) {
	t.Parallel()
	n := New(t)
	tablet := n.SecondPhone()
	Equal(t, n.Rows("sign_ins"), 0)
	talk := n.Conversation("Talk")
	n.Say(talk, "the first words")
	Same(t, heard(n, tablet, talk), "the first words")
}

func TestAJoinThatFailsLeavesNothing(t *testing.T) {
	t.Parallel()
	n := New(t)
	for code, answer := range map[fault.Code]func(protocol.Code) error{
		fault.Declined:    func(code protocol.Code) error { return Failure(n.Phone.Decline(n.Ctx(), code)) },
		fault.Unreachable: func(protocol.Code) error { return nil },
	} {
		tablet := n.Newcomer("tablet")
		wait := map[fault.Code]time.Duration{fault.Declined: Patience, fault.Unreachable: time.Millisecond}[code]
		Refused(t, Failure(tablet.Join(n.Ctx(), Must(n.Phone.Link(n.Ctx()))(t), wait, answer)), code)
		Equal(t, n.Rows("sign_ins"), 0)
		Equal(t, n.Rows("key_packages"), 0)
		Equal(t, len(Must(n.Phone.OpenRequests(n.Ctx()))(t)), 0)
		for _, file := range Must(os.ReadDir(tablet.Folder.Dir))(t) {
			if size := Must(file.Info())(t).Size(); size > 100 || file.Name() == "keystore.key" {
				t.Errorf("%s is left, with %d bytes", file.Name(), size)
			}
		}
	}
}

func TestAJoinThatLosesTheOperatorIsSweptUp(t *testing.T) {
	t.Parallel()
	n := New(t)
	n.SecondPhone()
	stocked := n.Rows("key_packages")
	Refused(t, Failure(n.Newcomer("gone").Join(n.Ctx(), Must(n.Phone.Link(n.Ctx()))(t), Patience, func(protocol.Code) error {
		Equal(t, n.Rows("key_packages"), stocked+protocol.KeyPackageStock)
		n.StopOperator()
		return fault.New(fault.Unreachable, "the power went")
	})), fault.Unreachable)
	n.Advance(day)
	n.StartOperator()
	Eventually(t, "the sweep", func() bool { return n.Rows("key_packages") == stocked })
}

// probeOf opens a phone's vault as a thief would. The phone is closed.
func probeOf(n *Net, p *phone.Terminal) *Probe {
	p.Close()
	return (&Machine{Net: n, Folder: p.Folder(), Profile: p.Profile()}).Probe()
}

func TestOnePhoneRevokesTheOther(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, talk := n.Device("studio").Editor("api", "plans"), n.Conversation("Talk", "studio")
	lost := n.Phone
	n.Phone = n.SecondPhone()
	thief := probeOf(n, lost)
	n.Say(talk, "before")
	Must(api.Post("plans", "before"))(t)
	Must(n.Phone.Revoke(n.Ctx(), "phone"))(t)
	n.Say(talk, "after")
	Must(api.Post("plans", "after"))(t)

	Same(t, api.Transcript(talk), "before", "after")
	Same(t, thief.Opens(talk, "before", "after"), "before")
	Same(t, thief.Opens(thief.BusKeys().Topic("plans"), "before", "after"), "before")
	Equal(t, thief.Online().Standing(), roster.Revoked)
	Equal(t, slices.Contains(n.Phone.Roster().Phones(n.Phone.Now()), thief.ID()), false)
}
