package store

import (
	"math"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// Unending is the Last of a seat whose device is still in the conversation.
const Unending = math.MaxInt64

// Seat is the stretch of a conversation's log that a device may read.
type Seat struct {
	Conversation protocol.LogID
	Device       protocol.ID
	Assignment   protocol.Code
	First, Last  uint64
}

func (s *Seat) columns() []any {
	return []any{fixed(&s.Conversation), fixed(&s.Device), fixed(&s.Assignment), &s.First, &s.Last}
}

// optional returns an id's bytes, or NULL for the zero id.
func optional[T ~[16]byte](id T) any {
	if id == (T{}) {
		return nil
	}
	return id[:]
}

// Seats returns the seats that a selection names, oldest first.
func (q Queries) Seats(a Key, of protocol.Selection) ([]Seat, error) {
	where := `conversation = ?2`
	if of.Conversation == (protocol.LogID{}) {
		where = `CAST(?2 AS BLOB) IS NULL` // apart, so that the usual case uses the index
	}
	return query.All(q.sql, (*Seat).columns, `SELECT conversation, device, assignment, first_seq, last_seq FROM seats
		WHERE airdress = ?1 AND `+where+` AND (CAST(?3 AS BLOB) IS NULL OR device = ?3) ORDER BY id`,
		a, optional(of.Conversation), optional(of.Device))
}

// OpenSeat lets a device read a conversation from s.First on.
func (q Queries) OpenSeat(a Key, s Seat) error {
	return q.sql.Exec(`INSERT INTO seats (airdress, conversation, device, assignment, first_seq, last_seq) VALUES (?, ?, ?, ?, ?, ?)`,
		a, s.Conversation[:], s.Device[:], s.Assignment[:], s.First, Unending)
}

// CloseSeat makes last the last record of a conversation that a device may read.
func (q Queries) CloseSeat(a Key, conversation protocol.LogID, device protocol.ID, last uint64) error {
	return q.sql.Exec(`UPDATE seats SET last_seq = ? WHERE airdress = ? AND conversation = ? AND device = ? AND last_seq = ?`,
		last, a, conversation[:], device[:], Unending)
}
