package member

import (
	"fmt"
	"slices"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

// There are two kinds of bad record. One whose item is bad is stored with its
// Problem, reported, and passed. One that shows the operator withholding,
// reordering or forking stops the connection, and the log's head stays before it.

func dishonest(format string, args ...any) error {
	return fault.New(fault.OperatorDishonest, format, args...)
}

func unverified(format string, args ...any) error {
	return fault.New(fault.Unverified, format, args...)
}

// receive handles one push.
func (m *Member) receive(frame *protocol.Frame, followingTopics bool) (err error) {
	defer m.noteCatchUp(len(frame.Records) + len(frame.Kept))
	for records := frame.Records; ; {
		var committed func()
		m.mu.Lock()
		switch {
		case len(records) > protocol.MaxBatch || m.chains[frame.Log] == nil && len(m.chains) > protocol.MaxLogs:
			err = dishonest("the operator sent more than the protocol allows")
		case len(records) > 0:
			records, committed, err = m.takeRun(frame.Log, records)
		case frame.Kept != nil:
			err = m.takeKept(frame.Log, frame.Kept)
		case frame.Base != nil:
			err = m.takeBase(frame.Log, frame.Base)
		}
		if frame.RequestsChanged || frame.Log.Kind() != protocol.TopicKind {
			m.announce()
		}
		if err == nil && m.wantsTopics() != followingTopics {
			err = errRedial
		}
		m.mu.Unlock()
		if committed != nil {
			committed()
		}
		if err != nil || len(records) == 0 {
			return err
		}
	}
}

// takeRun takes records up to any checkpoint, which needs those before it stored, and returns the rest.
// Entries, keys, views and the head go into the vault in one commit.
func (m *Member) takeRun(log protocol.LogID, records [][]byte) (rest [][]byte, committed func(), halt error) {
	b, c := m.config.Vault.DeferredBatch(), m.chain(log)
	if log.Kind() == protocol.TopicKind {
		if _, err := m.ledger(log); err != nil {
			return nil, nil, err
		}
	}
	alike, novelty, err := m.sift(log, c, records)
	if err != nil {
		return nil, nil, err
	}
	entries := make([]*Entry, 0, alike)
	for _, encoded := range records[:alike] {
		var e *Entry
		if e, halt = m.take(b, log, c, encoded, len(entries) == 0); e == nil {
			break
		}
		if entries = append(entries, e); e.isMark() {
			break
		}
	}
	if len(entries) == 0 {
		return nil, nil, halt
	}
	if view := m.views[log.Kind()]; view != nil && novelty == unseen && !entries[0].isMark() {
		committed = view.Apply(b, log, entries)
	}
	run := storedRun{First: entries[0].Seq, Entries: make([]storedEntry, len(entries))}
	for i, e := range entries {
		run.Entries[i] = storedEntry{Record: records[i], Problem: e.Problem, Void: e.void}
		if log.Kind() == protocol.ConversationKind {
			run.Entries[i].Plain = e.Plain
		}
		m.report(b, log, e)
	}
	if novelty != stored {
		b.Put(vault.Records.KeyAt(log[:], c.Head.Seq), run)
	}
	b.Put(vault.Chains.Key(log[:]), c.chainRow)
	c.saveLedger(b, log)
	if g := m.groups[log]; g != nil {
		g.save(b)
	}
	if log.Kind() != protocol.TopicKind {
		b.Require(vault.Durable) // a topic's items can be fetched and opened again; these cannot
	}
	if err := m.save(b); err != nil {
		return nil, nil, err
	}
	return records[len(entries):], committed, halt
}

// take checks one record and advances its chain. It changes nothing when it
// returns no entry: with an error, or for a record that must be first of its run.
func (m *Member) take(b *vault.Batch, log protocol.LogID, c *chain, encoded []byte, firstOfRun bool) (*Entry, error) {
	record, err := protocol.Decode[protocol.Record](encoded)
	if err != nil {
		return nil, dishonest("the operator sent a malformed record: %v", err)
	}
	h, flaw := record.Item.Open()
	if flaw == nil && h.Kind == protocol.KindRestore {
		if !firstOfRun {
			return nil, nil
		}
		return m.takeMark(b, log, c, &record, encoded)
	}
	place := protocol.Head{Seq: record.Seq, Hash: protocol.RecordHash(encoded)}
	seated := flaw == nil && firstOfRun && record.Seq > c.Head.Seq && m.seats(log, h) && m.reachable(record.Seq)
	broken := !c.Continues(&record) && !seated || place.Seq == c.Vouched.Seq && place != c.Vouched
	e := &Entry{Seq: record.Seq, At: record.At, Header: h}
	switch {
	case broken && !firstOfRun:
		return nil, nil // the records before it may tell the log's name
	case broken:
		return nil, dishonest("the operator dropped, reordered or rewrote records of %s after position %d", m.nameOf(log), c.Head.Seq)
	case record.At > m.Now().Add(2*protocol.MaxClockSkew):
		// It would end leases early. If our own clock has jumped back, the next dial says so.
		return nil, fault.New(fault.ClockWrong, "the operator dated a record of %s in the future", m.nameOf(log))
	case log == protocol.RosterLog:
		if err := m.extendRoster(&record.Item); err != nil {
			return nil, err
		}
	case flaw != nil:
	case h.Does(protocol.Checkpoint) && !firstOfRun:
		return nil, nil
	default:
		if flaw = m.authenticate(e, log, c, &record); fault.Is(flaw, fault.OperatorDishonest) {
			return nil, flaw
		}
	}

	if flaw == nil && log.Kind() == protocol.TopicKind {
		flaw = m.judge(b, log, c, h, place, record.At)
	}
	counts := flaw == nil
	if counts && log.Kind() == protocol.TopicKind {
		e.Plain, flaw = m.openItem(h, record.Item.Body)
	} else if counts && log != protocol.RosterLog {
		counts, flaw = m.takeGroupItem(b, e, &record)
	}
	if flaw == nil {
		flaw = m.checkFirst(c, h)
	}
	if record.Seq != c.Head.Seq+1 {
		c.recent = nil
	}
	c.Head, c.At, e.void = place, record.At, !counts
	if counts {
		e.author = h.Device
		c.Count(h)
		c.note(traceOf(place, record.At, h))
	} else {
		c.note(traceOf(place, record.At, nil))
	}
	if flaw != nil {
		e.Reject(flaw)
	}
	return e, nil
}

// seats reports whether the item adds this device to a conversation that it is
// not in, or is its own start of one. Only there may a log begin, or go on after a gap.
func (m *Member) seats(log protocol.LogID, h *protocol.Header) bool {
	g := m.groups[log]
	return log.Kind() == protocol.ConversationKind && (g == nil || !g.Holds(m.id)) &&
		h.Kind == protocol.KindCommit && (slices.Contains(h.Added, m.id) || h.Device == m.id && g != nil && len(g.Members) == 0 && h.Epoch == g.Epoch)
}

func (m *Member) extendRoster(item *protocol.Item) error {
	extended, _, err := m.Roster().Extend(item)
	if err != nil {
		return roster.Forged(err)
	}
	if extended.Head().Seq == m.self.Pin.Seq {
		if err := extended.Includes(m.self.Pin); err != nil {
			return err
		}
	}
	m.roster.Store(extended)
	m.rosterChanged = time.Now()
	return nil
}

// checkAuthor checks that a device that belonged wrote an item for this log, unless the item is only attested.
func (m *Member) checkAuthor(log protocol.LogID, h *protocol.Header, record *protocol.Record) error {
	if h.Airdress != m.self.Airdress || h.Log != log || !h.Fits() {
		return unverified("it was written for another log")
	}
	if err := m.Roster().Vouches(h, record, &m.verifier); err != nil {
		return err
	}
	if log.Kind() == protocol.TopicKind && h.Epoch.Compare(m.groups[protocol.BusGroupLog].Epoch) > 0 {
		return dishonest("the operator is withholding a change of the bus's keys")
	}
	return m.checkRosterSinceRestore(h)
}

// authenticate is checkAuthor for the next record of a log, which also must not repeat an earlier one.
func (m *Member) authenticate(e *Entry, log protocol.LogID, c *chain, record *protocol.Record) error {
	h := e.Header
	if err := m.checkAuthor(log, h, record); err != nil {
		return err
	}
	if err := m.checkPlace(h, record.Seq); err != nil {
		return err
	}
	if ours, held := m.traceAt(log, h.Seen.Seq); h.Seen.Seq >= record.Seq || held && ours.hash != h.Seen.Hash {
		// The author could be lying too, so this is reported and stops nothing.
		e.doubts = append(e.doubts, fmt.Sprintf("%q saw another history than this device did: the operator may have shown them different items", m.Roster().Label(h.Device)))
	}
	if now := m.Now(); m.line != nil && now < m.line.live && record.At.Add(2*protocol.MaxClockSkew) < now && m.Roster().Standing(h.Device, now) == roster.Expired {
		e.doubts = append(e.doubts, fmt.Sprintf("an item of %q, whose approval has expired, has only now arrived: the operator may have backdated it", m.Roster().Label(h.Device)))
	}
	return c.Fresh(h)
}
