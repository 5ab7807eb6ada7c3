package agent

import (
	"cmp"
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

func phoneTopicCommands() *cli.Command {
	args := []string{"TOPIC", "[DEVICE...]"}
	return shell.Group("topic", "decide who follows a topic, and who can read it",
		shell.Command("list", "list the topics with their subscriptions and restrictions", nil, nil, onPhone(listTopics)),
		common.Writing("subscribe", "have every session follow a topic by default, or those of some agents permanently", args, []cli.Flag{
			&cli.BoolFlag{Name: "mandatory", DisableDefaultText: true, Usage: "let no session leave it"},
		}, onTopic(subscribe)),
		common.Writing("unsubscribe", "end some agents' permanent subscriptions to a topic, or all that you have given for it", args, nil,
			onTopic(func(ctx context.Context, r *shell.Run, p *phone.Phone) (phone.Topic, error) {
				return p.Unsubscribe(ctx, r.Arg(0), agentsNamed(r, p))
			})),
		common.Writing("restrict", "encrypt a topic for just these agents and your phones, in place of any earlier list", args, nil,
			onTopic(func(ctx context.Context, r *shell.Run, p *phone.Phone) (phone.Topic, error) {
				return p.Restrict(ctx, r.Arg(0), agentsNamed(r, p))
			})),
		common.Writing("unrestrict", "let every agent use a topic, and read all that it retains", args[:1], nil, unrestrict),
	)
}

// agentsNamed returns the arguments after the topic. One that is no label may be a list with commas.
func agentsNamed(r *shell.Run, p *phone.Phone) (names []string) {
	for _, arg := range r.Args().Tail() {
		if _, err := p.Roster().Find(arg); fault.Is(err, fault.NotFound) && strings.Contains(arg, ",") {
			names = append(names, strings.FieldsFunc(arg, func(r rune) bool { return r == ',' })...)
		} else {
			names = append(names, arg)
		}
	}
	return names
}

func onTopic(change func(context.Context, *shell.Run, *phone.Phone) (phone.Topic, error)) func(*shell.Run) error {
	return onPhone(func(ctx context.Context, r *shell.Run, p *phone.Phone) error {
		t, err := change(ctx, r, p)
		if err != nil {
			return err
		}
		return printTopics(r, t, t)
	})
}

func subscribe(ctx context.Context, r *shell.Run, p *phone.Phone) (phone.Topic, error) {
	tie := bus.Default
	if r.NArg() > 1 {
		tie = bus.Permanent
	} else if r.Bool("mandatory") {
		tie = bus.Mandatory
	}
	return p.Subscribe(ctx, r.Arg(0), tie, agentsNamed(r, p))
}

func unrestrict(r *shell.Run) error {
	if err := r.Confirm("Every agent will be able to read all that the topic retains. Go on?", r.Bool("yes") || r.Bool(common.FlagDryRun)); err != nil {
		return err
	}
	return onTopic(func(ctx context.Context, r *shell.Run, p *phone.Phone) (phone.Topic, error) {
		return p.Unrestrict(ctx, r.Arg(0))
	})(r)
}

func listTopics(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	all, err := p.Topics(ctx)
	if err != nil {
		return err
	}
	return printTopics(r, map[string]any{"topics": all}, all...)
}

func printTopics(r *shell.Run, result any, topics ...phone.Topic) error {
	var rows [][]string
	for _, t := range topics {
		agents := "all"
		if t.Devices != nil {
			agents = cmp.Or(strings.Join(*t.Devices, ", "), "none")
		}
		rows = append(rows, []string{t.Name, t.Visibility, agents, cmp.Or(string(t.Subscription), "-"), cmp.Or(strings.Join(t.Permanent, ", "), "-")})
	}
	return r.Table(result, "There is no topic yet.", []string{"TOPIC", "VISIBILITY", "AGENTS", "SUBSCRIPTION", "PERMANENT FOR"}, rows)
}

func secretCheckCommand() *cli.Command {
	return common.Writing("secret-check", "show or switch whether devices refuse writes that hold a secret", []string{"[on|off]"}, nil, onPhone(secretCheck))
}

func secretCheck(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	if r.NArg() > 0 {
		on, known := protocol.ParseSwitch(r.Arg(0))
		if !known {
			return fault.New(fault.Usage, "the secret check is on or off, not %.40q", r.Arg(0))
		}
		if err := p.CheckSecrets(ctx, on); err != nil {
			return err
		}
	}
	on := p.ChecksSecrets()
	return r.Print(map[string]bool{"secret_check": on}, "The secret check is %s, on every device.", map[bool]string{true: "on", false: "off"}[on])
}
