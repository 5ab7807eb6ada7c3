// Package statefile makes private folders and writes files that survive a crash whole.
package statefile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"github.com/airdress/airdress/internal/fault"
)

// PrivateDir makes sure that dir exists and belongs to this user. A new or empty
// folder is closed to all others. One that is in use keeps its mode, since it
// may be a home folder, and is refused if everybody can write to it.
func PrivateDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fault.New(fault.Refused, "cannot make the folder: %v", err).WithHint("choose a folder that you may write to")
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if !Ours(info) {
		return fault.New(fault.Refused, "%s belongs to another user", dir).WithHint("choose a folder of your own")
	}
	if info.Mode().Perm() == 0o700 {
		return nil
	}
	entries, err := os.ReadDir(dir)
	switch {
	case err != nil:
		return err
	case len(entries) == 0 && info.Mode()&os.ModeSticky == 0:
		return os.Chmod(dir, 0o700) //nolint:gosec // a folder needs its x bit
	case info.Mode().Perm()&0o002 != 0:
		return fault.New(fault.Refused, "every user can write to %s", dir).WithHint("choose a folder of its own, or close this one with chmod 700")
	}
	return nil
}

// Ours reports whether this process's user owns the file.
func Ours(info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}

// Write replaces path with a 0600 file. Once it returns nil the content is on
// disk; after a failure or a crash the file is either the old one or the new.
func Write(path string, content []byte) error {
	dir := filepath.Dir(path)
	draft, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return SyncDir(dir)
}

// SyncDir makes the creation, renaming or removal of dir's entries durable.
func SyncDir(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
