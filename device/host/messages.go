package host

import (
	"context"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

func (s *session) post(ctx context.Context, post ipc.Post) (ipc.Posted, error) {
	p, err := post.Payload()
	switch {
	case err != nil:
	case (post.Topic == "") == (post.ToSession == ""):
		err = fault.New(fault.Invalid, "a post needs either a topic or a to_session, and not both")
	case post.Topic != "":
		p.Topic, err = bus.ParseTopic(post.Topic)
	default:
		p.Topic = bus.Direct
		p.To, err = s.resolve(ctx, post.ToSession)
	}
	if err != nil {
		return ipc.Posted{}, err
	}
	return s.publish(ctx, post.Once, p)
}

// resolve finds another session among all that had announced themselves before the call.
func (s *session) resolve(ctx context.Context, name string) (bus.Address, error) {
	if err := s.ready(ctx); err != nil {
		return bus.Address{}, err
	}
	return s.host.bus.Resolve(name)
}

func (s *session) publish(ctx context.Context, once ipc.Once, p bus.Payload) (ipc.Posted, error) {
	w, err := s.beginWrite(ctx, once)
	if err != nil {
		return ipc.Posted{}, err
	}
	s.chain(&p)
	written, err := s.host.bus.Post(ctx, w, p)
	return ipc.Posted{ID: written.ID, Seq: written.Seq, Topic: p.Topic}, err
}

// answer posts p in answer to an item. What is answered counts as read.
func (s *session) answer(ctx context.Context, once ipc.Once, id protocol.ID, p bus.Payload) (ipc.Posted, error) {
	if err := s.ready(ctx); err != nil {
		return ipc.Posted{}, err
	}
	parent, err := s.host.bus.Find(s.name(), id)
	if err != nil {
		return ipc.Posted{}, err
	}
	if p.Answer(&parent, s.host.device.OperatorNow().UTC()); parent.Topic == bus.Direct && parent.From == s.host.bus.Address(s.name()) {
		p.To = parent.To
	}
	if p, err = s.host.bus.KeepInConversation(s.name(), &parent, p); err != nil {
		return ipc.Posted{}, err
	}
	posted, err := s.publish(ctx, once, p)
	if err == nil {
		err = s.host.bus.MarkRead(s.name(), &parent)
	}
	return posted, err
}

func (s *session) reply(ctx context.Context, reply ipc.Reply) (ipc.Posted, error) {
	p, err := reply.Payload()
	if err != nil {
		return ipc.Posted{}, err
	}
	return s.answer(ctx, reply.Once, reply.MessageID, p)
}

func (s *session) ack(ctx context.Context, ack ipc.Ack) (ipc.Posted, error) {
	p, err := ack.Payload()
	if err != nil {
		return ipc.Posted{}, err
	}
	return s.answer(ctx, ack.Once, ack.MessageID, p)
}
