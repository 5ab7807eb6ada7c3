package operator

import (
	"errors"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// How a replica's transaction takes in what the others did to its airdresses, and leaves word of what it did itself.

// intakeBytes bounds the records that a transaction reads for an airdress's readers. Past it, each reads for itself.
const intakeBytes = 2 << 20

// sharing is the part of a space that only a replica uses.
type sharing struct {
	replica  *replica
	progress store.Progress
	// arrived is what other replicas have stored since this one's last transaction.
	arrived         []*freshRun
	requestsArrived bool
	// wrote, deviceConnected and removed say what this transaction has done.
	wrote, deviceConnected bool
	removed                int
}

// takeIn comes before any job, so that none runs for a connection that another replica has replaced.
func (t *turn) takeIn() error {
	o := t.operator
	if started := t.q.ServerStarted(); started != o.replica.serverStarted {
		// A standby or a backup may have taken over, and lack what this replica knows.
		o.replica.serverStarted = started
		for _, room := range o.rooms {
			room.dropAll()
		}
		clear(o.rooms)
		clear(o.ledgers)
		o.read.forget()
	}
	for _, root := range t.roots {
		if _, err := refusal(t.takeInOne(root)); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) takeInOne(root protocol.Hash) error {
	o := t.operator
	now, room := t.q.Progress(root), o.rooms[root]
	var arrived []*freshRun
	if room != nil && room.progress.Edition != now.Edition {
		var err error
		if arrived, err = t.reread(root, room, now); err != nil {
			return err
		}
	}
	s, err := t.space(root)
	if err != nil {
		return err
	}
	s.arrived, s.requestsArrived = arrived, now.Requests != s.room.progress.Requests
	if now.Connections != s.room.progress.Connections || t.q.Updates() != s.room.updates { // a sweep may have removed rows
		s.room.updates = t.q.Updates()
		if err := s.dropReplaced(); err != nil {
			return err
		}
	}
	ended := o.replica.endedIn(root)
	s.removed = len(ended)
	for _, id := range ended {
		if err := s.q.RemoveConnection(s.Key, id); err != nil {
			return err
		}
	}
	return nil
}

// reread replaces the readings that other replicas have outdated, and returns the records that they added.
func (t *turn) reread(root protocol.Hash, room *room, now store.Progress) (arrived []*freshRun, err error) {
	read := &t.operator.read
	airdress, err := t.q.Airdress(root)
	if airdress == nil {
		return nil, err
	}
	read.airdresses[root] = airdress
	if stored := read.stored[airdress.Key]; stored != nil {
		*stored = now.Bytes
	}
	logs, err := t.q.LogsSince(airdress.Key, room.progress.Edition)
	if err != nil {
		return nil, err
	}
	left := intakeBytes
	for i := range logs {
		log, key := &logs[i], logKey{airdress.Key, logs[i].ID}
		before := read.logs[key]
		if read.logs[key] = log; room.size() == 0 {
			continue
		}
		head := log.LogHead
		if before != nil && before.Row != 0 && before.Seq >= log.Pruned && left > 0 {
			head.Seq = before.Seq
			err := t.q.Records(log.Row, before.Seq, log.Seq, func(records [][]byte) error {
				for part := range frameSized(records) {
					after := head.Seq
					head.Seq += uint64(len(part))
					run := &freshRun{log: head, after: after, frame: pushFrame(log.ID, part)}
					arrived, left = append(arrived, run), left-len(run.frame)
				}
				if left <= 0 {
					return errPageFull
				}
				return nil
			})
			if err == nil {
				continue
			} else if !errors.Is(err, errPageFull) {
				return nil, err
			}
		}
		arrived = append(arrived, &freshRun{log: log.LogHead})
	}
	return arrived, nil
}

// dropReplaced ends the connections that the database no longer lists.
func (s *space) dropReplaced() error {
	if s.room.size() == 0 {
		return nil
	}
	listed, err := s.q.ConnectionsTo(s.replica.id, s.Key)
	if err == nil {
		s.room.dropIf(func(c *connection) bool { return !listed[c.id()] })
	}
	return err
}

// share makes a space part of a replica's transaction.
func (s *space) share(r *replica, progress store.Progress) {
	s.replica, s.progress = r, progress
	// Time stands still while the database's clock makes up a step back. After a longer step than devices allow, it was wrong before.
	if progress.At.Sub(s.now) <= protocol.MaxClockSkew {
		s.now = max(s.now, progress.At)
	}
}

// list tells the other replicas of a connection.
func (s *space) list(c *connection) error {
	if s.replica == nil {
		return nil
	}
	s.replica.attend(c)
	s.deviceConnected = s.deviceConnected || c.caller.isDevice()
	return s.q.AddConnection(s.Airdress, store.Connection{ID: c.id(), Replica: s.replica.id, Device: c.caller.device, Run: c.caller.run, Process: c.caller.process})
}

// connectedRuns returns the run of each device that is connected to any replica.
func (s *space) connectedRuns() (map[protocol.ID]uint64, error) {
	runs := s.room.online()
	if s.replica == nil {
		return runs, nil
	}
	others, err := s.q.DevicesElsewhere(s.replica.id, s.Key)
	for _, other := range others {
		runs[other.Device] = other.Run
	}
	return runs, err
}

// saveProgress ends a replica's transaction in this space.
func (s *space) saveProgress() error {
	wakes := s.requestsChanged || len(s.addressees) > 0 // another replica is not told whom
	if s.replica == nil || !s.wrote && len(s.saved) == 0 && !wakes {
		return nil
	}
	p := &s.progress
	p.Edition, p.Bytes, p.At = p.Edition+1, *s.stored, s.now
	if wakes {
		p.Requests = p.Edition
	}
	if s.deviceConnected {
		p.Connections = p.Edition
	}
	logs := make([]int64, len(s.saved))
	for i, run := range s.saved {
		logs[i] = run.log.Row
	}
	return s.q.SaveProgress(s.replica.id, s.Airdress, *p, logs)
}

// publishArrived passes on what other replicas stored, which comes before what this transaction did.
func (s *space) publishArrived() {
	if s.replica == nil {
		return
	}
	s.room.progress = s.progress
	s.replica.removed(s.Root, s.removed)
	s.room.publish(s.access(), s.arrived, s.requestsArrived)
}
