package keystore

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/secret"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantFault(t *testing.T, err error, code fault.Code) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Fatalf("got %#v, want the fault %s", err, code)
	}
}

func create(t *testing.T, o Options) (string, secret.Key) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "state")
	key, err := Create(t.Context(), dir, o)
	must(t, err)
	return dir, key
}

func wantKey(t *testing.T, dir string, o Options, want secret.Key) {
	t.Helper()
	for _, get := range []func(context.Context, string, Options) (secret.Key, error){Open, Create} {
		key, err := get(t.Context(), dir, o)
		must(t, err)
		if !key.Equal(want) {
			t.Fatal("got another key")
		}
	}
}

// wantNoKey checks that neither Open nor Create gives a key, or changes the folder.
func wantNoKey(t *testing.T, dir string, o Options, code fault.Code) {
	t.Helper()
	before := contents(t, dir)
	_, err := Open(t.Context(), dir, o)
	wantFault(t, err, code)
	_, err = Create(t.Context(), dir, o)
	wantFault(t, err, code)
	if !bytes.Equal(before, contents(t, dir)) {
		t.Fatal("the folder changed")
	}
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if _, _, err := Describe(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("Describe: %v, want fs.ErrNotExist", err)
	}
	if left := contents(t, dir); len(left) > 0 {
		t.Fatalf("the folder still holds %d bytes", len(left))
	}
}

func wantHidden(t *testing.T, dir string, key secret.Key) {
	t.Helper()
	part := key.Reveal()[:6]
	for _, form := range []string{string(part), hex.EncodeToString(part), base64.StdEncoding.EncodeToString(part)} {
		if bytes.Contains(contents(t, dir), []byte(form)) {
			t.Fatal("the folder holds the secret")
		}
	}
}

func contents(t *testing.T, dir string) []byte {
	t.Helper()
	files, err := os.ReadDir(dir)
	must(t, err)
	var all []byte
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(dir, file.Name()))
		must(t, err)
		all = append(all, content...)
	}
	return all
}

func race(t *testing.T, o Options) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "state")
	keys, errs := make([]secret.Key, 6), make([]error, 6)
	var racers sync.WaitGroup
	for i := range keys {
		racers.Go(func() { keys[i], errs[i] = Create(t.Context(), dir, o) })
	}
	racers.Wait()
	must(t, errors.Join(errs...))
	for _, key := range keys {
		wantKey(t, dir, o, key)
	}
}

func saying(passphrase string) Options {
	return Options{Kind: Passphrase, Passphrase: func() (string, error) { return passphrase, nil }}
}

func TestParseKind(t *testing.T) {
	for text, want := range map[string]Kind{"": Auto, " ": Auto, "auto": Auto, " KeyRing ": Keyring, "FILE": File} {
		if kind, err := ParseKind(text); kind != want || err != nil {
			t.Errorf("ParseKind(%q) = %q, %v", text, kind, err)
		}
	}
	for _, text := range []string{"passphrase", "vault"} {
		_, err := ParseKind(text)
		wantFault(t, err, fault.Usage)
	}
}

func TestFile(t *testing.T) {
	dir, key := create(t, Options{Kind: File})
	wantKey(t, dir, saying("an existing folder keeps its kind"), key)
	kind, where, err := Describe(dir)
	must(t, err)
	info, err := os.Stat(where)
	must(t, err)
	if kind != File || info.Mode() != 0o600 || info.Size() != secret.Size {
		t.Fatalf("%s at %s: mode %v, %d bytes", kind, where, info.Mode(), info.Size())
	}
	for range 2 {
		must(t, Destroy(t.Context(), dir))
		wantEmpty(t, dir)
	}
}

func TestFileThatOthersCanRead(t *testing.T) {
	dir, _ := create(t, Options{Kind: File})
	must(t, os.Chmod(filepath.Join(dir, keyFileName), 0o640))
	_, err := Open(t.Context(), dir, Options{})
	wantFault(t, err, fault.Refused)
	if hint := fault.From(err).Hint; !strings.Contains(hint, "chmod 600") {
		t.Errorf("the hint is %q", hint)
	}
}

func TestLostFileIsNeverReplaced(t *testing.T) {
	for name, spoil := range map[string]func(string) error{
		"gone":     os.Remove,
		"cut":      func(path string) error { return os.Truncate(path, 5) },
		"replaced": func(path string) error { return os.WriteFile(path, secret.New().Reveal(), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			dir, _ := create(t, Options{Kind: File})
			must(t, spoil(filepath.Join(dir, keyFileName)))
			wantNoKey(t, dir, Options{Kind: File}, fault.KeyMissing)
		})
	}
}

func TestCrashBeforeTheMarker(t *testing.T) {
	dir, key := create(t, Options{Kind: File})
	must(t, os.Remove(filepath.Join(dir, markerName)))
	_, err := Open(t.Context(), dir, Options{})
	wantFault(t, err, fault.KeyMissing)
	_, err = Create(t.Context(), dir, Options{Kind: File})
	must(t, err)
	wantKey(t, dir, Options{}, key)
}

func TestNoFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "none")
	_, err := Open(t.Context(), dir, Options{Kind: File})
	wantFault(t, err, fault.KeyMissing)
	must(t, Destroy(t.Context(), dir))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("the folder was made: %v", err)
	}
}

func TestRacersShareOneFile(t *testing.T) { race(t, Options{Kind: File}) }

func TestWaitForTheLockEnds(t *testing.T) {
	dir := t.TempDir()
	lock, err := lockFolder(t.Context(), dir)
	must(t, err)
	defer lock.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := Create(ctx, dir, Options{Kind: File}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	wantEmpty(t, dir)
}

func TestPassphrase(t *testing.T) {
	dir, key := create(t, saying("seven green kettles"))
	wantKey(t, dir, saying("seven green kettles"), key)
	wantHidden(t, dir, key)
	wantNoKey(t, dir, saying("six green kettles"), fault.WrongPassphrase)
	wantNoKey(t, dir, Options{Kind: File}, fault.NeedsConfirmation)
	must(t, Destroy(t.Context(), dir))

	_, err := Create(t.Context(), dir, saying(""))
	wantFault(t, err, fault.Invalid)
	wantEmpty(t, dir)
}

func TestDamagedMarker(t *testing.T) {
	sealed := func(costs string) string {
		return `{"version":1,"kind":"passphrase","sealed":{"salt":"AAAAAAAAAAAAAAAAAAAAAA==",` + costs + `}}`
	}
	for name, content := range map[string]string{
		"empty":        "",
		"no version":   `{"kind":"file"}`,
		"unknown kind": `{"version":1,"kind":"auto"}`,
		"bad entry":    `{"version":1,"kind":"keyring","entry":"-w"}`,
		"no seal":      `{"version":1,"kind":"passphrase"}`,
		"no passes":    sealed(`"passes":0,"memory_kib":64,"lanes":1`),
		"no lanes":     sealed(`"passes":1,"memory_kib":64,"lanes":0`),
		"endless":      sealed(`"passes":4000000000,"memory_kib":64,"lanes":1`),
		"vast":         sealed(`"passes":1,"memory_kib":4000000000,"lanes":1`),
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.WriteFile(filepath.Join(dir, markerName), []byte(content), 0o600))
			wantNoKey(t, dir, saying("anything"), fault.KeyMissing)
			must(t, Destroy(t.Context(), dir))
			wantEmpty(t, dir)
		})
	}
}

func TestNewerMarkerIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, markerName), []byte(`{"kind":{"tpm":1},"version":2}`), 0o600))
	wantFault(t, Destroy(t.Context(), dir), fault.VersionMismatch)
	wantNoKey(t, dir, Options{Kind: File}, fault.VersionMismatch)
}
