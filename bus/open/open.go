// Package open reads open topics for those who have no device: sign-ins and
// hosted assistants. It verifies each item against the roster. It does not see the
// sealed items between, so it cannot tell if the operator leaves items out, or repeats them in another read.
package open

import (
	"cmp"
	"context"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Source is an operator, as a reader without a device reaches it.
type Source interface {
	Roster() *roster.Roster
	OpenTopics(ctx context.Context) ([]protocol.OpenTopic, error)
	ReadOpen(ctx context.Context, want protocol.ReadOpen) (protocol.OpenPage, error)
}

// Topic is a topic that a phone has opened.
type Topic struct {
	Name    string
	Log     protocol.LogID
	Policy  protocol.Policy
	LastSeq uint64

	source Source
}

// Topics is the open topics, by name.
type Topics []*Topic

type verified struct {
	protocol.Record
	header  *protocol.Header
	payload *bus.Payload
}

func verify(known *roster.Roster, encoded []byte, verifier *protocol.Verifier) (v verified, err error) {
	if v.Record, err = protocol.Decode[protocol.Record](encoded); err == nil {
		v.header, err = v.Item.Open()
	}
	if err == nil && (v.header.Airdress != known.Airdress() || v.header.Kind != protocol.KindOpen) {
		err = fault.New(fault.Unverified, "it is no open item of this airdress")
	}
	if err == nil {
		err = known.Vouches(v.header, &v.Record, verifier)
	}
	if err == nil {
		v.payload, err = bus.Decode(v.header, v.Item.Body)
	}
	return v, err
}

// List returns the topics for which the operator shows a phone's signed policy.
func List(ctx context.Context, source Source) (topics Topics, err error) {
	listed, err := source.OpenTopics(ctx)
	known := source.Roster()
	for _, one := range listed {
		v, err := verify(known, one.Policy, new(protocol.Verifier))
		if err != nil || !known.IsPhone(v.header.Device) || !v.header.Does(protocol.SetPolicy) || !v.header.Act.Policy.Open {
			return nil, fault.New(fault.OperatorDishonest, "the operator lists an open topic that no phone has opened")
		}
		topics = append(topics, &Topic{Name: v.payload.Topic, Log: v.header.Log, Policy: v.header.Act.Policy, LastSeq: one.LastSeq, source: source})
	}
	slices.SortFunc(topics, func(a, b *Topic) int { return cmp.Compare(a.Name, b.Name) })
	return topics, err
}

// Named returns the topic that a person means, or bus.ErrSealed.
func (all Topics) Named(text string) (*Topic, error) {
	name, err := bus.ParseTopic(text)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(all, func(t *Topic) bool { return t.Name == name }); i >= 0 {
		return all[i], nil
	}
	return nil, bus.ErrSealed
}

// Find returns the item with an id, and its topic.
func (all Topics) Find(ctx context.Context, id protocol.ID) (topic *Topic, found bus.Item, err error) {
	if i := slices.IndexFunc(all, func(t *Topic) bool { return bus.InLog(id, t.Log) }); i >= 0 {
		topic = all[i]
		_, err = topic.Scan(ctx, bus.SeqOf(id)-1, func(item *bus.Item, _ *bus.Refusal) bool {
			if item != nil {
				found = *item
			}
			return false
		})
	}
	if err == nil && (topic == nil || found.ID != id) {
		err = bus.NoSuchItem(id)
	}
	return topic, found, err
}

// Scan visits the items after a position, and returns the position that it has passed.
func (t *Topic) Scan(ctx context.Context, after uint64, each bus.Visitor) (uint64, error) {
	var verifier protocol.Verifier
	var order protocol.Chain
	for after < t.LastSeq {
		page, err := t.source.ReadOpen(ctx, protocol.ReadOpen{Log: t.Log, After: after})
		if err != nil || page.Through <= after {
			return after, err
		}
		known := t.source.Roster()
		for _, encoded := range page.Records {
			v, err := verify(known, encoded, &verifier)
			if err == nil {
				err = cmp.Or(t.admits(v, after), order.Fresh(v.header))
			}
			if err == nil {
				order.Count(v.header)
			}
			if err != nil {
				if !each(nil, &bus.Refusal{Topic: t.Name, Seq: v.Seq, Problem: err.Error()}) {
					return after, nil
				}
			} else if item, shown := bus.Show(v.header, v.Seq, v.At, v.payload, known.Label(v.header.Device)); shown && !each(&item, nil) {
				return after, nil
			}
			after = max(after, v.Seq)
		}
		after = max(after, page.Through)
	}
	return after, nil
}

func (t *Topic) admits(v verified, after uint64) error {
	if v.header.Log != t.Log || v.payload.Topic != t.Name || v.Seq <= after {
		return fault.New(fault.Unverified, "it was written for another place")
	}
	// A fence was the operator's to check, and needs the sealed claims.
	unfenced := *v.header
	unfenced.Fence = nil
	return (&bus.Ledger{Policy: t.Policy}).Check(&unfenced, t.source.Roster().IsPhone(v.header.Device), v.At)
}
