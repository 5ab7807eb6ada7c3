package testnet

import (
	"syscall"

	"github.com/airdress/airdress/internal/vault"
)

// Fail has the disk report an error for each commit that fails picks, after storing it or not.
func (d *Disk) Fail(stored bool, fails func(changes []vault.Row) bool) {
	d.Intercept = func(changes []vault.Row, durability vault.Durability) (err error) {
		failing := fails(changes)
		if stored || !failing {
			err = d.File.Commit(changes, durability)
		}
		if failing {
			return syscall.ENOSPC
		}
		return err
	}
}
