package link

import (
	"cmp"
	"context"

	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/protocol"
)

// Enact is Call for a call that changes something. A dry run makes its trial, and returns dryrun.ErrPassed or the refusal.
func Enact[A, R any](ctx context.Context, c *Conn, op protocol.Op[A, R], arguments A) (result R, err error) {
	if !dryrun.On(ctx) {
		return Call(ctx, c, op, arguments)
	}
	_, err = Call(ctx, c, op.Trial(), arguments)
	return result, cmp.Or(err, dryrun.ErrPassed)
}
