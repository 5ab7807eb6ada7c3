package client

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

func teamCommands() []*cli.Command {
	desk := common.Desk{
		Select: func(r *shell.Run, q team.Query) (team.Page, error) {
			cards, err := call(r, ipc.TeamCards, ipc.ListCards{Query: q})
			return cards.Page, err
		},
		Take: func(r *shell.Run, kind team.Kind, q team.Request) (team.Outcome, error) {
			once := ipc.Once{IdempotencyKey: r.String("idempotency-key"), Dry: ipc.Dry{DryRun: r.Bool(common.FlagDryRun)}}
			taken, err := call(r, ipc.StepOn(kind), ipc.Step{Request: q, Once: once})
			return taken.Outcome, err
		},
		WriteFlags: func() []cli.Flag {
			return []cli.Flag{&cli.StringFlag{Name: "idempotency-key", Usage: "a repeat with the same `KEY` lands once"}, common.DryRun()}
		},
	}
	commands := append(viewCommands(), desk.Groups(map[team.Kind][]*cli.Command{
		team.Gate: {
			shell.Command("wait", "wait until a gate is satisfied, and fail if it is closed or the time runs out", []string{"ID"},
				[]cli.Flag{shell.Seconds("timeout-seconds", 10*time.Minute, "wait this many `SECONDS`, up to 3600")}, awaitGate),
		},
		team.Live: {
			shell.Command("watch", "wait for the next messages, or a change of status", nil, []cli.Flag{
				common.LiveFlag(), shell.Seconds("timeout-seconds", 2*time.Minute, "wait this many `SECONDS`, up to 3600"),
				&cli.Uint64Flag{Name: "after-seq", DefaultText: "the unread ones", Usage: "show all messages after this `POSITION`"},
			}, watchLive),
			desk.Write(team.Live, "receipt", "say where you stand", []string{common.Words(team.Live, team.SetReceipt), "[NOTE...]"},
				func(r *shell.Run, q *team.Request) (err error) {
					q.Receipt, q.Note = r.Arg(0), common.Rest(r, 1)
					q.ID, err = common.LiveID(r)
					return err
				}, common.LiveFlag()),
		},
	})...)
	commands = append(commands, subscriptionsCommand())
	for _, command := range commands {
		command.Flags = append(command.Flags, sessionFlags()...)
	}
	return commands
}

// call makes one call as the command's session.
func call[P, R any](r *shell.Run, method ipc.Method[P, R], params P) (result R, err error) {
	config, err := commandSession(r)
	if err != nil {
		return result, err
	}
	var arguments tools.Arguments
	encoded, err := ipc.Marshal(params)
	if err == nil {
		err = json.Unmarshal(encoded, &arguments)
	}
	if err != nil {
		return result, fault.New(fault.Invalid, "an argument is not UTF-8 text")
	}
	client := tools.NewClient(config)
	defer client.Close()
	if encoded, err = client.Call(r.Ctx(), tools.Named(string(method)), arguments); err == nil {
		err = json.Unmarshal(encoded, &result)
	}
	return result, err
}

func awaitGate(r *shell.Run) error {
	id, err := common.ParseCard(r.Arg(0))
	if err != nil {
		return err
	}
	page, err := call(r, ipc.TeamCards, ipc.ListCards{Query: team.Query{Kind: team.Gate, ID: id}, WaitSeconds: r.Seconds("timeout-seconds").Seconds()})
	if err != nil {
		return err
	}
	gate := &page.Cards[0]
	if gate.Status == team.Satisfied {
		return r.Print(team.Outcome{Card: *gate}, "%s", common.CardText(gate))
	}
	code := map[bool]fault.Code{true: fault.Refused, false: fault.Unreachable}[gate.Ended()]
	return fault.New(code, "gate %d is %s, and not satisfied", id, gate.Status).WithHint("`airdress gate status %d` shows its evidence", id)
}

func watchLive(r *shell.Run) (err error) {
	want := ipc.Watch{TimeoutSeconds: new(r.Seconds("timeout-seconds").Seconds())}
	if want.ID, err = common.LiveID(r); err != nil {
		return err
	}
	if r.IsSet("after-seq") {
		want.AfterSeq = new(r.Uint64("after-seq"))
	}
	heard, err := call(r, ipc.TeamWatch, want)
	if err != nil {
		return err
	}
	lines := []string{common.CardText(&heard.Card)}
	for i := range heard.Items {
		lines = append(lines, common.SaidText(&heard.Items[i]))
	}
	if heard.TimedOut {
		lines = append(lines, "Nothing new.")
	} else if heard.More {
		r.Note("There is more, after position %d.", heard.NextAfterSeq)
	}
	return r.Print(heard, "%s", strings.Join(lines, "\n"))
}
