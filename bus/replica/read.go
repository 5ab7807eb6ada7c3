package replica

import (
	"encoding/binary"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// Everyone is the reader that may see all the direct messages that the device can open. It is for a phone.
const Everyone = ""

// scan visits the items of a topic that a session may see, after a position, and returns the position that it has passed.
func (r *Replica) scan(reader, topic string, after, until uint64, each bus.Visitor) (uint64, error) {
	err := r.member.Read(r.logOf(topic), after, func(e *member.Entry) bool {
		if e.Seq > until || !r.visit(reader, topic, e, each) {
			return false
		}
		after = e.Seq
		return e.Seq < until
	})
	return after, err
}

// visit passes one entry on, if a session may see it, and reports whether to go on.
func (r *Replica) visit(reader, topic string, e *member.Entry, each bus.Visitor) bool {
	p := r.verify(e)
	if p == nil {
		return e.Withheld() || each(nil, &bus.Refusal{Topic: topic, Seq: e.Seq, Problem: e.Problem})
	}
	item, shown := r.show(e, p)
	self := r.Address(reader)
	return !shown || topic == bus.Direct && reader != Everyone && item.From != self && !item.IsFor(self) || each(&item, nil)
}

const theEnd = ^uint64(0)

// Read returns a page of a topic's items after a position.
func (r *Replica) Read(reader, topic string, after uint64, room *paging.Page) (_ bus.Page, err error) {
	page, add := bus.NewPage(room)
	page.NextAfterSeq, err = r.scan(reader, topic, after, theEnd, add)
	return *page, err
}

// at visits the item at one position, if the device still holds it.
func (r *Replica) at(reader, topic string, seq uint64, each bus.Visitor) error {
	_, err := r.scan(reader, topic, seq-1, seq, each)
	return err
}

// Find returns the item with an id.
func (r *Replica) Find(reader string, id protocol.ID) (found bus.Item, err error) {
	for log, name := range r.names() {
		if bus.InLog(id, log) && err == nil {
			err = r.at(reader, name, bus.SeqOf(id), func(item *bus.Item, _ *bus.Refusal) bool {
				if item != nil && item.ID == id {
					found = *item
				}
				return true
			})
		}
	}
	if err == nil && found.Seq == 0 {
		err = bus.NoSuchItem(id)
	}
	return found, err
}

// names returns the name of each log that has one and admits the device, the bus's own included.
func (r *Replica) names() map[protocol.LogID]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	names := make(map[protocol.LogID]string, len(r.topics))
	for log, t := range r.topics {
		if t.name != "" && r.member.Admitted(log) {
			names[log] = t.name
		}
	}
	return names
}

func threadKey(log protocol.LogID, root uint64) []byte { return vault.Threads.KeyAt(log[:], root) }

func indexReply(b *vault.Batch, log protocol.LogID, item *bus.Item) {
	if item.Root != item.ID {
		b.Put(binary.BigEndian.AppendUint64(threadKey(log, bus.SeqOf(item.Root)), item.Seq), item.Seq)
	}
}

// Thread returns a page of the thread that an item is in: its first item, then every reply and ack after a position.
func (r *Replica) Thread(reader string, id protocol.ID, after uint64, room *paging.Page) (bus.Page, error) {
	one, err := r.Find(reader, id)
	if err != nil {
		return bus.Page{}, err
	}
	page, add := bus.NewPage(room)
	page.NextAfterSeq = after
	visit := func(_ []byte, seq uint64) bool {
		if seq > after {
			err = r.at(reader, one.Topic, seq, func(item *bus.Item, refusal *bus.Refusal) bool {
				if item != nil && item.Root == one.Root && add(item, refusal) {
					page.NextAfterSeq = seq
				}
				return true
			})
		}
		return err == nil && !page.More
	}
	if root := bus.SeqOf(one.Root); visit(nil, root) {
		if err := vault.Under(r.member.Vault(), threadKey(r.logOf(one.Topic), root), visit); err != nil {
			return bus.Page{}, err
		}
	}
	return *page, err
}
