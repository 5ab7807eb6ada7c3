package replica

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// MaxUnread is where counting stops: a count of MaxUnread means that many or more.
const MaxUnread = 1000

// office keeps the mailboxes of this device's sessions, and counts what is unread as it arrives.
type office struct {
	replica *Replica

	mu    sync.Mutex // guards the fields below and every mailbox; never held while calling the member's locking methods
	boxes map[string]*mailbox
	// heads holds the last position stored of each topic.
	heads map[string]uint64
}

// mailbox is what one session's name has not read.
type mailbox struct {
	self bus.Address
	id   protocol.ID
	// places has an entry for each topic that the name ever followed.
	places map[string]*place
	// letters is the unread items that concern it, from any topic, oldest first.
	letters []letter
	// arrived is closed when something comes, if anybody waits for that.
	arrived chan struct{}
}

// place is how far a session has read a topic.
type place struct {
	Read uint64 `cbor:"1,keyasint"`
	// Acked is the items beyond Read that it has acknowledged.
	Acked []uint64 `cbor:"2,keyasint,omitempty"`
	// Granted means that it follows the topic only on the owner's word.
	Granted bool `cbor:"9,keyasint,omitempty"`
	// unread counts the items after Read and up to counted.
	counted uint64
	unread  int
}

// letter points to an item that concerns a session.
type letter struct {
	Topic string        `cbor:"1,keyasint"`
	Seq   uint64        `cbor:"2,keyasint"`
	At    protocol.Time `cbor:"3,keyasint"`
}

func (o *office) letterKey(session protocol.ID, l letter) []byte {
	log := o.replica.logOf(l.Topic)
	return binary.BigEndian.AppendUint64(append(vault.Addressed.KeyAt(session[:], uint64(l.At)), log[:]...), l.Seq)
}

// Concerns reports whether an item is for a session in particular: a direct message, a hand-off, a reply or an @name.
func Concerns(item *bus.Item, session bus.Address) bool {
	return IsNews(item, session) && (item.IsFor(session) || item.Topic != bus.Direct && slices.Contains(item.Mentions, session.Name))
}

// IsNews reports whether an item can be unread for a session. Its own are not, and acks are for nobody.
func IsNews(item *bus.Item, session bus.Address) bool {
	return item.Kind != bus.KindAck && item.From != session
}

// awaits reports whether an item of a followed topic is unread. One that concerns the session has a letter instead.
func (m *mailbox) awaits(p *place, item *bus.Item) bool {
	return item == nil || IsNews(item, m.self) && !Concerns(item, m.self) && !slices.Contains(p.Acked, item.Seq)
}

// open returns a session's mailbox. Unless create is set, it is nil for a name that has none. It needs o.mu.
func (o *office) open(name string, create bool) (*mailbox, error) {
	if m := o.boxes[name]; m != nil {
		return m, nil
	}
	r := o.replica
	m := &mailbox{self: r.Address(name), id: r.SessionID(name), places: map[string]*place{}}
	places, found, err := vault.Get[map[string]*place](r.member.Vault(), vault.Mailboxes.Key(m.id[:]))
	if err != nil || !found && !create {
		return nil, err
	}
	for topic, p := range places {
		p.counted, m.places[topic] = p.Read, p
	}
	err = vault.Under(r.member.Vault(), vault.Addressed.Key(m.id[:]), func(_ []byte, l letter) bool {
		m.letters = append(m.letters, l)
		return true
	})
	if err != nil {
		return nil, err
	}
	o.boxes[name] = m
	return m, nil
}

// sort files letters for a topic's new records, from first to last. deliver is called once they are stored.
func (o *office) sort(b *vault.Batch, topic string, first, last uint64, items []bus.Item, refused bool) (deliver func()) {
	letters := o.address(b, items)
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.heads[topic] = last
		for m, filed := range letters {
			m.letters = append(m.letters, filed...)
			m.wake()
		}
		for _, m := range o.boxes {
			if p := m.places[topic]; p != nil {
				m.count(p, first, last, items, refused)
			}
		}
	}
}

func (o *office) address(b *vault.Batch, items []bus.Item) (letters map[*mailbox][]letter) {
	r := o.replica
	for i := range items {
		item := &items[i]
		names := item.Mentions
		include := func(to bus.Address) {
			if to.Device == r.member.ID() && !slices.Contains(names, to.Name) {
				names = append(slices.Clip(names), to.Name)
			}
		}
		include(item.To)
		for _, to := range item.Also {
			include(to)
		}
		for _, name := range names {
			if !Concerns(item, r.Address(name)) {
				continue
			}
			o.mu.Lock()
			m, err := o.open(name, item.IsFor(r.Address(name)))
			o.mu.Unlock()
			if err != nil {
				r.member.Fail(err) // so that the item is not stored without its letter
			}
			if m == nil {
				continue
			}
			if letters == nil {
				letters = map[*mailbox][]letter{}
			}
			l := letter{Topic: item.Topic, Seq: item.Seq, At: protocol.At(item.SentAt)}
			letters[m] = append(letters[m], l)
			b.Put(o.letterKey(m.id, l), l)
		}
	}
	return letters
}

// count adds new records to a place that has counted all before them. Any other is brought up to date when it is asked.
func (m *mailbox) count(p *place, first, last uint64, items []bus.Item, refused bool) {
	if p.counted != first-1 || refused {
		m.wake()
		return
	}
	before := p.unread
	for i := range items {
		if m.awaits(p, &items[i]) {
			p.unread++
		}
	}
	if p.counted = last; p.unread == 0 {
		p.Read, p.Acked = last, nil
	} else if p.unread > before {
		m.wake()
	}
}

func (m *mailbox) wake() {
	if m.arrived != nil {
		close(m.arrived)
		m.arrived = nil
	}
}

// pruned forgets what was unread in a topic up to a position.
func (o *office) pruned(b *vault.Batch, topic string, through uint64) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	gone := func(l letter) bool { return l.Topic == topic && l.Seq <= through }
	for _, m := range o.boxes {
		m.letters = slices.DeleteFunc(m.letters, gone)
		if p := m.places[topic]; p != nil && p.Read < through {
			p.Read, p.counted, p.unread = through, through, 0
		}
	}
	return vault.Each(o.replica.member.Vault(), vault.Addressed, func(id []byte, l letter) {
		if gone(l) {
			b.Delete(vault.Addressed.Key(id))
		}
	})
}
