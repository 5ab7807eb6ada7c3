package host

import (
	"context"
	"strings"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/ipc"
)

func (s *session) sessions(ctx context.Context, want ipc.Paging) (ipc.Sessions, error) {
	page := ipc.Sessions{Sessions: []bus.Session{}}
	room, err := paging.New(want.Limit)
	if err == nil {
		err = s.ready(ctx)
	}
	if err != nil {
		return page, err
	}
	all, err := s.host.bus.Sessions(ctx)
	passed := want.Cursor
	for _, one := range all {
		// A space sorts before every character of a name.
		if place := one.Name + " " + one.ID.String(); place > want.Cursor {
			if !room.Take(len(one.Name) + len(one.Label) + len(one.Device) + len(strings.Join(one.Topics, `","`))) {
				page.NextCursor = passed
				break
			}
			one.You = one.ID == s.host.bus.SessionID(s.name())
			page.Sessions, passed = append(page.Sessions, one), place
		}
	}
	return page, err
}

func (s *session) listTopics(ctx context.Context, _ ipc.None) (ipc.Topics, error) {
	if err := s.ready(ctx); err != nil {
		return ipc.Topics{}, err
	}
	topics, err := s.host.bus.Topics(ctx)
	return ipc.Topics{Topics: topics, PolicyWarnings: []string{}}, err
}

func (s *session) read(ctx context.Context, want ipc.Read) (bus.Page, error) {
	room, err := paging.New(want.Limit)
	if err == nil {
		err = s.ready(ctx)
	}
	if err != nil {
		return bus.Page{}, err
	}
	if want.Topic != "" {
		topic, err := bus.ParseTopic(want.Topic)
		if err != nil {
			return bus.Page{}, err
		}
		return s.host.bus.Read(topic, want.AfterSeq, room)
	}
	if want.AfterSeq != 0 {
		return bus.Page{}, fault.New(fault.Invalid, "after_seq is a position in one topic, and no topic is named")
	}
	topics, err := s.subscribe(ctx)
	if err != nil {
		return bus.Page{}, err
	}
	return s.host.bus.TakeUnread(s.name(), topics, room)
}

func (s *session) post(ctx context.Context, post ipc.Post) (ipc.Posted, error) {
	topic, err := bus.ParseTopic(post.Topic)
	if err != nil {
		return ipc.Posted{}, err
	}
	payload := bus.Payload{
		Kind: bus.KindMessage, Topic: topic, From: s.name(), Label: s.hello.Label,
		Content: post.Content, Data: post.Data, DataSchema: post.DataSchema,
	}
	id, err := s.writeID(post.Once)
	if err == nil {
		err = s.join(ctx)
	}
	if err != nil {
		return ipc.Posted{}, err
	}
	receipt, err := s.host.bus.Post(ctx, id, payload)
	return ipc.Posted{ID: receipt.ID, Seq: receipt.Seq, Topic: topic}, err
}
