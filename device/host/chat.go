package host

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/ipc"
)

// readyForChat is ready for the chat calls, which work also where the bus is switched off.
func (s *session) readyForChat(ctx context.Context) error {
	if err := s.host.chat.Sync(ctx); err != nil || !s.hello.Join {
		return err
	}
	if err := s.join(ctx); err != nil {
		s.host.device.Log().Debug("the session is not on the bus yet", "error", err)
	}
	return nil
}

func (s *session) conversations(ctx context.Context, _ ipc.None) (ipc.Conversations, error) {
	if err := s.readyForChat(ctx); err != nil {
		return ipc.Conversations{}, err
	}
	all, err := s.host.chat.Conversations(ctx)
	return ipc.Conversations{Conversations: all}, err
}

func (s *session) readChat(ctx context.Context, want ipc.ReadChat) (ipc.Messages, error) {
	page, err := s.chatPage(ctx, want)
	return ipc.Messages{Page: page}, err
}

func (s *session) chatPage(ctx context.Context, want ipc.ReadChat) (transcript.Page, error) {
	room, err := paging.New(want.Limit)
	if err == nil {
		err = s.readyForChat(ctx)
	}
	if err != nil {
		return transcript.Page{}, err
	}
	if want.ConversationID == "" && want.Cursor == "" {
		return s.host.chat.TakeUnread(s.name(), room)
	}
	id, err := transcript.ParseID(want.ConversationID)
	if err != nil {
		return transcript.Page{}, err
	}
	after, err := strconv.ParseUint(cmp.Or(strings.TrimSpace(want.Cursor), "0"), 10, 64)
	if err != nil {
		return transcript.Page{}, fault.New(fault.Invalid, "%.40q is not a cursor", want.Cursor).WithHint("pass the next_cursor of the last page")
	}
	if _, known := s.host.device.Conversation(id); !known && !s.host.contacts.Holds(id) {
		return transcript.Page{}, s.host.chat.Outside(ctx, id)
	}
	page, err := s.host.chat.Read(id, after, room)
	if count := len(page.Messages); err == nil && count > 0 {
		err = s.host.chat.MarkRead(s.name(), id, after, page.Messages[count-1].Seq)
	}
	return page, err
}

func (s *session) send(ctx context.Context, send ipc.Send) (ipc.Sent, error) {
	conversation, err := transcript.ParseID(send.ConversationID)
	if err != nil {
		return ipc.Sent{}, err
	}
	id, err := s.writeID(send.Once)
	if err == nil && s.host.contacts.Holds(conversation) {
		id, queued, err := s.host.contacts.Send(ctx, conversation, id, chat.Draft{Text: send.Text, ReplyTo: send.ReplyTo})
		return ipc.Sent{MessageID: id, Queued: queued}, err
	}
	if err == nil && s.hello.Join && !s.listed.Load() {
		err = s.readyForChat(ctx)
	}
	if err != nil {
		return ipc.Sent{}, err
	}
	receipt, err := s.host.chat.Send(ctx, conversation, id, chat.Draft{Text: send.Text, ReplyTo: send.ReplyTo, Session: s.name()})
	return ipc.Sent{MessageID: receipt.ID}, err
}
