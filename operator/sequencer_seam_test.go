package operator

import (
	"context"
	"syscall"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// FailTransactions has the disk report an error for each transaction that fails picks, after storing it or not.
func (o *Operator) FailTransactions(ctx context.Context, stored bool, fails func() bool) error {
	_, err := inTurn(ctx, o, protocol.Hash{}, func(*turn) (struct{}, error) {
		o.update = func(roots []protocol.Hash, work func(store.Queries) error) error {
			var failure error
			err := o.store.UpdateAirdresses(roots, func(q store.Queries) error {
				if err := work(q); err != nil || !fails() {
					return err
				}
				if failure = syscall.EIO; stored {
					return nil
				}
				return failure
			})
			if err != nil {
				return err
			}
			return failure
		}
		return struct{}{}, nil
	})
	return err
}
