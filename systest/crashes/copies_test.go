package crashes

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

const toldOfCopy = "another copy of its state folder"

// chatting returns a machine that has spoken in a conversation, and whose host still runs.
func chatting(t *testing.T) (*Net, *Machine, protocol.LogID) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	talk := n.Conversation("Talk", "studio")
	say(t, studio, talk, "first")
	return n, studio, talk
}

func say(t *testing.T, m *Machine, talk protocol.LogID, text string) {
	t.Helper()
	Must(m.Command("api").Send(talk, text))(t)
}

func elsewhere(m *Machine, name string) *Machine {
	other := *m
	other.Host, other.Home = nil, filepath.Join(filepath.Dir(m.Home), name)
	folders := profile.Under(other.Home)
	other.Folder.Dir, other.Folder.SignIns = folders.Agent, folders.SignIns
	m.Net.T.Cleanup(other.Stop)
	return &other
}

// clone copies a home folder as a backup program does.
func clone(t *testing.T, m *Machine) *Machine {
	other := elsewhere(m, "clone")
	Check(t, exec.Command("cp", "-Rp", m.Home, other.Home).Run())
	return other
}

// ownerReads ends the test unless the phone has decrypted just these messages.
func ownerReads(t *testing.T, n *Net, talk protocol.LogID, texts ...string) {
	t.Helper()
	Check(t, n.Phone.Chat.Sync(n.Ctx()))
	page := Must(n.Phone.Chat.Last(talk, 0))(t)
	Same(t, Texts(page), texts...)
	Same(t, page.Unverified)
	Same(t, n.Phone.Alerts())
}

func sendsNothing(t *testing.T, m *Machine, talk protocol.LogID) {
	t.Helper()
	api := m.Command("api")
	Refused(t, Failure(api.Send(talk, "from the copy")), fault.CounterStale)
	Refused(t, Failure(api.Post("plans", "from the copy")), fault.CounterStale)
}

func TestABackupRestoredAfterALaterRunSendsNothingAndSaysWhy(t *testing.T) {
	n, studio, talk := chatting(t)
	studio.Stop()
	backup := clone(t, studio)
	studio.Start()
	say(t, studio, talk, "second")
	studio.Stop()

	start(t, backup.Home, "airdress-agent", "device", "status").await(toldOfCopy).status()
	serve(t, backup).await(toldOfCopy).await("device leave")
	sendsNothing(t, backup, talk)
	post := start(t, backup.Home, "airdress", "bus", "post", "--topic", "plans", "--content", "hello")
	Equal(t, post.await("old copy").await("hint: use the newest copy").status(), 6)

	studio.Start()
	say(t, studio, talk, "third")
	ownerReads(t, n, talk, "first", "second", "third")
}

func TestABackupTakenAfterAnOfflineStartIsNoticed(t *testing.T) {
	n, studio, talk := chatting(t)
	n.StopOperator()
	studio.Restart()
	studio.Stop()
	backup := clone(t, studio)
	n.StartOperator()
	studio.Start()
	say(t, studio, talk, "second")
	studio.Stop()
	backup.Start()
	sendsNothing(t, backup, talk)
}

// Its lineage is the newest, so it is the device's own later message that gives it away.
func TestABackupTakenDuringARunGivesUpTheKeysThatWereUsedSince(t *testing.T) {
	n, studio, talk := chatting(t)
	backup := clone(t, studio)
	say(t, studio, talk, "second")
	studio.Stop()
	before := n.Records(talk)

	backup.Start()
	Eventually(t, "the phone to add the device again", func() bool {
		Check(t, n.Phone.Tend(n.Ctx()))
		records := n.Records(talk)
		return records[len(records)-1].Header.Kind == protocol.KindCommit
	})
	say(t, backup, talk, "third")
	after := n.Records(talk)
	Equal(t, after[len(after)-1].Header.Epoch.Compare(before[len(before)-1].Header.Epoch), 1)
	Equal(t, strings.Contains(strings.Join(alerts(backup.Command("api")), "\n"), "old copy"), true)
	ownerReads(t, n, talk, "first", "second", "third")
}

func TestACloneBesideItsOriginalNeverTakesItsPlace(t *testing.T) {
	n, studio, talk := chatting(t)
	twin := clone(t, studio)
	twin.Start()
	sendsNothing(t, twin, talk)
	say(t, studio, talk, "second")

	// The clone's calls would have it dial while the original is away.
	studio.Stop()
	for range 20 {
		sendsNothing(t, twin, talk)
		n.Relay.Drop()
	}
	studio.Start()
	say(t, studio, talk, "third")
	Same(t, alerts(studio.Command("api")))
	ownerReads(t, n, talk, "first", "second", "third")
}

func TestAnOriginalThatSleptWhileItsCloneRanSendsNothing(t *testing.T) {
	n, studio, talk := chatting(t)
	host := serve(t, studio)
	say(t, studio, talk, "second")
	Check(t, host.Process.Signal(syscall.SIGSTOP))
	twin := clone(t, studio)
	twin.Start()
	Must(twin.Command("api").Post("plans", "from the clone"))(t)
	Check(t, host.Process.Signal(syscall.SIGCONT))
	sendsNothing(t, studio, talk)
	say(t, twin, talk, "third")
	ownerReads(t, n, talk, "first", "second", "third")
}

func TestMovesOfflineStartsAndLostAnswersAreNoCopies(t *testing.T) {
	n, studio, talk := chatting(t)
	studio.Stop()
	moved := elsewhere(studio, "moved")
	Check(t, os.Rename(studio.Home, moved.Home))
	moved.Start()
	say(t, moved, talk, "moved")

	n.StopOperator()
	for range 3 {
		moved.Restart()
	}
	moved.Stop()
	n.StartOperator()

	// Each run ends after the operator has accepted its first or its second hello, and before it hears so.
	for _, heard := range []int64{0, 0, 1, 1, 0} {
		var hellos atomic.Int64
		undo := moved.Meddle(Meddling{Frame: func(frame protocol.Frame) []protocol.Frame {
			if frame.Number == 1 && hellos.Add(1) > heard {
				return nil
			}
			return []protocol.Frame{frame}
		}})
		moved.Start()
		Eventually(t, "an answer to be lost", func() bool { return hellos.Load() > heard })
		moved.Stop()
		undo()
	}
	moved.Start()
	say(t, moved, talk, "back")
	Same(t, alerts(moved.Command("api")))
	ownerReads(t, n, talk, "first", "moved", "back")
}
