package member

import (
	"sync"
	"time"

	"github.com/airdress/airdress/internal/protocol"
)

// A batch costs one signature, one fsync and one commit on each reader, whatever
// its size. So a busy device sends its writes as two halves that take turns: one
// is sealed while the other waits for its fsync. A lone write never waits.
const (
	batchesInFlight = 2
	// longestLinger is how long writes wait for others that are expected and do not come.
	longestLinger = time.Millisecond
)

// outbox gathers the writes of one connection into batches.
type outbox struct {
	// ready gets a signal when a batch may be due.
	ready chan struct{}

	mu      sync.Mutex // guards the fields below
	waiting []*submission
	// batches and flying count what has been sent and not answered.
	batches, flying int
	// crowd is the most writes that were under way at once, since some last lingered in vain.
	crowd int
}

func (o *outbox) add(s *submission) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting = append(o.waiting, s)
	o.crowd = max(o.crowd, len(o.waiting)+o.flying)
	if len(o.waiting) == 1 || o.full() {
		o.signal()
	}
}

func (o *outbox) full() bool {
	return len(o.waiting) >= min(o.crowd/batchesInFlight, protocol.MaxBatch)
}

func (o *outbox) signal() {
	select {
	case o.ready <- struct{}{}:
	default:
	}
}

// next waits until a batch is due, or done is closed. The caller must report it answered.
func (o *outbox) next(done <-chan struct{}) []*submission {
	var linger <-chan time.Time
	for lingered := false; ; {
		batch, short := o.take(lingered)
		if batch != nil {
			return batch
		}
		if short && linger == nil {
			linger = time.After(longestLinger)
		}
		select {
		case <-o.ready:
		case <-linger:
			lingered = true
		case <-done:
			return nil
		}
	}
}

// take returns a batch if one is due. short means that only its size holds it back, and no answer will change that.
func (o *outbox) take(lingered bool) (batch []*submission, short bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.waiting) == 0 || o.batches == batchesInFlight {
		return nil, false
	}
	if !o.full() {
		if !lingered {
			return nil, o.batches == 0
		}
		o.crowd = len(o.waiting) + o.flying
	}
	count := 0
	for size := 0; count < len(o.waiting) && count < protocol.MaxBatch && size < protocol.FrameTarget; count++ {
		size += o.waiting[count].size
	}
	batch, o.waiting = o.waiting[:count:count], o.waiting[count:]
	o.batches, o.flying = o.batches+1, o.flying+count
	return batch, false
}

func (o *outbox) answered(batch []*submission) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.batches, o.flying = o.batches-1, o.flying-len(batch)
	o.signal()
}
