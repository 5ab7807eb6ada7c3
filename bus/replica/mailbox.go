package replica

import (
	"maps"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/vault"
)

// cursors holds, for each topic that a session's name ever followed, the last position that it has read.
type cursors map[string]uint64

// withMailbox lets use read and change a session's cursors, and stores them if they changed.
func (r *Replica) withMailbox(session string, use func(cursors) error) error {
	r.reading.Lock()
	defer r.reading.Unlock()
	id := r.SessionID(session)
	before, _, err := vault.Get[cursors](r.member.Vault(), vault.Mailboxes.Key(id[:]))
	if err != nil {
		return err
	}
	after := cursors{}
	maps.Copy(after, before)
	if err := use(after); err != nil || maps.Equal(before, after) {
		return err
	}
	b := r.member.Vault().Batch()
	b.Put(vault.Mailboxes.Key(id[:]), after)
	return b.Commit()
}

// Subscribe makes later items of the topics unread for a session, and returns
// the topics. Given none, it takes those that the name followed before, or else the default.
func (r *Replica) Subscribe(session string, topics []string) ([]string, error) {
	err := r.withMailbox(session, func(read cursors) error {
		if len(topics) == 0 {
			topics = slices.Sorted(maps.Keys(read))
			topics = topics[:min(len(topics), bus.MaxSubscriptions)]
		}
		if len(topics) == 0 {
			topics = []string{bus.DefaultTopic}
		}
		for _, topic := range topics {
			if _, followed := read[topic]; !followed {
				read[topic] = r.member.Head(r.member.BusKeys().Topic(topic))
			}
		}
		return nil
	})
	return topics, err
}

// TakeUnread returns a page of what others wrote in a session's topics, and counts just that page as read.
func (r *Replica) TakeUnread(session string, topics []string, room *paging.Page) (page bus.Page, err error) {
	page.Items = []bus.Item{}
	err = r.withMailbox(session, func(read cursors) (err error) {
		for i := 0; i < len(topics) && !page.More && err == nil; i++ {
			read[topics[i]], err = r.fill(&page, room, topics[i], read[topics[i]], r.SessionID(session))
		}
		return err
	})
	slices.SortStableFunc(page.Items, func(a, b bus.Item) int { return a.SentAt.Compare(b.SentAt) })
	return page, err
}

// PeekUnread returns a page of a topic's unread items after a position, and marks nothing.
func (r *Replica) PeekUnread(session, topic string, after uint64) (page bus.Page, err error) {
	err = r.withMailbox(session, func(read cursors) error {
		_, err := r.fill(&page, paging.Full(), topic, max(after, read[topic]), r.SessionID(session))
		return err
	})
	return page, err
}
