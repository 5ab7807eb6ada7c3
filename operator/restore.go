package operator

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/statefile"
	"github.com/airdress/airdress/operator/store"
)

// Restoration says what to restore, and how.
type Restoration struct {
	File string
	Now  time.Time
	// Grace is protocol.RestoreGrace, but in tests.
	Grace time.Duration
	// Phone, if set, is the only one whose word counts in the airdress that Admin.Find finds by Airdress.
	Phone    protocol.ID
	Airdress string
	// Replace is asked once the backup has passed its checks, if there is data in its way.
	Replace func(Backup) error
}

// Restored is the outcome of a restore.
type Restored struct {
	Backup
	Incarnation uint64 `json:"incarnation"`
	// Replaced is where the data that was in the way has been kept.
	Replaced string `json:"replaced,omitempty"`
}

func (r Restoration) replacedName() string {
	return "replaced-" + r.Now.UTC().Format("20060102T150405.000Z")
}

// Restore puts a backup into a data folder that no operator is serving. What was there moves into a folder within it.
func Restore(ctx context.Context, dataDir string, how Restoration) (done Restored, err error) {
	lock, err := lockFolder(dataDir)
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	draft, err := os.MkdirTemp(dataDir, ".restoring-")
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(draft)) }()
	if done, err = how.prepare(ctx, draft, func(*store.Store, Backup) error { return nil }); err != nil {
		return done, err
	}
	if store.Exists(dataDir) {
		if err := how.Replace(done.Backup); err != nil {
			return done, err
		}
		done.Replaced = filepath.Join(dataDir, how.replacedName())
	}
	if err := setAside(dataDir, done.Replaced); err != nil {
		return done, err
	}
	if err := os.Rename(store.Path(draft), store.Path(dataDir)); err != nil {
		return done, err
	}
	return done, statefile.SyncDir(dataDir)
}

// setAside moves a database's files, unopened since they may be damaged. With nowhere to go, it deletes what a deleted database has left.
// All are in their new place before any leaves the old, and the database leaves first, so that a crash never parts it from its log.
func setAside(dataDir, into string) error {
	eachFile := func(do func(suffix string) error) error {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			if err := do(suffix); err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
			if err := statefile.SyncDir(dataDir); err != nil {
				return err
			}
		}
		return nil
	}
	if into != "" {
		if err := os.Mkdir(into, 0o700); err != nil {
			return err
		}
		err := eachFile(func(suffix string) error { return os.Link(store.Path(dataDir)+suffix, store.Path(into)+suffix) })
		if err := errors.Join(err, statefile.SyncDir(into)); err != nil {
			return err
		}
	}
	return eachFile(func(suffix string) error { return os.Remove(store.Path(dataDir) + suffix) })
}

// RestoreShared puts a backup into a shared database that no replica is serving, in one transaction.
// What was there becomes a backup beside the file.
func RestoreShared(ctx context.Context, to *store.Store, how Restoration) (done Restored, err error) {
	if err := to.CheckUnserved(); err != nil {
		return done, err
	}
	draft, err := os.MkdirTemp("", "airdress-restoring-")
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(draft)) }()
	var replaced Backup
	done, err = how.prepare(ctx, draft, func(from *store.Store, b Backup) error {
		existing, err := to.Airdresses()
		if len(existing) > 0 {
			if err = how.Replace(b); err == nil {
				replaced, err = AdminOf(to).Backup(ctx, filepath.Join(filepath.Dir(how.File), how.replacedName()+".backup"))
			}
		}
		if err != nil {
			return err
		}
		return store.Replace(ctx, from, to)
	})
	done.Replaced = replaced.File
	return done, err
}

// prepare checks the backup, begins its new incarnation in a folder, and lets use see it before it is closed.
func (r Restoration) prepare(ctx context.Context, dir string, use func(*store.Store, Backup) error) (done Restored, err error) {
	if done.Backup, err = unpack(r.File, dir); err != nil {
		return done, err
	}
	db, err := store.Open(ctx, dir)
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := db.CheckIntegrity(); err != nil {
		return done, fault.New(fault.Unverified, "the backup %s is damaged: %v", r.File, err).WithHint("use an earlier backup")
	}
	made, err := db.Setting(madeSetting)
	if err == nil {
		done.Made, err = time.Parse(time.RFC3339, made)
	}
	if err != nil {
		return done, err
	}
	if r.Now.Before(done.Made) {
		return done, errClockBehind
	}
	trusting, err := r.trusting(db)
	if err != nil {
		return done, err
	}
	done.Incarnation = protocol.IncarnationAt(r.Now)
	err = db.Update(func(q store.Queries) error {
		all, err := q.Airdresses()
		for i := 0; i < len(all) && err == nil; i++ {
			hold := &store.Hold{Grace: r.Grace}
			if all[i].Root == trusting {
				hold.Only = r.Phone
			}
			all[i].Incarnation, all[i].Restore = done.Incarnation, store.Restore{BackedUp: protocol.At(done.Made), Hold: hold}
			err = reincarnate(q, &all[i])
		}
		done.Airdresses = len(all)
		return errors.Join(err, q.EndGrants(done.Incarnation), q.DeleteSetting(madeSetting))
	})
	if err != nil {
		return done, err
	}
	return done, use(db, done.Backup)
}

var errClockBehind = fault.New(fault.ClockWrong, "this machine's clock is behind the time of the backup").WithHint("set it right, then restore again")

// trusting returns the airdress that Phone is for, if one is named.
func (r Restoration) trusting(db *store.Store) (root protocol.Hash, err error) {
	if r.Phone == (protocol.ID{}) {
		return root, nil
	}
	found, err := AdminOf(db).Find(r.Airdress)
	if err != nil {
		return root, err
	}
	if len(found) != 1 {
		return root, fault.New(fault.Usage, "a phone belongs to one airdress, and %d in the backup match", len(found)).WithHint("name it with -A")
	}
	return found[0].Root, nil
}

// reincarnate stores an airdress's new incarnation, and marks it in every log but the roster.
func reincarnate(q store.Queries, a *store.Airdress) error {
	heads, err := q.LogHeads(a.Key)
	if err != nil {
		return err
	}
	for _, head := range heads {
		if head.Seq >= a.Incarnation {
			return errClockBehind
		} else if head.ID == protocol.RosterLog {
			continue
		}
		log, err := q.Log(a.Key, head.ID)
		if err != nil {
			return err
		}
		mark := log.Mark(a.Root, a.Incarnation)
		log.Bytes += int64(len(mark))
		if err := errors.Join(q.SaveLog(a.Key, log), q.AddRun(log.Row, store.Run{Last: a.Incarnation, Records: [][]byte{mark}})); err != nil {
			return err
		}
	}
	return q.SaveAirdress(a)
}
