package operator

import (
	"errors"
	"iter"
	"sync"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// backlogBytes bounds the fresh records queued for one reader. One that falls
// further behind is served from the database instead, and holds nobody up.
const backlogBytes = 8 << 20

// leastRunBytes is what a run without a frame counts as.
const leastRunBytes = 256

// maxOvertakes bounds how often a reader starts over because checkpoints moved a log's base.
const maxOvertakes = 64

// freshRun is records that were just stored, encoded once for all readers. One without a frame only says where a log now ends.
type freshRun struct {
	log   store.LogHead
	after uint64
	frame []byte
}

// feed writes to one connection, in order: each log's records once, every log
// after those it depends on, and a reply after all that was stored before it.
type feed struct {
	to   *connection
	wake chan struct{}

	mu            sync.Mutex // guards the fields in this group
	queue         []func() error
	backlog       int
	following     bool
	rescanQueued  bool
	requestsNoted bool

	// These belong to run's goroutine.
	airdress store.Key
	room     *room
	topics   bool
	cursors  map[protocol.LogID]uint64
	// current means that the device has been in good standing since its last rescan.
	current bool
}

func newFeed(to *connection) *feed {
	return &feed{to: to, wake: make(chan struct{}, 1), cursors: map[protocol.LogID]uint64{}}
}

func (f *feed) run() error {
	if err := f.to.write(protocol.Encode(f.to.challenge)); err != nil {
		return err
	}
	for {
		select {
		case <-f.to.life.Done():
			return f.to.life.Err()
		case <-f.wake:
		}
		f.mu.Lock()
		queue := f.queue
		f.queue, f.backlog = nil, 0
		f.mu.Unlock()
		if err := f.to.cork.Around(func() error { return f.sendAll(queue) }); err != nil {
			return err
		}
	}
}

func (f *feed) sendAll(queue []func() error) error {
	for _, send := range queue {
		err := send()
		for tries := 0; errors.Is(err, store.ErrPruned) && tries < maxOvertakes; tries++ {
			err = f.rescan() // a checkpoint overtook the reader
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// enqueue needs f.mu.
func (f *feed) enqueue(send func() error) {
	f.queue = append(f.queue, send)
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *feed) reply(number uint64, out outcome, weight int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.enqueue(func() error {
		defer f.to.inFlight.Release(weight)
		frame := protocol.Frame{Number: number, Fault: out.fault}
		if out.fault == nil {
			frame.Result = protocol.Encode(out.result)
		}
		if err := f.to.write(protocol.Encode(frame)); err != nil {
			return err
		}
		select {
		case <-f.to.admitted:
			if frame.Fault == nil || frame.Fault.Code != fault.NotSignedIn {
				return nil
			}
		default:
		}
		return errNothingMore
	})
}

var errNothingMore = fault.New(fault.NotSignedIn, "the caller has had its only answer")

// follow starts the push. It is called within a transaction, so it only notes the wish.
func (f *feed) follow(s *space, wish protocol.Follow) {
	f.mu.Lock()
	defer f.mu.Unlock()
	airdress, room := s.Key, s.room
	f.following, f.rescanQueued = true, true
	f.enqueue(func() error {
		f.airdress, f.room, f.topics = airdress, room, wish.Topics
		for log, after := range wish.After {
			f.cursors[log] = after
		}
		return f.rescan()
	})
}

func (f *feed) offer(runs []*freshRun, requestsChanged bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.following {
		return
	}
	for _, run := range runs {
		if f.backlog += max(len(run.frame), leastRunBytes); f.backlog <= backlogBytes {
			f.enqueue(func() error { return f.forward(run) })
		} else if !f.rescanQueued {
			f.rescanQueued = true
			f.enqueue(f.rescan)
		}
	}
	if requestsChanged && !f.requestsNoted {
		f.requestsNoted = true
		f.enqueue(func() error {
			f.clear(&f.requestsNoted)
			return f.to.write(protocol.Encode(protocol.Frame{RequestsChanged: true}))
		})
	}
}

func (f *feed) clear(flag *bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	*flag = false
}

// rescan sends all that the database holds beyond the cursors.
func (f *feed) rescan() error {
	f.clear(&f.rescanQueued)
	heads, err := f.to.operator.store.LogHeads(f.airdress)
	if err == nil {
		// Who may read those records can have changed with them, on another replica.
		err = f.to.operator.refresh(f.to.life, f.to.caller.airdress)
	}
	if err != nil {
		return err
	}
	f.current = true
	for _, head := range heads {
		if err := f.catchUp(head); err != nil {
			return err
		}
	}
	f.checkStanding()
	return nil
}

// forward sends a fresh run as it is, if it is just what the reader needs next.
func (f *feed) forward(run *freshRun) error {
	if run.log.ID == protocol.RosterLog && !f.current {
		return f.rescan()
	}
	stretches, err := f.readable(run.log)
	if err != nil || len(stretches) == 0 {
		return err
	}
	if last := stretches[len(stretches)-1]; run.frame == nil || f.cursors[run.log.ID] != run.after || last.First > run.after+1 || last.Last < run.log.Seq {
		return f.catchUp(run.log)
	}
	f.cursors[run.log.ID] = run.log.Seq
	return f.to.write(run.frame)
}

// catchUp sends from the database what the reader may have of one log, up to a head.
func (f *feed) catchUp(log store.LogHead) error {
	if f.cursors[log.ID] >= log.Seq {
		return nil
	}
	stretches, err := f.readable(log)
	if err != nil {
		return err
	}
	if len(stretches) > 0 && f.cursors[log.ID] < log.Pruned {
		if err := f.sendBase(log); err != nil {
			return err
		}
	}
	for _, stretch := range stretches {
		f.cursors[log.ID] = max(f.cursors[log.ID], min(stretch.First-1, log.Seq))
		err := f.to.operator.store.Records(log.Row, f.cursors[log.ID], min(stretch.Last, log.Seq), func(records [][]byte) error {
			last, err := protocol.Decode[protocol.Record](records[len(records)-1])
			if err != nil {
				return err
			}
			f.cursors[log.ID] = last.Seq
			return f.sendInParts(records, func(part [][]byte) protocol.Frame { return protocol.Frame{Log: log.ID, Records: part} })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *feed) sendInParts(records [][]byte, frame func(part [][]byte) protocol.Frame) error {
	for part := range frameSized(records) {
		if err := f.to.write(protocol.Encode(frame(part))); err != nil {
			return err
		}
	}
	return nil
}

// sendBase moves a reader to where a pruned topic starts. It returns store.ErrPruned if that has moved again.
func (f *feed) sendBase(log store.LogHead) error {
	db := f.to.operator.store
	err := db.Kept(log.Row, func(records [][]byte) error {
		return f.sendInParts(records, func(part [][]byte) protocol.Frame { return protocol.Frame{Log: log.ID, Kept: part} })
	})
	if err != nil {
		return err
	}
	base, err := db.Base(log.Row)
	if err != nil {
		return err
	}
	if base.Snapshot.Chain.Head.Seq != log.Pruned {
		return store.ErrPruned
	}
	f.cursors[log.ID] = log.Pruned
	return f.to.write(protocol.Encode(protocol.Frame{Log: log.ID, Base: &protocol.Base{Snapshot: protocol.Encode(base.Snapshot), Checkpoint: base.Checkpoint}}))
}

func (f *feed) checkStanding() {
	now := protocol.At(f.to.operator.now())
	f.current = f.current && f.room.access().standing(f.to.caller.device, now).Good()
}

// readable returns the stretches of a log that the reader may have. Without
// good standing that is the roster alone, and only up to its own revocation.
func (f *feed) readable(log store.LogHead) ([]store.Seat, error) {
	f.checkStanding()
	whole := store.Seat{First: 1, Last: store.Unending}
	switch kind := log.ID.Kind(); {
	case kind == protocol.RosterKind:
		if device := f.room.access().roster.Device(f.to.caller.device); device != nil && device.RevokedBy() != 0 {
			whole.Last = device.RevokedBy()
		}
	case !f.current, kind == protocol.TopicKind && !f.topics:
		return nil, nil
	case kind == protocol.ConversationKind:
		return f.to.operator.store.Seats(f.airdress, protocol.Selection{Conversation: log.ID, Device: f.to.caller.device})
	}
	return []store.Seat{whole}, nil
}

func pushFrame(log protocol.LogID, records [][]byte) []byte {
	return protocol.Encode(protocol.Frame{Log: log, Records: records})
}

// frameSized splits records into parts that each suit one frame.
func frameSized(records [][]byte) iter.Seq[[][]byte] {
	return func(yield func([][]byte) bool) {
		start, size := 0, 0
		for i, record := range records {
			size += len(record)
			if full := size >= protocol.FrameTarget || i+1-start == protocol.MaxBatch; full || i+1 == len(records) {
				if !yield(records[start : i+1]) {
					return
				}
				start, size = i+1, 0
			}
		}
	}
}
