package host

import (
	"context"
	"time"

	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/ipc"
)

func teamMethods() methodTable {
	return join(
		method(ipc.Inbox, (*session).inbox),
		method(ipc.TeamContext, (*session).context),
		method(ipc.TeamCloseout, (*session).closeOut),
		method(ipc.TeamSubscriptions, (*session).subscriptions),
		method(ipc.TeamCards, (*session).cards),
		method(ipc.TeamWatch, (*session).watchLive),
		stepOn(team.Gate), stepOn(team.Suggestion), stepOn(team.Todo), stepOn(team.Live),
	)
}

func stepOn(kind team.Kind) methodTable {
	return method(ipc.StepOn(kind), func(s *session, ctx context.Context, step ipc.Step) (taken ipc.Taken, err error) {
		w, err := s.beginWrite(ctx, step.Once)
		if err == nil {
			err = s.ready(ctx)
		}
		if err == nil {
			taken.Outcome, err = s.host.bus.Take(ctx, w, kind, step.Request)
		}
		return taken, err
	})
}

// watchBoard calls look with the board, and again after each change, until it is done. It reports whether the wait ran out first.
func (s *session) watchBoard(ctx context.Context, wait time.Duration, look func(*team.Board) (done bool, err error)) (timedOut bool, err error) {
	timeout := time.After(wait)
	starting, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if err := s.ready(starting); err != nil {
		return false, err
	}
	for ctx.Err() == nil {
		changed := s.host.bus.TeamChanged()
		board, err := s.host.bus.Board()
		if err != nil {
			return false, err
		}
		if done, err := look(board); done || err != nil {
			return false, err
		}
		select {
		case <-changed:
		case <-timeout:
			return true, nil
		case <-ctx.Done():
		}
	}
	return false, ctx.Err()
}

func (s *session) cards(ctx context.Context, want ipc.ListCards) (cards ipc.Cards, err error) {
	if err := checkWait("wait_seconds", want.WaitSeconds); err != nil {
		return cards, err
	} else if want.WaitSeconds > 0 && want.ID == 0 {
		return cards, fault.New(fault.Invalid, "wait_seconds waits for one card, and no id is given")
	}
	_, err = s.watchBoard(ctx, want.Wait(), func(board *team.Board) (done bool, err error) {
		cards.Page, err = board.Select(want.Query, s.host.device.OperatorNow().UTC())
		return err != nil || want.WaitSeconds == 0 || cards.Cards[0].Ended(), err
	})
	return cards, err
}

// watchLive returns as soon as a live conversation has a message for the session, has been stopped, or changes its status.
func (s *session) watchLive(ctx context.Context, want ipc.Watch) (heard ipc.Heard, err error) {
	if want.TimeoutSeconds != nil {
		if err := checkWait("timeout_seconds", *want.TimeoutSeconds); err != nil {
			return heard, err
		}
	}
	heard.TimedOut, err = s.watchBoard(ctx, want.Wait(), func(board *team.Board) (bool, error) {
		self := s.host.bus.Address(s.name())
		c, err := board.Conversation(want.ID, self)
		if err == nil {
			err = c.Hearing(self)
		}
		if err != nil {
			return false, err
		}
		moved := heard.Card.Status != "" && heard.Card.Status != c.Status
		want.ID, heard.Card = c.ID, *c
		heard.Page, err = s.host.bus.Hear(s.name(), c, want.AfterSeq)
		return moved || c.Ended() || len(heard.Items) > 0, err
	})
	return heard, err
}
