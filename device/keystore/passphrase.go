package keystore

import (
	"crypto/rand"

	"golang.org/x/crypto/argon2"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/secret"
)

// Argon2id's costs for a new secret: the second choice of RFC 9106, section 4.
const (
	argonPasses    = 3
	argonMemoryKiB = 64 << 10
	argonLanes     = 4
	saltSize       = 16
)

// The most that a marker may ask for, so that a damaged one cannot exhaust the machine.
const (
	maxArgonPasses    = 16
	maxArgonMemoryKiB = 1 << 20
)

const sealContext = "airdress keystore passphrase"

// sealedKey is a secret, sealed under Argon2id of a passphrase.
type sealedKey struct {
	Passes    uint32 `json:"passes"`
	MemoryKiB uint32 `json:"memory_kib"`
	Lanes     uint8  `json:"lanes"`
	Salt      []byte `json:"salt"`
	Box       []byte `json:"box"`
}

func (s *sealedKey) withinBounds() bool {
	return s.Passes >= 1 && s.Passes <= maxArgonPasses &&
		s.Lanes >= 1 && s.MemoryKiB <= maxArgonMemoryKiB &&
		len(s.Salt) == saltSize
}

func seal(key secret.Key, o Options) (secret.Key, marker, error) {
	s := &sealedKey{Passes: argonPasses, MemoryKiB: argonMemoryKiB, Lanes: argonLanes, Salt: make([]byte, saltSize)}
	rand.Read(s.Salt)
	passphrase, err := askPassphrase(o)
	if err != nil {
		return secret.Key{}, marker{}, err
	}
	if passphrase == "" {
		return secret.Key{}, marker{}, fault.New(fault.Invalid, "the passphrase is empty").WithHint("choose a few words that others cannot guess")
	}
	s.Box = s.stretch(passphrase).Seal(key.Reveal(), []byte(sealContext))
	return key, marker{Kind: Passphrase, Sealed: s}, nil
}

func (s *sealedKey) open(o Options) (secret.Key, error) {
	passphrase, err := askPassphrase(o)
	if err != nil {
		return secret.Key{}, err
	}
	raw, err := s.stretch(passphrase).Open(s.Box, []byte(sealContext))
	if err != nil {
		return secret.Key{}, fault.New(fault.WrongPassphrase, "the passphrase is wrong")
	}
	return secret.FromBytes(raw)
}

func (s *sealedKey) stretch(passphrase string) secret.Key {
	key, _ := secret.FromBytes(argon2.IDKey([]byte(passphrase), s.Salt, s.Passes, s.MemoryKiB, s.Lanes, secret.Size)) // it has the right length
	return key
}

func askPassphrase(o Options) (string, error) {
	if o.Passphrase == nil {
		return "", fault.New(fault.NeedsConfirmation, "this folder's key needs a passphrase, and there is nobody to ask for it").
			WithHint("run the command at a terminal")
	}
	return o.Passphrase()
}
