package keystore

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/testkeyring"
)

func useKeyring(t *testing.T) *testkeyring.Service {
	t.Helper()
	service := testkeyring.Start(t)
	testkeyring.Use(t, service.Env())
	return service
}

// neverAFile fails the test if a file is so much as proposed.
func neverAFile(t *testing.T) Options {
	return Options{Kind: Auto, ConsentToFile: func() error {
		t.Error("asked for consent to a file")
		return nil
	}}
}

func wantNothingMade(ctx context.Context, t *testing.T, o Options, code fault.Code) {
	t.Helper()
	dir := t.TempDir()
	_, err := Create(ctx, dir, o)
	wantFault(t, err, code)
	wantEmpty(t, dir)
}

func wantEntries(t *testing.T, service *testkeyring.Service, want int) {
	t.Helper()
	if got := service.Entries(t); got != want {
		t.Fatalf("the keyring has %d entries, want %d", got, want)
	}
}

func TestKeyring(t *testing.T) {
	service := useKeyring(t)
	dir, key := create(t, neverAFile(t))
	otherDir, otherKey := create(t, Options{Kind: Keyring})
	wantEntries(t, service, 2)
	wantHidden(t, dir, key)
	if kind, where, err := Describe(dir); kind != Keyring || where != "the OS keyring" || err != nil {
		t.Fatalf("Describe: %q, %q, %v", kind, where, err)
	}

	moved := dir + "-moved"
	must(t, os.Rename(dir, moved))
	wantKey(t, moved, Options{Kind: File}, key)

	must(t, Destroy(t.Context(), moved))
	wantEmpty(t, moved)
	wantEntries(t, service, 1)
	wantKey(t, otherDir, Options{}, otherKey)
}

func TestRacersShareOneEntry(t *testing.T) {
	service := useKeyring(t)
	race(t, neverAFile(t))
	wantEntries(t, service, 1)
}

func TestLockedKeyring(t *testing.T) {
	service := useKeyring(t)
	dir, key := create(t, neverAFile(t))
	service.Lock(t)
	wantNoKey(t, dir, neverAFile(t), fault.KeyringLocked)
	wantNothingMade(t.Context(), t, neverAFile(t), fault.KeyringLocked)
	wantFault(t, Destroy(t.Context(), dir), fault.KeyringLocked)

	service.Restart(t)
	wantKey(t, dir, neverAFile(t), key)
}

func TestHungKeyring(t *testing.T) {
	service := useKeyring(t)
	dir, key := create(t, neverAFile(t))
	service.Hang(t)
	briefly := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	_, err := Open(briefly(), dir, neverAFile(t))
	wantFault(t, err, fault.KeyringUnavailable)
	wantNothingMade(briefly(), t, neverAFile(t), fault.KeyringUnavailable)

	service.Restart(t)
	wantKey(t, dir, neverAFile(t), key)
}

func TestLostEntryIsNeverReplaced(t *testing.T) {
	useKeyring(t)
	for name, spoil := range map[string]func(entry string) error{
		"gone":     func(entry string) error { return keyring.Delete(keyringService, entry) },
		"damaged":  func(entry string) error { return keyring.Set(keyringService, entry, "not a key") },
		"replaced": func(entry string) error { return keyring.Set(keyringService, entry, strings.Repeat("ab", secret.Size)) },
	} {
		t.Run(name, func(t *testing.T) {
			dir, _ := create(t, neverAFile(t))
			m, err := readMarker(dir)
			must(t, err)
			must(t, spoil(m.Entry))
			wantNoKey(t, dir, neverAFile(t), fault.KeyMissing)
			must(t, Destroy(t.Context(), dir))
			wantEmpty(t, dir)
		})
	}
}

func TestCopyIsUselessElsewhere(t *testing.T) {
	stolen := t.TempDir()
	t.Run("at home", func(t *testing.T) {
		useKeyring(t)
		dir, key := create(t, neverAFile(t))
		must(t, os.CopyFS(stolen, os.DirFS(dir)))
		wantHidden(t, stolen, key)
	})
	t.Run("with another keyring", func(t *testing.T) {
		useKeyring(t)
		wantNoKey(t, stolen, neverAFile(t), fault.KeyMissing)
	})
	t.Run("with no keyring", func(t *testing.T) {
		testkeyring.Use(t, testkeyring.NoService())
		wantNoKey(t, stolen, neverAFile(t), fault.KeyringAbsent)
		_, err := Open(t.Context(), stolen, Options{})
		if hint := fault.From(err).Hint; strings.Contains(hint, "--keystore") {
			t.Errorf("the hint %q cannot help this folder", hint)
		}
	})
}

func TestFileNeedsConsent(t *testing.T) {
	for name, env := range map[string]func(*testing.T) []string{
		"no bus":     func(*testing.T) []string { return testkeyring.NoService() },
		"no service": func(t *testing.T) []string { return testkeyring.StartBus(t).Env() },
	} {
		t.Run(name, func(t *testing.T) {
			testkeyring.Use(t, env(t))
			wantNothingMade(t.Context(), t, Options{}, fault.KeyringAbsent)
			insisting := neverAFile(t)
			insisting.Kind = Keyring
			wantNothingMade(t.Context(), t, insisting, fault.KeyringAbsent)
			refusing := Options{ConsentToFile: func() error { return fault.New(fault.Declined, "no") }}
			wantNothingMade(t.Context(), t, refusing, fault.Declined)

			dir, key := create(t, Options{ConsentToFile: func() error { return nil }})
			wantKey(t, dir, neverAFile(t), key)
			if kind, _, err := Describe(dir); kind != File {
				t.Errorf("Describe: %q, %v", kind, err)
			}
		})
	}
}

func TestServiceWithoutAKeyring(t *testing.T) {
	testkeyring.Use(t, testkeyring.StartUnprepared(t).Env())
	wantNothingMade(t.Context(), t, neverAFile(t), fault.KeyringUnavailable)
}

func TestDeadBusIsNotAbsence(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "bus")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	must(t, err)
	listener.SetUnlinkOnClose(false)
	must(t, listener.Close())
	t.Setenv(busVariable, "unix:path="+socket)
	wantNothingMade(t.Context(), t, neverAFile(t), fault.KeyringUnavailable)
}

func TestBusWithoutItsVariable(t *testing.T) {
	service := testkeyring.StartBus(t)
	for _, stripped := range []string{"", "autolaunch:"} {
		t.Setenv(busVariable, stripped)
		_, err := connectBus(t.Context(), filepath.Join(t.TempDir(), "none"))
		wantFault(t, err, fault.KeyringAbsent)

		bus, err := connectBus(t.Context(), service.Socket())
		must(t, err)
		must(t, bus.Close())
		if got := busVariable + "=" + os.Getenv(busVariable); got != service.Env()[0] {
			t.Errorf("go-keyring would see %s", got)
		}
	}
}
