package e2ee

import (
	"github.com/cloudflare/circl/hpke"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/refusal"
)

// Suite is a cipher suite's code point (§17.1). Every suite signs with Ed25519.
type Suite uint16

const (
	// SuiteX25519AES128 is MLS_128_DHKEMX25519_AES128GCM_SHA256_Ed25519.
	SuiteX25519AES128 Suite = 1
	// SuiteX25519ChaCha is MLS_128_DHKEMX25519_CHACHA20POLY1305_SHA256_Ed25519.
	SuiteX25519ChaCha Suite = 3
	// SuiteHybrid is X-Wing (ML-KEM-768 with X25519), ChaCha20-Poly1305 and
	// SHA-512, on a code point for private use. Its secrecy is meant to survive a
	// quantum computer; its signatures are not.
	SuiteHybrid Suite = 0xF054
)

var suites = []*ciphersuite.Suite{
	{ID: uint16(SuiteX25519AES128), KEM: hpke.KEM_X25519_HKDF_SHA256, KDF: hpke.KDF_HKDF_SHA256, AEAD: hpke.AEAD_AES128GCM},
	{ID: uint16(SuiteX25519ChaCha), KEM: hpke.KEM_X25519_HKDF_SHA256, KDF: hpke.KDF_HKDF_SHA256, AEAD: hpke.AEAD_ChaCha20Poly1305},
	{ID: uint16(SuiteHybrid), KEM: hpke.KEM_XWING, KDF: hpke.KDF_HKDF_SHA512, AEAD: hpke.AEAD_ChaCha20Poly1305},
}

func (s Suite) primitives() (*ciphersuite.Suite, error) {
	for _, suite := range suites {
		if suite.ID == uint16(s) {
			return suite, nil
		}
	}
	return nil, refusal.Unsupported("cipher suite %#04x", uint16(s))
}
