package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
)

func phoneTeamCommands() []*cli.Command {
	desk := common.Desk{
		Select: func(r *shell.Run, q team.Query) (page team.Page, err error) {
			err = onPhone(func(ctx context.Context, _ *shell.Run, p *phone.Phone) error {
				board, err := p.Board(ctx)
				if err == nil {
					page, err = board.Select(q, p.OperatorNow().UTC())
				}
				if err == nil && q.ID != 0 {
					page.Replies, err = p.Overhear(&page.Cards[0], 0)
				}
				return err
			})(r)
			return page, err
		},
		Take: func(r *shell.Run, kind team.Kind, q team.Request) (outcome team.Outcome, err error) {
			err = onPhone(func(ctx context.Context, _ *shell.Run, p *phone.Phone) (err error) {
				outcome, err = p.Take(ctx, kind, q)
				return err
			})(r)
			return outcome, err
		},
		WriteFlags: func() []cli.Flag { return []cli.Flag{common.DryRun()} },
	}
	groups := desk.Groups(map[team.Kind][]*cli.Command{team.Live: {
		desk.Create(team.Live, "start", "start a conversation between some sessions", func(r *shell.Run, draft *team.Draft) {
			draft.Between = r.StringSlice("between")
		}, &cli.StringSliceFlag{Name: "between", Usage: "its `SESSIONS`, with commas between"}),
		shell.Command("watch", "show a conversation as it goes on; each line that you type steers it", nil, []cli.Flag{common.LiveFlag()}, watchLive),
		desk.Write(team.Live, "stop", "end a conversation, whatever its state", []string{"[NOTE...]"}, func(r *shell.Run, q *team.Request) (err error) {
			q.Status, q.Note = team.Stopped, common.Rest(r, 0)
			q.ID, err = common.LiveID(r)
			return err
		}, common.LiveFlag()),
	}})
	return append(groups, common.Writing("purge", "delete a revoked device's cards and steps from the team's board", []string{"DEVICE"}, nil, onPhone(purge)))
}

func purge(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	device, err := p.Purge(ctx, r.Arg(0))
	if err != nil {
		return err
	}
	return r.Print(map[string]any{"device_id": device.ID}, "The board holds nothing of %q any more.", device.Label)
}

// showCards tells `phone watch` of each card whose next step has become the owner's.
func (w *watcher) showCards(p *phone.Phone) error {
	if p.BusKeys().Naming.IsZero() {
		return nil
	}
	board, err := p.Bus.Board()
	if err != nil {
		return err
	}
	for _, c := range board.Cards("", false, p.OperatorNow().UTC()) {
		if c.AwaitsOwner() && w.isNew(fmt.Sprint("card ", c.ID, c.Status)) {
			w.report(w.run.Event("card", map[string]any{"card": c.Brief()}, "%s %d waits for you, as %s: %s", c.Kind.Noun(), c.ID, c.Status, c.Title))
		}
	}
	return nil
}

// liveWatcher is `phone live watch`.
type liveWatcher struct {
	*watcher
	id, after uint64
	// card is how the conversation was last shown.
	card string
}

func watchLive(r *shell.Run) (err error) {
	w := &liveWatcher{watcher: &watcher{run: r, lines: make(chan string)}}
	if w.id, err = common.LiveID(r); err != nil {
		return err
	}
	return w.keepOpen(w.begin, w.attend)
}

func (w *liveWatcher) begin(p *phone.Phone) error {
	ctx, cancel := w.run.Bounded()
	defer cancel()
	board, err := p.Board(ctx)
	if err != nil {
		return err
	}
	c, err := board.Conversation(w.id, team.TheOwner)
	if err != nil {
		return err
	}
	w.id = c.ID
	go w.readLines()
	return w.run.Event("ready", map[string]any{"id": c.ID}, "A line that you type goes to the agents. %q ends it for all, and /quit leaves it running.", team.StopCommand)
}

// attend shows what comes and sends what is typed, until the conversation is stopped or another command wants the vault.
func (w *liveWatcher) attend(holding context.Context, p *phone.Phone) (quit bool, err error) {
	ctx, cancel := context.WithTimeout(holding, w.run.Timeout)
	w.reportOnce(p.Bus.Sync(ctx))
	cancel()
	for {
		changed := p.Bus.TeamChanged()
		if over, err := w.show(p); over || err != nil {
			return true, err
		}
		select {
		case <-changed:
		case line := <-w.lines:
			if isQuit(line) {
				return true, nil
			}
			w.report(w.steer(p, line))
		case <-holding.Done():
			return false, nil
		case <-p.Done():
			return true, p.Err()
		}
	}
}

func (w *liveWatcher) steer(p *phone.Phone, line string) error {
	if strings.TrimSpace(line) == "" {
		return nil
	}
	ctx, cancel := w.run.Bounded()
	defer cancel()
	_, err := p.Take(ctx, team.Live, team.Request{ID: w.id, Text: line})
	return err
}

func (w *liveWatcher) show(p *phone.Phone) (over bool, err error) {
	board, err := p.Bus.Board()
	if err != nil {
		return false, err
	}
	c, err := board.Card(team.Live, w.id)
	if err != nil {
		return true, err // it was stopped on a full board
	}
	said, err := p.Overhear(c, w.after)
	for i := 0; i < len(said) && err == nil; i++ {
		w.after, err = said[i].Seq, w.run.Event("message", map[string]any{"message": &said[i]}, "%s", common.SaidText(&said[i]))
	}
	if text := common.CardText(c); text != w.card && err == nil {
		w.card, err = text, w.run.Event("status", map[string]any{"card": c}, "%s", text)
	}
	return c.Ended(), err
}
