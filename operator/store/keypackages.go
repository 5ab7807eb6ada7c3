package store

import (
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// AddKeyPackage adds to a device's stock.
func (q Queries) AddKeyPackage(a Key, device protocol.ID, keyPackage []byte) error {
	return q.sql.Exec(`INSERT INTO key_packages (airdress, device, package) VALUES (?, ?, ?)`, a, device[:], keyPackage)
}

// CountKeyPackages returns the size of a device's stock.
func (q Queries) CountKeyPackages(a Key, device protocol.ID) (int, error) {
	return query.Value[int](q.sql, `SELECT count(*) FROM key_packages WHERE airdress = ? AND device = ?`, a, device[:])
}

// TakeKeyPackage removes and returns a device's oldest key package, or nil.
func (q Queries) TakeKeyPackage(a Key, device protocol.ID) ([]byte, error) {
	return query.Value[[]byte](q.sql, `DELETE FROM key_packages
		WHERE id = (SELECT min(id) FROM key_packages WHERE airdress = ? AND device = ?) RETURNING package`, a, device[:])
}

// DropKeyPackages empties a device's stock.
func (q Queries) DropKeyPackages(a Key, device protocol.ID) error {
	return q.sql.Exec(`DELETE FROM key_packages WHERE airdress = ? AND device = ?`, a, device[:])
}
