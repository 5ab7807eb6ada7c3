package systest

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// flood posts many messages at once.
func flood(t *testing.T, s *Session, topic string, count int) {
	t.Helper()
	var posting errgroup.Group
	posting.SetLimit(128)
	for range count {
		posting.Go(func() error { return Failure(s.Post(topic, "filler")) })
	}
	Check(t, posting.Wait())
}

// awaitPruning lets hours pass, and returns once the hosts have had all that a topic held before pruned.
func awaitPruning(n *Net, topic string, hours int) {
	n.T.Helper()
	log := n.Phone.BusKeys().Topic(topic)
	records := n.Records(log)
	n.Advance(time.Duration(hours) * time.Hour)
	n.Relay.Drop() // a host looks when it connects, and otherwise on a timer
	awaitBase(n, log, records[len(records)-1].Seq)
}

func awaitBase(n *Net, log protocol.LogID, seq uint64) {
	n.T.Helper()
	Eventually(n.T, "a checkpoint", func() bool { return n.Pruned(log) >= seq })
}

func put(s *Session, key string, value any) uint64 {
	args := Args{"topic": "work", "key": key}
	return Do(s, ipc.BusStatePut, args.With(Args{"value": value, "if_version": Do(s, ipc.BusStateGet, args).Version})).Version
}

// stateOf returns the state of the topic "work", each key as "key=value".
func stateOf(s *Session) (state []string) {
	for _, entry := range Do(s, ipc.BusStateList, Args{"topic": "work"}).Entries {
		state = append(state, fmt.Sprintf("%s=%s", entry.Key, Do(s, ipc.BusStateGet, Args{"topic": "work", "key": entry.Key}).Value))
	}
	return state
}

func TestStateOutlastsCheckpointsAndMessagesDoNot(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, laptop, drawer := n.Device("studio"), n.Device("laptop"), n.Device("drawer")
	api, web, away := studio.Editor("api", "work"), laptop.Editor("web", "work"), drawer.Editor("away", "work")
	put(api, "kept", "first")
	for round := range 3 {
		old := Must(api.Post("work", "old, @web"))(t)
		Do(api, ipc.BusReply, Args{"message_id": old.ID, "content": "older"})
		put(web, "round", round)
		if round == 1 {
			drawer.Stop()
			Do(api, ipc.BusStateDelete, Args{"topic": "work", "key": "gone", "if_version": put(api, "gone", 1)})
		}
		awaitPruning(n, "work", 73)
		Must(api.Post("work", "new"))(t)
		Same(t, web.History("work"), "new")
		Equal(t, Do(web, ipc.Whoami, nil).Unread, 1)
		Refused(t, Failure(Call(web, ipc.BusThread, Args{"message_id": old.ID})), fault.NotFound)
		Same(t, Contents(Do(web, ipc.BusSearch, Args{"query": "old"}).Page))
		n.RestartOperator()
		laptop.Restart()
	}
	drawer.Start()
	Same(t, away.Mail(), "new")
	for _, s := range []*Session{api, web, away, n.Device("new").Editor("late")} {
		Same(t, stateOf(s), `kept="first"`, "round=2")
		Same(t, Do(s, ipc.Whoami, nil).Alerts)
	}
	Check(t, n.Phone.Bus.Sync(n.Ctx()))
	Equal(t, len(Must(n.Phone.Bus.List("work"))(t)), 2)
}

func TestNothingGoesBeforeItsRetention(t *testing.T) {
	t.Parallel()
	n := New(t)
	api := n.Device("studio").Editor("api")
	n.SetPolicy("long", protocol.PolicyChange{RetentionHours: new(100)})
	Must(api.Post("long", "kept"))(t)
	Must(api.Post("work", "old"))(t)
	n.Advance(2 * time.Hour)
	Must(api.Post("work", "young"))(t)
	n.Advance(71 * time.Hour)
	n.Relay.Drop()
	awaitBase(n, n.Phone.BusKeys().Topic("work"), 1)
	Same(t, api.History("work"), "young")
	Same(t, api.History("long"), "kept")
	awaitPruning(n, "long", 28)
	Same(t, api.History("long"))
	Equal(t, Do(n.Device("new").Editor("late"), ipc.BusTopicPolicy, Args{"topic": "long"}).RetentionHours, 100)
}

func TestALongLogRestartsFromSnapshotsAndIsPrunedInStrides(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api := studio.Editor("api")
	put(api, "early", 1)
	token := api.Take(task)
	flood(t, api, "work", protocol.MaxStride)
	put(api, "late", 2)
	restart := func() {
		studio.Stop()
		n.RestartOperator()
		studio.Start()
	}
	restart()
	Equal(t, api.Take(task), token)
	put(api, "early", 3)
	awaitPruning(n, "work", 73)
	Equal(t, len(acts(n, protocol.Checkpoint)), 2)
	restart()
	put(api, "late", 4)
	for _, s := range []*Session{api, n.Device("new").Editor("late")} {
		Same(t, stateOf(s), "early=3", "late=4")
		Same(t, s.History("work"))
	}
}

func TestADeviceThatJoinsAYearLaterVerifiesStateAndClaims(t *testing.T) {
	t.Parallel()
	n := New(t)
	founder := n.Device("founder")
	version := put(founder.Command("api"), "plan", "ship it")
	n.SetPolicy("work", protocol.PolicyChange{RetentionHours: new(1)})
	Must(n.Phone.Revoke(n.Ctx(), "founder"))(t)
	founder.Stop()
	n.Advance(365 * 24 * time.Hour)

	// The claim is older than the topic's retention when the last devices join.
	holder, long := n.Device("holder").Command("web"), task.With(Args{"ttl_seconds": protocol.MaxTTL})
	token := holder.Take(long.With(Args{"paths": []string{"src"}}))
	n.Advance(50 * time.Minute)
	Do(holder, ipc.BusRenew, long)
	n.Advance(20 * time.Minute)
	n.Relay.Drop()
	log := n.Phone.BusKeys().Topic("work")
	awaitBase(n, log, token)

	late := n.Device("late").Editor("late")
	value, claim := Do(late, ipc.BusStateGet, Args{"topic": "work", "key": "plan"}), Do(late, ipc.BusClaims, task).Claims[0]
	Same[any](t, []any{string(value.Value), value.Version, value.Writer}, `"ship it"`, version, "api")
	Same[any](t, []any{claim.HolderSession, claim.Token, claim.Paths[0]}, "web", token, "src")
	Equal(t, Do(late, ipc.BusClaim, task).Granted, false)
	Do(holder, ipc.BusPost, fencedPost)

	for name, change := range map[string]func(*protocol.Frame){
		"withheld value": func(f *protocol.Frame) { f.Kept = f.Kept[min(1, len(f.Kept)):] },
		"dropped claim": func(f *protocol.Frame) {
			if f.Base != nil {
				snapshot, _ := protocol.Decode[bus.Snapshot](f.Base.Snapshot)
				snapshot.Ledger.Claims = nil
				f.Base.Snapshot = protocol.Encode(snapshot)
			}
		},
	} {
		victim := n.SignedIn(name)
		code := victim.Ask()
		victim.Stop()
		Must(n.Phone.Approve(n.Ctx(), code))(t)
		victim.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
			if f.Log == log {
				change(&f)
			}
			return []protocol.Frame{f}
		}})
		victim.Start()
		Refused(t, Failure(Call(victim.Command("api"), ipc.BusClaims, task)), fault.OperatorDishonest)
		victim.Stop()
	}
}

func TestTheOperatorRefusesAFalseOrEarlyCheckpoint(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	put(studio.Command("api"), "plan", 1)
	probe := studio.Probe().Online()
	log := probe.BusKeys().Topic("work")
	var truth bus.Snapshot
	for _, stored := range n.Records(log) {
		Check(t, truth.Replay(&stored.Record, protocol.Encode(stored.Record), true))
	}
	checkpoint := func(s bus.Snapshot) error {
		act := &protocol.Act{Verb: protocol.Checkpoint, Through: s.Chain.Head.Seq, Snapshot: s.Digest()}
		return probe.Forge(protocol.Header{Log: log, Kind: protocol.KindSealed, Act: act}, Body(nil))
	}
	Refused(t, checkpoint(truth), fault.Unverified)
	n.Advance(protocol.DefaultRetention)
	Refused(t, checkpoint(bus.Snapshot{Chain: truth.Chain}), fault.Unverified)
	Check(t, checkpoint(truth))
	Equal(t, slices.ContainsFunc(n.Records(log), func(r Stored) bool { return r.Header.Does(protocol.Put) }), false)
}
