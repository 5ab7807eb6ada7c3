package host

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

// readTopic parses a topic's name, and is ready to read it.
func (s *session) readTopic(ctx context.Context, text string) (string, error) {
	topic, err := bus.ParseTopic(text)
	if err == nil {
		err = s.ready(ctx)
	}
	if err == nil {
		err = s.host.bus.Admit(topic)
	}
	return topic, err
}

// beginRead is readTopic for a page of items, of a topic that may be left out or be the direct messages'.
func (s *session) beginRead(ctx context.Context, text string, limit *int) (topic string, room *paging.Page, err error) {
	if room, err = paging.New(limit); err != nil {
		return "", nil, err
	}
	if topic = strings.ToLower(strings.TrimSpace(text)); topic == "" || topic == bus.Direct {
		return topic, room, s.ready(ctx)
	}
	topic, err = s.readTopic(ctx, text)
	return topic, room, err
}

func (s *session) read(ctx context.Context, want ipc.Read) (items ipc.Items, err error) {
	topic, room, err := s.beginRead(ctx, want.Topic, want.Limit)
	switch {
	case err != nil:
	case topic != "":
		items.Page, err = s.host.bus.Read(s.name(), topic, want.AfterSeq, room)
	case want.AfterSeq != 0:
		err = fault.New(fault.Invalid, "after_seq is a position in one topic, and no topic is named")
	default:
		items.Page, err = s.takeUnread(ctx, room)
	}
	return items, err
}

// mailTopics returns the topics of a session that is about to look at its mail.
func (s *session) mailTopics(ctx context.Context) ([]string, error) {
	// A script that only ever reads its mail must be known by name, to get any.
	if s.hello.Detached && !s.host.bus.Knows(s.name()) {
		if err := s.join(ctx); err != nil {
			return nil, err
		}
	}
	return s.subscribe(ctx)
}

func (s *session) takeUnread(ctx context.Context, room *paging.Page) (bus.Page, error) {
	topics, err := s.mailTopics(ctx)
	if err != nil {
		return bus.Page{}, err
	}
	return s.host.bus.TakeUnread(replica.Inbox{Session: s.name(), Topics: topics}, room)
}

func checkWait(what string, seconds float64) error {
	if seconds < 0 || seconds > ipc.MaxWait.Seconds() {
		return fault.New(fault.Invalid, "%s is %v, and must be from 0 to %v", what, seconds, ipc.MaxWait.Seconds())
	}
	return nil
}

// nudges returns a channel that is closed when a chat message comes or a claim is lost.
func (s *session) nudges() <-chan struct{} {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if s.nudged == nil {
		s.nudged = make(chan struct{})
	}
	return s.nudged
}

func (s *session) wait(ctx context.Context, want ipc.Wait) (items ipc.Items, err error) {
	if want.TimeoutSeconds != nil {
		if err := checkWait("timeout_seconds", *want.TimeoutSeconds); err != nil {
			return items, err
		}
	}
	timeout, nudged := time.After(want.Wait()), s.nudges()
	starting, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	only, room, err := s.beginRead(starting, want.Topic, want.Limit)
	in := replica.Inbox{Session: s.name(), Only: only}
	if err == nil && only != "" && only != bus.Direct {
		err = s.follow(starting, in.Only)
	}
	if err == nil {
		// Whoever waits can be written to, so it must be known by name.
		err = s.join(starting)
	}
	if err == nil {
		in.Topics, err = s.subscribe(starting)
	}
	if in.Only != "" {
		nudged = nil
	}
	for items.Items = []bus.Item{}; err == nil; {
		var unread int
		var changed <-chan struct{}
		if unread, changed, err = s.host.bus.Unread(in, true); err != nil {
			break
		} else if unread > 0 && ctx.Err() == nil {
			if items.Page, err = s.host.bus.TakeUnread(in, room); len(items.Items)+len(items.Unverified) > 0 {
				break
			}
			continue // another editor of this name took them
		}
		select {
		case <-changed:
		case <-nudged:
			return items, err
		case <-timeout:
			return items, err
		case <-ctx.Done():
			return items, ctx.Err()
		}
	}
	return items, err
}

func (s *session) search(ctx context.Context, want ipc.Search) (ipc.Items, error) {
	if err := protocol.CheckContent("query", want.Query); err != nil {
		return ipc.Items{}, err
	}
	topic, room, err := s.beginRead(ctx, want.Topic, want.Limit)
	if err != nil {
		return ipc.Items{}, err
	}
	found, err := s.host.bus.Search(ctx, s.name(), want.Query, topic, room.Room()+1)
	page, add := bus.NewPage(room)
	for i := range found {
		add(&found[i], nil)
	}
	slices.Reverse(page.Items)
	return ipc.Items{Page: *page}, err
}

func (s *session) thread(ctx context.Context, want ipc.Thread) (items ipc.Items, err error) {
	if err = s.ready(ctx); err == nil {
		items.Page, err = s.host.bus.Thread(s.name(), want.MessageID, want.AfterSeq, paging.Full())
	}
	return items, err
}
