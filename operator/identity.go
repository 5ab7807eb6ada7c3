package operator

import (
	"crypto/ed25519"

	"github.com/airdress/airdress/internal/protocol"
)

func (c *connection) identify(nonce protocol.Hash) step {
	return func(t *turn) (any, error) {
		seed, err := t.q.IdentitySeed()
		if err != nil {
			return nil, err
		}
		url, err := t.q.PublicURL()
		return protocol.Identify(ed25519.NewKeyFromSeed(seed[:]), nonce, url), err
	}
}
