package store

import (
	"errors"
	"time"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Restore is an airdress's last restore.
type Restore struct {
	BackedUp protocol.Time `cbor:"1,keyasint,omitempty"`
	// Hold is set until the airdress takes writes again.
	Hold *Hold `cbor:"2,keyasint,omitempty"`
}

// Hold is what a restored airdress waits for.
type Hold struct {
	// Only, if set, is the one phone that may put back the roster, and whose word is enough.
	Only protocol.ID `cbor:"1,keyasint,omitzero"`
	// Confirmed is the phones that have given their word. Until is Grace after the first did.
	Confirmed []protocol.ID `cbor:"2,keyasint,omitempty"`
	Grace     time.Duration `cbor:"3,keyasint,omitempty"`
	Until     protocol.Time `cbor:"4,keyasint,omitempty"`
}

// Mark ends a log's chain with an incarnation's mark, which empties a group. It returns the record.
func (l *Log) Mark(airdress protocol.Hash, incarnation uint64) []byte {
	if l.ID.Kind() != protocol.TopicKind {
		l.Group = roster.Group{Epoch: protocol.FirstEpoch(incarnation)}
	}
	return l.Chain.Restore(airdress, l.ID, incarnation)
}

// jumpsOver reports whether the run is a mark, and the log has no record between a position and it.
func (r Run) jumpsOver(after uint64) bool {
	record, err := protocol.Decode[protocol.Record](r.Records[0])
	return err == nil && record.Restoring() != nil && record.Restoring().Seen.Seq <= after
}

// EndGrants ends, in every airdress, what may have been spent, withdrawn or taken back after a backup.
// Seats end with the incarnation's marks.
func (q Queries) EndGrants(incarnation uint64) (err error) {
	for _, table := range []string{
		"setup_links", "sign_ins", "device_sign_ins", "assistants", "key_packages", "open_topics", "invites",
		"editions", "log_editions", "connections",
	} {
		err = errors.Join(err, q.sql.Exec(`DELETE FROM `+table))
	}
	return errors.Join(err, q.endGuestGrants(),
		q.sql.Exec(`UPDATE requests SET state = ? WHERE state = ?`, protocol.Withdrawn, protocol.Open),
		q.sql.Exec(`UPDATE seats SET last_seq = ? WHERE last_seq = ?`, incarnation, Unending),
	)
}

// ReviveSignIn makes a token valid, unless the device has had one tied to it since the last restore.
func (q Queries) ReviveSignIn(a Key, device protocol.ID, token protocol.Hash) error {
	// Its secret is the hash of a token, under which no link can be spent again: the row has its token already.
	return q.sql.Exec(`INSERT INTO sign_ins SELECT id, CAST(?3 AS BLOB), 0, CAST(?3 AS BLOB) FROM airdresses
		WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM device_sign_ins WHERE airdress = ?1 AND device = ?2) ON CONFLICT DO NOTHING`, a, device[:], token[:])
}
