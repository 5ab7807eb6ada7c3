package device_test

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/keystore"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
)

var home, work = named("home", 1), named("work", 2)

func named(name string, id byte) profile.Profile {
	return profile.Profile{Name: name, Pass: link.Pass{Airdress: protocol.Hash{id}, Token: secret.New()}}
}

func newFolder(t *testing.T) device.Folder {
	return device.Folder{Dir: t.TempDir(), Keys: keystore.Options{Kind: keystore.File}, Now: time.Now, Log: slog.New(slog.DiscardHandler)}
}

func enrol(t *testing.T, f device.Folder, p profile.Profile, role roster.Role) *device.Device {
	d := Must(Must(f.TryLock(p))(t).Open(t.Context(), device.Opening{
		Secret: Must(f.NewSecret(t.Context()))(t), Phone: role == roster.Phone, Applicant: &member.Applicant{Airdress: p.Airdress, Role: role, Label: "it"},
	}))(t)
	t.Cleanup(d.Close)
	return d
}

func TestEachAirdressHasOneLockHolderAtATime(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	held := Must(f.TryLock(home))(t)
	Equal(t, Must(f.TryLock(home))(t), nil)
	Must(f.TryLock(work))(t).Release()

	var holders atomic.Int32
	var contending sync.WaitGroup
	for range 8 {
		contending.Go(func() {
			lock := Must(f.Lock(t.Context(), home))(t)
			defer lock.Release()
			defer holders.Add(-1)
			if holders.Add(1) != 1 || Must(f.TryLock(home))(t) != nil {
				t.Error("two hold the lock")
			}
		})
	}
	held.Release()
	contending.Wait()
}

func TestAnAbandonedWaitKeepsNoLock(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	held := Must(f.TryLock(home))(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	Equal(t, Failure(f.Lock(ctx, home)), context.Canceled)
	held.Release()

	ctx, cancel = context.WithTimeout(t.Context(), Patience)
	defer cancel()
	for range 20 {
		Must(f.Lock(ctx, home))(t).Release()
	}
}

func TestAHolderThatStepsAsideQueuesBehindTheAsker(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	held, wanted := Must(f.LockInTurn(t.Context(), home, false))(t), Must(f.Wanted(home))(t)
	defer wanted.Close()
	var served atomic.Bool
	go func() {
		if lock, err := f.LockInTurn(t.Context(), home, true); err == nil {
			served.Store(true)
			lock.Release()
		}
	}()
	<-wanted.Events
	held.Release()
	defer Must(f.LockInTurn(t.Context(), home, false))(t).Release()
	Equal(t, served.Load(), true)
}

func TestTheSecretGoesWithTheLastVault(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	first, last := enrol(t, f, home, roster.Agent), enrol(t, f, work, roster.Agent)
	Equal(t, Must(profile.Select("home", f.Dir))(t).Token.IsZero(), true)
	Check(t, first.Erase(t.Context()))
	Same(t, []bool{f.Has(home), f.Has(work)}, false, true)
	Must(keystore.Open(t.Context(), f.Dir, f.Keys))(t)
	Check(t, last.Erase(t.Context()))
	Refused(t, Failure(keystore.Open(t.Context(), f.Dir, f.Keys)), fault.KeyMissing)
}

func TestALostSecretIsNotReplacedWhileAVaultNeedsIt(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	enrol(t, f, home, roster.Agent)
	Check(t, keystore.Destroy(t.Context(), f.Dir))
	Refused(t, Failure(f.NewSecret(t.Context())), fault.KeyMissing)
}

func TestAVaultOpensOnlyInItsOwnRole(t *testing.T) {
	t.Parallel()
	for _, role := range []roster.Role{roster.Phone, roster.Agent} {
		f := newFolder(t)
		enrol(t, f, home, role).Close()
		lock, how := Must(f.TryLock(home))(t), device.Opening{Secret: Must(f.NewSecret(t.Context()))(t), Phone: role != roster.Phone}
		Refused(t, Failure(lock.Open(t.Context(), how)), fault.Refused)
		how.Phone = !how.Phone
		Must(lock.Open(t.Context(), how))(t).Close()
	}
}
