package keystore

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/secret"
)

// FuzzMarker checks that an accepted marker names a plain keyring entry, asks for bounded work, and vouches for no other key.
func FuzzMarker(f *testing.F) {
	for _, seed := range []string{
		`{"version":1,"kind":"file","check":""}`, `{"version":1,"kind":"keyring","entry":"AAAAAAAAAAAAAAAAAAAAAAAAAA"}`, `{"version":2}`,
		`{"version":1,"kind":"passphrase","sealed":{"passes":1,"memory_kib":8,"lanes":1,"salt":"AAAAAAAAAAAAAAAAAAAAAA==","box":""}}`,
	} {
		f.Add([]byte(seed))
	}
	dir, key := f.TempDir(), secret.New()
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(filepath.Join(dir, markerName), content, 0o600); err != nil {
			t.Fatal(err)
		}
		m, err := readMarker(dir)
		switch {
		case err != nil:
			if !fault.Is(err, fault.KeyMissing, fault.VersionMismatch) {
				t.Fatalf("refused with %v", err)
			}
		case m.matches(key), m.Kind == Keyring && strings.ContainsAny(m.Entry, " \n\"'/-"), m.Kind == Passphrase && m.Sealed.MemoryKiB > maxArgonMemoryKiB:
			t.Fatalf("accepted %+v", m)
		case m.Kind == Passphrase && m.Sealed.MemoryKiB <= 64:
			if _, err := m.Sealed.open(Options{Passphrase: func() (string, error) { return "guess", nil }}); !fault.Is(err, fault.WrongPassphrase) {
				t.Fatalf("a made-up box gave %v", err)
			}
		}
	})
}
