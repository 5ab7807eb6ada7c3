package operator

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/statefile"
	"github.com/airdress/airdress/operator/store"
)

// movedName is the file that marks a data folder as an old copy.
const movedName = "moved-to-postgresql"

// openFolder opens the database in a data folder, and takes the lock that keeps other operators from it.
func openFolder(ctx context.Context, dir string) (*store.Store, *flock.Flock, error) {
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, nil, err
	}
	db, err := store.Open(ctx, dir)
	if err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	return db, lock, nil
}

func lockFolder(dir string) (*flock.Flock, error) {
	if err := statefile.PrivateDir(dir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "operator.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fault.New(fault.Refused, "another operator is already serving %s", dir).
			WithHint("use the one that is running, or stop it first")
	}
	if err := checkNotMoved(dir); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

func errNoData(dir string) error {
	return fault.New(fault.NotFound, "%s holds no operator's data", dir).WithHint("give the --data-dir that `airdress operator serve` uses")
}

func checkNotMoved(dir string) error {
	marker := filepath.Join(dir, movedName)
	if _, err := os.Stat(marker); !errors.Is(err, os.ErrNotExist) {
		return errors.Join(err, fault.New(fault.Refused, "the operator in %s has moved to PostgreSQL", dir).
			WithHint("give --database; or, if nothing has been served from there, delete %s to go back", marker))
	}
	return nil
}

// Move copies all that a stopped operator holds into an empty shared database, and marks
// its folder so that it is not served by mistake. It returns the number of rows in each table.
func Move(ctx context.Context, dataDir string, to *store.Store) (rows map[string]int64, err error) {
	if !store.Exists(dataDir) {
		return nil, errNoData(dataDir)
	}
	from, lock, err := openFolder(ctx, dataDir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, from.Close(), lock.Close()) }()
	if rows, err = store.Copy(ctx, from, to); err != nil {
		return nil, err
	}
	return rows, statefile.Write(filepath.Join(dataDir, movedName), nil)
}
