package store

import (
	"crypto/rand"

	"github.com/airdress/airdress/internal/protocol"
)

// IdentitySeed returns the secret from which the operator's own key follows. It makes one at its first use, and never replaces it.
func (q Queries) IdentitySeed() (protocol.Hash, error) {
	const name = "identity_seed"
	text, err := q.Setting(name)
	if err == nil && text == "" {
		if err = q.sql.Exec(`INSERT INTO settings VALUES (?, ?) ON CONFLICT DO NOTHING`, name, rand.Text()); err == nil {
			text, err = q.Setting(name)
		}
	}
	return protocol.Sum("operator's seed", []byte(text)), err
}
