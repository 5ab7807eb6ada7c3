package ciphersuite

import (
	"bytes"
	"crypto/hkdf"
	"crypto/rand"
	"testing"

	"github.com/cloudflare/circl/hpke"
)

// The working group's vectors cover only SHA-256, and only outputs of one block.
func TestExpandWithLabelMatchesTheStandardLibrary(t *testing.T) {
	random := make([]byte, 300)
	rand.Read(random)
	for _, s := range []*Suite{{KDF: hpke.KDF_HKDF_SHA256}, {KDF: hpke.KDF_HKDF_SHA512}} {
		for _, secretSize := range []int{0, 32, 64, 129} {
			for _, length := range []int{0, 12, 32, 33, 64, 65, 200} {
				for contextSize := range len(random) {
					secret, context := random[len(random)-secretSize:], random[:contextSize]
					info := appendLabelled([]byte{0, byte(length)}, labelPrefix, "label", context)
					want, err := hkdf.Expand(s.newHash, secret, string(info), length)
					if got := s.ExpandWithLabel(secret, "label", context, length); err != nil || !bytes.Equal(got, want) {
						t.Fatalf("KDF %d, secret of %d, context of %d: got %x, want %x (%v)", s.KDF, secretSize, contextSize, got, want, err)
					}
				}
			}
		}
	}
}
