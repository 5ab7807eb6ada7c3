package replica

import (
	"cmp"
	"maps"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/vault"
)

// Inbox selects unread items of one session.
type Inbox struct {
	Session string
	// Topics is those of its followed topics to look in. nil means all.
	Topics []string
	// Only, if set, leaves out every item of another topic, even one that concerns the session.
	Only string
	Part Part
}

// Part is a part of an inbox.
type Part int

// The parts.
const (
	Whole Part = iota
	// Letters is the items that concern the session, and Rest the others of its topics.
	Letters
	Rest
)

func (in Inbox) topics(m *mailbox) []string {
	switch {
	case in.Part == Letters, in.Only != "" && m.places[in.Only] == nil:
		return nil
	case in.Only != "":
		return []string{in.Only}
	case in.Topics == nil:
		return slices.Sorted(maps.Keys(m.places))
	}
	return in.Topics
}

func (in Inbox) holds(l letter) bool { return in.Part != Rest && (in.Only == "" || in.Only == l.Topic) }

// withMailbox lets use change a session's mailbox, and stores it with whatever use put in the batch.
func (r *Replica) withMailbox(session string, use func(*mailbox, *vault.Batch) error) error {
	r.office.mu.Lock()
	defer r.office.mu.Unlock()
	m, err := r.office.open(session, true)
	if err != nil {
		return err
	}
	b := r.member.Vault().Batch()
	if err = use(m, b); err == nil {
		b.Put(vault.Mailboxes.Key(m.id[:]), m.places)
		err = b.Commit()
	}
	if err != nil {
		delete(r.office.boxes, session) // memory may be ahead of the vault
	}
	return err
}

// Subscribe makes later items of the topics unread for a session, and returns
// the topics. Given none, it takes those that the name followed before, or else the default.
func (r *Replica) Subscribe(session string, topics []string) ([]string, error) {
	err := r.withMailbox(session, func(m *mailbox, _ *vault.Batch) (err error) {
		if len(topics) == 0 {
			topics, err = r.chosen(m)
		}
		for _, topic := range topics {
			if head := r.office.heads[topic]; m.places[topic] == nil {
				m.places[topic] = &place{Read: head, counted: head}
			}
			m.places[topic].Granted = false
		}
		return err
	})
	return topics, err
}

// Shelve stores how far a session's own writes have carried it, so that they are not looked through again.
func (r *Replica) Shelve(session string) error {
	return r.withMailbox(session, func(*mailbox, *vault.Batch) error { return nil })
}

// Unread counts an inbox's items. With watch set, it also returns a channel that is closed when more may have come.
func (r *Replica) Unread(in Inbox, watch bool) (all int, changed <-chan struct{}, err error) {
	o := &r.office
	o.mu.Lock()
	defer o.mu.Unlock()
	m, err := o.open(in.Session, true)
	if err != nil {
		return 0, nil, err
	}
	for i := 0; i < len(m.letters) && all < MaxUnread; i++ {
		if in.holds(m.letters[i]) {
			all++
		}
	}
	for _, topic := range in.topics(m) {
		p := m.places[topic]
		if p == nil {
			continue
		}
		if head := o.heads[topic]; p.counted < head && p.unread < MaxUnread {
			p.counted, err = r.scan(in.Session, topic, p.counted, head, func(item *bus.Item, _ *bus.Refusal) bool {
				if p.unread == MaxUnread {
					return false
				} else if m.awaits(p, item) {
					p.unread++
				}
				return true
			})
			if err != nil {
				return 0, nil, err
			}
		}
		all += p.unread
	}
	if watch && m.arrived == nil {
		m.arrived = make(chan struct{})
	}
	return min(all, MaxUnread), m.arrived, nil
}

// TakeUnread returns a page of an inbox, those that concern the session before the rest, and counts just that page as read.
func (r *Replica) TakeUnread(in Inbox, room *paging.Page) (bus.Page, error) {
	page, add := bus.NewPage(room)
	err := r.withMailbox(in.Session, func(m *mailbox, b *vault.Batch) (err error) {
		m.letters = slices.DeleteFunc(m.letters, func(l letter) bool {
			if err != nil || page.More || !in.holds(l) {
				return false
			}
			if err = r.at(in.Session, l.Topic, l.Seq, add); !page.More {
				b.Delete(r.office.letterKey(m.id, l))
			}
			return !page.More
		})
		for _, topic := range in.topics(m) {
			if p := m.places[topic]; p != nil && err == nil && !page.More {
				err = r.takeFrom(m, topic, p, add)
			}
		}
		return err
	})
	slices.SortStableFunc(page.Items, func(a, b bus.Item) int { return cmp.Or(a.SentAt.Compare(b.SentAt), cmp.Compare(a.Seq, b.Seq)) })
	return *page, err
}

func (r *Replica) takeFrom(m *mailbox, topic string, p *place, add bus.Visitor) (err error) {
	for head := r.office.heads[topic]; p.Read < head; {
		// Once all that was counted is taken, the rest of the counted stretch needs no look.
		if p.unread == 0 {
			p.Read = max(p.Read, p.counted)
		}
		counting, full := p.unread > 0, false
		p.Read, err = r.scan(m.self.Name, topic, p.Read, head, func(item *bus.Item, refusal *bus.Refusal) bool {
			if counting && p.unread == 0 {
				return false
			} else if !m.awaits(p, item) {
				return true
			}
			if full = !add(item, refusal); !full && counting {
				p.unread--
			}
			return !full
		})
		if err != nil || full || !counting || p.unread > 0 {
			break
		}
	}
	if p.Read >= p.counted {
		p.counted, p.unread = p.Read, 0
	}
	p.Acked = slices.DeleteFunc(p.Acked, func(seq uint64) bool { return seq <= p.Read })
	return err
}

// MarkRead counts some items as read.
func (r *Replica) MarkRead(session string, items ...*bus.Item) error {
	return r.withMailbox(session, func(m *mailbox, b *vault.Batch) error {
		for _, item := range items {
			if i := slices.IndexFunc(m.letters, func(l letter) bool { return l.Topic == item.Topic && l.Seq == item.Seq }); i >= 0 {
				b.Delete(r.office.letterKey(m.id, m.letters[i]))
				m.letters = slices.Delete(m.letters, i, i+1)
			}
			p := m.places[item.Topic]
			if p != nil && len(p.Acked) == MaxUnread {
				// Taking nothing moves the place up to what is still unread, and so frees the acks before that.
				if err := r.takeFrom(m, item.Topic, p, func(*bus.Item, *bus.Refusal) bool { return false }); err != nil {
					return err
				}
			}
			if p != nil && item.Seq > p.Read && m.awaits(p, item) && len(p.Acked) < MaxUnread {
				if p.Acked = append(p.Acked, item.Seq); item.Seq <= p.counted {
					p.unread--
				}
			}
		}
		return nil
	})
}

// Cursors returns how far a session has read each topic that it ever followed.
func (r *Replica) Cursors(session string) (map[string]uint64, error) {
	r.office.mu.Lock()
	defer r.office.mu.Unlock()
	m, err := r.office.open(session, true)
	if err != nil {
		return nil, err
	}
	cursors := map[string]uint64{}
	for topic, p := range m.places {
		if cursors[topic] = p.Read; p.unread == 0 {
			cursors[topic] = max(p.Read, p.counted)
		}
	}
	return cursors, nil
}

// PeekUnread returns a page of an inbox's items beyond a position in each topic, and marks nothing.
func (r *Replica) PeekUnread(in Inbox, after map[string]uint64) (bus.Page, error) {
	return r.peek(in, after, paging.Full())
}

func (r *Replica) peek(in Inbox, after map[string]uint64, room interface{ Take(chars int) bool }) (bus.Page, error) {
	r.office.mu.Lock()
	defer r.office.mu.Unlock()
	page, add := bus.NewPage(room)
	m, err := r.office.open(in.Session, true)
	if err != nil {
		return *page, err
	}
	for _, l := range m.letters {
		if err == nil && !page.More && in.holds(l) && l.Seq > after[l.Topic] {
			err = r.at(in.Session, l.Topic, l.Seq, add)
		}
	}
	for _, topic := range in.topics(m) {
		if p := m.places[topic]; p != nil && err == nil && !page.More {
			_, err = r.scan(in.Session, topic, max(p.Read, after[topic]), theEnd, func(item *bus.Item, refusal *bus.Refusal) bool {
				return !m.awaits(p, item) || add(item, refusal)
			})
		}
	}
	slices.SortStableFunc(page.Items, func(a, b bus.Item) int { return cmp.Compare(a.Seq, b.Seq) })
	return *page, err
}
