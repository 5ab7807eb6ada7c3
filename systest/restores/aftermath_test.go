package restores

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/operator/store"
)

// following returns the record that would put an item at the end of a log.
func following(n *Net, log protocol.LogID, item protocol.Item) []byte {
	records := n.Records(log)
	last := records[len(records)-1].Record
	chain := protocol.Chain{Head: protocol.Head{Seq: last.Seq, Hash: protocol.RecordHash(protocol.Encode(last))}, At: last.At}
	return protocol.Encode(chain.Next(item, protocol.At(n.Now())))
}

func TestAHaltedPhoneCannotRaceItsRevocationByPuttingBack(t *testing.T) {
	t.Parallel()
	n := New(t)
	n.Restore(n.Backup())
	carryOn(n)
	tablet := n.SecondPhone()
	stolen := putAwayAsMachine(n, tablet).Probe().Online()
	Must(member.Call(n.Ctx(), n.Phone.Member, protocol.OpHalt, stolen.ID()))(t)

	coup := stolen.Sign(protocol.Header{Log: protocol.RosterLog, Kind: protocol.KindEntry}, Body(protocol.Encode(roster.Entry{
		Action: roster.Revoke, At: stolen.Now(), Device: n.Phone.ID(), Cutoffs: map[protocol.LogID]uint64{protocol.BusGroupLog: 1 << 52, n.Phone.BusKeys().Topic(bus.Directory): 1 << 52},
	})))
	Refused(t, Failure(member.Call(n.Ctx(), stolen.Member, protocol.OpPutBack, [][]byte{following(n, protocol.RosterLog, coup)})), fault.Refused)
	Must(n.Phone.Revoke(n.Ctx(), "tablet"))(t)
}

// The restore loses the phone's item, which kept the topic from items that name the roster before the restriction.
func TestARestoreLetsNoUnlistedAgentWriteUnderTheOldRoster(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, outsider := n.Device("studio"), n.Device("outsider")
	Must(studio.Command("api").Post("work", "for all"))(t)
	backup, before, work := n.Backup(), n.Phone.Roster().Head(), n.Phone.BusKeys().Topic("work")
	n.Restrict("work", "studio")
	n.Restore(backup)
	carryOn(n, studio, outsider)

	rogue := outsider.Probe().Online()
	item := rogue.Sign(protocol.Header{Log: work, Kind: protocol.KindSealed, Session: rogue.Bus.SessionID("api")}, func(h *protocol.Header) []byte {
		h.Roster = before
		return rogue.BusKeys().Seal(h, protocol.EncodePadded(bus.Payload{Kind: bus.KindMessage, Topic: "work", From: "api", Label: "api", Content: "deploy"}))
	})
	forged := following(n, work, item)
	studio.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
		if status, err := protocol.Decode[protocol.Status](f.Result); err == nil && status.Now != 0 && f.Number == 2 {
			return []protocol.Frame{{Log: work, Records: [][]byte{forged}}, f}
		}
		return []protocol.Frame{f}
	}})
	p := studio.Probe().Online()
	Same(t, Contents(p.Topic("work")), "for all")
	p.Alerted("under an older roster")
}

func TestLostMessagesOfATopicThatIsNeverWrittenAgainPassTheirRetention(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	backup := n.Backup()
	Must(studio.Command("api").Post("plans", "lost"))(t)
	n.Restore(backup)
	carryOn(n, studio)
	prune := func() []string {
		p := studio.Probe().Online()
		defer p.Close()
		Check(t, p.Bus.Sync(n.Ctx()))
		Check(t, p.Bus.Prune(n.Ctx(), replica.Writer{Name: "probe", Label: "probe"}))
		return Contents(p.Topic("plans"))
	}
	Same(t, prune(), "lost")
	n.Advance(protocol.Policy{}.Retention() + time.Hour)
	Same(t, prune())

	studio.Start()
	api := studio.Command("api")
	Must(api.Post("plans", "new"))(t)
	Same(t, api.History("plans"), "new")
	studio.Verify()
}

// A database without its write-ahead log would be served as an old copy, and lose acknowledged writes.
func TestARestoreThatStopsHalfwayPartsNoDatabaseFromItsLog(t *testing.T) {
	t.Parallel()
	n := New(t)
	if n.Database != "" {
		t.Skip("PostgreSQL is restored in one transaction")
	}
	how := n.Restoration(n.Backup())
	n.StopOperator()
	// A folder in the database's place cannot be linked, and so stops the restore as a crash would.
	database := store.Path(n.DataDir)
	Check(t, os.Remove(database))
	Check(t, os.Mkdir(database, 0o700))
	Check(t, os.WriteFile(database+"-wal", []byte("acknowledged"), 0o600))
	Equal(t, Failure(n.TryRestore(how)) != nil, true)
	Equal(t, slices.Contains(Must(filepath.Glob(database+"*"))(t), database+"-wal"), true)
}

func putAwayAsMachine(n *Net, p *phone.Terminal) *Machine {
	p.Close()
	return &Machine{Net: n, Name: "tablet", Folder: p.Folder(), Profile: p.Profile()}
}
