package keystore

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"os/exec"
	"time"

	"github.com/zalando/go-keyring"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/secret"
)

const (
	keyringService = "airdress"

	// keyringTimeout is below the commands' default of ten seconds, so that a
	// client hears this cause rather than its own time-out.
	keyringTimeout = 8 * time.Second
)

// On macOS go-keyring passes on only the exit status of /usr/bin/security,
// which is the low byte of an OSStatus.
const (
	keychainInteractionNotAllowed = -25308 & 0xff
	keychainAuthFailed            = -25293 & 0xff
	keychainUserCanceled          = -128 & 0xff
)

// createEntry stores a new secret and reads it back. Every attempt has a name
// of its own, so a write that timed out and lands late replaces nothing.
func createEntry(ctx context.Context) (secret.Key, marker, error) {
	key, entry := secret.New(), rand.Text()
	written := hex.EncodeToString(key.Reveal())
	_, err := askKeyring(ctx, func() (string, error) {
		if err := keyring.Set(keyringService, entry, written); err != nil {
			return "", err
		}
		read, err := keyring.Get(keyringService, entry)
		if errors.Is(err, keyring.ErrNotFound) || err == nil && read != written {
			err = errors.New("it did not keep the new key")
		}
		return "", err
	})
	return key, marker{Kind: Keyring, Entry: entry}, err
}

func readEntry(ctx context.Context, entry string) (secret.Key, error) {
	text, err := askKeyring(ctx, func() (string, error) { return keyring.Get(keyringService, entry) })
	if err != nil {
		return secret.Key{}, err
	}
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != secret.Size {
		return secret.Key{}, fault.New(fault.KeyMissing, "this folder's entry in the OS keyring is damaged")
	}
	return secret.FromBytes(raw)
}

func deleteEntry(ctx context.Context, entry string) error {
	_, err := askKeyring(ctx, func() (string, error) { return "", keyring.Delete(keyringService, entry) })
	if fault.Is(err, fault.KeyMissing) {
		return nil
	}
	return err
}

// askKeyring makes a call of go-keyring once the keyring is known to be ready.
func askKeyring(ctx context.Context, call func() (string, error)) (string, error) {
	return inTime(ctx, func(ctx context.Context) (string, error) {
		if err := keyringReady(ctx); err != nil {
			return "", err
		}
		text, err := call()
		return text, keyringFault(err)
	})
}

// inTime gives up on call after keyringTimeout. go-keyring takes no context,
// so the goroutine stays until the keyring answers.
func inTime(ctx context.Context, call func(context.Context) (string, error)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, keyringTimeout)
	defer cancel()
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = call(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		if err == nil || ctx.Err() == nil {
			return text, err
		}
	case <-ctx.Done():
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return "", ctx.Err()
	}
	return "", fault.New(fault.KeyringUnavailable, "the OS keyring did not answer in time").
		WithHint("answer its dialog if it shows one, or restart the keyring service, then try again")
}

// keyringFault names an error of the keyring. Only keyringReady may conclude
// that there is none.
func keyringFault(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, keyring.ErrNotFound) {
		return fault.New(fault.KeyMissing, "the OS keyring has no entry for this folder")
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		switch exit.ExitCode() {
		case keychainInteractionNotAllowed, keychainAuthFailed, keychainUserCanceled:
			return fault.New(fault.KeyringLocked, "the keychain is locked, or access to it was denied").
				WithHint("run `security unlock-keychain`, then try again and allow access")
		}
	}
	return fault.New(fault.KeyringUnavailable, "the OS keyring failed: %v", err)
}
