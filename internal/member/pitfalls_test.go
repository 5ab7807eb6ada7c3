package member_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/vault"
)

func writes(changes []vault.Row, table vault.Table, log protocol.LogID) bool {
	return slices.ContainsFunc(changes, func(row vault.Row) bool { return bytes.HasPrefix(row.Key, table.Key(log[:])) })
}

func count(n *Net, log protocol.LogID, kind protocol.Kind) int {
	return len(slices.DeleteFunc(n.Records(log), func(r Stored) bool { return r.Header.Kind != kind }))
}

// assigned returns a machine that has joined a conversation and then stopped.
func assigned(t *testing.T) (*Net, *Machine, protocol.LogID) {
	n := New(t)
	studio := n.Device("studio")
	talk := n.Conversation("Talk", "studio")
	Same(t, studio.Editor("api").Transcript(talk))
	studio.Stop()
	return n, studio, talk
}

func TestTheVaultCannotDecryptAMessageAgain(t *testing.T) {
	t.Parallel()
	n, studio, talk := assigned(t)
	n.Say(talk, "read once")
	p := studio.Probe()
	Same(t, p.Opens(talk, "read once"), "read once")
	p.Disk.Intercept = func(changes []vault.Row, durability vault.Durability) error {
		if writes(changes, vault.Ratchets, talk) && durability != vault.Erasing {
			t.Error("the old ratchet may stay in the vault's files")
		}
		return p.Disk.File.Commit(changes, durability)
	}
	Same(t, Texts(p.Online().Transcript(talk)), "read once")
	Same(t, p.Opens(talk, "read once"))
}

func TestAFailedSaveLosesAndRepeatsNoMessage(t *testing.T) {
	t.Parallel()
	for name, stored := range map[string]bool{"lost": false, "stored but reported as failed": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, studio, talk := assigned(t)
			n.Say(talk, "first")
			p := studio.Probe()
			p.Disk.Fail(stored, func(changes []vault.Row) bool {
				fails := writes(changes, vault.Records, talk)
				if fails != writes(changes, vault.Ratchets, talk) || fails != writes(changes, vault.Chains, talk) {
					t.Error("message, ratchet and cursor are not one commit")
				}
				return fails
			})
			p.Start()
			Refused(t, p.Await(n.Ctx(), func() (bool, error) { return false, nil }), fault.Internal)
			p.Close()

			n.Say(talk, "second")
			page := studio.Probe().Online().Transcript(talk)
			Same(t, Texts(page), "first", "second")
			Same(t, page.Unverified)
		})
	}
}

func TestNoCiphertextLeavesBeforeItsRatchetIsSaved(t *testing.T) {
	t.Parallel()
	n, studio, talk := assigned(t)
	p := studio.Probe()
	p.Disk.Intercept = func(changes []vault.Row, durability vault.Durability) error {
		if writes(changes, vault.Ratchets, talk) {
			return syscall.ENOSPC
		}
		return p.Disk.File.Commit(changes, durability)
	}
	Refused(t, Failure(p.Online().Chat.Send(n.Ctx(), talk, protocol.ID{}, chat.Draft{Text: "hello"})), fault.Internal)
	Must(n.Phone.Sync(n.Ctx()))(t)
	Equal(t, count(n, talk, protocol.KindChat), 0)
}

// removalDue leaves a revoked device in the bus's group, for the next writer to take out.
func removalDue(n *Net) {
	gone := n.Device("gone")
	id := gone.Host.Status(n.Ctx()).DeviceID
	gone.Stop()
	Check(n.T, n.Phone.Member.Revoke(n.Ctx(), id))
}

func TestACommitThatLandedDuringACrashIsApplied(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	removalDue(n)
	var deaf atomic.Bool
	ctx, crash := context.WithCancel(n.Ctx())
	defer crash()
	undo := studio.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
		if !deaf.Load() {
			return []protocol.Frame{f}
		}
		if f.Log == protocol.BusGroupLog {
			crash()
		}
		return nil
	}})
	p := studio.Probe().Online()
	deaf.Store(true)
	if err := p.Commit(ctx, protocol.BusGroupLog, member.Change{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("the commit ended with %v", err)
	}
	p.Close()
	undo()

	commits := count(n, protocol.BusGroupLog, protocol.KindCommit)
	p = studio.Probe().Online()
	Must(p.Post("plans", "in the new epoch"))(t)
	Same(t, p.Alerts())
	Equal(t, len(n.Records(protocol.BusGroupLog)), commits)
	Check(t, vault.Each(p.Vault(), vault.Pending, func([]byte, []byte) { t.Error("the staged commit is still in the vault") }))
	Same(t, n.Device("laptop").Editor("web").History("plans"), "in the new epoch")
}

func TestARemovalThatLostARaceSparesTheLeafsNextOwner(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	removalDue(n)
	staged, overtaken := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(staged)
		<-overtaken
	})
	studio.Meddle(Meddling{Call: func(c *protocol.Call) {
		if c.Op == string(protocol.OpAppend) {
			hold()
		}
	}})
	p, posted := studio.Probe().Online(), make(chan error)
	go func() { posted <- Failure(p.Post("plans", "hello")) }()
	<-staged
	newcomer := n.Device("newcomer")
	close(overtaken)
	Check(t, <-posted)

	Same(t, newcomer.Editor("web").History("plans"), "hello")
	Equal(t, count(n, protocol.BusGroupLog, protocol.KindRejoin), 0)
	Same(t, p.Alerts())
}

func TestAWelcomeForALostKeyPackageIsAskedForAgain(t *testing.T) {
	t.Parallel()
	n := New(t)
	p := n.Device("studio").Probe()
	b := p.Vault().Batch()
	Check(t, vault.Each(p.Vault(), vault.KeyPackages, func(ref, _ []byte) { b.Delete(vault.KeyPackages.Key(ref)) }))
	Check(t, b.Commit())
	talk := n.Conversation("Talk", "studio")

	p.Online().Alerted("no longer has")
	Eventually(t, "the device to ask", func() bool { return count(n, talk, protocol.KindRejoin) == 1 })
	Must(n.Phone.Sync(n.Ctx()))(t)
	Check(t, n.Phone.Tend(n.Ctx()))
	n.Say(talk, "welcome back")
	Same(t, Texts(p.Transcript(talk)), "welcome back")
}

func TestACommitThatSlipsInAStrangerIsRefused(t *testing.T) {
	t.Parallel()
	n := New(t)
	rogue, honest := n.Device("rogue"), n.Device("honest").Probe().Online()
	p := rogue.Probe().Online()
	state := p.Group(protocol.BusGroupLog)
	stranger := Must(e2ee.NewKeyPackage(state.Suite(), p.Identity(secret.New())))(t)
	_, message, welcome, err := state.Commit(e2ee.Change{Add: [][]byte{stranger.Public()}}, AnyLeaf)
	Check(t, err)

	epochs := len(honest.BusKeys().Epochs)
	header := protocol.Header{Log: protocol.BusGroupLog, Kind: protocol.KindCommit, Members: []protocol.ID{n.Phone.ID(), p.ID(), honest.ID()}}
	Check(t, p.Forge(header, Body(protocol.Encode(protocol.Commit{Message: message, Welcome: welcome}))))
	honest.Alerted("does not vouch")
	Equal(t, len(honest.BusKeys().Epochs), epochs)
}

func TestAKeyPackageMustBeTheDevicesOwn(t *testing.T) {
	t.Parallel()
	n := New(t)
	p, talk := n.Device("studio").Probe(), n.Conversation("Talk")
	impostor := Must(e2ee.NewKeyPackage(e2ee.SuiteHybrid, p.Identity(secret.New())))(t)
	Refused(t, n.Phone.Commit(n.Ctx(), talk, member.Change{Add: map[protocol.ID][]byte{p.ID(): impostor.Public()}}), fault.Unverified)
}

func TestAnOperatorThatTampersIsCaught(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		kind   protocol.LogKind
		tamper func(records [][]byte) [][]byte
		alert  string
		shown  []string
	}{
		"drops":                  {protocol.TopicKind, func(r [][]byte) [][]byte { return [][]byte{r[0], r[2]} }, "dropped", []string{"a"}},
		"reorders":               {protocol.TopicKind, func(r [][]byte) [][]byte { return [][]byte{r[1], r[0]} }, "reordered", nil},
		"replays":                {protocol.TopicKind, func(r [][]byte) [][]byte { return [][]byte{r[0], r[0]} }, "rewrote", []string{"a"}},
		"replays in a new place": {protocol.TopicKind, replayAnew, "already holds this item", []string{"a"}},
		"withholds a revocation": {protocol.RosterKind, func(r [][]byte) [][]byte { return r[:len(r)-1] }, "withholding roster", nil},
		"withholds new keys":     {protocol.BusGroupKind, func([][]byte) [][]byte { return nil }, "withholding a change", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := New(t)
			author, reader := n.Device("author").Probe().Online(), n.Device("reader")
			reader.Stop()
			removalDue(n)
			for _, content := range []string{"a", "b", "c"} {
				Must(author.Post("plans", content))(t)
			}
			reader.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
				if f.Log.Kind() == c.kind {
					f.Records = c.tamper(f.Records)
				}
				return []protocol.Frame{f}
			}})
			p := reader.Probe()
			p.Start()
			p.Alerted(c.alert)
			Same(t, Contents(Must(p.Bus.Read("probe", "plans", 0, paging.Full()))(t)), c.shown...)
		})
	}
}

// replayAnew follows the first record with a well-chained second one that holds the same item.
func replayAnew(records [][]byte) [][]byte {
	record, _ := protocol.Decode[protocol.Record](records[0])
	record.Seq, record.Previous = record.Seq+1, protocol.RecordHash(records[0])
	return [][]byte{records[0], protocol.Encode(record)}
}

func TestAnAcknowledgementWithoutItsRecordIsNotBelieved(t *testing.T) {
	t.Parallel()
	studio := New(t).Device("studio")
	studio.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
		if f.Log.Kind() == protocol.TopicKind {
			return nil
		}
		return []protocol.Frame{f}
	}})
	Refused(t, Failure(studio.Probe().Online().Post("plans", "hello")), fault.OperatorDishonest)
}

func TestAWrongClockStopsTheDevice(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	for _, off := range []time.Duration{-time.Hour, time.Hour} {
		studio.Folder.Now = func() time.Time { return n.Now().Add(off) }
		p := studio.Probe()
		p.Start()
		Refused(t, Failure(p.Post("plans", "hello")), fault.ClockWrong)
		p.Close()
	}
}
