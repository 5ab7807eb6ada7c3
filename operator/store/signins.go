package store

import (
	"errors"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// OfferSignIn stores the hash of a sign-in link's secret.
func (q Queries) OfferSignIn(a Key, secret protocol.Hash, expires protocol.Time) error {
	return q.sql.Exec(`INSERT INTO sign_ins VALUES (?, ?, ?, NULL) ON CONFLICT DO NOTHING`, a, secret[:], expires)
}

// SpendSignInLink binds an unused link to a token. It reports true also if it was bound to that token before.
func (q Queries) SpendSignInLink(a Key, secret, token protocol.Hash, now protocol.Time) (bool, error) {
	bound, err := q.sql.Change(`UPDATE sign_ins SET token = ?3 WHERE airdress = ?1 AND secret = ?2 AND (token = ?3
		OR token IS NULL AND expires > ?4 AND NOT EXISTS (SELECT 1 FROM sign_ins WHERE airdress = ?1 AND token = ?3))`, a, secret[:], token[:], now)
	return bound == 1, err
}

// SignedIn reports whether a token is valid.
func (q Queries) SignedIn(a Key, token protocol.Hash) (bool, error) {
	return query.Value[bool](q.sql, `SELECT TRUE FROM sign_ins WHERE airdress = ? AND token = ?`, a, token[:])
}

// SignOut ends a sign-in.
func (q Queries) SignOut(a Key, token protocol.Hash) error {
	return q.sql.Exec(`DELETE FROM sign_ins WHERE airdress = ? AND token = ?`, a, token[:])
}

// TieSignIn notes that a valid token is on a device's machine.
func (q Queries) TieSignIn(a Key, device protocol.ID, token protocol.Hash) error {
	return q.sql.Exec(`INSERT INTO device_sign_ins SELECT airdress, ?, token FROM sign_ins WHERE airdress = ? AND token = ?
		ON CONFLICT DO NOTHING`, device[:], a, token[:])
}

// SignOutDevice ends the sign-ins that were tied to a device.
func (q Queries) SignOutDevice(a Key, device protocol.ID) error {
	return errors.Join(
		q.sql.Exec(`DELETE FROM sign_ins WHERE airdress = ?1
			AND token IN (SELECT token FROM device_sign_ins WHERE airdress = ?1 AND device = ?2)`, a, device[:]),
		q.sql.Exec(`DELETE FROM device_sign_ins WHERE airdress = ? AND device = ?`, a, device[:]),
	)
}
