package agent

import (
	"context"
	"errors"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
)

// attendant works on the open phone until it must quit, or until holding ends because another command wants the vault.
type attendant func(holding context.Context, p *phone.Phone) (quit bool, err error)

// keepOpen opens the phone and calls begin. It then calls attend, and opens the phone again whenever that has stepped aside.
func (w *watcher) keepOpen(begin func(*phone.Phone) error, attend attendant) error {
	r := w.run
	v, err := findPhone(r, r.Airdress)
	if err == nil {
		err = v.unlock(r.Ctx())
	}
	if err != nil {
		return err
	}
	wanted, err := v.folder.Wanted(v.profile)
	if err != nil {
		return err
	}
	defer wanted.Close()
	begun := false
	work := func(holding context.Context, p *phone.Phone) (bool, error) {
		if !begun {
			if err := begin(p); err != nil {
				return true, err
			}
			begun = true
		}
		return attend(holding, p)
	}
	for r.Err() == nil {
		quit, err := w.takeTurn(&v, wanted, work)
		if begun && !quit && fault.Is(err, fault.Unreachable) {
			quit, err = w.outwait(err), nil
		}
		if quit || err != nil {
			return err
		}
	}
	return nil
}

// takeTurn holds the vault once. Opening the phone may wait for an operator that is away, so it too yields to another command.
func (w *watcher) takeTurn(v *phoneVault, wanted *fsnotify.Watcher, work attendant) (quit bool, err error) {
	lock, err := v.folder.LockInTurn(w.run.Ctx(), v.profile, false)
	if err != nil {
		return false, err
	}
	holding, stepAside := context.WithCancel(w.run.Ctx())
	heeded := make(chan struct{})
	go func() {
		defer close(heeded)
		defer stepAside()
		select {
		case <-wanted.Events:
		case <-holding.Done():
		}
	}()
	defer func() {
		stepAside()
		<-heeded
	}()
	t, err := v.open(holding, lock)
	if errors.Is(err, context.Canceled) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer t.Close()
	return work(holding, t.Phone)
}

// outwait pauses while the phone cannot be opened again because the operator is away. A line typed meanwhile is refused.
func (w *watcher) outwait(why error) (quit bool) {
	const pause = 500 * time.Millisecond
	select {
	case line := <-w.lines:
		if quit = isQuit(line); !quit {
			w.report(why)
		}
	case <-time.After(pause):
	case <-w.run.Done():
	}
	return quit
}
