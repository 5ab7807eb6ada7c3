package operator

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/store"
)

// space is one airdress within one transaction.
type space struct {
	*store.Airdress
	sharing
	q       store.Queries
	now     protocol.Time
	room    *room
	roster  *roster.Roster
	ledgers ledgers
	read    *readings
	limits  Limits
	// stored is the bytes of its records.
	stored *int64

	logs            map[protocol.LogID]*openLog
	saved           []*freshRun
	requestsChanged bool
	pruned          bool
	forPhones       bool
	lettersDue      bool
	// addressees are the devices whose lines have changed.
	addressees []protocol.ID
}

// openLog is a log with the records that this transaction adds.
type openLog struct {
	*store.Log
	added  [][]byte
	ledger *ledger
	// measured is its base when its bytes were last counted.
	measured uint64
}

func errNoAirdress() error {
	return fault.New(fault.NotSignedIn, "this operator does not serve that airdress").
		WithHint("check the operator's address, or sign in again with a new link")
}

func (t *turn) space(root protocol.Hash) (*space, error) {
	if s := t.spaces[root]; s != nil {
		return s, nil
	}
	if !slices.Contains(t.roots, root) {
		return nil, errors.New("a call entered an airdress that its job does not name")
	}
	airdress, err := reading(t.operator.read.airdresses, root, func() (*store.Airdress, error) { return t.q.Airdress(root) })
	if err != nil {
		return nil, err
	}
	if airdress == nil {
		return nil, errNoAirdress()
	}
	if t.operator.rooms[root] == nil {
		t.operator.rooms[root] = newRoom(root, t.operator.limits)
	}
	s := &space{Airdress: airdress, q: t.q, now: t.now, room: t.operator.rooms[root], ledgers: t.operator.ledgers, read: &t.operator.read, logs: map[protocol.LogID]*openLog{}}
	s.roster, s.limits = s.room.access().roster, t.operator.limits
	s.share(t.operator.replica, t.q.Progress(root))
	s.stored, err = reading(s.read.stored, s.Key, func() (*int64, error) {
		stored, err := t.q.Stored(s.Key)
		return &stored, err
	})
	if err != nil {
		return nil, err
	}
	log, err := s.log(protocol.RosterLog)
	if err != nil {
		return nil, err
	}
	err = t.q.Records(log.Row, s.roster.Head().Seq, log.Seq, func(records [][]byte) (err error) {
		s.roster, err = s.roster.ExtendAll(records)
		return err
	})
	if err != nil {
		return nil, err
	}
	t.spaces[root] = s
	return s, nil
}

func (s *space) access() access { return access{roster: s.roster, halted: s.Halted} }

func (s *space) status() protocol.Status {
	return protocol.Status{Now: s.now, Off: s.Off, Incarnation: s.Incarnation}
}

func (s *space) log(id protocol.LogID) (*openLog, error) {
	if s.logs[id] == nil {
		stored, err := reading(s.read.logs, logKey{s.Key, id}, func() (*store.Log, error) { return s.q.Log(s.Key, id) })
		if err != nil {
			return nil, err
		}
		if s.Incarnation > 0 && id != protocol.RosterLog && stored.Chain.Head.Seq == 0 {
			stored.Mark(s.Root, s.Incarnation)
		}
		s.logs[id] = &openLog{Log: stored, measured: stored.Pruned}
	}
	return s.logs[id], nil
}

// save writes what was added, one row for each run of records, in the order in which readers need the logs.
func (s *space) save() error {
	byKind := func(a, b protocol.LogID) int { return bytes.Compare(a[:], b[:]) }
	for _, id := range slices.SortedFunc(maps.Keys(s.logs), byKind) {
		log := s.logs[id]
		if len(log.added) == 0 {
			continue
		}
		if log.measured != log.Pruned {
			size, err := s.q.Measure(log.Row)
			if err != nil {
				return err
			}
			*s.stored, log.Bytes, s.pruned = *s.stored-log.Bytes+size, size, true
		}
		run := store.Run{Last: log.Seq}
		if err := s.q.SaveLog(s.Key, log.Log); err != nil {
			return err
		}
		if err := s.saveLedger(log); err != nil {
			return err
		}
		for run.Records = range frameSized(log.added) {
			run.Last += uint64(len(run.Records))
			if err := s.q.AddRun(log.Row, run); err != nil {
				return err
			}
			s.saved = append(s.saved, &freshRun{
				log: store.LogHead{Row: log.Row, ID: id, Seq: run.Last, Pruned: log.Pruned}, after: run.After(), frame: pushFrame(id, run.Records),
			})
		}
	}
	return s.saveProgress()
}

// publish tells the airdress's connections what the transaction stored.
func (s *space) publish() {
	s.publishArrived()
	s.room.publish(s.access(), s.saved, s.requestsChanged)
	s.room.wake(s.addressees)
}
