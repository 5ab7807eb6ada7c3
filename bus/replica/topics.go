package replica

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// topicNames returns the users' topics that hold records, in order.
func (r *Replica) topicNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Values(r.names())), func(name string) bool { return strings.HasPrefix(name, "#") })
}

// Topics returns the names of the topics that hold items or that a present session follows.
func (r *Replica) Topics(ctx context.Context) ([]string, error) {
	sessions, err := r.Sessions(ctx)
	names := r.topicNames()
	for _, session := range sessions {
		names = append(names, session.Topics...)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return r.Admit(name) != nil })
	slices.Sort(names)
	return slices.Compact(names), err
}

// Policy returns a topic's rules, and the position of its last record.
func (r *Replica) Policy(topic string) (policy protocol.Policy, lastSeq uint64, err error) {
	log := r.logOf(topic)
	err = r.member.Consult(log, func(l *bus.Ledger) { policy = l.Policy })
	return policy, r.member.Head(log), err
}

// SetPolicy changes a topic's rules, on a phone, in answer to a request if there is one.
func (r *Replica) SetPolicy(ctx context.Context, w Writer, topic string, change protocol.PolicyChange, answers protocol.Code) error {
	const tries = 3
	for try := 1; ; try++ {
		act := &protocol.Act{Verb: protocol.SetPolicy}
		err := r.member.Consult(r.logOf(topic), func(l *bus.Ledger) { act.Policy, act.Expect = l.Policy.With(change), l.PolicySource.Seq })
		if err == nil {
			_, err = r.write(ctx, w, bus.Payload{Kind: bus.KindPolicy, Topic: topic}, act, answers)
		}
		if try == tries || !fault.Is(err, fault.StateVersionConflict) {
			return err
		}
	}
}

// Prune writes the checkpoints that let everybody delete the items which have passed their retention.
func (r *Replica) Prune(ctx context.Context, w Writer) (failures error) {
	for log, name := range r.names() {
		failures = errors.Join(failures, r.member.PruneLost(log))
		for ctx.Err() == nil {
			act, err := r.member.Checkpoint(log)
			if act != nil {
				_, err = r.write(ctx, w, bus.Payload{Kind: bus.KindCheckpoint, Topic: name}, act, protocol.Code{})
			}
			if failures = errors.Join(failures, err); act == nil || err != nil {
				break
			}
		}
	}
	return failures
}

// Pruned implements member.Pruner.
func (r *Replica) Pruned(b *vault.Batch, log protocol.LogID, through uint64) error {
	r.mu.Lock()
	t := r.topic(log)
	name := t.name
	clear(t.notes)
	if name == bus.Directory {
		r.forgetSessions(b)
	}
	r.mu.Unlock()
	if err := r.office.pruned(b, name, through); err != nil {
		return err
	}
	return vault.Under(r.member.Vault(), vault.Threads.Key(log[:]), func(id []byte, reply uint64) bool {
		if reply <= through {
			b.Delete(vault.Threads.Key(id))
		}
		return binary.BigEndian.Uint64(id[len(log):]) <= through
	})
}
