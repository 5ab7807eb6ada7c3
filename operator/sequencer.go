package operator

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// maxJobsAtOnce bounds one transaction, and the queue in front of it.
const maxJobsAtOnce = 256

// step is the part of a call that needs the database. It either refuses with a
// fault before it has changed anything, or succeeds. Any other error undoes the
// whole transaction.
type step func(*turn) (result any, err error)

// job is a call that waits for its turn.
type job struct {
	step step
	// airdress is the only one whose space the step may enter. It is zero for none.
	airdress protocol.Hash
	// life ends when nobody waits for the answer, and drop tells the caller that none will come.
	life context.Context
	drop func()
	// answer is called after the transaction's fsync. It must not block.
	answer func(outcome)
}

type outcome struct {
	result any
	fault  *fault.Error
}

// inTurn runs a step for a caller within this process.
func inTurn[R any](ctx context.Context, o *Operator, airdress protocol.Hash, step func(*turn) (R, error)) (result R, err error) {
	ctx, drop := context.WithCancel(ctx)
	defer drop()
	defer context.AfterFunc(o.life, drop)()
	answered := make(chan outcome, 1)
	select {
	case o.jobs <- job{step: func(t *turn) (any, error) { return step(t) }, airdress: airdress, life: ctx, drop: drop, answer: func(out outcome) { answered <- out }}:
	case <-ctx.Done():
	}
	select {
	case out := <-answered:
		if out.fault != nil {
			return result, out.fault
		}
		return out.result.(R), nil
	case <-ctx.Done():
		return result, errNoAnswer
	}
}

var errNoAnswer = fault.New(fault.OutcomeUnknown, "the operator could not finish the call")

// turn is one transaction, shared by every job that was waiting when it began.
type turn struct {
	operator *Operator
	q        store.Queries
	now      protocol.Time
	// roots is the jobs' airdresses, which no other replica changes meanwhile.
	roots  []protocol.Hash
	spaces map[protocol.Hash]*space
}

// sequence is the group commit: it runs all waiting jobs in one transaction,
// and only after its fsync fans the records out and then answers.
func (o *Operator) sequence() {
	for {
		var batch []job
		select {
		case <-o.life.Done():
			return
		case first := <-o.jobs:
			batch = append(batch, first)
		}
		for len(batch) < maxJobsAtOnce && len(o.jobs) > 0 {
			batch = append(batch, <-o.jobs)
		}
		o.run(batch)
	}
}

func (o *Operator) run(batch []job) {
	t := &turn{operator: o, spaces: map[protocol.Hash]*space{}}
	for _, job := range batch {
		if !slices.Contains(t.roots, job.airdress) {
			t.roots = append(t.roots, job.airdress)
		}
	}
	replies, began := make([]outcome, len(batch)), time.Now()
	err := o.update(t.roots, func(q store.Queries) (err error) {
		t.q, t.now = q, protocol.At(o.now())
		if err := o.read.check(q); err != nil {
			return err
		}
		if o.replica != nil {
			if err := t.takeIn(); err != nil {
				return err
			}
		}
		for i, job := range batch {
			if replies[i], err = t.run(job); err != nil {
				return err
			}
		}
		for _, s := range t.spaces {
			if err := s.save(); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		// The transaction may be on disk all the same. Everyone it concerns
		// dials again, reads the truth and repeats what is missing.
		o.log.Error("a transaction failed", "error", err)
		o.counters.failures.Add(1)
		clear(o.ledgers)
		o.read.forget()
		for _, job := range batch {
			job.drop()
		}
		for _, s := range t.spaces {
			s.room.dropAll()
		}
		return
	}
	o.counters.count(t, len(batch), time.Since(began))
	for _, s := range t.spaces {
		if s.publish(); s.pruned && o.replica == nil { // PostgreSQL frees its own space
			o.sweepSoon()
		}
		if s.lettersDue {
			o.forwardSoon()
		}
		if s.forPhones {
			o.wakePhones(s)
		}
	}
	for i, job := range batch {
		job.answer(replies[i])
	}
}

func (t *turn) run(job job) (out outcome, err error) {
	select {
	case <-job.life.Done():
		// Nothing from a dropped connection may land after its successor has caught up.
		return outcome{fault: errNoAnswer}, nil
	default:
	}
	writes := t.q.Writes()
	out.result, err = job.step(t)
	if t.q.Writes() != writes && t.spaces[job.airdress] != nil {
		t.spaces[job.airdress].wrote = true
	}
	out.fault, err = refusal(err)
	return out, err
}

// refusal tells a fault, which is an answer, from a failure of the operator's own.
func refusal(err error) (*fault.Error, error) {
	if refused, ok := errors.AsType[*fault.Error](err); ok {
		return refused, nil
	}
	return nil, err
}
