// Package keystore keeps the one secret of a state folder, which seals
// everything else in it: in the OS keyring, in a private file, or under a
// passphrase. A marker file in the folder says which.
package keystore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/statefile"
)

// The files that this package keeps in a state folder.
const (
	markerName  = "keystore.json"
	keyFileName = "keystore.key"
	lockName    = "keystore.lock"
)

const lockRetry = 20 * time.Millisecond

// Kind is a place for the secret.
type Kind string

// The kinds. Auto is Keyring, or with consent File where the machine has no keyring service.
const (
	Auto       Kind = "auto"
	Keyring    Kind = "keyring"
	File       Kind = "file"
	Passphrase Kind = "passphrase"
)

// ParseKind reads the value of --keystore. Empty text is Auto.
func ParseKind(text string) (Kind, error) {
	switch kind := Kind(strings.ToLower(strings.TrimSpace(text))); kind {
	case "":
		return Auto, nil
	case Auto, Keyring, File:
		return kind, nil
	default:
		return "", unknownKind(text)
	}
}

func unknownKind(text string) error {
	return fault.New(fault.Usage, "there is no keystore called %q", text).WithHint("choose auto, keyring or file")
}

// Options say where a new secret goes, and how to ask the person.
type Options struct {
	// Kind matters only for a folder that has no secret yet. Empty is Auto.
	Kind Kind
	// ConsentToFile is asked only when Kind is Auto and the machine has no
	// keyring service at all. Its error is returned; nil means no consent.
	ConsentToFile func() error
	// Passphrase is asked once, to make or open a secret of that kind.
	Passphrase func() (string, error)
}

// Create returns the folder's secret, and makes it if the folder has none.
// Processes that race get the same secret. The marker is written last, so a
// crash leaves either a whole keystore or none; at worst the keyring keeps an
// entry that sealed nothing.
func Create(ctx context.Context, dir string, o Options) (secret.Key, error) {
	if err := statefile.PrivateDir(dir); err != nil {
		return secret.Key{}, err
	}
	lock, err := lockFolder(ctx, dir)
	if err != nil {
		return secret.Key{}, err
	}
	defer lock.Close()

	if _, err := readMarker(dir); !errors.Is(err, fs.ErrNotExist) {
		return Open(ctx, dir, o)
	}
	key, m, err := store(ctx, dir, o)
	if err != nil {
		return secret.Key{}, err
	}
	if err := writeMarker(dir, m, key); err != nil {
		return secret.Key{}, err
	}
	return key, nil
}

// store puts a new secret in its place, and returns the marker that leads to it.
func store(ctx context.Context, dir string, o Options) (secret.Key, marker, error) {
	switch o.Kind {
	case Auto, "":
		key, m, err := createEntry(ctx)
		if !fault.Is(err, fault.KeyringAbsent) || o.ConsentToFile == nil {
			return key, m, err
		}
		if err := o.ConsentToFile(); err != nil {
			return secret.Key{}, marker{}, err
		}
		return createKeyFile(dir)
	case Keyring:
		return createEntry(ctx)
	case File:
		return createKeyFile(dir)
	case Passphrase:
		return seal(secret.New(), o)
	default:
		return secret.Key{}, marker{}, unknownKind(string(o.Kind))
	}
}

// Open returns the folder's secret and creates nothing. A folder without one,
// or whose entry or file is gone or replaced, is fault.KeyMissing.
func Open(ctx context.Context, dir string, o Options) (secret.Key, error) {
	m, err := readMarker(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return secret.Key{}, fault.New(fault.KeyMissing, "%s has no key", dir)
	}
	if err != nil {
		return secret.Key{}, err
	}
	var key secret.Key
	switch m.Kind {
	case Keyring:
		key, err = readEntry(ctx, m.Entry)
	case File:
		key, err = readKeyFile(dir)
	default:
		key, err = m.Sealed.open(o)
	}
	if err != nil {
		return secret.Key{}, keepsItsKind(err)
	}
	if !m.matches(key) {
		return secret.Key{}, fault.New(fault.KeyMissing, "the key in %s is not the one that %s was made with", m.where(dir), dir)
	}
	return key, nil
}

// keepsItsKind replaces the advice to use a file, which a folder whose secret
// is in the keyring cannot follow.
func keepsItsKind(err error) error {
	if fault.Is(err, fault.KeyringAbsent, fault.KeyringUnavailable) {
		return fault.From(err).WithHint("this folder's key is in the OS keyring: try again in a login session where the keyring runs")
	}
	return err
}

// Describe says where the folder's secret is, without touching the keyring.
// If the folder has none, fs.ErrNotExist is in the error's chain.
func Describe(dir string) (kind Kind, where string, err error) {
	m, err := readMarker(dir)
	if err != nil {
		return "", "", err
	}
	return m.Kind, m.where(dir), nil
}

// Protect puts the folder's secret, which the caller has opened, under a new passphrase, and
// then removes it from where it was. A crash between leaves the passphrase in force.
func Protect(ctx context.Context, dir string, key secret.Key, o Options) error {
	_, sealed, err := seal(key, o)
	if err != nil {
		return err
	}
	lock, err := lockFolder(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	old, err := readMarker(dir)
	if err == nil && !old.matches(key) {
		err = fault.New(fault.KeyMissing, "the key of %s has changed meanwhile", dir)
	}
	if err == nil {
		err = writeMarker(dir, sealed, key)
	}
	if err != nil {
		return err
	}
	return remove(ctx, dir, old, keyFileName)
}

// Destroy removes the secret and then the marker; what is already gone is no
// error. If the keyring cannot be reached the marker stays, so that a later
// call can still find the entry.
func Destroy(ctx context.Context, dir string) error {
	lock, err := lockFolder(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer lock.Close()

	m, err := readMarker(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !fault.Is(err, fault.KeyMissing) {
		return err
	}
	return remove(ctx, dir, m, keyFileName, markerName)
}

// remove deletes a marker's keyring entry, if it has one, and then some of the folder's files.
func remove(ctx context.Context, dir string, m marker, names ...string) error {
	if m.Kind == Keyring {
		if err := deleteEntry(ctx, m.Entry); err != nil {
			return keepsItsKind(err)
		}
	}
	for _, name := range names {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return statefile.SyncDir(dir)
}

// lockFolder waits its turn to change the keystore. The lock's file is never
// removed, since a waiter could then lock a file that others no longer see.
func lockFolder(ctx context.Context, dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockName))
	_, err := lock.TryLockContext(ctx, lockRetry)
	return lock, err
}
