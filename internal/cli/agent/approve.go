package agent

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

func approveCommand() *cli.Command {
	flags := []cli.Flag{&cli.StringFlag{Name: "subscribe", Usage: "have a joining agent's sessions follow these `TOPICS` permanently"}}
	return common.Writing("approve", "grant a request", []string{"CODE..."}, flags, approve)
}

func approve(r *shell.Run) error {
	topics, err := bus.ParseTopics(r.String("subscribe"))
	if err != nil {
		return err
	}
	v, err := findPhone(r, r.Airdress)
	if err == nil && r.Interactive() && !r.Bool("yes") && !r.Bool(common.FlagDryRun) {
		err = v.confirmRequest(r)
	}
	if err != nil {
		return err
	}
	grant := answer("approved", func(p *phone.Phone, ctx context.Context, code protocol.Code) (phone.Request, error) {
		return p.ApproveFollowing(ctx, code, topics)
	})
	return v.use(r, func(ctx context.Context, p *phone.Phone) error { return grant(ctx, r, p) })
}

// confirmRequest shows a person what a code asks for, unless that is an agent's join or renewal. Any other could be passed off as one.
func (v *phoneVault) confirmRequest(r *shell.Run) error {
	code, err := parseCode(r.Args().Slice())
	if err != nil {
		return err
	}
	var q phone.Request
	err = v.use(r, func(ctx context.Context, p *phone.Phone) (err error) {
		q, err = p.Describe(ctx, code)
		return err
	})
	if err != nil || q.Kind == roster.Join || q.Kind == roster.Renewal {
		return err
	}
	r.Note("%q asks %s.%s", q.Label, q.Asks, particulars(q))
	return r.Confirm("Approve that?", false)
}
