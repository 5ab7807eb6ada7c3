package protocol

import (
	"crypto/ed25519"
	"slices"
)

// An operator has a key that stays with its data. It vouches for no record: it only lets a client
// that is given a new address see, before it shows a token or signs a challenge, that the same operator is there.

// OpIdentify is an opening call that anyone may make, with a nonce.
const OpIdentify Op[Hash, Identity] = "identify"

// Identity is an operator's answer to a nonce. It names its address, so that no other can pass the answer on as its own.
type Identity struct {
	Key       ed25519.PublicKey `cbor:"1,keyasint"`
	URL       string            `cbor:"2,keyasint"`
	Signature []byte            `cbor:"3,keyasint"`
}

// Identify answers a nonce.
func Identify(key ed25519.PrivateKey, nonce Hash, url string) Identity {
	return Identity{Key: key.Public().(ed25519.PublicKey), URL: url, Signature: ed25519.Sign(key, identityStatement(nonce, url))}
}

// Answers reports whether the key's holder made this answer to a nonce.
func (i Identity) Answers(nonce Hash) bool {
	return len(i.Key) == ed25519.PublicKeySize && ed25519.Verify(i.Key, identityStatement(nonce, i.URL), i.Signature)
}

// Fingerprint is what a client keeps of the key.
func (i Identity) Fingerprint() Hash { return Sum("operator", i.Key) }

func identityStatement(nonce Hash, url string) []byte {
	return Statement("operator's address", slices.Concat(nonce[:], []byte(url)))
}
