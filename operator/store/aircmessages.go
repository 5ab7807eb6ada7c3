package store

import (
	"errors"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

func peerColumns(p *airc.Peer) []any {
	return []any{&p.Address, &p.Consent, &p.Note, &p.Since, &p.Last}
}

const selectPeers = `SELECT peer, consent, note, since, latest FROM airc_peers WHERE handle = ? `

// Peer returns where a handle stands towards another, which is the zero Consent if they have never met.
func (q Queries) Peer(handle, peer airc.Address) (airc.Peer, error) {
	found, err := query.First(q.sql, peerColumns, selectPeers+`AND peer = ?`, string(handle), string(peer))
	if found == nil {
		return airc.Peer{Address: peer}, err
	}
	return *found, nil
}

// Peers returns a handle's, those of the latest messages first.
func (q Queries) Peers(handle airc.Address, limit int) ([]airc.Peer, error) {
	return query.All(q.sql, peerColumns, selectPeers+`ORDER BY latest DESC, peer LIMIT ?`, string(handle), limit)
}

// PendingPeers returns those that wait for a handle's consent, oldest first.
func (q Queries) PendingPeers(handle airc.Address, limit int) ([]airc.Peer, error) {
	return query.All(q.sql, peerColumns, selectPeers+`AND consent = ? ORDER BY since, peer LIMIT ?`, string(handle), string(airc.Pending), limit)
}

// CountPeers counts those that wait for a handle's consent, or else the others.
func (q Queries) CountPeers(handle airc.Address, pending bool) (int, error) {
	return query.Value[int](q.sql, `SELECT count(*) FROM airc_peers WHERE handle = ? AND (consent = ?) = ?`, string(handle), string(airc.Pending), pending)
}

// SavePeer adds or replaces one. Its Last never goes back.
func (q Queries) SavePeer(handle airc.Address, p airc.Peer) error {
	return q.sql.Exec(`INSERT INTO airc_peers VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (handle, peer) DO UPDATE
		SET consent = excluded.consent, note = excluded.note, since = excluded.since,
		latest = CASE WHEN excluded.latest > airc_peers.latest THEN excluded.latest ELSE airc_peers.latest END`,
		string(handle), string(p.Address), string(p.Consent), p.Note, p.Since, p.Last)
}

// Unblock makes a blocked peer a stranger again.
func (q Queries) Unblock(handle, peer airc.Address) error {
	return q.sql.Exec(`DELETE FROM airc_peers WHERE handle = ? AND peer = ? AND consent = ?`, string(handle), string(peer), string(airc.Blocked))
}

// DropPeers ends all of a handle's own consents.
func (q Queries) DropPeers(handle airc.Address) error {
	return q.sql.Exec(`DELETE FROM airc_peers WHERE handle = ?`, string(handle))
}

func messageColumns(m *airc.Message) []any {
	return []any{&m.At, &m.ID, &m.From, &m.To, &m.Status, &m.Signed, &m.Failure, encoded(&m.Content)}
}

const selectMessages = `SELECT at, name, sender, recipient, status, signed, failure, content FROM airc_messages `

// page reads the messages of a query that ends before its LIMIT, until a page is full.
func (q Queries) page(text string, args ...any) (page []airc.Message, err error) {
	size := 0
	err = q.sql.Each(text+` LIMIT ?`, append(args, airc.MaxPage), func(row query.Row) error {
		var m airc.Message
		if size >= airc.MaxPageBytes {
			return nil
		} else if err := row.Scan(messageColumns(&m)...); err != nil {
			return err
		}
		page, size = append(page, m), size+m.Content.Size()
		return nil
	})
	return page, err
}

// Message returns the one that a sender gave an id, or nil.
func (q Queries) Message(sender airc.Address, id string) (*airc.Message, error) {
	return query.First(q.sql, messageColumns, selectMessages+`WHERE sender = ? AND name = ?`, string(sender), id)
}

// Tray returns the first page, after a time, of what was delivered to a handle or failed for it.
func (q Queries) Tray(handle airc.Address, after protocol.Time) ([]airc.Message, error) {
	return q.page(selectMessages+`WHERE tray = ? AND at > ? ORDER BY at`, string(handle), after)
}

// LatestInTray returns the last page of that, newest first.
func (q Queries) LatestInTray(handle airc.Address) ([]airc.Message, error) {
	return q.page(selectMessages+`WHERE tray = ? ORDER BY at DESC`, string(handle))
}

// Thread returns a page of what a handle wrote to a peer and was delivered from it: the
// first after a time, or for the time 0 the last, newest first.
func (q Queries) Thread(handle, peer airc.Address, after protocol.Time) ([]airc.Message, error) {
	order := ` ORDER BY at`
	if after == 0 {
		order += ` DESC`
	}
	return q.page(selectMessages+`WHERE sender = ?1 AND recipient = ?2 AND at > ?3 UNION ALL `+
		selectMessages+`WHERE sender = ?2 AND recipient = ?1 AND at > ?3 AND status = ?4 AND sender <> recipient`+order,
		string(handle), string(peer), after, string(airc.Delivered))
}

// HeldMessages returns those of one sender that wait for one recipient's consent, oldest first.
func (q Queries) HeldMessages(from, to airc.Address) ([]airc.Message, error) {
	return q.page(selectMessages+`WHERE tray = ? ORDER BY at`, trayOf(&airc.Message{From: from, To: to, Status: airc.Held}))
}

// NextToRelay returns the oldest message that waits for a registry, or nil.
func (q Queries) NextToRelay(registry string) (*airc.Message, error) {
	return query.First(q.sql, messageColumns, selectMessages+`WHERE tray = ? ORDER BY at LIMIT 1`, "@"+registry)
}

// LastMessageAt returns the highest At, or zero.
func (q Queries) LastMessageAt() (protocol.Time, error) {
	return query.Value[protocol.Time](q.sql, `SELECT at FROM airc_messages ORDER BY at DESC LIMIT 1`)
}

func trayOf(m *airc.Message) string {
	return map[airc.Status]string{
		airc.Delivered: string(m.To), airc.Failed: string(m.From), airc.Queued: "@" + m.To.Registry(), airc.Held: string(m.To + " " + m.From),
	}[m.Status]
}

// SaveMessage adds a message, or moves one on.
func (q Queries) SaveMessage(m *airc.Message) error {
	return q.sql.Exec(`INSERT INTO airc_messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (sender, name) DO UPDATE
		SET at = excluded.at, status = excluded.status, tray = excluded.tray, failure = excluded.failure`,
		m.At, m.ID, string(m.From), string(m.To), string(m.Status), trayOf(m), m.Signed, m.Failure, protocol.Encode(m.Content))
}

func dayOf(at protocol.Time) int64 { return int64(at) / (24 * time.Hour).Milliseconds() }

// Usage returns the bytes that an account has stored on the day of a time.
func (q Queries) Usage(account string, now protocol.Time) (int, error) {
	return query.Value[int](q.sql, `SELECT bytes FROM airc_usage WHERE day = ? AND account = ?`, dayOf(now), account)
}

// AddUsage adds to them.
func (q Queries) AddUsage(account string, now protocol.Time, bytes int) error {
	return q.sql.Exec(`INSERT INTO airc_usage VALUES (?, ?, ?) ON CONFLICT (day, account) DO UPDATE SET bytes = airc_usage.bytes + excluded.bytes`,
		dayOf(now), account, bytes)
}

// sweepAIRC is Sweep for AIRC. It runs also where that is no longer served.
func (q Queries) sweepAIRC(now protocol.Time) (more bool, err error) {
	// A proof is too old to be taken long before it is forgotten.
	const chunk, proofLife = 500, time.Hour
	old := now.Add(-airc.Retention)
	swept, err := q.sql.Change(`DELETE FROM airc_messages WHERE at IN (SELECT at FROM airc_messages WHERE at < ? ORDER BY at LIMIT ?)`, old, chunk)
	if err != nil || swept == chunk {
		return err == nil, err
	}
	return false, errors.Join(
		q.sql.Exec(`DELETE FROM airc_peers WHERE consent = ? AND since < ?`, string(airc.Pending), old),
		q.sql.Exec(`DELETE FROM airc_handles WHERE standing = ? AND created < ?`, string(Waiting), now.Add(-protocol.RequestLife)),
		q.sql.Exec(`DELETE FROM airc_usage WHERE day < ?`, dayOf(now)),
		q.sql.Exec(`DELETE FROM airc_proofs WHERE at < ?`, now.Add(-proofLife)),
	)
}
