// Package dryrun marks a call whose writes are checked and not made. The call runs as usual up to its
// first write. That is checked, and returns ErrPassed if it would be taken, so nothing that follows it runs.
package dryrun

import (
	"context"
	"errors"
)

// ErrPassed ends a dry run whose write would have been taken.
var ErrPassed = errors.New("the write passed its checks, and was not made")

type mark struct{}

// Begin returns the context of a dry run.
func Begin(ctx context.Context) context.Context { return context.WithValue(ctx, mark{}, true) }

// On reports whether a call is a dry run.
func On(ctx context.Context) bool { return ctx.Value(mark{}) != nil }

// Refusal returns err unless it is ErrPassed, for a dry run that goes on to check the next write.
func Refusal(err error) error {
	if errors.Is(err, ErrPassed) {
		return nil
	}
	return err
}
