package roster

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"

	"github.com/cloudflare/circl/hpke"
	"github.com/cloudflare/circl/kem"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// Root is the secret that the recovery code spells. Nothing outranks it, and nothing stores it.
type Root struct{ seed secret.Key }

// NewRoot returns the root of a new airdress.
func NewRoot() Root { return Root{secret.New()} }

// ParseRecoveryCode reads a recovery code as a person types it.
func ParseRecoveryCode(code string) (Root, error) {
	raw, spellingErr := protocol.Unspell(code)
	seed, lengthErr := secret.FromBytes(raw)
	if spellingErr != nil || lengthErr != nil {
		return Root{}, fault.New(fault.Invalid, "a recovery code is thirteen groups of four letters and digits")
	}
	return Root{seed}, nil
}

// RecoveryCode spells the root, to be shown once.
func (r Root) RecoveryCode() string { return protocol.Spell(r.seed.Reveal()) }

func (r Root) signingKey() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(r.seed.Derive(protocol.LabelPrefix+"root signing", nil).Reveal())
}

func (r Root) publicKey() ed25519.PublicKey { return r.signingKey().Public().(ed25519.PublicKey) }

// Airdress returns the root's fingerprint.
func (r Root) Airdress() protocol.Hash { return Fingerprint(r.publicKey()) }

// Genesis signs the roster's first entry.
func (r Root) Genesis(name string, phone Card, now protocol.Time) protocol.Item {
	public, _ := r.escrowKeys()
	recoveryKey, _ := public.MarshalBinary() // X-Wing keys always encode
	return r.Sign(protocol.Head{}, Entry{
		Action: Genesis, At: now, Card: &phone, Name: name, RootKey: r.publicKey(), RecoveryKey: recoveryKey,
	})
}

// Hello returns the root's answer to an operator's challenge. It lets the root read the roster and add to it.
func (r Root) Hello(challenge protocol.Challenge) protocol.Hello {
	return protocol.Hello{Airdress: r.Airdress(), Key: r.publicKey(), Signature: ed25519.Sign(r.signingKey(), challenge.Statement(r.Airdress()))}
}

// Sign makes the entry that follows head.
func (r Root) Sign(head protocol.Head, entry Entry) protocol.Item {
	return protocol.Sign(r.signingKey(), protocol.Unsigned{
		Header: protocol.Header{
			Airdress: r.Airdress(), Log: protocol.RosterLog, ID: protocol.NewID(entry.At), Kind: protocol.KindEntry,
			Device: protocol.DeviceID(r.publicKey()), Counter: head.Seq + 1, Roster: head,
		},
		Body: protocol.Encode(entry),
	})[0]
}

const escrowKEM = hpke.KEM_XWING

var escrowSuite = hpke.NewSuite(escrowKEM, hpke.KDF_HKDF_SHA512, hpke.AEAD_ChaCha20Poly1305)

func (r Root) escrowKeys() (kem.PublicKey, kem.PrivateKey) {
	return escrowKEM.Scheme().DeriveKeyPair(r.seed.Derive(protocol.LabelPrefix+"root escrow", nil).Reveal())
}

func escrowInfo(airdress protocol.Hash) []byte { return protocol.Statement("escrow", airdress[:]) }

// Escrow seals plaintext so that only the recovery code opens it (RFC 9180, base mode).
func (r *Roster) Escrow(plaintext []byte) ([]byte, error) {
	public, err := escrowKEM.Scheme().UnmarshalBinaryPublicKey(r.recoveryKey)
	if err != nil {
		return nil, err
	}
	sender, err := escrowSuite.NewSender(public, escrowInfo(r.airdress))
	if err != nil {
		return nil, err
	}
	encapsulated, sealer, err := sender.Setup(rand.Reader)
	if err != nil {
		return nil, err
	}
	ciphertext, err := sealer.Seal(plaintext, nil)
	return append(encapsulated, ciphertext...), err
}

// OpenEscrow reverses Roster.Escrow.
func (r Root) OpenEscrow(sealed []byte) ([]byte, error) {
	split := escrowKEM.Scheme().CiphertextSize()
	if len(sealed) < split {
		return nil, errors.New("the escrow is cut short")
	}
	_, private := r.escrowKeys()
	receiver, err := escrowSuite.NewReceiver(private, escrowInfo(r.Airdress()))
	if err != nil {
		return nil, err
	}
	opener, err := receiver.Setup(sealed[:split])
	if err != nil {
		return nil, err
	}
	return opener.Open(sealed[split:], nil)
}
