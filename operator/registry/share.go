package registry

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// Guests are rationed by time, so that the sealed lane keeps the rest however many call, and whatever their calls cost.
const (
	// timeShare is of each second, and timeBurst is what can be saved up.
	timeShare = 200 * time.Millisecond
	timeBurst = time.Second
	// readers leaves most of the database's connections to others.
	readers = 2
	// maxWritesAtOnce bounds the guests' part of one transaction.
	maxWritesAtOnce = 16
)

var (
	errBusy     = fault.New(fault.LimitReached, "the registry is busy").WithHint("wait a moment, and try again")
	errNoAnswer = fault.New(fault.OutcomeUnknown, "the registry could not finish the call").WithHint("try again; a message with the same id lands once")
)

// share lets a few work at once, for timeShare between them.
type share struct {
	places chan struct{}
	budget *rate.Limiter
}

func newShare(places int) *share {
	return &share{places: make(chan struct{}, places), budget: rate.NewLimiter(rate.Limit(timeShare.Microseconds()), int(timeBurst.Microseconds()))}
}

// enter waits for a place. leave, which may be called twice, frees it once the time that was taken has been earned.
func (s *share) enter(ctx context.Context) (leave func(), err error) {
	select {
	case s.places <- struct{}{}:
	case <-ctx.Done():
		return nil, errBusy
	}
	began := time.Now()
	return sync.OnceFunc(func() {
		taken := min(time.Since(began), timeBurst)
		time.AfterFunc(s.budget.ReserveN(time.Now(), int(taken.Microseconds())).Delay(), func() { <-s.places })
	}), nil
}

// write is a change that waits for its turn. Its step refuses with a fault before it changes anything, or succeeds.
type write struct {
	life context.Context
	step func(*Tx) error
	done chan error
}

// update returns after the fsync.
func (r *Registry) update(ctx context.Context, step func(*Tx) error) error {
	w := &write{life: ctx, step: step, done: make(chan error, 1)}
	select {
	case r.writes <- w:
	case <-ctx.Done():
		return errBusy
	}
	select {
	case err := <-w.done:
		return err
	case <-ctx.Done():
	case <-r.life.Done():
	}
	return errNoAnswer
}

// keepWriting is the guests' one caller of the operator's sequencer.
func (r *Registry) keepWriting() {
	for {
		var batch []*write
		select {
		case first := <-r.writes:
			batch = append(batch, first)
		case <-r.life.Done():
			return
		}
		leave, err := r.writing.enter(r.life)
		if err != nil {
			return
		}
		for len(batch) < maxWritesAtOnce && len(r.writes) > 0 {
			batch = append(batch, <-r.writes)
		}
		r.commit(batch)
		leave()
	}
}

func (r *Registry) commit(batch []*write) {
	outcomes := make([]error, len(batch))
	err := r.Operator.Transact(r.life, func(q store.Queries, now protocol.Time) error {
		tx, err := r.In(q, now)
		for i := 0; err == nil && i < len(batch); i++ {
			if outcomes[i] = errNoAnswer; batch[i].life.Err() == nil {
				outcomes[i] = batch[i].step(tx)
			}
			if outcomes[i] != nil && fault.From(outcomes[i]).Code == fault.Internal {
				err = outcomes[i]
			}
		}
		return err
	})
	for i, w := range batch {
		if err != nil {
			w.done <- errNoAnswer
		} else {
			w.done <- outcomes[i]
		}
	}
}

// flights counts the requests that are being served, so that one caller's slow ones leave room for others.
type flights struct {
	mu  sync.Mutex // guards the fields below
	all int
	of  map[string]int
}

// enter reports whether there is room. If so, leave must follow.
func (f *flights) enter(caller string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.all >= airc.MaxInFlight || f.of[caller] >= airc.CallerInFlight {
		return false
	} else if f.of == nil {
		f.of = map[string]int{}
	}
	f.all++
	f.of[caller]++
	return true
}

func (f *flights) leave(caller string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.all--
	if f.of[caller]--; f.of[caller] == 0 {
		delete(f.of, caller)
	}
}

// rates counts requests by whoever makes them.
type rates struct {
	mu       sync.Mutex // guards limiters
	limiters map[string]*rate.Limiter
}

// pay counts one request, and returns how many more would be taken at once.
func (r *rates) pay(who string, perSecond int) (left int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	limiter := r.limiters[who]
	if limiter == nil {
		if r.limiters == nil || len(r.limiters) > 2*airc.MaxHandles {
			r.limiters = map[string]*rate.Limiter{} // which forgives one burst, and bounds the memory
		}
		limiter = rate.NewLimiter(rate.Limit(perSecond), perSecond*airc.BurstSeconds)
		r.limiters[who] = limiter
	}
	if !limiter.Allow() {
		return 0, fault.New(fault.LimitReached, "this caller is past its limit of %d such requests a second", perSecond).WithHint("wait a moment")
	}
	return int(limiter.Tokens()), nil
}
