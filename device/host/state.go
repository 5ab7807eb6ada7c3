package host

import (
	"context"
	"encoding/json"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/ipc"
)

func (s *session) getState(ctx context.Context, want ipc.Key) (value ipc.Value, err error) {
	key, err := bus.ParseKey(want.Key)
	if err != nil {
		return value, err
	}
	topic, err := s.readTopic(ctx, want.Topic)
	if err == nil {
		value.Entry, value.Value, err = s.host.bus.Get(topic, key)
	}
	return value, err
}

func (s *session) listState(ctx context.Context, want ipc.ListState) (page ipc.Entries, err error) {
	topic, err := s.readTopic(ctx, want.Topic)
	if err != nil {
		return page, err
	}
	all, err := s.host.bus.List(topic)
	page.Entries, page.NextCursor = paging.BySize(paging.OfList(), all, want.Cursor, func(e *bus.Entry) (string, int) { return e.Key, len(e.Key) + len(e.Writer) })
	return page, err
}

func (s *session) putState(ctx context.Context, put ipc.Put) (ipc.Versioned, error) {
	if put.Value == nil {
		return ipc.Versioned{}, fault.New(fault.Invalid, "a put needs a value")
	}
	return s.setState(ctx, put.DeleteKey, put.Value)
}

func (s *session) deleteState(ctx context.Context, want ipc.DeleteKey) (ipc.Versioned, error) {
	result, err := s.setState(ctx, want, nil)
	result.Version = 0
	return result, err
}

func (s *session) setState(ctx context.Context, want ipc.DeleteKey, value json.RawMessage) (_ ipc.Versioned, err error) {
	if want.IfVersion == nil {
		return ipc.Versioned{}, fault.New(fault.Invalid, "a change of state needs if_version").WithHint("give the version that you read, or 0 for a new key")
	}
	change := replica.Change{Value: value, IfVersion: *want.IfVersion}
	if change.Topic, err = bus.ParseTopic(want.Topic); err == nil {
		change.Key, err = bus.ParseKey(want.Key.Key)
	}
	if err == nil {
		change.Fence, err = bus.ParseFence(want.Fence)
	}
	if err != nil {
		return ipc.Versioned{}, err
	}
	w, err := s.beginWrite(ctx, want.Once)
	if err != nil {
		return ipc.Versioned{}, err
	}
	written, err := s.host.bus.Set(ctx, w, change)
	return ipc.Versioned{Key: change.Key, Version: written.Seq}, err
}
