// Package ciphersuite provides the labelled primitives of RFC 9420 §5 and §8.
// Every suite signs with Ed25519.
package ciphersuite

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"slices"

	"github.com/cloudflare/circl/hpke"

	"github.com/airdress/airdress/e2ee/internal/codec"
)

const labelPrefix = "MLS 1.0 "

// Suite is a cipher suite (§5.1). Its hash and MAC are those of its KDF.
type Suite struct {
	ID   uint16
	KEM  hpke.KEM
	KDF  hpke.KDF // HKDF with SHA-256 or SHA-512
	AEAD hpke.AEAD
}

func (s *Suite) newHash() hash.Hash {
	if s.KDF == hpke.KDF_HKDF_SHA512 {
		return sha512.New()
	}
	return sha256.New()
}

// SecretSize is KDF.Nh, the length of every hash and secret.
func (s *Suite) SecretSize() int { return s.KDF.ExtractSize() }

// ZeroSecret returns the all-zero vector that stands for an absent secret.
func (s *Suite) ZeroSecret() []byte { return make([]byte, s.SecretSize()) }

// RandomSecret returns a fresh secret.
func (s *Suite) RandomSecret() []byte {
	secret := s.ZeroSecret()
	rand.Read(secret)
	return secret
}

// CodeSecret codes a secret for storage.
func (s *Suite) CodeSecret(c *codec.Codec, secret *[]byte) { codec.Fixed(c, secret, s.SecretSize()) }

// Hash hashes the parts, joined.
func (s *Suite) Hash(parts ...[]byte) []byte {
	h := s.newHash()
	for _, part := range parts {
		h.Write(part)
	}
	return h.Sum(nil)
}

// RefHash returns a hash-based identifier (§5.2).
func (s *Suite) RefHash(label string, value []byte) []byte {
	return s.Hash(appendLabelled(nil, "", label, value))
}

// MAC is HMAC with the suite's hash.
func (s *Suite) MAC(key, data []byte) []byte {
	mac := hmac.New(s.newHash, key)
	mac.Write(data)
	return mac.Sum(nil)
}

// Sign is SignWithLabel (§5.1.2).
func Sign(key ed25519.PrivateKey, label string, content []byte) []byte {
	return ed25519.Sign(key, appendLabelled(nil, labelPrefix, label, content))
}

// Verify is VerifyWithLabel (§5.1.2). A key of the wrong length verifies nothing.
func Verify(key []byte, label string, content, signature []byte) bool {
	return len(key) == ed25519.PublicKeySize &&
		ed25519.Verify(key, appendLabelled(nil, labelPrefix, label, content), signature)
}

// appendLabelled appends struct { opaque label<V>; opaque content<V>; }, the
// shape of SignContent, EncryptContext, RefHashInput and the end of KDFLabel.
func appendLabelled(out []byte, prefix, label string, content []byte) []byte {
	const headers = 8
	out = slices.Grow(out, headers+len(prefix)+len(label)+len(content))
	out = codec.AppendLength(out, len(prefix)+len(label))
	out = append(append(out, prefix...), label...)
	return append(codec.AppendLength(out, len(content)), content...)
}
