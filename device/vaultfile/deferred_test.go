package vaultfile_test

import (
	"io/fs"
	"os"
	"testing"

	"github.com/airdress/airdress/device/vaultfile"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/vault"
)

func set(key, value string) []vault.Row { return []vault.Row{{Key: []byte(key), Value: []byte(value)}} }

func contents(t *testing.T, file *vaultfile.File) (rows []string) {
	for _, row := range Must(file.Scan([]byte("a"), []byte("z"), 10))(t) {
		rows = append(rows, string(row.Key)+"="+string(row.Value))
	}
	return rows
}

// afterCrash returns what the files hold now.
func afterCrash(t *testing.T, dir string) []string {
	crashed := t.TempDir()
	Check(t, os.CopyFS(crashed, os.DirFS(dir)))
	file := open(t, crashed)
	defer func() { Check(t, file.Close()) }()
	return contents(t, file)
}

func TestDeferredCommitsAreReadAndStoredInTheirOrder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := open(t, dir)
	Check(t, file.Commit(set("a", "1"), vault.Deferred))
	Same(t, contents(t, file), "a=1")

	Check(t, file.Commit([]vault.Row{{Key: []byte("a")}}, vault.Deferred))
	Check(t, file.Commit(append(set("b", "1"), set("c", "1")...), vault.Deferred))
	Check(t, file.Commit(set("b", "2"), vault.Durable))
	Same(t, afterCrash(t, dir), "b=2", "c=1")

	Check(t, file.Commit(set("d", "unprompted"), vault.Deferred))
	Eventually(t, "a write that no call prompts", func() bool { return FilesHold(t, dir, "unprompted") })

	Check(t, file.Commit(set("d", "last"), vault.Deferred))
	Check(t, file.Close())
	Same(t, afterCrash(t, dir), "b=2", "c=1", "d=last")
	Equal(t, file.Commit(set("e", "late"), vault.Deferred), fs.ErrClosed)
}

func TestNothingIsStoredAfterADeferredCommitThatFailed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := open(t, dir)
	Check(t, file.Commit(set("a", "1"), vault.Durable))
	Check(t, file.FailWrites(true))
	Check(t, file.Commit(set("b", "1"), vault.Deferred))
	Equal(t, Failure(file.Scan([]byte("a"), []byte("z"), 1)) != nil, true)
	Check(t, file.FailWrites(false))
	for _, durability := range []vault.Durability{vault.Deferred, vault.Durable} {
		Equal(t, file.Commit(set("c", "1"), durability) != nil, true)
	}
	Equal(t, file.Close() != nil, true)
	Same(t, afterCrash(t, dir), "a=1")
}
