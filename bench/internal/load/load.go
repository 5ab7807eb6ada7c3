package load

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Write makes one write and returns once it is acknowledged. It must not keep body.
type Write func(ctx context.Context, body []byte) error

// Load is writers that each have one write in flight. Its runs continue one another.
type Load struct {
	ledger  *Ledger
	writers []*writer
}

type writer struct {
	write Write
	index int
	body  []byte
	made  int
}

func (w *writer) next(ctx context.Context) error {
	stamp(w.body, w.index, uint64(w.made))
	w.made++
	return w.write(ctx, w.body)
}

// New returns the load of some writers, whose second reader reports to ledger.
func New(ledger *Ledger, writes ...Write) *Load {
	l := &Load{ledger: ledger}
	for i, write := range writes {
		l.writers = append(l.writers, &writer{write: write, index: i, body: ledger.newBody()})
	}
	return l
}

func (l *Load) made() (total int) {
	for _, w := range l.writers {
		total += w.made
	}
	return total
}

// Result is what a run did.
type Result struct {
	Writes int
	// Elapsed ends when the last write has been both acknowledged and delivered.
	Elapsed time.Duration
	// Delay is the median from a write's start to its delivery. Only OneByOne measures it.
	Delay time.Duration
}

// PerSecond is the rate of writes.
func (r Result) PerSecond() float64 { return float64(r.Writes) / r.Elapsed.Seconds() }

// Limit says whether another write may start. It is safe for concurrent use.
type Limit func() bool

// For allows writes for a time from now.
func For(d time.Duration) Limit {
	end := time.Now().Add(d)
	return func() bool { return time.Now().Before(end) }
}

// Times allows a number of writes.
func Times(n int) Limit {
	var started atomic.Int64
	return func() bool { return started.Add(1) <= int64(n) }
}

// Flood runs all writers at once.
func (l *Load) Flood(ctx context.Context, more Limit) (Result, error) {
	before, start := l.made(), time.Now()
	group, writing := errgroup.WithContext(ctx)
	for _, w := range l.writers {
		group.Go(func() (err error) {
			for err == nil && more() {
				err = w.next(writing)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	_, err := l.ledger.Await(ctx, l.made())
	return Result{Writes: l.made() - before, Elapsed: time.Since(start)}, err
}

// OneByOne has the writers take turns. A write starts once the last is acknowledged and delivered.
func (l *Load) OneByOne(ctx context.Context, more Limit) (Result, error) {
	var delays []time.Duration
	start := time.Now()
	for len(delays) == 0 || more() {
		sent := time.Now()
		if err := l.writers[len(delays)%len(l.writers)].next(ctx); err != nil {
			return Result{}, err
		}
		delivered, err := l.ledger.Await(ctx, l.made())
		if err != nil {
			return Result{}, err
		}
		delays = append(delays, delivered.Sub(sent))
	}
	return Result{Writes: len(delays), Elapsed: time.Since(start), Delay: Median(delays)}, nil
}

// Median returns the median of at least one value.
func Median[T time.Duration | float64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Millis returns a duration in milliseconds.
func Millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// MicrosEach returns each write's share of a duration, in microseconds.
func (r Result) MicrosEach(d time.Duration) float64 { return 1000 * Millis(d) / float64(r.Writes) }
