package main

import (
	"context"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
)

// ours is an operator and two devices, reached through their sockets or through `mcp serve`.
type ours struct {
	rig.Pair
	mcp bool
}

func (o ours) session(ctx context.Context, m *rig.Machine, name, topic string, onPush rig.OnPush) (rig.Session, error) {
	if !o.mcp {
		return rig.Dial(ctx, m.Socket, name, topic, onPush)
	}
	editor, err := m.Editor(ctx, name, topic, onPush)
	return editor.Call, err
}

func (o ours) follow(ctx context.Context, w work, topic string, ledger *load.Ledger) error {
	onPush := ledger.Arrived
	if w != posting {
		onPush = rig.Changes(ledger, string(w))
	}
	_, err := o.session(ctx, o.Reader, "reader", topic, onPush)
	return err
}

func (o ours) connect(ctx context.Context, w work, topic, name string) (connection, error) {
	s, err := o.session(ctx, o.Writer, name, topic, nil)
	return func(key string) (load.Write, error) {
		switch w {
		case setting:
			return s.Setter(topic, key), nil
		case claiming:
			return s.Claimer(topic, key), nil
		}
		return s.Poster(topic), nil
	}, err
}
