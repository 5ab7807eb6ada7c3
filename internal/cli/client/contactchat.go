package client

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

// conversationWith returns the id of the conversation with the contact that the first argument names.
func conversationWith(r *shell.Run) (string, error) {
	all, err := allContacts(r)
	if err != nil {
		return "", err
	}
	c, err := contact.Find(all.Contacts, r.Arg(0))
	if err == nil && c.Conversation == (protocol.LogID{}) {
		code := map[bool]fault.Code{true: fault.PendingAdd, false: fault.ContactStopped}[c.State == contact.Asking]
		err = fault.New(code, "there is no conversation with %s (%s)", c.Address(), common.StateText(c))
	}
	return c.Conversation.String(), err
}

func sendToContact(r *shell.Run) error {
	id, err := conversationWith(r)
	if err != nil {
		return err
	}
	send := ipc.Send{Once: ipc.Once{Dry: dry(r), IdempotencyKey: r.String("idempotency-key")}, ConversationID: id, Text: common.Rest(r, 1)}
	return write(r, ipc.ChatSend, send, func(sent ipc.Sent) error {
		return r.Print(sent, "%s", map[bool]string{false: "Sent.", true: "Queued; it leaves once this machine's operator takes it."}[sent.Queued])
	})
}

func readContact(r *shell.Run) error {
	id, err := conversationWith(r)
	var start ipc.Paging
	if last := r.Uint("last"); last > 0 && err == nil {
		start, err = call(r, ipc.ContactsTail, ipc.Tail{ConversationID: id, Count: uint64(last)})
	}
	all := transcript.Page{Messages: []transcript.Message{}, NextCursor: start.Cursor, More: true}
	for err == nil && all.More {
		var page ipc.Messages
		page, err = call(r, ipc.ChatRead, ipc.ReadChat{ConversationID: id, Paging: ipc.Paging{Cursor: all.NextCursor, Limit: new(paging.MaxLimit)}})
		all.Messages, all.NextCursor, all.More = append(all.Messages, page.Messages...), page.NextCursor, page.More
	}
	if err != nil {
		return err
	}
	var lines []string
	for _, m := range all.Messages {
		lines = append(lines, fmt.Sprintf("%s  %s: %s", common.Day(m.At), m.From, shell.Indent(m.Text)))
	}
	return r.Print(all, "%s", cmp.Or(strings.Join(lines, "\n"), "No messages yet."))
}
