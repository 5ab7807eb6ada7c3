package store

import (
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// Accepted is the answer that an append got.
type Accepted struct {
	Digest protocol.ID
	Seq    uint64
}

type appendKey struct {
	airdress Key
	item     protocol.ID
}

// Foresee looks up a batch's ids at once, so that in a shared database Remember and Recall need no round trip for them.
// It belongs in UpdateAirdresses, and passes over nil headers.
func (q Queries) Foresee(a Key, headers []*protocol.Header) error {
	if !q.shared {
		return nil
	}
	var items [][]byte
	for _, h := range headers {
		if h == nil || !h.Remembered() {
			continue
		}
		if _, known := q.opening.foreseen[appendKey{a, h.ID}]; !known {
			items, q.opening.foreseen[appendKey{a, h.ID}] = append(items, h.ID[:]), nil
		}
	}
	if len(items) == 0 {
		return nil
	}
	return q.sql.Each(`SELECT item, digest, seq FROM appends WHERE airdress = ? AND item = ANY(?)`, []any{a, items}, func(row query.Row) error {
		var item protocol.ID
		answer := new(Accepted)
		err := row.Scan(fixed(&item), fixed(&answer.Digest), &answer.Seq)
		q.opening.foreseen[appendKey{a, item}] = answer
		return err
	})
}

// Remember notes an accepted append, unless one with this id is known: then it reports false.
func (q Queries) Remember(a Key, item protocol.ID, answer Accepted, now protocol.Time) (bool, error) {
	const insert = `INSERT INTO appends (airdress, item, digest, seq, at) VALUES (?, ?, ?, ?, ?)`
	args := []any{int64(a), item[:], answer.Digest[:], int64(answer.Seq), int64(now)}
	switch earlier, foreseen := q.opening.foreseen[appendKey{a, item}]; {
	case !foreseen:
		added, err := q.sql.Change(insert+` ON CONFLICT DO NOTHING`, args...)
		return added == 1, err
	case earlier != nil:
		return false, nil
	}
	q.opening.foreseen[appendKey{a, item}] = &answer
	return true, q.sql.Exec(insert, args...)
}

// Recall returns the answer that an append with this id got, or nil.
func (q Queries) Recall(a Key, item protocol.ID) (*Accepted, error) {
	if earlier, foreseen := q.opening.foreseen[appendKey{a, item}]; foreseen {
		return earlier, nil
	}
	return query.First(q.sql, func(r *Accepted) []any { return []any{fixed(&r.Digest), &r.Seq} },
		`SELECT digest, seq FROM appends WHERE airdress = ? AND item = ?`, a, item[:])
}
