package store

import (
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// Lineage returns the last that a device showed, which is zero if it showed none.
func (q Queries) Lineage(a Key, device protocol.ID) (protocol.Lineage, error) {
	last, err := query.First(q.sql, func(l *protocol.Lineage) []any { return []any{encoded(l)} },
		`SELECT lineage FROM lineages WHERE airdress = ? AND device = ?`, a, device[:])
	if last == nil {
		return protocol.Lineage{}, err
	}
	return *last, err
}

// SetLineage stores it.
func (q Queries) SetLineage(a Key, device protocol.ID, lineage protocol.Lineage) error {
	return q.sql.Exec(`INSERT INTO lineages VALUES (?, ?, ?) ON CONFLICT (airdress, device) DO UPDATE SET lineage = excluded.lineage`,
		a, device[:], protocol.Encode(lineage))
}
