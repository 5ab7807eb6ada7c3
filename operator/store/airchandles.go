package store

import (
	"crypto/ed25519"
	"errors"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// Tenure is how an AIRC handle is held.
type Tenure string

// The tenures. One that has ended keeps its handle taken.
const (
	Waiting Tenure = "waiting"
	Holding Tenure = "active"
	GivenUp Tenure = "revoked"
)

// Registrant is the holder of an AIRC handle: a guest, or a device of some airdress.
type Registrant struct {
	Handle airc.Address
	Tenure Tenure
	// Token is a hash, and nil for a device.
	Token    []byte
	Airdress Key
	Device   []byte
	Request  protocol.Code
	// Seen is its last heartbeat, or zero if it is offline.
	Created, Seen protocol.Time
	Profile       RegistrantProfile
}

// RegistrantProfile is what a registrant has said of itself.
type RegistrantProfile struct {
	Presence     airc.Presence     `cbor:"1,keyasint"`
	Key          ed25519.PublicKey `cbor:"2,keyasint,omitempty"`
	RecoveryKey  ed25519.PublicKey `cbor:"3,keyasint,omitempty"`
	Human        bool              `cbor:"4,keyasint,omitempty"`
	HumanPresent bool              `cbor:"5,keyasint,omitempty"`
	Capabilities []string          `cbor:"6,keyasint,omitempty"`
	// Used is about when a guest last showed its token. Lasting means that no silence frees its handle.
	Used    protocol.Time `cbor:"7,keyasint,omitempty"`
	Lasting bool          `cbor:"8,keyasint,omitempty"`
}

// IsGuest reports whether it is no device.
func (r *Registrant) IsGuest() bool { return r.Airdress == 0 }

func (r *Registrant) columns() []any {
	return []any{&r.Handle, &r.Tenure, &r.Token, &r.Airdress, &r.Device, fixed(&r.Request), &r.Created, &r.Seen, encoded(&r.Profile)}
}

const selectRegistrants = `SELECT handle, standing, token, airdress, device, request, created, seen, profile FROM airc_handles `

// LockRegistry comes before a transaction reads what it will change of AIRC, whose rows belong to no one airdress.
// It shares the lock that is taken last, so that no two transactions can wait for each other.
func (q Queries) LockRegistry() error { return q.lock(setupLock) }

// Registrant returns a handle's holder, or nil.
func (q Queries) Registrant(handle airc.Address) (*Registrant, error) {
	return query.First(q.sql, (*Registrant).columns, selectRegistrants+`WHERE handle = ?`, string(handle))
}

// RegistrantWith returns the guest whose token has a hash, or nil.
func (q Queries) RegistrantWith(token []byte) (*Registrant, error) {
	return query.First(q.sql, (*Registrant).columns, selectRegistrants+`WHERE token = ?`, token)
}

// RegistrantOf returns a device's row, or nil.
func (q Queries) RegistrantOf(a Key, device protocol.ID) (*Registrant, error) {
	return query.First(q.sql, (*Registrant).columns, selectRegistrants+`WHERE device = ? AND airdress = ?`, device[:], a)
}

// Registrants returns all of them, by handle.
func (q Queries) Registrants() ([]Registrant, error) {
	return query.All(q.sql, (*Registrant).columns, selectRegistrants+`ORDER BY handle`)
}

// RegistrantsIn returns an airdress's devices that hold a handle.
func (q Queries) RegistrantsIn(a Key) ([]Registrant, error) {
	return query.All(q.sql, (*Registrant).columns, selectRegistrants+`WHERE standing = ? AND airdress = ? ORDER BY handle`, string(Holding), a)
}

// RegistrantsSeen returns those with a heartbeat after a time, latest first.
func (q Queries) RegistrantsSeen(after protocol.Time, limit int) ([]Registrant, error) {
	return query.All(q.sql, (*Registrant).columns, selectRegistrants+`WHERE seen > ? ORDER BY seen DESC LIMIT ?`, after, limit)
}

// CountRegistrants counts them all, and those that have waited since after a time.
func (q Queries) CountRegistrants(after protocol.Time) (all, waiting int, err error) {
	err = q.sql.Each(`SELECT (SELECT count(*) FROM airc_handles), count(*) FROM airc_handles WHERE standing = ? AND created > ?`,
		[]any{string(Waiting), after}, func(row query.Row) error { return row.Scan(&all, &waiting) })
	return all, waiting, err
}

// nullable writes no bytes as NULL, of which a unique column may hold many.
func nullable(raw []byte) any {
	if len(raw) == 0 {
		return nil
	}
	return raw
}

// SaveRegistrant adds or replaces one.
func (q Queries) SaveRegistrant(r *Registrant) error {
	return q.sql.Exec(`INSERT INTO airc_handles VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (handle) DO UPDATE SET standing = excluded.standing,
		token = excluded.token, airdress = excluded.airdress, device = excluded.device, request = excluded.request, created = excluded.created,
		seen = excluded.seen, profile = excluded.profile`,
		string(r.Handle), string(r.Tenure), nullable(r.Token), r.Airdress, nullable(r.Device), r.Request[:], r.Created, r.Seen, protocol.Encode(r.Profile))
}

// DropWaitingGuest frees the handle that waited under a request.
func (q Queries) DropWaitingGuest(request protocol.Code) error {
	return errors.Join(q.LockRegistry(), q.sql.Exec(`DELETE FROM airc_handles WHERE standing = ? AND request = ?`, string(Waiting), request[:]))
}

// IsKnown reports whether another handle has accepted this one, or a device has had any dealings with it.
func (q Queries) IsKnown(handle airc.Address) (bool, error) {
	found, err := query.Value[int](q.sql, `SELECT 1 FROM airc_peers JOIN airc_handles ON airc_handles.handle = airc_peers.handle
		WHERE peer = ?1 AND airc_peers.handle <> ?1 AND (consent = ?2 OR airdress <> 0) LIMIT 1`, string(handle), string(airc.Accepted))
	return found > 0, err
}

// ForgetRegistrant deletes a handle's messages and every consent to or from it, so that none passes to a later holder. Blocks of it stay.
func (q Queries) ForgetRegistrant(handle airc.Address) error {
	return errors.Join(
		q.sql.Exec(`DELETE FROM airc_peers WHERE handle = ?1 OR peer = ?1 AND consent <> ?2`, string(handle), string(airc.Blocked)),
		q.sql.Exec(`DELETE FROM airc_messages WHERE sender = ?1 OR recipient = ?1`, string(handle)),
		q.sql.Exec(`DELETE FROM airc_handles WHERE handle = ?`, string(handle)),
	)
}

// SpendProof reports whether a proof was new.
func (q Queries) SpendProof(proof protocol.Hash, now protocol.Time) (bool, error) {
	added, err := q.sql.Change(`INSERT INTO airc_proofs VALUES (?, ?) ON CONFLICT DO NOTHING`, proof[:], now)
	return added > 0, err
}

// RootOf returns an airdress's root. For the key 0 it returns the oldest airdress's, or nil if there is none.
func (q Queries) RootOf(a Key) (*Airdress, error) {
	return query.First(q.sql, func(a *Airdress) []any { return []any{&a.Key, fixed(&a.Root)} },
		`SELECT id, root FROM airdresses WHERE id >= ? ORDER BY id LIMIT 1`, a)
}

// RegistrySeed returns the secret from which the registry's signing key follows, or "".
func (q Queries) RegistrySeed() (string, error) { return q.Setting("airc_seed") }

// SetRegistrySeed stores it.
func (q Queries) SetRegistrySeed(seed string) error { return q.SetSetting("airc_seed", seed) }

// endGuestGrants is EndGrants for AIRC.
func (q Queries) endGuestGrants() error {
	return errors.Join(
		q.sql.Exec(`DELETE FROM airc_handles WHERE standing = ?`, string(Waiting)),
		q.sql.Exec(`UPDATE airc_handles SET token = NULL, seen = 0`),
		// A block may have been lost, so the owner is asked again.
		q.sql.Exec(`DELETE FROM airc_peers WHERE consent = ? AND handle IN (SELECT handle FROM airc_handles WHERE airdress <> 0)`, string(airc.Accepted)),
	)
}
