package keystore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/statefile"
)

// createKeyFile adopts a key file that has lost its marker: it may be the only
// copy of a key in use.
func createKeyFile(dir string) (secret.Key, marker, error) {
	key, err := readKeyFile(dir)
	if fault.Is(err, fault.KeyMissing) {
		key = secret.New()
		err = statefile.Write(filepath.Join(dir, keyFileName), key.Reveal())
	}
	return key, marker{Kind: File}, err
}

func readKeyFile(dir string) (secret.Key, error) {
	path := filepath.Join(dir, keyFileName)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return secret.Key{}, fault.New(fault.KeyMissing, "the key file %s is gone", path)
	}
	if err != nil {
		return secret.Key{}, err
	}
	if !statefile.Ours(info) {
		return secret.Key{}, fault.New(fault.Refused, "the key file %s belongs to another user", path).
			WithHint("run the command as that user")
	}
	if info.Mode().Perm()&0o077 != 0 {
		return secret.Key{}, fault.New(fault.Refused, "the key file %s is open to other users", path).
			WithHint("run `chmod 600 %q`", path)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return secret.Key{}, err
	}
	key, err := secret.FromBytes(raw)
	if err != nil {
		return secret.Key{}, fault.New(fault.KeyMissing, "the key file %s is damaged", path)
	}
	return key, nil
}
