package store

import (
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// Key is an airdress's row number, by which the other tables refer to it.
type Key int64

// Airdress is the operator's own state of one airdress.
type Airdress struct {
	Key         Key
	Root        protocol.Hash
	Name        string
	Incarnation uint64
	Off         protocol.Switches
	Halted      []protocol.ID
	Restore     Restore
}

const selectAirdresses = `SELECT id, root, name, incarnation, switches, halted, restored FROM airdresses `

func (a *Airdress) columns() []any {
	return []any{&a.Key, fixed(&a.Root), &a.Name, &a.Incarnation, encoded(&a.Off), encoded(&a.Halted), encoded(&a.Restore)}
}

// Airdress returns the airdress with this fingerprint, or nil.
func (q Queries) Airdress(root protocol.Hash) (*Airdress, error) {
	return query.First(q.sql, (*Airdress).columns, selectAirdresses+`WHERE root = ?`, root[:])
}

// Airdresses returns all of them, oldest first.
func (q Queries) Airdresses() ([]Airdress, error) {
	return query.All(q.sql, (*Airdress).columns, selectAirdresses+`ORDER BY id`)
}

// SaveAirdress inserts or updates an airdress, by its Root.
func (q Queries) SaveAirdress(a *Airdress) error {
	return q.sql.Exec(`INSERT INTO airdresses (root, name, incarnation, switches, halted, restored) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (root) DO UPDATE SET incarnation = excluded.incarnation, switches = excluded.switches, halted = excluded.halted,
			restored = excluded.restored`,
		a.Root[:], a.Name, a.Incarnation, protocol.Encode(a.Off), protocol.Encode(a.Halted), protocol.Encode(a.Restore))
}

// AddSetupLink stores the hash of a setup link's secret.
func (q Queries) AddSetupLink(secret protocol.Hash, firstOnly bool, expires protocol.Time) error {
	return q.sql.Exec(`INSERT INTO setup_links VALUES (?, ?, ?)`, secret[:], firstOnly, expires)
}

// SpendSetupLink deletes a setup link that still works, and reports whether there was one.
func (q Queries) SpendSetupLink(secret protocol.Hash, now protocol.Time) (bool, error) {
	if err := q.lock(setupLock); err != nil { // or two replicas might each create the first airdress
		return false, err
	}
	spent, err := q.sql.Change(`DELETE FROM setup_links WHERE secret = ? AND expires > ?
		AND NOT (first_only AND EXISTS (SELECT 1 FROM airdresses))`, secret[:], now)
	return spent == 1, err
}
