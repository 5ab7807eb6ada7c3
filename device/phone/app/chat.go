package app

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// reader is whose cursors say what the owner has seen.
const reader = "owner"

// conversation is one row of the list.
type conversation struct {
	ID      protocol.LogID   `json:"conversation_id"`
	Title   string           `json:"title"`
	Active  bool             `json:"active"`
	Members []roster.Summary `json:"members"`
	preview
}

// preview is the end of a conversation. It is kept until its head or the owner's cursor moves.
type preview struct {
	Last *transcript.Message `json:"last"`
	// Unread counts within the last screenful, and MoreUnread means that there may be more.
	Unread     int  `json:"unread"`
	MoreUnread bool `json:"more_unread"`

	head, read uint64
}

// conversations returns the newest first, after any that are still empty.
func (a *App) conversations(p *phone.Phone) ([]conversation, error) {
	cursors, err := p.Chat.Cursors(reader)
	if err != nil {
		return nil, err
	}
	all, known := []conversation{}, p.Roster()
	for _, c := range p.Conversations() {
		row := conversation{ID: c.ID, Title: c.Title, Active: c.Active, Members: []roster.Summary{}}
		for _, id := range c.Members {
			row.Members = append(row.Members, known.Summary(known.Device(id), p.Now()))
		}
		if row.preview, err = a.preview(p, c.ID, cursors[c.ID]); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	now := time.Now().Add(protocol.MaxClockSkew)
	at := func(c conversation) time.Time { return cmp.Or(c.Last, &transcript.Message{At: now}).At }
	slices.SortFunc(all, func(a, b conversation) int {
		return cmp.Or(at(b).Compare(at(a)), strings.Compare(a.Title, b.Title), slices.Compare(a.ID[:], b.ID[:]))
	})
	return all, nil
}

func (a *App) preview(p *phone.Phone, id protocol.LogID, read uint64) (preview, error) {
	head := p.Head(id)
	a.mu.Lock()
	kept := a.previews[id]
	a.mu.Unlock()
	if kept.head == head && kept.read == read {
		return kept, nil
	}
	end, err := readWindow(p, id, window{}, func(after, through uint64) ([]transcript.Message, error) {
		page, err := p.Chat.Between(id, after, through)
		return page.Messages, err
	})
	if err != nil {
		return kept, err
	}
	fresh := preview{head: head, read: read}
	for _, message := range end.Entries {
		if fresh.Last = &message; message.FromOwner() {
			fresh.Unread = 0 // whoever answers, on any phone, has read
		} else if message.Seq > read {
			fresh.Unread++
		}
	}
	fresh.MoreUnread = fresh.Unread > 0 && fresh.Unread == len(end.Entries) && read < end.After
	a.mu.Lock()
	defer a.mu.Unlock()
	a.previews[id] = fresh
	return fresh, nil
}

type inConversation struct {
	Conversation protocol.LogID `json:"conversation_id"`
}

// line is a message, or else why the record at Seq is not shown.
type line struct {
	Seq     uint64              `json:"seq"`
	Message *transcript.Message `json:"message,omitempty"`
	Problem string              `json:"problem,omitempty"`
}

var _ = onPhone("messages", func(_ context.Context, p *phone.Phone, of struct {
	inConversation
	window
}) (stretch[line], error) {
	return readWindow(p, of.Conversation, of.window, func(after, through uint64) (lines []line, err error) {
		page, err := p.Chat.Between(of.Conversation, after, through)
		for _, message := range page.Messages {
			message.Text = protocol.Printable(message.Text)
			lines = append(lines, line{Seq: message.Seq, Message: &message})
		}
		for _, refused := range page.Unverified {
			lines = append(lines, line{Seq: refused.Seq, Problem: refused.Problem})
		}
		slices.SortFunc(lines, func(a, b line) int { return cmp.Compare(a.Seq, b.Seq) })
		return lines, err
	})
})

var _ = onPhone("mark_read", func(_ context.Context, p *phone.Phone, of struct {
	inConversation
	Through uint64 `json:"through"`
}) (none, error) {
	return none{}, p.Chat.MarkRead(reader, of.Conversation, 0, of.Through)
})

// saying is what the owner typed. A repeat with the same Once lands once.
type saying struct {
	Text    string      `json:"text"`
	ReplyTo protocol.ID `json:"reply_to"`
	Once    string      `json:"once"`
}

func (s saying) id(p *phone.Phone) protocol.ID {
	if s.Once == "" {
		return protocol.ID{}
	}
	return p.Tag("app write", s.Once)
}

var _ = onPhone("send", func(ctx context.Context, p *phone.Phone, said struct {
	inConversation
	saying
}) (none, error) {
	_, err := p.Chat.Send(ctx, said.Conversation, said.id(p), chat.Draft{Text: said.Text, ReplyTo: said.ReplyTo})
	return none{}, err
})

var _ = onPhone("start_conversation", func(ctx context.Context, p *phone.Phone, as struct {
	Title string `json:"title"`
}) (protocol.LogID, error) {
	return p.StartConversation(ctx, protocol.CleanLabel(as.Title))
})

type assignment struct {
	inConversation
	byDevice
}

var _ = onPhone("assign", func(ctx context.Context, p *phone.Phone, of assignment) (none, error) {
	_, err := p.Assign(ctx, of.Conversation, of.Device.String())
	return none{}, err
})

var _ = onPhone("unassign", func(ctx context.Context, p *phone.Phone, of assignment) (none, error) {
	c, err := p.FindConversation(of.Conversation.String())
	if err == nil {
		_, err = p.Unassign(ctx, c, of.Device.String())
	}
	return none{}, err
})
