package agent

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/protocol"
)

func phoneCommands() *cli.Command {
	group := shell.Group("phone", "be the owner's phone in a terminal: approve, revoke and chat",
		shell.Command("init", "create an airdress from a setup link", []string{"LINK"}, []cli.Flag{
			&cli.StringFlag{Name: "name", Value: defaultName, Usage: "the airdress's `NAME`"},
			phoneLabelFlag(),
		}, initPhone),
		linkCommand(), webCommand(),
		shell.Command("requests", "list the requests that wait for an answer", nil, nil, onPhone(requests)),
		approveCommand(),
		common.Writing("decline", "refuse a request", []string{"CODE..."}, nil, onPhone(answer("declined", (*phone.Phone).Decline))),
		shell.Command("devices", "list the devices and their standing", nil, nil, onPhone(devices)),
		standingCommand("suspend", "cut a device off until it is resumed", "is suspended. It can neither write nor read anything new.", (*phone.Phone).Suspend),
		standingCommand("resume", "end a suspension", "is back.", (*phone.Phone).Resume),
		standingCommand("revoke", "end a device's approval for good", "is revoked. It can neither write nor read anything new.", (*phone.Phone).Revoke),
		phoneChatCommands(), phoneTopicCommands(), secretCheckCommand(), phoneContactCommands(), phoneAIRCCommands(), assistantCommands(),
		shell.Command("watch", "show requests and chat as they come, and answer them", []string{"[CONVERSATION]"}, nil, watch),
	)
	group.Subcommands = append(group.Subcommands, phoneKeyCommands()...)
	group.Subcommands = append(group.Subcommands, onboardingCommands()...)
	group.Subcommands = append(group.Subcommands, phoneTeamCommands()...)
	group.Flags = []cli.Flag{common.PhoneDir(), keystoreFlag(), common.Yes()}
	return group
}

func parseCode(words []string) (code protocol.Code, err error) {
	err = code.UnmarshalText([]byte(strings.Join(words, "")))
	return code, err
}

func answer(state string, give func(*phone.Phone, context.Context, protocol.Code) (phone.Request, error)) phoneCommand {
	return func(ctx context.Context, r *shell.Run, p *phone.Phone) error {
		code, err := parseCode(r.Args().Slice())
		if err != nil {
			return err
		}
		q, err := give(p, ctx, code)
		if err != nil {
			return err
		}
		return r.Print(struct {
			phone.Request
			State string `json:"state"`
		}{q, state}, "%s: %q asked %s.", state, q.Label, q.Asks)
	}
}

func devices(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	all, err := p.Devices(ctx)
	if err != nil {
		return err
	}
	p.CatchUpWithTopics(ctx) // or the phone would miss what the agents have noticed there
	for _, alert := range p.Alerts() {
		r.Note("alert: %s", alert.Message)
	}
	return common.PrintDevices(r, "devices", "", all)
}
