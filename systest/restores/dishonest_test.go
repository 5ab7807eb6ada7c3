package restores

import (
	"slices"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

// claiming changes the incarnation in every status that a machine is told.
func claiming(incarnation uint64, roster protocol.Head) Meddling {
	return Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
		if status, err := protocol.Decode[protocol.Status](f.Result); err == nil && status.Now != 0 {
			status.Incarnation, status.Roster = incarnation, roster
			f.Result = protocol.Encode(status)
		}
		return []protocol.Frame{f}
	}}
}

// rewriting changes the records of one log on their way to a machine.
func rewriting(log protocol.LogID, change func([][]byte) [][]byte) Meddling {
	return Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
		if f.Log == log && f.Records != nil {
			f.Records = change(f.Records)
		}
		return []protocol.Frame{f}
	}}
}

func TestAClaimedRestoreIsLoudAndNothingIsSealedUntilAPhoneAgrees(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	talk := n.Conversation("Talk", "studio")
	Must(studio.Command("api").Send(talk, "before"))(t)
	studio.Meddle(claiming(protocol.IncarnationAt(n.Now()), n.Phone.Roster().Head()))
	p := studio.Probe().Online()
	p.Alerted("says that it was restored")
	Refused(t, Failure(p.Post("plans", "secret")), fault.PendingAdd)
	Equal(t, p.Group(talk) == nil && p.Group(protocol.BusGroupLog) == nil, true)
	Same(t, Texts(p.Transcript(talk)), "before")
}

func TestAnIncarnationUnderWhichPositionsCouldRepeatIsRefused(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	first := n.Restore(n.Backup()).Incarnation
	carryOn(n, studio)
	highest := Must(studio.Command("api").Post("plans", "one"))(t).Seq
	for incarnation, words := range map[uint64]string{
		0: "has lost records", first - 1: "has lost records", highest: "has lost records",
		protocol.IncarnationAt(n.Now().Add(time.Hour)): "in the future",
	} {
		studio.Meddle(claiming(incarnation, n.Phone.Roster().Head()))
		p := studio.Probe()
		p.Start()
		Refused(t, Failure(p.Sync(n.Ctx())), fault.OperatorDishonest)
		p.Alerted(words)
		Equal(t, p.Incarnation(), first)
		p.Close()
	}
}

func TestAMarkThatWasNotAnnouncedHaltsTheDevice(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	studio.Stop()
	n.Restore(n.Backup())
	studio.Meddle(claiming(0, protocol.Head{}))
	p := studio.Probe()
	p.Start()
	p.Alerted("that it has not announced")
}

func TestARestoreRewritesNoRecordThatADeviceHolds(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	Must(studio.Command("api").Post("plans", "one"))(t)
	studio.Stop()
	n.Restore(n.Backup())
	studio.Meddle(rewriting(n.Phone.BusKeys().Topic("plans"), func(records [][]byte) [][]byte {
		record := Must(protocol.Decode[protocol.Record](records[0]))(t)
		record.At--
		return [][]byte{protocol.Encode(record)}
	}))
	p := studio.Probe().Online()
	Eventually(t, "the halt", func() bool {
		Check(t, n.Phone.Tend(n.Ctx()))
		return len(p.Alerts()) > 1
	})
	p.Alerted("has rewritten item 1")
}

// The operator withholds the mark of a topic that was open, and serves the next item where the backup ended.
func TestWithoutItsMarkATopicGetsNoPlaintextAndGivesNoPosition(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	n.SetPolicy("plans", protocol.PolicyChange{Open: new(true)})
	studio.Stop()
	incarnation, plans := n.Restore(n.Backup()).Incarnation, n.Phone.BusKeys().Topic("plans")
	var chain protocol.Chain
	opening := n.Records(plans)[0].Record
	chain.Advance(&opening, protocol.Encode(opening))
	studio.Meddle(rewriting(plans, func(records [][]byte) (served [][]byte) {
		for _, encoded := range records {
			if record := Must(protocol.Decode[protocol.Record](encoded))(t); record.Seq < incarnation {
				served = append(served, encoded)
			} else if record.Seq > incarnation {
				served = append(served, protocol.Encode(chain.Next(record.Item, record.At)))
			}
		}
		return served
	}))
	p := studio.Probe().Online()
	Eventually(t, "the bus", func() bool {
		Check(t, n.Phone.Tend(n.Ctx()))
		return n.Phone.InGroup(protocol.BusGroupLog, p.ID()) && p.Bus.Sync(n.Ctx()) == nil
	})
	Refused(t, Failure(p.Post("plans", "secret")), fault.OperatorDishonest)
	p.Alerted("on the wrong side of its restore")
	kinds := []protocol.Kind{}
	for _, record := range n.Records(plans) {
		kinds = append(kinds, record.Header.Kind)
	}
	Same(t, slices.Compact(kinds), protocol.KindOpen, protocol.KindRestore, protocol.KindSealed)
}
