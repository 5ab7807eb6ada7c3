package operator

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/statefile"
	"github.com/airdress/airdress/operator/store"
)

// A backup is an SQLite database, whichever kind the operator runs on, followed by its SHA-256 and by backupSeal.
const (
	backupSeal  = "\nairdress backup 1\n"
	trailerSize = int64(sha256.Size + len(backupSeal))
	// madeSetting holds, in a backup, when it was made.
	madeSetting = "backed_up"
)

// Backup describes a backup's file.
type Backup struct {
	File       string    `json:"file"`
	Made       time.Time `json:"made_at"`
	Bytes      int64     `json:"bytes"`
	Airdresses int       `json:"airdresses"`
}

// Backup writes all that the operator holds at one instant to a 0600 file, whether or not it is serving.
// Once it returns nil the file is on disk; after a failure or a crash any file of that name is as it was.
func (a *Admin) Backup(ctx context.Context, file string) (b Backup, err error) {
	draft, err := os.MkdirTemp(filepath.Dir(file), ".airdress-backup-")
	if err != nil {
		return b, fault.New(fault.Refused, "cannot write a backup in %s: %v", filepath.Dir(file), errors.Unwrap(err)).
			WithHint("name a file in a folder that exists, and that you may write to")
	}
	defer func() { err = errors.Join(err, os.RemoveAll(draft)) }()
	b = Backup{File: file, Made: a.now().UTC().Truncate(time.Second)}
	if err := a.store.Dump(ctx, draft); err != nil {
		return b, err
	}
	if b.Airdresses, err = dateDump(ctx, draft, b.Made); err != nil {
		return b, err
	}
	if b.Bytes, err = appendTrailer(store.Path(draft)); err != nil {
		return b, err
	}
	if err := os.Rename(store.Path(draft), file); err != nil {
		return b, err
	}
	return b, statefile.SyncDir(filepath.Dir(file))
}

// dateDump checks a dump and notes its time in it. It returns how many airdresses it holds.
func dateDump(ctx context.Context, dir string, made time.Time) (airdresses int, err error) {
	dump, err := store.Open(ctx, dir)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, dump.Close()) }()
	if err := dump.CheckIntegrity(); err != nil {
		return 0, err
	}
	if err := dump.Update(func(q store.Queries) error { return q.SetSetting(madeSetting, made.Format(time.RFC3339)) }); err != nil {
		return 0, err
	}
	all, err := dump.Airdresses()
	return len(all), err
}

func appendTrailer(path string) (size int64, err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	sum := sha256.New()
	if size, err = io.Copy(sum, file); err == nil {
		_, err = file.Write(append(sum.Sum(nil), backupSeal...))
	}
	return size + trailerSize, errors.Join(err, file.Sync(), file.Close())
}

// unpack copies a backup's database into an empty folder, and refuses one that is not whole.
func unpack(path, dir string) (b Backup, err error) {
	const another = "give a file that `airdress operator backup` wrote"
	file, err := os.Open(path)
	if err != nil {
		return b, fault.New(fault.NotFound, "cannot read the backup %s: %v", path, errors.Unwrap(err)).WithHint(another)
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return b, err
	}
	size, trailer := info.Size()-trailerSize, make([]byte, trailerSize)
	if _, err := file.ReadAt(trailer, size); err != nil || !bytes.HasSuffix(trailer, []byte(backupSeal)) {
		return b, fault.New(fault.Invalid, "%s is not a backup, or is cut short", path).WithHint(another)
	}
	database, err := os.OpenFile(store.Path(dir), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return b, err
	}
	sum := sha256.New()
	_, err = io.CopyN(io.MultiWriter(database, sum), file, size)
	if err = errors.Join(err, database.Sync(), database.Close()); err == nil && !slices.Equal(sum.Sum(nil), trailer[:sha256.Size]) {
		err = fault.New(fault.Unverified, "the backup %s is damaged: its checksum does not match", path).WithHint("use another copy, or an earlier backup")
	}
	return Backup{File: path, Bytes: info.Size()}, err
}
