package store

import (
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// PushSeed returns the secret from which the operator's VAPID key follows, or "" if it has none yet.
func (q Queries) PushSeed() (string, error) {
	return query.Value[string](q.sql, `SELECT value FROM settings WHERE name = 'push_seed'`)
}

// OfferPushSeed stores the first such secret. It never replaces one, since every subscription is bound to the key.
func (q Queries) OfferPushSeed(seed string) error {
	return q.sql.Exec(`INSERT INTO settings (name, value) VALUES ('push_seed', ?) ON CONFLICT DO NOTHING`, seed)
}

// PushEndpoint returns where a phone takes pushes, or "".
func (q Queries) PushEndpoint(a Key, phone protocol.ID) (string, error) {
	return query.Value[string](q.sql, `SELECT endpoint FROM push_endpoints WHERE airdress = ? AND device = ?`, a, phone[:])
}

// SetPushEndpoint replaces a phone's endpoint. An empty one deletes it.
func (q Queries) SetPushEndpoint(a Key, phone protocol.ID, endpoint string) error {
	if endpoint == "" {
		return q.sql.Exec(`DELETE FROM push_endpoints WHERE airdress = ? AND device = ?`, a, phone[:])
	}
	return q.sql.Exec(`INSERT INTO push_endpoints (airdress, device, endpoint) VALUES (?, ?, ?)
		ON CONFLICT (airdress, device) DO UPDATE SET endpoint = excluded.endpoint`, a, phone[:], endpoint)
}

// DropPushEndpoint deletes a phone's endpoint, unless it has given another since.
func (q Queries) DropPushEndpoint(a Key, phone protocol.ID, endpoint string) error {
	return q.sql.Exec(`DELETE FROM push_endpoints WHERE airdress = ? AND device = ? AND endpoint = ?`, a, phone[:], endpoint)
}
