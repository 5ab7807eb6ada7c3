package agent

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
)

func assistantCommands() *cli.Command {
	name := []string{"NAME"}
	return shell.Group("assistant", "let hosted assistants use the open topics",
		common.Writing("grant", "make an assistant's token, which replaces any earlier one", name, nil, onAssistant(grantAssistant)),
		shell.Command("list", "list the assistants", nil, nil, onPhone(listAssistants)),
		common.Writing("suspend", "refuse an assistant's token for now", name, nil, onAssistant(suspendAssistant(true))),
		common.Writing("resume", "accept it again", name, nil, onAssistant(suspendAssistant(false))),
		common.Writing("revoke", "delete an assistant's token", name, nil, onAssistant(revokeAssistant)),
	)
}

type assistantCommand func(ctx context.Context, r *shell.Run, p *phone.Phone, name string) error

func onAssistant(run assistantCommand) func(*shell.Run) error {
	return onPhone(func(ctx context.Context, r *shell.Run, p *phone.Phone) error {
		name, err := bus.ParseSession(r.Arg(0))
		if err != nil {
			return err
		}
		return run(ctx, r, p, name)
	})
}

func grantAssistant(ctx context.Context, r *shell.Run, p *phone.Phone, name string) error {
	token, err := p.GrantAssistant(ctx, name)
	if err != nil {
		return err
	}
	url := p.Endpoint().URL + protocol.AssistantPath
	return r.Print(map[string]string{"name": name, "url": url, "token": token},
		"Give %s this MCP server. The token is shown only now.\n  URL:    %s\n  Header: Authorization: Bearer %s\nIt reaches only the topics that you have opened.", name, url, token)
}

func listAssistants(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	all, err := member.Call(ctx, p.Member, protocol.OpAssistants, protocol.None{})
	if err != nil {
		return err
	}
	var rows [][]string
	for _, a := range all {
		rows = append(rows, []string{a.Name, common.Day(a.Granted.UTC()), map[bool]string{true: "suspended"}[a.Suspended]})
	}
	return r.Table(map[string]any{"assistants": append([]protocol.Assistant{}, all...)}, "No assistant has a token.", []string{"NAME", "GRANTED", ""}, rows)
}

func suspendAssistant(suspended bool) assistantCommand {
	return func(ctx context.Context, r *shell.Run, p *phone.Phone, name string) error {
		assistant := protocol.Assistant{Name: name, Suspended: suspended}
		if _, err := member.Enact(ctx, p.Member, protocol.OpSuspendAssistant, assistant); err != nil {
			return err
		}
		return r.Print(assistant, "%s is %s.", name, map[bool]string{true: "suspended", false: "resumed"}[suspended])
	}
}

func revokeAssistant(ctx context.Context, r *shell.Run, p *phone.Phone, name string) error {
	if _, err := member.Enact(ctx, p.Member, protocol.OpRevokeAssistant, name); err != nil {
		return err
	}
	return r.Print(map[string]any{"name": name, "revoked": true}, "The token of %s is deleted.", name)
}
