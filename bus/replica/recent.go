package replica

import (
	"cmp"
	"slices"
	"time"

	"github.com/airdress/airdress/bus"
)

// The views in this file read a bounded number of records, however long the topics are.

// quota is room for a number of items of any size.
type quota struct{ left int }

func (q *quota) Take(int) bool {
	q.left--
	return q.left >= 0
}

// Waiting returns up to MaxUnread of an inbox's items, oldest first, and marks nothing.
func (r *Replica) Waiting(in Inbox) (bus.Page, error) {
	page, err := r.peek(in, nil, &quota{MaxUnread})
	slices.SortStableFunc(page.Items, func(a, b bus.Item) int { return a.SentAt.Compare(b.SentAt) })
	return page, err
}

// Lately returns the items among the newest records of some topics that a session may see, newest last in each topic.
func (r *Replica) Lately(session string, topics []string) (items []bus.Item, err error) {
	const records, fewest = 2048, 16
	for _, topic := range topics {
		head := r.member.Head(r.logOf(topic))
		_, err = r.scan(session, topic, r.member.Back(r.logOf(topic), head, uint64(max(records/len(topics), fewest))), head, func(item *bus.Item, _ *bus.Refusal) bool {
			if item != nil {
				items = append(items, *item)
			}
			return true
		})
		if err != nil {
			break
		}
	}
	return items, err
}

// WrittenSince returns what a session has written since a time. It reads all topics
// backwards in turn, and reports whether it had to give up before it came to that time in each.
func (r *Replica) WrittenSince(session string, since time.Time) (items []bus.Item, partial bool, err error) {
	const stride, most = 128, 20_000
	type reach struct {
		topic        string
		until, first uint64
	}
	var open []*reach
	for _, topic := range append(r.topicNames(), bus.Direct) {
		log := r.logOf(topic)
		open = append(open, &reach{topic: topic, until: r.member.Head(log), first: r.member.Pruned(log)})
	}
	self, read := r.Address(session), uint64(0)
	for len(open) > 0 && read < most && err == nil {
		open = slices.DeleteFunc(open, func(t *reach) bool {
			if read >= most {
				return false
			}
			from, arrived := max(r.member.Back(r.logOf(t.topic), t.until, stride), t.first), false
			_, failure := r.scan(Everyone, t.topic, from, t.until, func(item *bus.Item, _ *bus.Refusal) bool {
				if item != nil && item.SentAt.Before(since) {
					arrived = true
				} else if item != nil && item.From == self {
					items = append(items, *item)
				}
				return true
			})
			err, read, t.until = cmp.Or(err, failure), read+min(t.until-from, stride), from
			return arrived || from == t.first
		})
	}
	return items, len(open) > 0, err
}
