package store

import (
	"errors"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
	"github.com/airdress/airdress/internal/secret"
)

// Line is this operator's end of the way between one of its devices and a contact.
type Line struct {
	Row    int64
	Root   protocol.Hash
	Device protocol.ID
	ID     protocol.ID
	Peer   contact.DID
	Relay  string
	Pass   secret.Key
	// Posted is the number of the device's last letter, so it is zero until a phone has consented. Received is that of the peer's.
	Posted, Received uint64
	Digest           protocol.Hash
	Ended            contact.Ending
	// Since is when the line began or, once it has, ended.
	Since protocol.Time
	// Due is when to forward next, or zero if nothing waits. Failures counts the tries since one last worked.
	Due      protocol.Time
	Failures int
	// Uncollected is the number of the newest letter that waits for the device, or zero.
	Uncollected uint64
}

func (l *Line) columns() []any {
	return []any{
		&l.Row, fixed(&l.Root), fixed(&l.Device), fixed(&l.ID), fixed(&l.Peer), &l.Relay, fixed(&l.Pass), &l.Posted, &l.Received,
		fixed(&l.Digest), &l.Ended, &l.Since, &l.Due, &l.Failures, &l.Uncollected,
	}
}

const selectLines = `SELECT lines.id, root, device, lines.name, peer, relay, pass, posted, received, digest, ended, since, due, failures,
	(SELECT coalesce(max(seq), 0) FROM letters WHERE letters.line = lines.id AND outbound = FALSE)
	FROM lines JOIN airdresses ON airdresses.id = airdress `

// Line returns one of a device's lines, or nil.
func (q Queries) Line(device, id protocol.ID) (*Line, error) {
	return query.First(q.sql, (*Line).columns, selectLines+`WHERE device = ? AND lines.name = ?`, device[:], id[:])
}

// Lines returns all of a device's, oldest first.
func (q Queries) Lines(a Key, device protocol.ID) ([]Line, error) {
	return query.All(q.sql, (*Line).columns, selectLines+`WHERE device = ? AND airdress = ? ORDER BY lines.id`, device[:], a)
}

// NextDueLine returns the line whose turn to be forwarded comes first, or nil.
func (q Queries) NextDueLine() (*Line, error) {
	return query.First(q.sql, (*Line).columns, selectLines+`WHERE due > 0 ORDER BY due LIMIT 1`)
}

// HastenLines makes every line that waits due now.
func (q Queries) HastenLines(now protocol.Time) error {
	return q.sql.Exec(`UPDATE lines SET due = ?1 WHERE due > ?1`, now)
}

// AddLine stores a line that has carried nothing yet, and returns it.
func (q Queries) AddLine(a Key, l Line) (*Line, error) {
	err := q.sql.Exec(`INSERT INTO lines (airdress, device, name, peer, relay, pass, posted, received, digest, ended, since, due, failures)
		VALUES (?, ?, ?, ?, ?, ?, 0, 0, ?, '', ?, 0, 0)`, a, l.Device[:], l.ID[:], l.Peer[:], l.Relay, l.Pass.Reveal(), l.Digest[:], l.Since)
	if err != nil {
		return nil, err
	}
	return q.Line(l.Device, l.ID)
}

// SaveLine stores what can change of a line.
func (q Queries) SaveLine(l *Line) error {
	return q.sql.Exec(`UPDATE lines SET relay = ?, posted = ?, received = ?, digest = ?, ended = ?, since = ?, due = ?, failures = ? WHERE id = ?`,
		l.Relay, l.Posted, l.Received, l.Digest[:], string(l.Ended), l.Since, l.Due, l.Failures, l.Row)
}

// Direction tells a device's own letters from its contact's.
type Direction bool

// The directions.
const (
	Inbound  Direction = false
	Outbound Direction = true
)

// Backlog returns the bytes of the letters that wait in one direction of a line, each counted with its overhead.
func (q Queries) Backlog(l *Line, way Direction, overhead int) (int, error) {
	return query.Value[int](q.sql, `SELECT CAST(coalesce(sum(length(body) + CAST(? AS INTEGER)), 0) AS INTEGER) FROM letters WHERE line = ? AND outbound = ?`,
		overhead, l.Row, bool(way))
}

// AddLetter stores a letter.
func (q Queries) AddLetter(l *Line, way Direction, letter contact.Letter) error {
	return q.sql.Exec(`INSERT INTO letters (line, outbound, seq, body) VALUES (?, ?, ?, ?)`, l.Row, bool(way), letter.Seq, letter.Body)
}

// Letters returns the oldest that wait in one direction of a line, as many as travel together.
func (q Queries) Letters(l *Line, way Direction) ([]contact.Letter, error) {
	letters, err := query.All(q.sql, func(l *contact.Letter) []any { return []any{&l.Seq, &l.Body} },
		`SELECT seq, body FROM letters WHERE line = ? AND outbound = ? ORDER BY seq LIMIT ?`, l.Row, bool(way), contact.MaxBundleLetters)
	return contact.Bundle(letters), err
}

// DropLetters deletes those up to a number.
func (q Queries) DropLetters(l *Line, way Direction, through uint64) error {
	return q.sql.Exec(`DELETE FROM letters WHERE line = ? AND outbound = ? AND seq <= ?`, l.Row, bool(way), min(through, contact.MaxSeq))
}

// sweepLines deletes old knocks, and old lines that have ended unless a letter on them is yet to be collected.
func (q Queries) sweepLines(now protocol.Time) error {
	const old = `since < ?1 AND (posted = 0 OR ended <> '' AND NOT EXISTS (SELECT 1 FROM letters WHERE letters.line = lines.id AND outbound = FALSE))`
	before := now.Add(-contact.LineMemory - 2*protocol.MaxClockSkew)
	return errors.Join(
		q.sql.Exec(`DELETE FROM letters WHERE line IN (SELECT id FROM lines WHERE `+old+`)`, before),
		q.sql.Exec(`DELETE FROM lines WHERE `+old, before),
		q.sql.Exec(`DELETE FROM invites WHERE expires < ?`, now),
	)
}
