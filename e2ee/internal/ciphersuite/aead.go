package ciphersuite

import (
	"crypto/cipher"

	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
)

const nonceSize = 12

// MessageKey is an AEAD key and nonce, for one message.
type MessageKey struct {
	Key, Nonce []byte
}

// Wipe overwrites the key and the nonce.
func (k MessageKey) Wipe() {
	clear(k.Key)
	clear(k.Nonce)
}

// MessageKey expands a secret under the labels "key" and "nonce", as is done
// for sender data (§6.3.2), for a ratchet (§9.1) and for a Welcome (§12.4.3.1).
func (s *Suite) MessageKey(secret, context []byte) MessageKey {
	return MessageKey{
		Key:   s.ExpandWithLabel(secret, "key", context, int(s.AEAD.KeySize())),
		Nonce: s.ExpandWithLabel(secret, "nonce", context, nonceSize),
	}
}

// CodeMessageKey codes a key for storage.
func (s *Suite) CodeMessageKey(c *codec.Codec, k *MessageKey) {
	codec.Fixed(c, &k.Key, int(s.AEAD.KeySize()))
	codec.Fixed(c, &k.Nonce, nonceSize)
}

func (s *Suite) aead(k MessageKey) cipher.AEAD {
	aead, err := s.AEAD.New(k.Key)
	if err != nil {
		panic(err) // a MessageKey is only ever made with the right length
	}
	return aead
}

// Seal encrypts with the suite's AEAD.
func (s *Suite) Seal(k MessageKey, aad, plaintext []byte) []byte {
	return s.aead(k).Seal(nil, k.Nonce, plaintext, aad)
}

// Open reverses Seal and decodes the plaintext into v.
func (s *Suite) Open(k MessageKey, aad, ciphertext []byte, v codec.Value) error {
	plaintext, err := s.aead(k).Open(nil, k.Nonce, ciphertext, aad)
	if err != nil {
		return refusal.Invalid("a ciphertext does not decrypt")
	}
	return codec.Decode(plaintext, v)
}
