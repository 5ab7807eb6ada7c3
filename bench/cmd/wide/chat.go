package main

import (
	"context"
	"fmt"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
	"github.com/airdress/airdress/ipc"
)

// chat times the agent's tools and the phone's commands, after one conversation has been filled.
func chat(ctx context.Context, s *scene) error {
	pair, err := rig.NewPair(ctx, s.Rig)
	if err != nil {
		return err
	}
	started, err := pair.Phone(ctx, "chat", "new", "Bench")
	if err != nil {
		return err
	}
	id := started.Text("conversation_id")
	for _, m := range []*rig.Machine{pair.Writer, pair.Reader} {
		if _, err := pair.Phone(ctx, "chat", "assign", id, m.Name); err != nil {
			return err
		}
	}
	if err := s.fillChat(ctx, pair.Reader, pair.Writer, id); err != nil {
		return err
	}
	if err := s.phoneCatchesUp(ctx, pair.World); err != nil {
		return err
	}
	fromOther := func(s *stage) rig.Fields {
		s.do(s.other, "chat_send", rig.Fields{"conversation_id": id, "text": "hello"})
		return rig.Fields{}
	}
	if err := s.timeTools(ctx, pair, chatWays, append([]step{
		{"chat_device_join", "when approved", fixed(rig.Fields{}), ""},
		{"chat_read", "unread", fromOther, `"text"`},
	}, chatSteps(id, s.size)...)); err != nil {
		return err
	}
	values := map[string]string{"C": id}
	for _, line := range []string{"list", "send C hello", "read C --last 20", "read C", "new Another"} {
		s.command(ctx, pair.Owner, values, "airdress-agent phone chat "+line)
	}
	s.command(ctx, pair.Writer, values, "airdress chat assignments C")
	s.notePeaks("so far")
	values["DEVICE"] = pair.Reader.Name
	s.command(ctx, pair.Owner, values, "airdress-agent phone chat unassign C DEVICE", "airdress-agent phone chat assign C DEVICE")
	return s.restart(ctx, pair.Writer)
}

func chatSteps(id string, size int) []step {
	return []step{
		{"chat_conversations", "", fixed(rig.Fields{}), id},
		{"chat_read", "first page", fixed(rig.Fields{"conversation_id": id}), load.Word},
		{"chat_read", "last page", fixed(rig.Fields{"conversation_id": id, "cursor": fmt.Sprint(max(size-20, 0))}), load.Word},
		{"chat_send", "", fixed(rig.Fields{"conversation_id": id, "text": "hello"}), `"message_id"`},
	}
}

// fillChat is fill with messages from one machine, which another then finds unread.
func (s *scene) fillChat(ctx context.Context, from, to *rig.Machine, id string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ledger := load.NewLedger(fillers, bodySize)
	if _, err := rig.Dial(ctx, to.Socket, "witness", topic, ledger.Arrived); err != nil {
		return err
	}
	session, err := rig.Dial(ctx, from.Socket, "filler", topic, nil)
	if err != nil {
		return err
	}
	return s.fill(ctx, ledger, func() load.Write { return sender(session, id) })
}

func sender(session rig.Session, id string) load.Write {
	return func(ctx context.Context, body []byte) error {
		return session.Call(ctx, "chat_send", ipc.Send{ConversationID: id, Text: string(body)}, nil)
	}
}
