package ciphersuite

import (
	"crypto/rand"

	"github.com/cloudflare/circl/hpke"

	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// DeriveKeyPair is KEM.DeriveKeyPair, for a secret of SecretSize. Both keys are serialized.
func (s *Suite) DeriveKeyPair(secret []byte) (private, public []byte) {
	publicKey, privateKey := s.KEM.Scheme().DeriveKeyPair(secret)
	// Neither X25519 nor X-Wing keys can fail to serialize.
	private, _ = privateKey.MarshalBinary()
	public, _ = publicKey.MarshalBinary()
	return private, public
}

// GenerateKeyPair returns a fresh HPKE key pair.
func (s *Suite) GenerateKeyPair() (private, public []byte) {
	seed := s.RandomSecret()
	defer clear(seed)
	return s.DeriveKeyPair(seed)
}

// CheckPublicKey refuses what is not a public key of the suite's KEM.
func (s *Suite) CheckPublicKey(public []byte) error {
	_, err := s.KEM.Scheme().UnmarshalBinaryPublicKey(public)
	return hpkeError(err)
}

// Encrypt is EncryptWithLabel (§5.1.3).
func (s *Suite) Encrypt(public []byte, label string, context, plaintext []byte) (wire.HPKECiphertext, error) {
	key, err := s.KEM.Scheme().UnmarshalBinaryPublicKey(public)
	if err != nil {
		return wire.HPKECiphertext{}, hpkeError(err)
	}
	sender, err := s.hpke().NewSender(key, appendLabelled(nil, labelPrefix, label, context))
	if err != nil {
		return wire.HPKECiphertext{}, hpkeError(err)
	}
	kemOutput, sealer, err := sender.Setup(rand.Reader)
	if err != nil {
		return wire.HPKECiphertext{}, hpkeError(err)
	}
	ciphertext, err := sealer.Seal(plaintext, nil)
	return wire.HPKECiphertext{KEMOutput: kemOutput, Ciphertext: ciphertext}, hpkeError(err)
}

// Decrypt is DecryptWithLabel (§5.1.3).
func (s *Suite) Decrypt(private []byte, label string, context []byte, sealed wire.HPKECiphertext) ([]byte, error) {
	key, err := s.KEM.Scheme().UnmarshalBinaryPrivateKey(private)
	if err != nil {
		return nil, hpkeError(err)
	}
	receiver, err := s.hpke().NewReceiver(key, appendLabelled(nil, labelPrefix, label, context))
	if err != nil {
		return nil, hpkeError(err)
	}
	opener, err := receiver.Setup(sealed.KEMOutput)
	if err != nil {
		return nil, hpkeError(err)
	}
	plaintext, err := opener.Open(sealed.Ciphertext, nil)
	return plaintext, hpkeError(err)
}

func (s *Suite) hpke() hpke.Suite { return hpke.NewSuite(s.KEM, s.KDF, s.AEAD) }

func hpkeError(err error) error {
	if err == nil {
		return nil
	}
	return refusal.Invalid("HPKE: %v", err)
}
