package replica

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
)

// Change is a compare-and-set. A nil Value deletes the key.
type Change struct {
	Topic, Key string
	Value      []byte
	IfVersion  uint64
	Fence      string
}

// Set makes a change if the key has the expected version. The new version is the write's position.
func (r *Replica) Set(ctx context.Context, w Writer, c Change) (Written, error) {
	act := &protocol.Act{Verb: protocol.Put, Expect: c.IfVersion}
	if c.Value == nil {
		act.Verb = protocol.Delete
	}
	return r.write(ctx, w, bus.Payload{Kind: bus.KindState, Topic: c.Topic, Name: c.Key, Data: c.Value, Fence: c.Fence}, act, protocol.Code{})
}

// Get returns a key's value, which is nil if there is none.
func (r *Replica) Get(topic, key string) (bus.Entry, json.RawMessage, error) {
	log, hash := r.logOf(topic), r.member.BusKeys().StateKey(topic, key)
	for earlier := (protocol.Head{}); ; {
		var head protocol.Head
		if err := r.member.Consult(log, func(l *bus.Ledger) { head = l.State[hash] }); err != nil || head.Seq == 0 {
			return bus.Entry{Key: key}, nil, err
		}
		var p *bus.Payload
		var at protocol.Time
		if err := r.member.Sources(log, []protocol.Head{head}, func(e *member.Entry) { p, at = r.verify(e), e.At }); err != nil {
			return bus.Entry{}, nil, err
		}
		if p != nil {
			return bus.Entry{Key: key, Version: head.Seq, Writer: p.From, WrittenAt: at.UTC()}, p.Data, nil
		}
		if head == earlier {
			return bus.Entry{}, nil, fault.New(fault.Unverified, "the key's value, at version %d, failed verification", head.Seq).
				WithHint("put a new value with that version")
		}
		earlier = head // it may have been replaced and pruned meanwhile
	}
}

// List returns a topic's keys, in order.
func (r *Replica) List(topic string) ([]bus.Entry, error) {
	var sources []source
	err := r.member.Consult(r.logOf(topic), func(l *bus.Ledger) {
		for name, head := range l.State {
			sources = append(sources, source{name: name, head: head})
		}
	})
	if err != nil {
		return nil, err
	}
	notes, err := r.notes(topic, sources)
	entries := make([]bus.Entry, len(notes))
	for i, n := range notes {
		entries[i] = bus.Entry{Key: n.name, Version: sources[i].head.Seq, Writer: n.from, WrittenAt: n.at.UTC()}
	}
	slices.SortFunc(entries, func(a, b bus.Entry) int { return cmp.Compare(a.Key, b.Key) })
	return entries, err
}
