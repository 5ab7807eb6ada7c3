package store

import (
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
	"github.com/airdress/airdress/internal/roster"
)

// Request is a filed request, with the fields by which it is looked up.
type Request struct {
	protocol.FiledRequest
	Code   protocol.Code
	Kind   roster.RequestKind
	Device protocol.ID
	// Log is the conversation or the topic that it concerns, if any.
	Log protocol.LogID
	// Asker is the device that filed it, or the start of the sign-in's token hash.
	Asker   protocol.ID
	Expires protocol.Time
}

func (r *Request) columns() []any {
	return []any{
		fixed(&r.Code), &r.Kind, fixed(&r.Device), fixed(&r.Log), fixed(&r.Asker),
		&r.State, &r.Filed, &r.Expires, encoded(&r.Request), encoded(&r.Answer),
	}
}

// selectRequests shows an open request whose time has passed as expired.
const selectRequests = `SELECT code, kind, device, log, asker,
	CASE WHEN state = 'open' AND expires <= ?2 THEN 'expired' ELSE state END, filed, expires, request, answer
	FROM requests WHERE airdress = ?1 `

// Request returns one request, or nil.
func (q Queries) Request(a Key, now protocol.Time, code protocol.Code) (*Request, error) {
	return query.First(q.sql, (*Request).columns, selectRequests+`AND code = ?3`, a, now, code[:])
}

// OpenRequests returns the requests that wait for an answer, oldest first.
func (q Queries) OpenRequests(a Key, now protocol.Time) ([]Request, error) {
	return query.All(q.sql, (*Request).columns, selectRequests+`AND state = 'open' AND expires > ?2 ORDER BY id`, a, now)
}

// RequestsAbout returns the newest requests that concern a device, in any state, newest first. Prompts are left out.
func (q Queries) RequestsAbout(a Key, now protocol.Time, device protocol.ID) ([]Request, error) {
	return query.All(q.sql, (*Request).columns, selectRequests+`AND device = ?3 AND kind <> ?4 ORDER BY id DESC LIMIT 100`, a, now, device[:], roster.Permission)
}

// AddRequest files a request.
func (q Queries) AddRequest(a Key, r *Request) error {
	return q.sql.Exec(`INSERT INTO requests (airdress, code, kind, device, log, asker, state, filed, expires, request, answer)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		a, r.Code[:], r.Kind, r.Device[:], r.Log[:], r.Asker[:], r.State, r.Filed, r.Expires, protocol.Encode(r.Request), protocol.Encode(r.Answer))
}

// SetAnswer stores a phone's answer with the prompt that it names.
func (q Queries) SetAnswer(a Key, answer protocol.Answer) error {
	return q.sql.Exec(`UPDATE requests SET answer = ? WHERE airdress = ? AND code = ?`, protocol.Encode(answer), a, answer.Code[:])
}

// SetRequestState closes a request.
func (q Queries) SetRequestState(a Key, code protocol.Code, state protocol.RequestState) error {
	return q.sql.Exec(`UPDATE requests SET state = ? WHERE airdress = ? AND code = ?`, state, a, code[:])
}
