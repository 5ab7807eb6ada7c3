// Package replica is a member's view of the bus: it seals and posts items, and
// verifies, keeps and reads those of every device.
package replica

import (
	"context"
	"sync"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// Replica is safe for concurrent use. Its reads are of what the device holds; Sync first to see every acknowledged write.
type Replica struct {
	member *member.Member
	// onItems hears of new items, in each topic's order, once they are stored. It must not block.
	onItems func([]bus.Item)

	mu        sync.Mutex // guards the fields below; never held while calling the member's locking methods
	topics    map[protocol.LogID]string
	directory map[protocol.ID]announcement

	// reading is held while a mailbox's row is read, changed and written.
	reading sync.Mutex
}

// Attach loads the replica of a member that has not started yet.
func Attach(m *member.Member, onItems func([]bus.Item)) (*Replica, error) {
	r := &Replica{member: m, onItems: onItems, topics: map[protocol.LogID]string{}, directory: map[protocol.ID]announcement{}}
	m.Attach(protocol.TopicKind, r)
	err := vault.Each(m.Vault(), vault.Topics, func(id []byte, name string) { r.topics[protocol.LogID(id)] = name })
	if err != nil {
		return nil, err
	}
	return r, vault.Each(m.Vault(), vault.Directory, func(id []byte, a announcement) { r.directory[protocol.ID(id)] = a })
}

// Apply implements member.View.
func (r *Replica) Apply(b *vault.Batch, log protocol.LogID, entries []*member.Entry) func() {
	r.mu.Lock()
	defer r.mu.Unlock()
	var items []bus.Item
	for _, e := range entries {
		switch p := r.verify(e); {
		case p == nil:
		case p.Kind == bus.KindSession:
			r.noteSession(b, e.Header, p)
		default:
			if r.topics[log] == "" {
				r.topics[log] = p.Topic
				b.Put(vault.Topics.Key(log[:]), p.Topic)
			}
			items = append(items, r.show(e, p))
		}
	}
	if len(items) == 0 || r.onItems == nil {
		return nil
	}
	return func() { r.onItems(items) }
}

// verify returns an entry's payload, or nil if the entry is or becomes rejected.
func (r *Replica) verify(e *member.Entry) *bus.Payload {
	if e.Problem != "" {
		return nil
	}
	p, err := r.member.BusKeys().Verify(e.Header, e.Plain)
	if err != nil {
		e.Reject(err)
		return nil
	}
	return p
}

func (r *Replica) show(e *member.Entry, p *bus.Payload) bus.Item {
	return bus.Item{
		ID: e.Header.ID, Seq: e.Seq, Topic: p.Topic, Kind: p.Kind, Session: e.Header.Session,
		FromSession: p.From, FromLabel: p.Label, FromDevice: r.member.Roster().Label(e.Header.Device),
		Content: p.Content, Data: p.Data, DataSchema: p.DataSchema, SentAt: e.At.UTC(), SignedBy: bus.DeviceSigned,
	}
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

// Post appends a payload to its topic. A zero id is chosen.
func (r *Replica) Post(ctx context.Context, id protocol.ID, p bus.Payload) (member.Receipt, error) {
	if err := p.Check(); err != nil {
		return member.Receipt{}, err
	}
	if r.member.BusKeys().Naming.IsZero() {
		if err := r.Sync(ctx); err != nil {
			return member.Receipt{}, err
		}
	}
	return r.member.Post(ctx, member.Write{
		Log: r.member.BusKeys().Topic(p.Topic), ID: id, Session: r.SessionID(p.From), Plain: protocol.EncodePadded(p), Meaning: p.Meaning(),
	})
}

// Read returns a page of a topic's items after a position.
func (r *Replica) Read(topic string, after uint64, room *paging.Page) (bus.Page, error) {
	page := bus.Page{Items: []bus.Item{}}
	var err error
	page.NextAfterSeq, err = r.fill(&page, room, topic, after, protocol.ID{})
	return page, err
}

// fill adds a topic's items to a page, except one session's own, and returns the position that it has passed.
func (r *Replica) fill(page *bus.Page, room *paging.Page, topic string, after uint64, except protocol.ID) (uint64, error) {
	err := r.member.Read(r.member.BusKeys().Topic(topic), after, func(e *member.Entry) bool {
		switch p := r.verify(e); {
		case p == nil:
			if page.More = !room.Take(len(e.Problem)); !page.More {
				page.Unverified = append(page.Unverified, bus.Refusal{Topic: topic, Seq: e.Seq, Problem: e.Problem})
			}
		case e.Header.Session != except:
			item := r.show(e, p)
			if page.More = !room.Take(item.Chars()); !page.More {
				page.Items = append(page.Items, item)
			}
		}
		if !page.More {
			after = e.Seq
		}
		return !page.More
	})
	return after, err
}
