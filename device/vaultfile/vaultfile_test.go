package vaultfile_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/airdress/airdress/device/vaultfile"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/vault"
)

func open(t *testing.T, dir string) *vaultfile.File {
	return Must(vaultfile.Open(t.Context(), filepath.Join(dir, "a vault?#")))(t)
}

func TestAnErasingCommitLeavesNoTrace(t *testing.T) {
	t.Parallel()
	const spent = "a spent secret;"
	// A long value lies on overflow pages, which SQLite frees separately.
	for _, repeats := range []int{1, 2000} {
		for _, replacement := range [][]byte{nil, []byte("new")} {
			dir := t.TempDir()
			file, key := open(t, dir), []byte("key")
			old := []vault.Row{{Key: key, Value: bytes.Repeat([]byte(spent), repeats)}, {Key: []byte("neighbour"), Value: []byte("stays")}}
			Check(t, file.Commit(old, vault.Erasing))
			Equal(t, FilesHold(t, dir, spent), true)
			Check(t, file.Commit(old, vault.Durable))
			Check(t, file.Commit([]vault.Row{{Key: key, Value: replacement}}, vault.Erasing))
			Equal(t, FilesHold(t, dir, spent), false)
			Check(t, file.Close())
		}
	}
}

func TestACommitIsWholeOrAbsentAfterACrash(t *testing.T) {
	t.Parallel()
	dir, crashed := t.TempDir(), t.TempDir()
	file := open(t, dir)
	Check(t, file.Commit([]vault.Row{{Key: []byte("a"), Value: []byte("1")}}, vault.Atomic))
	Check(t, file.Commit([]vault.Row{{Key: []byte("b"), Value: bytes.Repeat([]byte("2"), 20_000)}, {Key: []byte("a")}}, vault.Atomic))
	Check(t, os.CopyFS(crashed, os.DirFS(dir)))
	Check(t, file.Close())

	// The crash came while the second commit was being written.
	log := Must(filepath.Glob(filepath.Join(crashed, "*-wal")))(t)[0]
	Check(t, os.Truncate(log, Must(os.Stat(log))(t).Size()-100))
	for dir, want := range map[string]string{dir: "b", crashed: "a"} {
		file := open(t, dir)
		rows := Must(file.Scan([]byte("a"), []byte("z"), 10))(t)
		Equal(t, len(rows), 1)
		Equal(t, string(rows[0].Key), want)
		Check(t, file.Close())
	}
}

func TestTheFilesArePrivateAndRemovedTogether(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := open(t, dir)
	for _, entry := range Must(os.ReadDir(dir))(t) {
		Equal(t, Must(entry.Info())(t).Mode().Perm(), 0o600)
	}
	Check(t, file.Close())
	path := filepath.Join(dir, Must(os.ReadDir(dir))(t)[0].Name())
	Check(t, os.WriteFile(path+"-wal", []byte("left by a crash"), 0o600))
	for range 2 {
		Check(t, vaultfile.Remove(path))
	}
	Same(t, Must(os.ReadDir(dir))(t))
}
