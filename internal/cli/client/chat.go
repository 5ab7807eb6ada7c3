package client

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

func chatCommands() *cli.Command {
	return shell.Group("chat", "decide which agent holds a conversation",
		shell.Command("agents", "list the agent devices and their standing", nil, nil, signedIn(agents)),
		common.Writing("assign", "ask a phone to add an agent to a conversation", []string{"CONVERSATION", "DEVICE"}, nil, signedIn(assign)),
		shell.Command("assignments", "list who holds a conversation", []string{"CONVERSATION"}, nil, signedIn(assignments)),
		common.Writing("unassign", "take one agent, or all, out of a conversation", []string{"CONVERSATION", "[DEVICE]"}, nil, signedIn(unassign)),
	)
}

func agents(ctx context.Context, r *shell.Run, s signIn) error {
	if err := s.Status.Off.Require(protocol.AgentDevices); err != nil {
		return err
	}
	online, err := link.Call(ctx, s.Conn, protocol.OpOnline, protocol.None{})
	if err != nil {
		return err
	}
	devices := slices.DeleteFunc(s.Roster().Summaries(s.Status.Now, online), func(d roster.Summary) bool { return d.Role != roster.Agent })
	return common.PrintDevices(r, "agents", "No machine has joined yet; run `airdress-agent device join` on one.", devices)
}

// selection reads the arguments CONVERSATION and, if given, DEVICE.
func selection(r *shell.Run, s signIn) (of protocol.Selection, err error) {
	if of.Conversation, err = transcript.ParseID(r.Arg(0)); err != nil || r.NArg() < 2 {
		return of, err
	}
	agent, err := s.Roster().FindAgent(r.Arg(1))
	if err == nil {
		of.Device = agent.ID
	}
	return of, err
}

type assignment struct {
	ID           protocol.Code            `json:"id"`
	State        protocol.AssignmentState `json:"state"`
	Conversation protocol.LogID           `json:"conversation_id"`
	Device       protocol.ID              `json:"device_id"`
	Label        string                   `json:"label"`
}

func (s signIn) assignments(ctx context.Context, of protocol.Selection) ([]assignment, error) {
	held, err := link.Call(ctx, s.Conn, protocol.OpAssignments, of)
	shown := []assignment{}
	for _, a := range held {
		shown = append(shown, assignment{ID: a.ID, State: a.State, Conversation: a.Conversation, Device: a.Device, Label: s.Roster().Label(a.Device)})
	}
	return shown, err
}

func assign(ctx context.Context, r *shell.Run, s signIn) error {
	of, err := selection(r, s)
	if err != nil {
		return err
	}
	earlier, err := s.assignments(ctx, of)
	if err != nil {
		return err
	}
	// Assigning again changes nothing.
	var a assignment
	if i := slices.IndexFunc(earlier, func(a assignment) bool { return a.State != protocol.Ended }); i >= 0 {
		a = earlier[i]
	} else {
		request := roster.NewAssignment(of.Conversation, of.Device, s.Status.Now)
		if _, err := link.Enact(ctx, s.Conn, protocol.OpAsk, request); err != nil {
			return err
		}
		a = assignment{
			ID: protocol.RequestCode(s.profile.Airdress, request.Body), State: protocol.PendingAdd,
			Conversation: of.Conversation, Device: of.Device, Label: s.Roster().Label(of.Device),
		}
	}
	if a.State == protocol.Active {
		return r.Print(a, "%q holds the conversation already.", a.Label)
	}
	return r.Print(a, "%q will hold the conversation once a phone in it approves:\n  airdress-agent phone approve %s%s",
		a.Label, a.ID, common.OnPhone(s.profile, s.folder))
}

func assignments(ctx context.Context, r *shell.Run, s signIn) error {
	of, err := selection(r, s)
	if err != nil {
		return err
	}
	all, err := s.assignments(ctx, of)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, a := range all {
		rows = append(rows, []string{a.ID.String(), a.Label, string(a.State)})
	}
	return r.Table(map[string]any{"assignments": all}, "No agent was ever assigned to it.", []string{"ID", "AGENT", "STATE"}, rows)
}

func unassign(ctx context.Context, r *shell.Run, s signIn) error {
	of, err := selection(r, s)
	if err != nil {
		return err
	}
	ended, err := link.Enact(ctx, s.Conn, protocol.OpUnassign, of)
	if err != nil {
		return err
	}
	return common.PrintUnassigned(r, s.Roster(), ended)
}
