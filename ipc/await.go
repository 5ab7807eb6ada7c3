package ipc

import (
	"context"
	"errors"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/airdress/airdress/internal/statefile"
)

// Await calls try, and again whenever a socket of the state folder changes, until
// it returns anything but ErrNoHost. If ctx's deadline passes first it returns ErrNoHost.
func Await(ctx context.Context, stateDir string, try func() error) error {
	if err := try(); !errors.Is(err, ErrNoHost) {
		return err
	}
	dir, err := SocketDir(stateDir)
	if err != nil {
		return err
	}
	var changes <-chan fsnotify.Event
	var overflows <-chan error
	var ticks <-chan time.Time
	if watcher, err := statefile.Watch(dir); err == nil {
		defer watcher.Close()
		changes, overflows = watcher.Events, watcher.Errors
	} else {
		ticks = time.Tick(time.Second) // editors often use up all of a user's watches
	}
	for {
		if err := try(); !errors.Is(err, ErrNoHost) {
			return err
		}
		select {
		case <-changes:
		case <-overflows: //nolint:errcheck // lost events mean only that something changed
		case <-ticks:
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return ErrNoHost
			}
			return ctx.Err()
		}
	}
}
