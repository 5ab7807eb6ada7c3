package member

import (
	"fmt"
	"slices"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

// Nobody can check an operator's word that it was restored, so the word must gain it nothing that it
// could hide. The device raises an alert, and gives up no roster entry and no record. It erases every
// MLS state, and seals nothing more until a phone, naming its roster, has started each group afresh.

func incarnationKey() []byte { return vault.Identity.Key([]byte("incarnation")) }

// Incarnation returns the newest that the device has met. It is zero until the operator is first restored.
func (m *Member) Incarnation() uint64 { return m.incarnation.Load() }

func (m *Member) loadIncarnation() error {
	incarnation, _, err := vault.Get[uint64](m.config.Vault, incarnationKey())
	m.incarnation.Store(incarnation)
	return err
}

// meet deals with what an operator says of its past, before anything is followed.
func (m *Member) meet(conn *link.Conn, status protocol.Status) error {
	news := status.Incarnation != m.Incarnation()
	if news {
		if err := m.noteRestore(status); err != nil {
			return err
		}
	}
	if status.Incarnation > 0 {
		if err := m.putBack(conn, status.Roster); err != nil {
			return err
		}
	}
	if news {
		return errRedial
	}
	return nil
}

// noteRestore enters a new incarnation, in one durable commit with its alert.
func (m *Member) noteRestore(status protocol.Status) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.checkIncarnation(status.Incarnation); err != nil {
		return err
	}
	b := m.config.Vault.Batch()
	b.Require(vault.Durable)
	b.Put(incarnationKey(), status.Incarnation)
	for log, c := range m.chains {
		if log.Kind() == protocol.TopicKind {
			if err := m.startOver(b, log, c); err != nil {
				m.Fail(err)
			}
		}
	}
	if len(m.chains) > 0 {
		m.keep(b, Alert{Restore: true, Message: fmt.Sprintf("the operator says that it was restored, at %s, from a backup of %s: messages and state written between are lost to it, "+
			"every claim has ended, and every topic is sealed. If the owner did not expect restore %d, distrust the operator",
			protocol.RestoreTime(status.Incarnation).UTC().Format(time.RFC3339), status.BackedUp.UTC().Format(time.RFC3339), status.Incarnation)})
	}
	m.incarnation.Store(status.Incarnation)
	return m.save(b)
}

// checkIncarnation refuses one under which a position or an epoch could repeat, now or after a later restore. It needs m.mu.
func (m *Member) checkIncarnation(incarnation uint64) error {
	used := m.Incarnation()
	for _, c := range m.chains {
		used = max(used, c.reach())
	}
	for _, g := range m.groups {
		used = max(used, g.Epoch.Generation)
	}
	switch {
	case incarnation <= used:
		return dishonest("the operator has lost records: it runs from an old copy, or was restored while its clock was behind")
	case protocol.RestoreTime(incarnation) > m.Now().Add(protocol.MaxClockSkew):
		return dishonest("the operator dates its restore in the future")
	}
	return nil
}

// putBack gives the operator the roster's records after its own head, which must be one of ours if it is not beyond them.
func (m *Member) putBack(conn *link.Conn, theirs protocol.Head) error {
	known := m.Roster()
	if theirs.Seq > known.Head().Seq {
		return nil
	}
	if err := known.Includes(theirs); err != nil {
		return err
	}
	for after := theirs.Seq; after < known.Head().Seq; {
		var records [][]byte
		size := 0
		err := m.stored(protocol.RosterLog, after, func(seq uint64, s *storedEntry) bool {
			records, size, after = append(records, s.Record), size+len(s.Record), seq
			return size < protocol.MaxFrame/2
		})
		if err != nil {
			m.Fail(err)
			return m.Err()
		}
		if _, err := link.Call(m.life, conn, protocol.OpPutBack, records); err != nil {
			return err
		}
	}
	return nil
}

// withWayOut tells a phone's owner what to do if a phone that the backup still trusts has changed the restored roster.
func (m *Member) withWayOut(err error) error {
	shutOut := fault.Is(err, fault.NotSignedIn) || m.Incarnation() > 0 && fault.Is(err, fault.OperatorDishonest)
	if m.card.Role != roster.Phone || !m.Standing().Good() || !shutOut {
		return err
	}
	return fault.From(err).WithHint("%s; or, if a revoked phone was first to reach it after a restore, restore again with --phone %s", fault.From(err).Hint, m.id)
}

// takeMark is take for a mark. A topic's must follow the device's own head. A group's
// need not, since nothing of the group outlasts it: the device keeps what it had beyond the backup.
func (m *Member) takeMark(b *vault.Batch, log protocol.LogID, c *chain, record *protocol.Record, encoded []byte) (*Entry, error) {
	h, isTopic := record.Restoring(), log.Kind() == protocol.TopicKind
	if h == nil || h.Airdress != m.self.Airdress || h.Log != log || log == protocol.RosterLog ||
		record.Seq <= c.Head.Seq || record.Seq > m.Incarnation() || record.At > m.Now().Add(2*protocol.MaxClockSkew) {
		return nil, dishonest("the operator marked a restore in %s that it has not announced", m.nameOf(log))
	}
	if isTopic && (!c.Continues(record) || c.Head.Seq < c.Vouched.Seq && c.Vouched.Seq <= record.Seq) {
		return nil, dishonest("the operator dropped, reordered or rewrote records of %s after position %d", m.nameOf(log), c.Head.Seq)
	}
	c.Advance(record, encoded)
	c.Count(h)
	c.recent = []trace{traceOf(c.Head, record.At, nil)}
	if isTopic {
		c.ledger.Restored()
	} else if g := m.groups[log]; g != nil {
		m.lapse(b, g, record.Seq)
	}
	return &Entry{Seq: record.Seq, At: record.At, Header: h}, nil
}

// checkPlace refuses an item of this incarnation at a position of an earlier one, where its token
// or version could repeat, and an earlier item, such as a policy that opens a topic, at a position of this one.
func (m *Member) checkPlace(h *protocol.Header, seq uint64) error {
	if incarnation := m.Incarnation(); (h.Epoch.Generation >= incarnation) != (seq > incarnation) {
		return dishonest("the operator has put an item of %s on the wrong side of its restore", m.nameOf(h.Log))
	}
	return nil
}

// checkRosterSinceRestore refuses a topic's item of this incarnation under a roster from before a phone started the
// bus again. The topic cannot do that itself: it may have lost the item that followed a restriction. It needs m.mu.
func (m *Member) checkRosterSinceRestore(h *protocol.Header) error {
	if h.Log.Kind() == protocol.TopicKind && h.Epoch.Generation >= m.Incarnation() && (m.awaitsPhone() || h.Roster.Seq < m.groups[protocol.BusGroupLog].Founded) {
		return unverified("it was written under an older roster than the bus was started with")
	}
	return nil
}

// reachable reports whether a log can have come to a position by now. A jump past that would
// make this device refuse every later restore, and give tokens that JSON cannot hold.
func (m *Member) reachable(seq uint64) bool {
	return protocol.RestoreTime(seq) <= m.Now().Add(2*protocol.MaxClockSkew)
}

// lapseUnmarked ends the groups for which no mark has come: those made or joined after the backup.
func (m *Member) lapseUnmarked() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	b, incarnation, followed := m.config.Vault.Batch(), m.Incarnation(), m.wantsTopics()
	for log, g := range m.groups {
		if g.Epoch.Generation >= incarnation || !m.Standing().Good() {
			continue
		}
		m.lapse(b, g, incarnation)
		g.save(b)
		if c := m.chains[log]; c != nil {
			c.Epoch = g.Epoch
			b.Put(vault.Chains.Key(log[:]), c.chainRow)
		}
	}
	if err := m.save(b); err != nil || followed == m.wantsTopics() {
		return err
	}
	return errRedial
}

// lapse erases a group's keys and empties it, and notes whom this device will see back in. It needs m.mu.
func (m *Member) lapse(b *vault.Batch, g *group, incarnation uint64) {
	if g.id != protocol.BusGroupLog && g.Holds(m.id) {
		for _, device := range g.Members {
			if (device == m.id || m.onlyPhone()) && g.Holds(device) && !slices.Contains(g.Owed, device) {
				g.Owed = append(g.Owed, device)
			}
		}
	}
	g.Lapsed = g.Lapsed || len(g.Members) > 0
	g.Group, g.Offers = roster.Group{Epoch: protocol.FirstEpoch(incarnation)}, nil
	g.setState(nil)
	g.dropStaged(b)
}

// onlyPhone reports whether this device is the owner's one phone, and so knows of every unassignment that a phone made.
func (m *Member) onlyPhone() bool {
	return slices.Equal(m.Roster().Phones(m.Now()), []protocol.ID{m.id})
}
