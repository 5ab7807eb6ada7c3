package app

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
)

// post is an item, or else why the record at Seq is not shown.
type post struct {
	Seq     uint64    `json:"seq"`
	Item    *bus.Item `json:"item,omitempty"`
	Problem string    `json:"problem,omitempty"`
	Data    string    `json:"data,omitempty"`
	// Owner means that the roster has its writer as a phone. Any session can call itself "owner".
	Owner bool `json:"owner"`
}

func postOf(p *phone.Phone, item bus.Item) post {
	data := indented(item.Data)
	item.Content, item.Data = protocol.Printable(item.Content), nil
	return post{Seq: item.Seq, Item: &item, Data: data, Owner: p.Roster().IsPhone(item.From.Device)}
}

// indented returns JSON as text for a person, since the page would round its numbers.
func indented(value json.RawMessage) string {
	var text bytes.Buffer
	_ = json.Indent(&text, value, "", "  ") // it was checked as it came, and none gives none
	return protocol.Printable(text.String())
}

type inTopic struct {
	// Topic may be bus.Direct.
	Topic string `json:"topic"`
}

func readTopic(p *phone.Phone, topic string, w window) (stretch[post], error) {
	if p.BusKeys().Naming.IsZero() {
		return stretch[post]{Entries: []post{}}, nil
	}
	return readWindow(p, p.BusKeys().Topic(topic), w, func(after, through uint64) (posts []post, err error) {
		err = p.Bus.Between(replica.Everyone, topic, after, through, func(item *bus.Item, refused *bus.Refusal) bool {
			if item != nil {
				posts = append(posts, postOf(p, *item))
			} else {
				posts = append(posts, post{Seq: refused.Seq, Problem: refused.Problem})
			}
			return true
		})
		return posts, err
	})
}

var _ = onPhone("items", func(_ context.Context, p *phone.Phone, of struct {
	inTopic
	window
}) (stretch[post], error) {
	return readTopic(p, of.Topic, of.window)
})

// thread returns the thread that an item is in, from its start or after a position.
var _ = onPhone("thread", func(_ context.Context, p *phone.Phone, of struct {
	ID protocol.ID `json:"id"`
	window
}) (stretch[post], error) {
	s := stretch[post]{Entries: []post{}}
	if of.After != nil {
		s.After = *of.After
	}
	page, err := p.Bus.Thread(replica.Everyone, of.ID, s.After, paging.Unlimited())
	for _, item := range page.Items {
		s.Entries = append(s.Entries, postOf(p, item))
	}
	s.Through = page.NextAfterSeq
	return s, err
})

var _ = onPhone("topics", func(_ context.Context, p *phone.Phone, _ none) ([]bus.Topic, error) {
	topics := []bus.Topic{}
	if p.BusKeys().Naming.IsZero() {
		return topics, nil
	}
	names := append(p.Bus.HeldTopics(), bus.DefaultTopic)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		policy, last, err := p.Bus.Policy(name)
		if err != nil {
			return nil, err
		}
		topics = append(topics, bus.ShowTopic(name, policy, last).RestrictedTo(p.Bus.Listed(name)))
	}
	return topics, nil
})

// last_post returns a topic's newest message, or else its newest item, or null.
var _ = onPhone("last_post", func(_ context.Context, p *phone.Phone, of inTopic) (last *post, err error) {
	end, err := readTopic(p, of.Topic, window{})
	for _, one := range end.Entries {
		if one.Item != nil && (last == nil || one.Item.Kind == bus.KindMessage || last.Item.Kind != bus.KindMessage) {
			last = &one
		}
	}
	return last, err
})

// sessions knows of none while the phone is offline.
var _ = onPhone("sessions", func(ctx context.Context, p *phone.Phone, _ none) (sessions []bus.Session, err error) {
	if p.Connected() {
		sessions, err = p.Bus.Sessions(ctx)
	}
	return append([]bus.Session{}, sessions...), err
})

var _ = onPhone("claims", func(_ context.Context, p *phone.Phone, _ none) ([]bus.Claim, error) { return p.Claims() })

var _ = onPhone("break_claim", func(ctx context.Context, p *phone.Phone, of struct {
	inTopic
	Name  string `json:"name"`
	Token uint64 `json:"token"`
}) (none, error) {
	return none{}, p.BreakClaim(ctx, replica.Holding{Topic: of.Topic, Name: of.Name, Token: of.Token})
})

var _ = onPhone("keys", func(_ context.Context, p *phone.Phone, of inTopic) ([]bus.Entry, error) {
	if p.BusKeys().Naming.IsZero() {
		return []bus.Entry{}, nil
	}
	return p.Bus.List(of.Topic)
})

var _ = onPhone("value", func(_ context.Context, p *phone.Phone, of struct {
	inTopic
	Key string `json:"key"`
}) (string, error) {
	_, value, err := p.Bus.Get(of.Topic, of.Key)
	return indented(value), err
})

var _ = onPhone("post", func(ctx context.Context, p *phone.Phone, said struct {
	inTopic
	saying
	Session string `json:"to_session"`
}) (none, error) {
	return none{}, p.Publish(ctx, phone.Posting{ReplyTo: said.ReplyTo, Session: said.Session, Topic: said.Topic, Text: said.Text, Once: said.id(p)})
})
