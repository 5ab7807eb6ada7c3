package agent

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
)

func phoneAIRCCommands() *cli.Command {
	return shell.Group("airc", "see which outside agents yours talk to over AIRC",
		shell.Command("ls", "show each agent's AIRC handle and guests", nil, nil, onPhone(listAIRC)),
		common.Writing("block", "turn a guest's messages to an agent away", []string{"DEVICE", "HANDLE"}, nil,
			onPhone(func(ctx context.Context, r *shell.Run, p *phone.Phone) error {
				peer, err := p.BlockAIRC(ctx, r.Arg(0), r.Arg(1))
				if err != nil {
					return err
				}
				return r.Print(map[string]any{"handle": peer}, "%s is blocked.", peer)
			})),
		common.Writing("release", "take an agent's AIRC handle away", []string{"DEVICE"}, nil,
			onPhone(func(ctx context.Context, r *shell.Run, p *phone.Phone) error {
				agent, err := p.ReleaseAIRC(ctx, r.Arg(0))
				if err != nil {
					return err
				}
				return r.Print(map[string]any{"device_id": agent.ID}, "%q has no AIRC handle now.", agent.Label)
			})),
	)
}

func listAIRC(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	accounts, err := p.AIRCAccounts(ctx)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, account := range accounts {
		if len(account.Peers) == 0 {
			rows = append(rows, []string{account.Label, account.Handle.String(), "", ""})
		}
		for _, peer := range account.Peers {
			rows = append(rows, []string{account.Label, account.Handle.String(), peer.Address.String(), string(peer.Consent)})
		}
	}
	return r.Table(map[string]any{"agents": accounts}, "No agent has an AIRC handle.", []string{"DEVICE", "HANDLE", "GUEST", "CONSENT"}, rows)
}
