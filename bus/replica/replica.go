// Package replica is a member's view of the bus: it seals and posts items, and
// verifies, keeps and reads those of every device.
package replica

import (
	"context"
	"sync"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// Replica is safe for concurrent use. Its reads are of what the device holds; Sync first to see every acknowledged write.
type Replica struct {
	member *member.Member
	// onItems hears of a topic's new items, in order, once they are stored. It must not block.
	onItems func([]bus.Item)
	office  office
	board   board

	mu        sync.Mutex // guards the fields below, and the topics'; never held while calling the member's locking methods
	topics    map[protocol.LogID]*topic
	directory map[protocol.ID]announcement
}

// topic is what the replica keeps in memory of one topic.
type topic struct {
	name string
	// notes holds, by their hashes, the names of some of its claims and keys.
	notes map[protocol.ID]note
	// changed is closed at the next change of its claims, if anybody waits for that.
	changed chan struct{}
	// withheld is the first record that was for other devices to read, if any.
	withheld uint64
}

// Attach loads the replica of a member that has not started yet.
func Attach(m *member.Member, onItems func([]bus.Item)) (*Replica, error) {
	r := &Replica{member: m, onItems: onItems, topics: map[protocol.LogID]*topic{}, directory: map[protocol.ID]announcement{}}
	r.office = office{replica: r, boxes: map[string]*mailbox{}, heads: map[string]uint64{}}
	m.Attach(protocol.TopicKind, r)
	m.Attach(protocol.RosterKind, listings{r})
	err := vault.Each(m.Vault(), vault.Topics, func(id []byte, name string) {
		r.topic(protocol.LogID(id)).name, r.office.heads[name] = name, m.Head(protocol.LogID(id))
	})
	if err == nil {
		err = vault.Each(m.Vault(), vault.Withheld, func(id []byte, first uint64) { r.topic(protocol.LogID(id)).withheld = first })
	}
	if err == nil {
		err = r.reveal()
	}
	if err != nil {
		return nil, err
	}
	return r, vault.Each(m.Vault(), vault.Directory, func(id []byte, a announcement) { r.directory[protocol.ID(id)] = a })
}

// topic needs r.mu.
func (r *Replica) topic(log protocol.LogID) *topic {
	if r.topics[log] == nil {
		r.topics[log] = &topic{notes: map[protocol.ID]note{}}
	}
	return r.topics[log]
}

func (r *Replica) logOf(topic string) protocol.LogID { return r.member.BusKeys().Topic(topic) }

// Name implements member.Namer.
func (r *Replica) Name(log protocol.LogID) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch t := r.topics[log]; {
	case t == nil || t.name == "":
		return ""
	case t.name == bus.Direct:
		return "the direct messages"
	case t.name == bus.Board:
		return "the team's board"
	case t.name == bus.Directory:
		return "the list of sessions"
	default:
		return "topic " + t.name
	}
}

// Apply implements member.View.
func (r *Replica) Apply(b *vault.Batch, log protocol.LogID, entries []*member.Entry) func() {
	r.mu.Lock()
	t, items, refused := r.topic(log), make([]bus.Item, 0, len(entries)), false
	for _, e := range entries {
		if e.Withheld() {
			t.withhold(b, log, e.Seq)
			continue
		}
		p := r.verify(e)
		if p == nil {
			refused = true
			continue
		}
		if t.name == "" {
			t.name = p.Topic
			b.Put(vault.Topics.Key(log[:]), p.Topic)
		}
		if p.Kind == bus.KindSession {
			r.noteSession(b, e, p)
		} else if e.Header.Act != nil {
			t.noteAct(e, p)
		}
		if item, shown := r.show(e, p); shown {
			items = append(items, item)
			indexReply(b, log, &item)
		}
	}
	name := t.name
	r.mu.Unlock()

	deliver := r.office.sort(b, name, entries[0].Seq, entries[len(entries)-1].Seq, items, refused)
	return func() {
		deliver()
		if name == bus.Board || name == bus.Direct {
			r.board.stir()
		}
		for i := range items {
			if alert, due := bus.BrakeAlert(&items[i]); due {
				r.member.Raise(alert)
			}
		}
		if len(items) > 0 && r.onItems != nil {
			r.onItems(items)
		}
	}
}

// verify returns an entry's payload, or nil if the entry is withheld, or is or becomes rejected. A direct message between others stays boxed.
func (r *Replica) verify(e *member.Entry) *bus.Payload {
	if e.Problem != "" || e.Withheld() {
		return nil
	}
	p, err := r.member.BusKeys().Verify(e.Header, e.Plain)
	if err == nil && p.Kind == bus.KindBoxed {
		outer := p
		if p, err = bus.Unbox(outer, e.Header.Device, r.member.ID(), r.member.Pairing); p == nil && err == nil {
			if !r.leavesOutOwner(e) {
				return outer
			}
			err = fault.New(fault.Unverified, "it is a direct message that this phone cannot open")
		}
	}
	if err != nil {
		e.Reject(err)
		return nil
	}
	return p
}

// leavesOutOwner reports whether this device is a phone that the writer of a direct message knew of, and so should have let read it.
func (r *Replica) leavesOutOwner(e *member.Entry) bool {
	known, self := r.member.Roster(), r.member.ID()
	return known.IsPhone(self) && known.StandingAsOf(e.Header.Roster.Seq, self, e.At).Good()
}

func (r *Replica) show(e *member.Entry, p *bus.Payload) (bus.Item, bool) {
	known := r.member.Roster()
	item, shown := bus.Show(e.Header, e.Seq, e.At, p, known.Label(e.Header.Device))
	item.FromOwner = known.IsPhone(e.Header.Device)
	if item.Kind == bus.KindPolicy {
		item.Content += r.restriction(e.Header)
	}
	return item, shown
}

// Sync returns once the device is on the bus and holds every write acknowledged before the call.
func (r *Replica) Sync(ctx context.Context) error {
	if _, err := r.member.Sync(ctx, protocol.AgentBus); err != nil {
		return err
	}
	return r.member.OnBus(ctx)
}

// SessionID returns the id of one of this device's sessions. The device must have been on the bus.
func (r *Replica) SessionID(name string) protocol.ID {
	return r.member.BusKeys().Session(r.member.ID(), name)
}

// Address returns the address of one of this device's sessions.
func (r *Replica) Address(name string) bus.Address {
	return bus.Address{Device: r.member.ID(), Name: name}
}
