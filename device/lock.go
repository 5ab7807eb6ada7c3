package device

import (
	"context"
	"errors"
	"os"

	"github.com/fsnotify/fsnotify"
	"github.com/gofrs/flock"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/statefile"
)

// Lock is the right to one airdress's vault and socket. The kernel releases it
// when its process dies. Its file is never deleted, so all contenders lock the same one.
type Lock struct {
	Folder  Folder
	Profile profile.Profile
	file    *flock.Flock
}

// Release gives the lock up.
func (l *Lock) Release() { _ = l.file.Close() }

func (f Folder) lockFile(p profile.Profile, extension string) (*flock.Flock, error) {
	return flock.New(f.path(p, extension)), statefile.PrivateDir(f.Dir)
}

// TryLock returns the lock, or nil if another process has it.
func (f Folder) TryLock(p profile.Profile) (*Lock, error) {
	file, err := f.lockFile(p, ".lock")
	if err != nil {
		return nil, err
	}
	if locked, err := file.TryLock(); !locked {
		return nil, err
	}
	return &Lock{Folder: f, Profile: p, file: file}, nil
}

// Lock waits for the lock, and has it the moment that its holder is gone.
func (f Folder) Lock(ctx context.Context, p profile.Profile) (*Lock, error) {
	file, err := f.await(ctx, p, ".lock")
	if err != nil {
		return nil, err
	}
	return &Lock{Folder: f, Profile: p, file: file}, nil
}

func (f Folder) await(ctx context.Context, p profile.Profile, extension string) (*flock.Flock, error) {
	file, err := f.lockFile(p, extension)
	if err != nil {
		return nil, err
	}
	locked := make(chan error)
	go func() { // flock(2) cannot be cancelled, so a lock that comes too late is dropped
		select {
		case locked <- file.Lock():
		case <-ctx.Done():
			_ = file.Close()
		}
	}()
	select {
	case err := <-locked:
		return file, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

const turnstile = ".turn"

// LockInTurn is Lock among processes that take turns. With ask set, it tells a
// holder that is watching Wanted to let go.
func (f Folder) LockInTurn(ctx context.Context, p profile.Profile, ask bool) (*Lock, error) {
	lock, err := f.takeTurn(ctx, p, ask)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.New(fault.Unreachable, "another command has the phone in %s open", f.Dir).WithHint("try again when it has ended")
	}
	return lock, err
}

func (f Folder) takeTurn(ctx context.Context, p profile.Profile, ask bool) (*Lock, error) {
	turn, err := f.await(ctx, p, turnstile)
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	if ask {
		if err := os.WriteFile(turn.Path(), []byte{'\n'}, 0o600); err != nil {
			return nil, err
		}
	}
	return f.Lock(ctx, p)
}

// Wanted returns a watcher with an event each time that a process asks for its turn.
func (f Folder) Wanted(p profile.Profile) (*fsnotify.Watcher, error) {
	if err := os.WriteFile(f.path(p, turnstile), nil, 0o600); err != nil {
		return nil, err
	}
	return statefile.Watch(f.path(p, turnstile))
}
