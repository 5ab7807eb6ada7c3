package store

import (
	"errors"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// Handle is a claimed nick, and the signed profile that is served for it.
type Handle struct {
	Nick          string
	Root          protocol.Hash
	Device        protocol.ID
	Profile       []byte
	Claimed, Seen protocol.Time
}

func (h *Handle) columns() []any {
	return []any{&h.Nick, fixed(&h.Root), fixed(&h.Device), &h.Profile, &h.Claimed, &h.Seen}
}

const selectHandles = `SELECT nick, root, device, profile, claimed, seen FROM handles JOIN airdresses ON airdresses.id = airdress `

// Handle returns the one that has a nick, or nil.
func (q Queries) Handle(nick string) (*Handle, error) {
	return query.First(q.sql, (*Handle).columns, selectHandles+`WHERE nick = ?`, nick)
}

// HandleOf returns a device's, or nil.
func (q Queries) HandleOf(device protocol.ID) (*Handle, error) {
	return query.First(q.sql, (*Handle).columns, selectHandles+`WHERE device = ?`, device[:])
}

// ClaimHandle gives a nick to a device in place of its last, and reports false if another has it.
func (q Queries) ClaimHandle(a Key, h *Handle) (bool, error) {
	claimed, err := q.sql.Change(`INSERT INTO handles (nick, airdress, device, profile, claimed, seen) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (nick) DO UPDATE SET profile = excluded.profile WHERE handles.device = excluded.device`, h.Nick, a, h.Device[:], h.Profile, h.Claimed, h.Seen)
	if err != nil || claimed == 0 {
		return false, err
	}
	return true, q.sql.Exec(`DELETE FROM handles WHERE device = ? AND nick <> ?`, h.Device[:], h.Nick)
}

// SaveHandle stores a handle's profile, and when its device was last seen.
func (q Queries) SaveHandle(h *Handle) error {
	return q.sql.Exec(`UPDATE handles SET profile = ?, seen = ? WHERE nick = ?`, h.Profile, h.Seen, h.Nick)
}

// ReleaseHandle frees a device's nick, if it has one.
func (q Queries) ReleaseHandle(a Key, device protocol.ID) error {
	return q.sql.Exec(`DELETE FROM handles WHERE airdress = ? AND device = ?`, a, device[:])
}

// CountInvites returns how many of a device's invites still work.
func (q Queries) CountInvites(device protocol.ID, now protocol.Time) (int, error) {
	return query.Value[int](q.sql, `SELECT count(*) FROM invites WHERE device = ? AND expires > ?`, device[:], now)
}

// AddInvite stores the id of an invite.
func (q Queries) AddInvite(a Key, device protocol.ID, invite protocol.Hash, expires protocol.Time) error {
	return q.sql.Exec(`INSERT INTO invites (airdress, device, invite, expires) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`, a, device[:], invite[:], expires)
}

// HasInvite reports whether an invite still works.
func (q Queries) HasInvite(device protocol.ID, invite protocol.Hash, now protocol.Time) (bool, error) {
	count, err := query.Value[int](q.sql, `SELECT count(*) FROM invites WHERE device = ? AND invite = ? AND expires > ?`, device[:], invite[:], now)
	return count > 0, err
}

// SpendInvite deletes an invite that still works, and reports whether there was one.
func (q Queries) SpendInvite(device protocol.ID, invite protocol.Hash, now protocol.Time) (bool, error) {
	spent, err := q.sql.Change(`DELETE FROM invites WHERE device = ? AND invite = ? AND expires > ?`, device[:], invite[:], now)
	return spent > 0, err
}

// Reachable returns the airdress of a device that has a handle or this invite, or else zero.
func (q Queries) Reachable(device protocol.ID, invite protocol.Hash) (protocol.Hash, error) {
	root, err := query.First(q.sql, func(root *protocol.Hash) []any { return []any{fixed(root)} }, `SELECT root FROM airdresses WHERE id IN
		(SELECT airdress FROM handles WHERE device = ?1 UNION SELECT airdress FROM invites WHERE device = ?1 AND invite = ?2)`, device[:], invite[:])
	if root == nil {
		return protocol.Hash{}, err
	}
	return *root, nil
}

// ContactBook returns what a device has sealed for a phone, or nothing.
func (q Queries) ContactBook(a Key, device, phone protocol.ID) ([]byte, error) {
	return query.Value[[]byte](q.sql, `SELECT sealed FROM contact_books WHERE airdress = ? AND device = ? AND phone = ?`, a, device[:], phone[:])
}

// SaveContactBook replaces it.
func (q Queries) SaveContactBook(a Key, device, phone protocol.ID, sealed []byte) error {
	return q.sql.Exec(`INSERT INTO contact_books (airdress, device, phone, sealed) VALUES (?, ?, ?, ?)
		ON CONFLICT (airdress, device, phone) DO UPDATE SET sealed = excluded.sealed`, a, device[:], phone[:], sealed)
}

// Unlist deletes a device's handle and invites, and the books that it wrote or could read.
func (q Queries) Unlist(a Key, device protocol.ID) error {
	return errors.Join(
		q.ReleaseHandle(a, device),
		q.sql.Exec(`DELETE FROM invites WHERE airdress = ? AND device = ?`, a, device[:]),
		q.sql.Exec(`DELETE FROM contact_books WHERE airdress = ?1 AND (device = ?2 OR phone = ?2)`, a, device[:]),
	)
}
