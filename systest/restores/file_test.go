package restores

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/operator"
)

func TestABackupUnderLoadHoldsAllThatWasAcknowledged(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api := studio.Command("api")
	var acknowledged atomic.Uint64
	var stop atomic.Bool
	done := make(chan error)
	go func() {
		var err error
		for err == nil && !stop.Load() {
			if _, err = api.Post("plans", fmt.Sprint(acknowledged.Load())); err == nil {
				acknowledged.Add(1)
			}
		}
		done <- err
	}()
	Eventually(t, "some load", func() bool { return acknowledged.Load() > 20 })
	before, backup := acknowledged.Load(), n.Backup()
	stop.Store(true)
	Check(t, <-done)
	Equal(t, Must(os.Stat(backup))(t).Mode().Perm(), 0o600)
	Equal(t, len(Must(os.ReadDir(filepath.Dir(backup)))(t)), 1)

	n.Restore(backup)
	carryOn(n)
	late := n.Device("late")
	if held := uint64(len(late.Command("late").Items("plans"))); held < before {
		t.Fatalf("%d were acknowledged, and the backup holds %d", before, held)
	}
	late.Verify()
}

func TestARestoreThatIsRefusedChangesNothing(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api := studio.Command("api")
	backup := n.Backup()
	Must(api.Post("plans", "newer"))(t)
	Refused(t, Failure(n.TryRestore(n.Restoration(backup))), fault.Refused)
	n.StopOperator()

	whole := Must(os.ReadFile(backup))(t)
	changed := func(content []byte) operator.Restoration {
		file := filepath.Join(t.TempDir(), "changed")
		Check(t, os.WriteFile(file, content, 0o600))
		return n.Restoration(file)
	}
	Refused(t, Failure(n.TryRestore(changed(nil))), fault.Invalid)
	Refused(t, Failure(n.TryRestore(changed(whole[:len(whole)/2]))), fault.Invalid)
	whole[len(whole)/2] ^= 1
	Refused(t, Failure(n.TryRestore(changed(whole))), fault.Unverified)
	early, declined := n.Restoration(backup), n.Restoration(backup)
	early.Now = early.Now.Add(-time.Hour)
	Refused(t, Failure(n.TryRestore(early)), fault.ClockWrong)
	declined.Replace = func(operator.Backup) error { return fault.New(fault.Declined, "no") }
	Refused(t, Failure(n.TryRestore(declined)), fault.Declined)

	n.StartOperator()
	Must(api.Post("plans", "newest"))(t)
	Equal(t, len(n.Records(n.Phone.BusKeys().Topic("plans"))), 2)
	studio.Verify()
}
