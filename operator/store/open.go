package store

import (
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// OpenTopic notes the policy record of a topic that is open. One that was open already keeps its start.
func (q Queries) OpenTopic(a Key, log protocol.LogID, seq uint64, policy []byte) error {
	return q.sql.Exec(`INSERT INTO open_topics VALUES (?, ?, ?, ?) ON CONFLICT (airdress, log) DO UPDATE SET policy = excluded.policy`,
		a, log[:], seq, policy)
}

// SealTopic notes that a topic is not open.
func (q Queries) SealTopic(a Key, log protocol.LogID) error {
	return q.sql.Exec(`DELETE FROM open_topics WHERE airdress = ? AND log = ?`, a, log[:])
}

// OpenedAt returns the position at which a topic was opened, or zero if it is sealed.
func (q Queries) OpenedAt(a Key, log protocol.LogID) (uint64, error) {
	return query.Value[uint64](q.sql, `SELECT opened FROM open_topics WHERE airdress = ? AND log = ?`, a, log[:])
}

// OpenTopics returns an airdress's open topics.
func (q Queries) OpenTopics(a Key) ([]protocol.OpenTopic, error) {
	return query.All(q.sql, func(t *protocol.OpenTopic) []any { return []any{&t.Policy, &t.LastSeq} },
		`SELECT o.policy, l.seq FROM open_topics o JOIN logs l ON l.airdress = o.airdress AND l.name = o.log WHERE o.airdress = ?`, a)
}

const selectAssistants = `SELECT name, suspended, granted FROM assistants WHERE airdress = ? `

func assistantColumns(a *protocol.Assistant) []any { return []any{&a.Name, &a.Suspended, &a.Granted} }

// Assistants returns an airdress's hosted assistants, by name.
func (q Queries) Assistants(a Key) ([]protocol.Assistant, error) {
	return query.All(q.sql, assistantColumns, selectAssistants+`ORDER BY name`, a)
}

// Assistant returns the one that has a token, or nil.
func (q Queries) Assistant(a Key, token protocol.Hash) (*protocol.Assistant, error) {
	return query.First(q.sql, assistantColumns, selectAssistants+`AND token = ?`, a, token[:])
}

// GrantAssistant adds an assistant, or replaces the one that has its name.
func (q Queries) GrantAssistant(a Key, grant protocol.Assistant) error {
	return q.sql.Exec(`INSERT INTO assistants VALUES (?, ?, ?, FALSE, ?)
		ON CONFLICT (airdress, name) DO UPDATE SET token = excluded.token, suspended = FALSE, granted = excluded.granted`,
		a, grant.Name, grant.Token[:], grant.Granted)
}

// SuspendAssistant suspends or resumes an assistant, and reports whether there is one.
func (q Queries) SuspendAssistant(a Key, name string, suspended bool) (bool, error) {
	changed, err := q.sql.Change(`UPDATE assistants SET suspended = ? WHERE airdress = ? AND name = ?`, suspended, a, name)
	return changed > 0, err
}

// RevokeAssistant deletes an assistant, and reports whether there was one.
func (q Queries) RevokeAssistant(a Key, name string) (bool, error) {
	changed, err := q.sql.Change(`DELETE FROM assistants WHERE airdress = ? AND name = ?`, a, name)
	return changed > 0, err
}
