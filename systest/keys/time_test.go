package keys

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

const day = 24 * time.Hour

func commitsBy(n *Net, log protocol.LogID, device protocol.ID) int {
	return len(slices.DeleteFunc(n.Records(log), func(r Stored) bool { return r.Header.Kind != protocol.KindCommit || r.Header.Device != device }))
}

func TestOldKeysAreReplacedOnSchedule(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, talk, idle := studio.Editor("api", "plans"), n.Conversation("Talk", "studio"), n.Conversation("Idle", "studio")
	id := studio.Host.Status(n.Ctx()).DeviceID
	n.Say(talk, "hello")
	Same(t, api.Transcript(talk), "hello")

	// A thief copies the device's keys.
	studio.Stop()
	copied := &Machine{Net: n, Folder: n.Folder(t.TempDir()+"/copy", "thief"), Profile: studio.Profile}
	copyFolder(t, copied.Folder.Dir, studio.Folder.Dir)
	thief := copied.Probe()

	n.Advance(protocol.KeyLife - day)
	early := studio.Probe().Online()
	Check(t, early.Tend(n.Ctx()))
	early.Close()
	Equal(t, commitsBy(n, protocol.BusGroupLog, id)+commitsBy(n, talk, id), 0)
	studio.Start()
	n.Say(talk, "before")
	Must(api.Post("plans", "before"))(t)

	n.Advance(2 * day)
	n.Relay.Drop() // a host looks when it connects, and otherwise every hour
	Eventually(t, "new keys", func() bool { return commitsBy(n, protocol.BusGroupLog, id) == 1 && commitsBy(n, talk, id) == 1 })
	n.Say(talk, "after")
	Must(api.Post("plans", "after"))(t)
	Same(t, api.Transcript(talk), "hello", "before", "after")
	Same(t, thief.Opens(talk, "before", "after"), "before")
	Same(t, thief.Opens(thief.BusKeys().Topic("plans"), "before", "after"), "before")
	Equal(t, commitsBy(n, idle, id), 0)

	had := commitsBy(n, talk, n.Phone.ID())
	for range 2 {
		Check(t, n.Phone.Tend(n.Ctx()))
		Equal(t, commitsBy(n, talk, n.Phone.ID()), had+1)
	}
}

func TestADeviceThatWasAwayForAMonthComesBack(t *testing.T) {
	t.Parallel()
	for absence, standing := range map[time.Duration]roster.Standing{28 * day: roster.RenewalDue, 32 * day: roster.Expired} {
		t.Run(string(standing), func(t *testing.T) {
			t.Parallel()
			n := New(t)
			drawer := n.Device("drawer")
			away, talk := drawer.Editor("away", "plans"), n.Conversation("Talk", "drawer")
			drawer.Stop()
			var said []string
			for week := range 4 {
				n.Advance(absence / 4)
				Check(t, n.Phone.Tend(n.Ctx()))
				said = append(said, fmt.Sprint("week ", week))
				n.Say(talk, said[week])
			}
			api := n.Device("studio").Editor("api", "plans")
			Do(api, ipc.BusStatePut, Args{"topic": "plans", "key": "release", "value": 1, "if_version": 0})

			drawer.Start()
			Equal(t, drawer.Host.Status(n.Ctx()).Standing, standing)
			if standing == roster.Expired {
				Refused(t, Failure(away.Post("plans", "too late")), fault.Expired)
				said = said[:3]
			}
			Must(n.Phone.Approve(n.Ctx(), drawer.Ask()))(t)
			Must(n.Phone.Assign(n.Ctx(), talk, "drawer"))(t)
			n.Say(talk, "welcome back")
			Equal(t, drawer.Host.Status(n.Ctx()).Standing, roster.Approved)
			Must(away.Post("plans", "back"))(t)
			Same(t, api.History("plans"), "back")
			Equal(t, string(Do(away, ipc.BusStateGet, Args{"topic": "plans", "key": "release"}).Value), "1")
			Same(t, away.Transcript(talk), append(said, "welcome back")...)
			Same(t, drawer.Host.Status(n.Ctx()).Alerts)
		})
	}
}

func TestASuspendedDeviceNeitherWritesNorDecrypts(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, web := n.Device("studio"), n.Device("laptop").Editor("web", "plans")
	talk := n.Conversation("Talk", "studio")
	Same(t, studio.Editor("api").Transcript(talk))
	probe := studio.Probe()
	n.Say(talk, "before")
	Must(web.Post("plans", "before"))(t)
	Must(n.Phone.Suspend(n.Ctx(), "studio"))(t)
	n.Say(talk, "meanwhile")
	Must(web.Post("plans", "meanwhile"))(t)

	topic := probe.BusKeys().Topic("plans")
	Same(t, probe.Opens(talk, "before", "meanwhile"), "before")
	Same(t, probe.Opens(topic, "before", "meanwhile"), "before")
	Refused(t, probe.Online().Forge(protocol.Header{Log: talk, Kind: protocol.KindChat}, Body([]byte("let me in"))), fault.Suspended)

	Must(n.Phone.Resume(n.Ctx(), "studio"))(t)
	n.Say(talk, "after")
	Same(t, Texts(probe.Transcript(talk)), "before", "after")
	Must(probe.Post("plans", "after"))(t)
	Same(t, Contents(probe.Topic("plans")), "before", "meanwhile", "after")
	Equal(t, len(probe.Alerts()), 0)
}

func TestResumingBringsADeviceBackToAllItsConversations(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	id := studio.Host.Status(n.Ctx()).DeviceID
	var talks []protocol.LogID
	for i := range manyConversations {
		talks = append(talks, n.Conversation(fmt.Sprint("Talk ", i), "studio"))
	}
	Must(n.Phone.Suspend(n.Ctx(), "studio"))(t)

	// Away, it has too few key packages. Once it runs, resuming again does the rest.
	studio.Stop()
	Refused(t, Failure(n.Phone.Resume(n.Ctx(), "studio")), fault.NotFound)
	first := talks[slices.IndexFunc(talks, func(talk protocol.LogID) bool { return n.Phone.InGroup(talk, id) })]
	n.Unassign(first, "studio")
	studio.Start()
	Eventually(t, "new key packages", func() bool { return n.Rows("key_packages") > 0 })
	Must(n.Phone.Resume(n.Ctx(), "studio"))(t)
	for _, talk := range talks {
		Equal(t, n.Phone.InGroup(talk, id), talk != first)
	}
}

func copyFolder(t *testing.T, to, from string) {
	t.Helper()
	Check(t, os.Mkdir(to, 0o700))
	for _, file := range Must(os.ReadDir(from))(t) {
		if file.Type().IsRegular() {
			Check(t, os.WriteFile(filepath.Join(to, file.Name()), Must(os.ReadFile(filepath.Join(from, file.Name())))(t), 0o600))
		}
	}
}
