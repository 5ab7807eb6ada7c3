package restores

import (
	"slices"
	"strings"
	"testing"

	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// carryOn does what the owner's next phone command does, until the machines are back on the bus.
func carryOn(n *Net, machines ...*Machine) {
	n.T.Helper()
	for _, m := range machines {
		m.Host.Status(n.Ctx()) // which has it dial now
	}
	Check(n.T, n.Phone.Tend(n.Ctx()))
	for _, m := range machines {
		onBus := m.Command("check")
		Eventually(n.T, m.Name+" on the bus", func() bool {
			Check(n.T, n.Phone.Tend(n.Ctx()))
			return n.Phone.InGroup(protocol.BusGroupLog, idOf(n, m)) && Failure(Call(onBus, ipc.BusTopics, nil)) == nil
		})
	}
}

func idOf(n *Net, m *Machine) protocol.ID { return Must(n.Phone.Roster().Find(m.Name))(n.T).ID }

// backIn runs phone commands until a machine is in a conversation again.
func backIn(n *Net, conversation protocol.LogID, m *Machine) {
	n.T.Helper()
	Eventually(n.T, m.Name+" in its conversation", func() bool {
		Check(n.T, n.Phone.Tend(n.Ctx()))
		return n.Phone.InGroup(conversation, idOf(n, m))
	})
}

func alerted(t testing.TB, m *Machine, words string) {
	t.Helper()
	Eventually(t, "an alert that says "+words, func() bool { return strings.Contains(m.Alerts(), words) })
}

func restoresHeardOf(m *member.Member) (count int) {
	return len(slices.DeleteFunc(m.Alerts(), func(a member.Alert) bool { return !a.Restore }))
}

func put(s *Session, version uint64, value any) uint64 {
	return Do(s, ipc.BusStatePut, Args{"topic": "plans", "key": "k", "value": value, "if_version": version}).Version
}

func get(s *Session) (string, uint64) {
	got := Do(s, ipc.BusStateGet, Args{"topic": "plans", "key": "k"})
	return string(got.Value), got.Version
}

func recovered(n *Net) *phone.Terminal {
	n.T.Helper()
	spare, _, err := n.Newcomer("spare").Recover(n.Ctx(), link.Endpoint{URL: n.Relay.URL}, n.Root)
	Check(n.T, err)
	n.T.Cleanup(spare.Close)
	return spare
}

// putAway closes a phone, and returns what runs a command on it later.
func putAway(n *Net, p *phone.Terminal) (open func() (*phone.Terminal, error)) {
	folder, profile := p.Folder(), p.Profile()
	p.Close()
	return func() (*phone.Terminal, error) {
		p, err := phone.Open(n.Ctx(), Must(folder.Lock(n.Ctx(), profile))(n.T), device.Opening{Secret: Must(folder.NewSecret(n.Ctx()))(n.T)})
		if err == nil {
			n.T.Cleanup(p.Close)
		}
		return p, err
	}
}
