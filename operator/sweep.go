package operator

import (
	"errors"
	"time"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// sweep deletes what has expired and gives free space back to the disk: hourly, and
// after each pruning. It works in short steps, between which the sequencer has its turns.
func (o *Operator) sweep() {
	for {
		more := false
		err := o.store.Update(func(q store.Queries) (err error) {
			more, err = q.Sweep(protocol.At(o.now()))
			return err
		})
		if err == nil && !more {
			more, err = o.store.Shrink()
		}
		pause := time.Hour
		switch {
		case errors.Is(err, store.ErrInUse):
			pause = time.Second
		case err != nil:
			o.log.Error("sweeping the database failed", "error", err)
		case more:
			pause = time.Millisecond
		}
		select {
		case <-o.life.Done():
			return
		case <-o.pruned:
		case <-time.After(pause):
		}
	}
}

// sweepSoon never waits.
func (o *Operator) sweepSoon() {
	select {
	case o.pruned <- struct{}{}:
	default:
	}
}
