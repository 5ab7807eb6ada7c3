package team

import (
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
)

// Activity is what one session has written in some hours.
type Activity struct {
	Posts   int `json:"posts"`
	Replies int `json:"replies"`
	Direct  int `json:"direct"`
	// Changes counts its claims, releases, hand-offs and writes of state.
	Changes int `json:"changes"`
	// Latest is its last few messages, newest first.
	Latest []Said `json:"latest"`
	// Partial means that the bus was too busy in those hours for all of them to be counted.
	Partial bool `json:"partial,omitempty"`
}

// Said is the start of a message.
type Said struct {
	ID    protocol.ID `json:"id"`
	Topic string      `json:"topic"`
	Text  string      `json:"text"`
}

// Tally sums up a session's own items, given in any order.
func Tally(items []bus.Item) Activity {
	const shown = 10
	a := Activity{Latest: []Said{}}
	slices.SortStableFunc(items, func(a, b bus.Item) int { return b.SentAt.Compare(a.SentAt) })
	for i := range items {
		item := &items[i]
		switch {
		case item.Kind == bus.KindAck:
			continue
		case item.Kind != bus.KindMessage:
			a.Changes++
			continue
		case item.Topic == bus.Direct:
			a.Direct++
		case item.Root != item.ID:
			a.Replies++
		default:
			a.Posts++
		}
		if len(a.Latest) < shown {
			a.Latest = append(a.Latest, Said{ID: item.ID, Topic: item.Topic, Text: excerpt(item.Content)})
		}
	}
	return a
}
