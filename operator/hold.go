package operator

import (
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/store"
)

// A restored roster may lack revocations. So a restored airdress is on hold: it takes nothing but lost
// roster entries, until each of its phones has confirmed that none is missing, or the root has replaced them.

// checkHold refuses an item in an airdress that is on hold, unless it is the root's.
func (s *space) checkHold(h *protocol.Header) error {
	if s.Restore.Hold != nil && !s.roster.IsRoot(h.Device) {
		return protocol.ErrOnHold
	}
	return nil
}

// anyoneRestoring is anyoneKnown, and during a hold also any device, which the backup may not know.
func anyoneRestoring(c call) error {
	if c.Restore.Hold != nil && c.isDevice() {
		return nil
	}
	return anyoneKnown(c)
}

// awaitedPhones returns those whose word the hold needs.
func (s *space) awaitedPhones(hold *store.Hold) []protocol.ID {
	phones := []protocol.ID{hold.Only}
	if hold.Only == (protocol.ID{}) {
		phones = slices.DeleteFunc(s.roster.Phones(s.now), func(phone protocol.ID) bool { return slices.Contains(s.Halted, phone) })
	}
	return slices.DeleteFunc(phones, func(phone protocol.ID) bool { return slices.Contains(hold.Confirmed, phone) })
}

func (c call) confirm(head protocol.Head) (awaited protocol.Awaited, err error) {
	if !c.roster.IsPhone(c.device) || c.roster.Includes(head) != nil {
		return awaited, fault.New(fault.Refused, "only a phone confirms the roster, once the operator has all of it")
	}
	hold := c.Restore.Hold
	if hold == nil {
		return awaited, nil
	}
	if len(hold.Confirmed) == 0 {
		hold.Until = c.now.Add(hold.Grace)
	}
	if !slices.Contains(hold.Confirmed, c.device) {
		hold.Confirmed = append(hold.Confirmed, c.device)
	}
	awaited = protocol.Awaited{Phones: c.awaitedPhones(hold), Milliseconds: max(0, hold.Until.Sub(c.now).Milliseconds())}
	if len(awaited.Phones) == 0 && awaited.Milliseconds == 0 {
		c.Restore.Hold = nil
	}
	return awaited, c.q.SaveAirdress(c.Airdress)
}

// lostEntry is a record of the roster that has been verified, with the roster after it.
type lostEntry struct {
	encoded []byte
	record  protocol.Record
	header  *protocol.Header
	entry   *roster.Entry
	roster  *roster.Roster
}

// putBack stores the records as they are, so that every device's copy of the roster's log stays true.
func (c call) putBack(records [][]byte) (none protocol.None, err error) {
	if hold := c.Restore.Hold; c.Incarnation == 0 {
		return none, fault.New(fault.Refused, "the operator has not been restored")
	} else if hold != nil && hold.Only != (protocol.ID{}) && hold.Only != c.device {
		return none, protocol.ErrOnHold
	}
	log, err := c.log(protocol.RosterLog)
	if err != nil {
		return none, err
	}
	lost, err := c.verifyLost(log.Chain, records)
	if err != nil || len(lost) == 0 {
		return none, err
	}
	// An agent can sign one kind of entry, its own revocation. A revoked one must not fork the roster with that.
	if caller := lost[len(lost)-1].roster.Device(c.device); caller == nil || caller.Left() {
		return none, roster.Revoked.Err()
	}
	for _, one := range lost {
		c.extend(log, one.header, &one.record, one.encoded)
		if err := c.enter(one.roster, one.entry, one.header.Device); err != nil {
			return none, err
		}
	}
	return none, nil
}

// verifyLost returns those of the records that extend the roster. Another device may have brought the first already.
func (c call) verifyLost(chain protocol.Chain, records [][]byte) (lost []lostEntry, err error) {
	known, halted := c.roster, slices.Clone(c.Halted)
	for _, encoded := range records {
		one := lostEntry{encoded: encoded}
		one.record, err = protocol.Decode[protocol.Record](encoded)
		if err == nil && one.record.Seq <= chain.Head.Seq {
			continue
		}
		if err == nil {
			one.roster, one.entry, err = known.Extend(&one.record.Item)
		}
		if err != nil || one.record.Seq != chain.Head.Seq+1 || !chain.Continues(&one.record) || max(one.record.At, one.entry.At) > c.now.Add(protocol.MaxClockSkew) {
			return nil, fault.New(fault.OperatorDishonest, "the operator has two different rosters: the one that this device puts back does not follow its own")
		}
		if one.header, err = one.record.Item.Open(); err == nil && c.Restore.Hold == nil {
			err = c.checkCutoffs(known.Stopped(one.entry), one.entry)
		}
		if err != nil {
			return nil, err
		}
		// Else a stolen phone could race the entry that revokes it, or the recovery code.
		if slices.Contains(halted, one.header.Device) {
			return nil, fault.New(fault.Refused, "an entry to put back is by a device that is being revoked or suspended")
		}
		stopped := known.Stopped(one.entry)
		halted = slices.DeleteFunc(halted, func(id protocol.ID) bool { return slices.Contains(stopped, id) })
		chain.Advance(&one.record, encoded)
		known, lost = one.roster, append(lost, one)
	}
	return lost, nil
}

// saveNew stores a log that is about to get its first item. After a restore, space.log has begun it with a mark.
func (s *space) saveNew(log *store.Log) error {
	if err := s.q.SaveLog(s.Key, log); err != nil || log.Seq == 0 {
		return err
	}
	return s.q.AddRun(log.Row, store.Run{Last: log.Seq, Records: [][]byte{new(protocol.Chain).Restore(s.Root, log.ID, s.Incarnation)}})
}

// greeting is the answer to a hello.
func (s *space) greeting() protocol.Status {
	status := s.status()
	if s.Incarnation > 0 {
		status.BackedUp, status.Roster = s.Restore.BackedUp, s.roster.Head()
	}
	return status
}

// tieSignIn notes the token of a device in good standing. A restore ends every sign-in,
// since any may have ended after the backup, and each device brings back its own machine's.
func (c call) tieSignIn() error {
	if c.Incarnation > 0 {
		if err := c.q.ReviveSignIn(c.Key, c.device, c.token); err != nil {
			return err
		}
	}
	return c.q.TieSignIn(c.Key, c.device, c.token)
}
