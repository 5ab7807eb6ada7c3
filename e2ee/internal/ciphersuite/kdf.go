package ciphersuite

import (
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/binary"

	"github.com/cloudflare/circl/hpke"
)

// Extract is KDF.Extract, which for HKDF is the MAC of the secret under the salt.
func (s *Suite) Extract(salt, secret []byte) []byte { return s.MAC(salt, secret) }

// DeriveSecret derives one secret from another (§8).
func (s *Suite) DeriveSecret(secret []byte, label string) []byte {
	return s.ExpandWithLabel(secret, label, nil, s.SecretSize())
}

// ExpandWithLabel derives length bytes (§8), or returns nil if HKDF cannot give that many.
func (s *Suite) ExpandWithLabel(secret []byte, label string, context []byte, length int) []byte {
	if length < 0 {
		return nil
	}
	info := binary.BigEndian.AppendUint16(make([]byte, 0, 128), uint16(length))
	info = appendLabelled(info, labelPrefix, label, context)
	if length <= s.SecretSize() && len(secret) <= s.SecretSize() {
		out := make([]byte, length)
		s.expandBlock(out, secret, info)
		return out
	}
	out, err := hkdf.Expand(s.newHash, secret, string(info), length)
	if err != nil {
		return nil
	}
	return out
}

// expandBlock fills out from the first block of HKDF-Expand, HMAC(secret, info || 1),
// for a secret no longer than a hash (RFC 5869 §2.3, RFC 2104 §2). A message needs
// five of these, and crypto/hkdf spends as long allocating as it does hashing.
func (s *Suite) expandBlock(out, secret, info []byte) {
	var buffer [2 * sha512.BlockSize]byte
	defer clear(buffer[:])
	paddedKey := func(pad byte) []byte {
		block := buffer[:2*s.SecretSize()] // for both hashes, a block is two outputs long
		for i := range block {
			block[i] = pad
		}
		subtle.XORBytes(block, block, secret)
		return block
	}
	var sum [sha512.Size]byte
	defer clear(sum[:])
	inner := s.appendHash(sum[:0], append(append(paddedKey(0x36), info...), 1))
	copy(out, s.appendHash(sum[:0], append(paddedKey(0x5c), inner...)))
}

func (s *Suite) appendHash(out, data []byte) []byte {
	if s.KDF == hpke.KDF_HKDF_SHA512 {
		sum := sha512.Sum512(data)
		return append(out, sum[:]...)
	}
	sum := sha256.Sum256(data)
	return append(out, sum[:]...)
}
