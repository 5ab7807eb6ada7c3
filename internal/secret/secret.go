// Package secret holds key material in types that cannot be printed, logged or
// written as JSON by accident.
package secret

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"

	"golang.org/x/crypto/chacha20poly1305"
)

// Size is the length of a Key in bytes.
const Size = 32

const redacted = "[secret]"

// ErrOpen means that a ciphertext was changed, or sealed under another key or context.
var ErrOpen = errors.New("the ciphertext does not open under this key")

// Key is a 256-bit secret. Only Reveal and MarshalBinary give out its bytes.
// The zero Key is no key, and using it panics.
type Key struct {
	// A func, because fmt prints unexported fields without calling their methods.
	bytes func() []byte
}

// New returns a random key.
func New() Key {
	raw := make([]byte, Size)
	rand.Read(raw)
	return wrap(raw)
}

// FromBytes returns a key that holds a copy of raw.
func FromBytes(raw []byte) (Key, error) {
	if len(raw) != Size {
		return Key{}, fmt.Errorf("a key has %d bytes, not %d", Size, len(raw))
	}
	return wrap(append([]byte(nil), raw...)), nil
}

func wrap(raw []byte) Key { return Key{func() []byte { return raw }} }

// IsZero reports whether k is no key.
func (k Key) IsZero() bool { return k.bytes == nil }

// Reveal returns the key's bytes, which the caller must not change.
func (k Key) Reveal() []byte { return k.bytes() }

// Equal compares two keys in constant time.
func (k Key) Equal(other Key) bool { return hmac.Equal(k.bytes(), other.bytes()) }

// Derive returns the subkey for one purpose: HKDF-Expand with SHA-256 over the
// label, a zero byte and the context. A label holds no zero byte.
func (k Key) Derive(label string, context []byte) Key {
	raw, err := hkdf.Expand(sha256.New, k.bytes(), label+"\x00"+string(context), Size)
	if err != nil {
		panic(err) // only for lengths beyond 255 blocks
	}
	return wrap(raw)
}

// MAC returns HMAC-SHA-256 of the parts, joined. All but the last must have a fixed length.
func (k Key) MAC(parts ...[]byte) [sha256.Size]byte {
	mac := hmac.New(sha256.New, k.bytes())
	for _, part := range parts {
		mac.Write(part)
	}
	return [sha256.Size]byte(mac.Sum(nil))
}

// Seal encrypts with XChaCha20-Poly1305 under a random nonce, which leads the result.
func (k Key) Seal(plaintext, context []byte) []byte {
	aead, _ := chacha20poly1305.NewX(k.bytes()) // a Key has the right length
	nonce := make([]byte, aead.NonceSize(), aead.NonceSize()+len(plaintext)+aead.Overhead())
	rand.Read(nonce)
	return aead.Seal(nonce, nonce, plaintext, context)
}

// Open reverses Seal, or returns ErrOpen.
func (k Key) Open(sealed, context []byte) ([]byte, error) {
	aead, _ := chacha20poly1305.NewX(k.bytes()) // a Key has the right length
	if len(sealed) < aead.NonceSize() {
		return nil, ErrOpen
	}
	plaintext, err := aead.Open(nil, sealed[:aead.NonceSize()], sealed[aead.NonceSize():], context)
	if err != nil {
		return nil, ErrOpen
	}
	return plaintext, nil
}

// Format redacts the key under every verb.
func (Key) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(redacted)) }

// LogValue redacts the key in slog.
func (Key) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText refuses, and with it encoding/json does.
func (Key) MarshalText() ([]byte, error) { return nil, errors.New("a key is never written as text") }

// MarshalBinary gives the key to an encoder whose output is about to be sealed.
func (k Key) MarshalBinary() ([]byte, error) {
	if k.IsZero() {
		return nil, errors.New("there is no key to encode")
	}
	return k.bytes(), nil
}

// UnmarshalBinary reverses MarshalBinary.
func (k *Key) UnmarshalBinary(raw []byte) (err error) {
	*k, err = FromBytes(raw)
	return err
}
