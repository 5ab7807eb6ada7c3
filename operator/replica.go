package operator

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// retryPause is how long a replica waits for a database that is away.
const retryPause = 250 * time.Millisecond

// replica is what an operator has besides, if others may be serving its database.
// Every transaction first takes in what they did (takeIn), so a hint only brings that forward.
type replica struct {
	id   store.Replica
	wake chan struct{}
	// serverStarted belongs to the sequencer.
	serverStarted int64
	// questions holds a channel for each store.Hint.Question that waits for its answer.
	questions sync.Map

	mu sync.Mutex // guards the fields below
	// stale is the airdresses that need a transaction, and ended the connections that the database still lists.
	stale map[protocol.Hash]bool
	ended map[protocol.Hash][]protocol.ID
	// attended counts the connections of each airdress.
	attended map[protocol.Hash]int
}

func newReplica() *replica {
	id := protocol.RandomID()
	return &replica{
		id: store.Replica(binary.BigEndian.Uint64(id[:]) >> 1), wake: make(chan struct{}, 1),
		stale: map[protocol.Hash]bool{}, ended: map[protocol.Hash][]protocol.ID{}, attended: map[protocol.Hash]int{},
	}
}

// databaseClock returns a clock by which all replicas agree, whatever their machines' say.
func databaseClock(db *store.Store, own func() time.Time) func() time.Time {
	return func() time.Time { return own().Add(db.ClockAhead()) }
}

// startReplica returns once the other replicas can see this one.
func (o *Operator) startReplica() error {
	first := make(chan error, 1)
	o.running.Go(o.keepUp)
	o.running.Go(func() {
		for started := false; ; {
			attending := false
			err := o.store.Attend(o.life, o.replica.id, func() {
				if attending = true; started {
					o.log.Info("the database is back")
				} else {
					first <- nil
				}
				started = true
				o.replica.markAllStale()
			}, o.hear)
			if !started {
				first <- err
				return
			} else if attending && o.life.Err() == nil {
				o.log.Error("the connection to the database is lost", "error", err)
			}
			if !o.pause(retryPause) {
				return
			}
		}
	})
	return <-first
}

// pause reports whether the operator still runs after it.
func (o *Operator) pause(d time.Duration) bool {
	select {
	case <-o.life.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// hear never waits.
func (o *Operator) hear(hint store.Hint) {
	switch {
	case hint.Question == protocol.ID{}:
		o.replica.markStale(hint.Airdress)
	case hint.Answers == nil:
		o.running.Go(func() {
			hint.Answers = new(o.presentAs(presence{hint.Airdress, hint.Device}).answers())
			if err := o.store.Tell(hint.From, hint); err != nil {
				o.log.Error("answering another replica failed", "error", err)
			}
		})
	default:
		if asker, waits := o.replica.questions.LoadAndDelete(hint.Question); waits {
			asker.(chan bool) <- *hint.Answers
		}
	}
}

// answersElsewhere reports whether another process with the caller's key is connected to another replica, and answers there.
func (c *connection) answersElsewhere() (bool, error) {
	o := c.operator
	if o.replica == nil {
		return false, nil
	}
	other, err := o.store.DeviceElsewhere(o.replica.id, c.caller.airdress, c.caller.device)
	if other == nil || other.Process == c.caller.process {
		return false, err
	}
	question, answer := protocol.RandomID(), make(chan bool, 1)
	o.replica.questions.Store(question, answer)
	defer o.replica.questions.Delete(question)
	if err := o.store.Tell(other.Replica, store.Hint{Airdress: c.caller.airdress, Question: question, From: o.replica.id, Device: c.caller.device}); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(c.life, pingPatience+time.Second)
	defer cancel()
	select {
	case answers := <-answer:
		return answers, nil
	case <-ctx.Done():
		return false, nil
	}
}

func (r *replica) markStale(root protocol.Hash) {
	r.mu.Lock()
	r.stale[root] = true
	r.mu.Unlock()
	r.rouse()
}

func (r *replica) markAllStale() {
	r.mu.Lock()
	for root := range r.attended {
		r.stale[root] = true
	}
	r.mu.Unlock()
	r.rouse()
}

func (r *replica) rouse() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// attend counts a connection for as long as it lasts, and then has its row removed.
func (r *replica) attend(c *connection) {
	root := c.caller.airdress
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attended[root]++
	context.AfterFunc(c.life, func() {
		r.mu.Lock()
		if r.attended[root]--; r.attended[root] == 0 {
			delete(r.attended, root)
		}
		r.ended[root] = append(r.ended[root], c.id())
		r.mu.Unlock()
		r.markStale(root)
	})
}

// endedIn returns an airdress's ended connections. They stay listed until removed says that their rows are gone.
func (r *replica) endedIn(root protocol.Hash) []protocol.ID {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ended[root]
}

func (r *replica) removed(root protocol.Hash, count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended[root] = r.ended[root][count:]; len(r.ended[root]) == 0 {
		delete(r.ended, root)
	}
}

// keepUp gives each stale airdress a transaction. Hints that come meanwhile share the next.
func (o *Operator) keepUp() {
	r := o.replica
	for {
		select {
		case <-o.life.Done():
			return
		case <-r.wake:
		}
		r.mu.Lock()
		stale := r.stale
		r.stale = map[protocol.Hash]bool{}
		r.mu.Unlock()

		var all sync.WaitGroup
		var failed atomic.Bool
		for root := range stale {
			all.Go(func() {
				if errors.Is(o.refresh(o.life, root), errNoAnswer) {
					failed.Store(true)
					r.markStale(root)
				}
			})
		}
		if all.Wait(); failed.Load() && !o.pause(retryPause) {
			return
		}
	}
}

// refresh returns once this replica's room has all that others had stored in an airdress before the call.
func (o *Operator) refresh(ctx context.Context, root protocol.Hash) error {
	if o.replica == nil {
		return nil
	}
	_, err := inTurn(ctx, o, root, func(*turn) (protocol.None, error) { return protocol.None{}, nil })
	return err
}
