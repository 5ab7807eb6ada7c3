package agent

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
)

func phoneChatCommands() *cli.Command {
	const conversation = "CONVERSATION"
	return shell.Group("chat", "talk with agents; a CONVERSATION is an id or a title",
		common.Writing("new", "start a conversation", []string{"TITLE..."}, nil, onPhone(newConversation)),
		shell.Command("list", "list the conversations", nil, nil, onPhone(listConversations)),
		common.Writing("send", "send a message", []string{conversation, "TEXT..."}, nil, inConversation(sendMessage)),
		shell.Command("read", "show a conversation's messages", []string{conversation}, []cli.Flag{common.Last()}, inConversation(readMessages)),
		common.Writing("assign", "add an agent to a conversation", []string{conversation, "DEVICE"}, nil, inConversation(assignAgent)),
		common.Writing("unassign", "take one agent, or all, out of a conversation", []string{conversation, "[DEVICE]"}, nil, inConversation(unassignAgent)),
	)
}

func inConversation(run func(context.Context, *shell.Run, *phone.Phone, member.Conversation) error) func(*shell.Run) error {
	return onPhone(func(ctx context.Context, r *shell.Run, p *phone.Phone) error {
		c, err := p.FindConversation(r.Arg(0))
		if err != nil {
			return err
		}
		return run(ctx, r, p, c)
	})
}

func newConversation(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	title := protocol.CleanLabel(strings.Join(r.Args().Slice(), " "))
	v, err := findPhone(r, r.Airdress)
	if err != nil {
		return err
	}
	id, err := p.StartConversation(ctx, title)
	if err != nil {
		return err
	}
	return r.Print(map[string]any{"conversation_id": id, "title": title},
		"Started %q. Add an agent to it:\n  airdress-agent phone chat assign %s DEVICE%s", title, id, v.here(r))
}

func listConversations(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	all, err := p.Chat.Conversations(ctx)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, c := range all {
		rows = append(rows, []string{c.ID.String(), c.Title, strings.Join(c.Members, ", ")})
	}
	return r.Table(map[string]any{"conversations": all}, "There is none yet; start one with `airdress-agent phone chat new TITLE`.",
		[]string{"ID", "TITLE", "MEMBERS"}, rows)
}

func sendMessage(ctx context.Context, r *shell.Run, p *phone.Phone, c member.Conversation) error {
	receipt, err := p.Chat.Send(ctx, c.ID, protocol.ID{}, chat.Draft{Text: strings.Join(r.Args().Tail(), " ")})
	if err != nil {
		return err
	}
	noteIfAlone(r, c)
	return r.Print(map[string]any{"message_id": receipt.ID}, "Sent.")
}

func noteIfAlone(r *shell.Run, c member.Conversation) {
	if len(c.Members) == 1 {
		r.Note("No agent is in this conversation, and one that is added later reads nothing from before.")
	}
}

func readMessages(_ context.Context, r *shell.Run, p *phone.Phone, c member.Conversation) error {
	page, err := p.Chat.Last(c.ID, int(r.Uint("last")))
	if err != nil {
		return err
	}
	return r.Print(page, "%s", cmp.Or(strings.Join(messageLines(page), "\n"), "No messages yet."))
}

// messageLines writes a page for a person. Further lines of a message are indented, so that none passes for another's.
func messageLines(page transcript.Page) (lines []string) {
	for _, refused := range page.Unverified {
		lines = append(lines, "message "+strconv.FormatUint(refused.Seq, 10)+" is not shown: "+refused.Problem)
	}
	for _, m := range page.Messages {
		from := m.From
		if m.FromSession != "" {
			from += " (" + m.FromSession + ")"
		}
		lines = append(lines, fmt.Sprintf("%s  %s: %s", common.Day(m.At), from, shell.Indent(m.Text)))
	}
	return lines
}

func assignAgent(ctx context.Context, r *shell.Run, p *phone.Phone, c member.Conversation) error {
	agent, err := p.Assign(ctx, c.ID, r.Arg(1))
	if err != nil {
		return err
	}
	return r.Print(map[string]any{"device_id": agent.ID, "state": protocol.Active}, "%q is in %q from now on.", agent.Label, c.Title)
}

func unassignAgent(ctx context.Context, r *shell.Run, p *phone.Phone, c member.Conversation) error {
	ended, err := p.Unassign(ctx, c, r.Arg(1))
	if err != nil {
		return err
	}
	return common.PrintUnassigned(r, p.Roster(), ended)
}
