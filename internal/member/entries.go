package member

import (
	"cmp"
	"math"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// Entry is a record of a log after this device has checked it.
type Entry struct {
	Seq uint64
	At  protocol.Time
	// Header and Plain are nil if Problem is set. Plain is what an encrypted item said.
	Header *protocol.Header
	Plain  []byte
	// Problem says why the item does not count.
	Problem string

	void bool
	// author is set if the item counts, so that a flaw in its content is that device's doing.
	author protocol.ID
	// doubts is what looks wrong about the item without being a reason to refuse it.
	doubts []string
}

// Reject marks the entry as one that must never be shown or acted on.
func (e *Entry) Reject(reason error) { e.Header, e.Plain, e.Problem = nil, nil, reason.Error() }

func (e *Entry) isMark() bool { return e.Header != nil && e.Header.Kind == protocol.KindRestore }

// storedEntry keeps the record as it came, so that it can be verified again.
// Only chat is kept in plain as well, because its keys are deleted after use.
type storedEntry struct {
	_       struct{} `cbor:",toarray"`
	Record  []byte
	Plain   []byte
	Problem string
	// Void records changed nothing. One with a Problem only in its content still counts, as it did for the operator.
	Void bool
}

// storedRun is one vault row: consecutive entries that arrived together.
type storedRun struct {
	First   uint64        `cbor:"1,keyasint"`
	Entries []storedEntry `cbor:"2,keyasint"`
}

// runs calls each with the runs that end after a position.
func (m *Member) runs(log protocol.LogID, after uint64, each func(storedRun) bool) error {
	if after >= math.MaxInt64 {
		return nil
	}
	from, until := vault.Records.KeyAt(log[:], after+1), vault.Records.KeyAt(log[:], math.MaxUint64)
	return vault.Range(m.config.Vault, from, until, func(_ []byte, run storedRun) bool { return each(run) })
}

func (m *Member) stored(log protocol.LogID, after uint64, each func(seq uint64, s *storedEntry) bool) error {
	return m.runs(log, after, func(run storedRun) bool {
		for i := range run.Entries {
			if seq := run.First + uint64(i); seq > after && !each(seq, &run.Entries[i]) {
				return false
			}
		}
		return true
	})
}

// Read calls each with a log's entries after a position, in order, until it returns false.
func (m *Member) Read(log protocol.LogID, after uint64, each func(*Entry) bool) error {
	return m.stored(log, after, func(seq uint64, s *storedEntry) bool {
		e := m.entryOf(seq, s)
		return e.isMark() || each(e)
	})
}

func (m *Member) entryOf(seq uint64, s *storedEntry) *Entry {
	record, err := protocol.Decode[protocol.Record](s.Record)
	e := &Entry{Seq: seq, At: record.At, Plain: s.Plain, Problem: s.Problem}
	if err == nil && e.Problem == "" {
		if e.Header, err = record.Item.Open(); err == nil && e.Header.Log.Kind() == protocol.TopicKind && !e.isMark() {
			e.Plain, err = m.openItem(e.Header, record.Item.Body)
		}
	}
	if err != nil {
		e.Reject(err)
	}
	return e
}

// Sources calls each with the entries that a topic's ledger refers to, which outlast pruning.
// It leaves out one that the ledger has stopped referring to meanwhile, if it is gone.
func (m *Member) Sources(log protocol.LogID, heads []protocol.Head, each func(*Entry)) error {
	slices.SortFunc(heads, func(a, b protocol.Head) int { return cmp.Compare(a.Seq, b.Seq) })
	var run storedRun
	for _, head := range heads {
		var err error
		if head.Seq >= run.First+uint64(len(run.Entries)) {
			err = m.runs(log, head.Seq-1, func(next storedRun) bool {
				run = next
				return false
			})
		}
		var s storedEntry
		if i := head.Seq - run.First; head.Seq >= run.First && i < uint64(len(run.Entries)) {
			s = run.Entries[i]
		} else if err == nil {
			s, _, err = vault.Get[storedEntry](m.config.Vault, vault.Kept.KeyAt(log[:], head.Seq))
		}
		if err != nil {
			return err
		}
		if protocol.RecordHash(s.Record) == head.Hash {
			each(m.entryOf(head.Seq, &s))
		}
	}
	return nil
}

// Head returns the position of the last record of a log that the device holds.
func (m *Member) Head(log protocol.LogID) uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.chains[log]; c != nil {
		return c.reach()
	}
	return 0
}

// Pruned returns the position up to which a topic's records are gone.
func (m *Member) Pruned(log protocol.LogID) uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.chains[log]; c != nil {
		return c.Pruned
	}
	return 0
}

// chainRow is what is stored of a log besides its records.
type chainRow struct {
	protocol.Chain `cbor:"1,keyasint"`
	// Pruned is the position of a topic's base.
	Pruned uint64 `cbor:"2,keyasint,omitempty"`
	// Vouched is the checkpoint on whose word the base was taken from the operator. The log must go through it.
	Vouched protocol.Head `cbor:"3,keyasint,omitzero"`
	// Reached is where a topic had got to, when a restore last made the device start it over.
	Reached uint64 `cbor:"9,keyasint,omitempty"`
}

// chain is a log's head, with a note of its newest records.
type chain struct {
	chainRow
	// recent ends at the head.
	recent []trace
	// ledger is a topic's, loaded on first use. ledgerSaved is the position of its snapshot.
	ledger      *bus.Ledger
	ledgerSaved uint64
	// oldest is a time before which no record is worth pruning.
	oldest protocol.Time
}

// trace tells one record from any other. Device, item and digest are zero unless the record counts.
type trace struct {
	seq                  uint64
	hash                 protocol.Hash
	at                   protocol.Time
	device, item, digest protocol.ID
}

func (t trace) receipt() Receipt { return Receipt{ID: t.item, Seq: t.seq, At: t.at} }

// chain needs m.mu.
func (m *Member) chain(log protocol.LogID) *chain {
	if m.chains[log] == nil {
		m.chains[log] = &chain{}
	}
	return m.chains[log]
}

func traceOf(place protocol.Head, at protocol.Time, counted *protocol.Header) trace {
	t := trace{seq: place.Seq, hash: place.Hash, at: at}
	if counted != nil {
		t.device, t.item, t.digest = counted.Device, counted.ID, counted.Digest
	}
	return t
}

func storedTrace(s *storedEntry) trace {
	var counted *protocol.Header
	record, err := protocol.Decode[protocol.Record](s.Record)
	if err == nil && !s.Void {
		counted, _ = record.Item.Open()
	}
	return traceOf(protocol.Head{Seq: record.Seq, Hash: protocol.RecordHash(s.Record)}, record.At, counted)
}

func (c *chain) note(t trace) {
	const kept = 2 * protocol.MaxBatch
	if len(c.recent) == 2*kept {
		c.recent = slices.Delete(c.recent, 0, kept)
	}
	c.recent = append(c.recent, t)
}

// traceAt needs m.mu. It reports false for a record that the device does not hold.
func (m *Member) traceAt(log protocol.LogID, seq uint64) (t trace, held bool) {
	c := m.chains[log]
	if c == nil || seq == 0 || seq > c.Head.Seq {
		return t, false
	}
	if back := c.Head.Seq - seq; back < uint64(len(c.recent)) {
		return c.recent[len(c.recent)-1-int(back)], true
	}
	err := m.stored(log, seq-1, func(at uint64, s *storedEntry) bool {
		t, held = storedTrace(s), at == seq
		return false
	})
	if err != nil {
		m.Fail(err)
	}
	return t, held
}
