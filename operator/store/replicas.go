package store

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"time"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/query"
)

// Replica names one run of one operator. It is positive. The replica is alive while it holds the advisory lock of that number.
type Replica int64

const (
	replicaIsDead = `pg_try_advisory_xact_lock_shared(replica)`
	notifyReplica = `pg_notify('airdress_' || replica, ?1)`
)

// Hint is a notification to a replica. It may be lost, and nothing that must hold rests on it.
type Hint struct {
	// Airdress has changed, unless there is a Question.
	Airdress protocol.Hash `cbor:"1,keyasint"`
	// Question is new for each time that a replica, From, asks whether Device still answers. It comes back with Answers.
	Question protocol.ID `cbor:"2,keyasint,omitzero"`
	From     Replica     `cbor:"3,keyasint,omitempty"`
	Device   protocol.ID `cbor:"4,keyasint,omitzero"`
	Answers  *bool       `cbor:"5,keyasint,omitempty"`
}

func (h Hint) payload() string { return base64.StdEncoding.EncodeToString(protocol.Encode(h)) }

// Tell sends a hint to one replica.
func (q Queries) Tell(to Replica, hint Hint) error {
	return q.sql.Exec(`SELECT `+notifyReplica+` FROM (SELECT CAST(?2 AS BIGINT) AS replica) AS one`, hint.payload(), to)
}

// Attend keeps a replica alive and hands it its hints, until ctx ends or the connection fails. It calls ready once none can be missed.
func (s *Store) Attend(ctx context.Context, replica Replica, ready func(), heard func(Hint)) error {
	const checkEvery = 10 * time.Second
	l, err := s.database.(Shared).Listen(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = l.Close() }()
	check := func() error {
		now, err := query.Value[protocol.Time](l, selectClock)
		if err == nil {
			s.noteClock(now)
		}
		return err
	}
	if err := errors.Join(l.Exec(`SELECT pg_advisory_lock(?)`, replica), l.Exec(fmt.Sprint(`LISTEN airdress_`, int64(replica))), check()); err != nil {
		return err
	}
	for ready(); ; {
		quiet, cancel := context.WithTimeout(ctx, checkEvery)
		payload, err := l.Wait(quiet)
		if errors.Is(quiet.Err(), context.DeadlineExceeded) {
			err = check()
		}
		if cancel(); err != nil {
			return err
		}
		raw, _ := base64.StdEncoding.DecodeString(payload)
		if hint, err := protocol.Decode[Hint](raw); err == nil {
			heard(hint)
		}
	}
}

// SaveProgress notes what the running transaction did to an airdress and to some of its
// logs. Once it is on disk, the other replicas with connections of the airdress get a hint.
func (q Queries) SaveProgress(self Replica, a *Airdress, p Progress, logs []int64) error {
	// A NOTIFY within the transaction would make those of all replicas wait for each other's fsync.
	q.sql.(Pipeline).AfterCommit(`SELECT `+notifyReplica+` FROM (SELECT DISTINCT replica FROM connections WHERE airdress = ?2 AND replica <> ?3) AS others`,
		Hint{Airdress: a.Root}.payload(), a.Key, self)
	return q.sql.Exec(`WITH noted AS (INSERT INTO log_editions SELECT DISTINCT unnest(CAST(?7 AS BIGINT[])), CAST(?1 AS BIGINT), CAST(?2 AS BIGINT)
			ON CONFLICT (log) DO UPDATE SET edition = excluded.edition)
		INSERT INTO editions VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (airdress) DO UPDATE
		SET edition = excluded.edition, requests = excluded.requests, connections = excluded.connections, bytes = excluded.bytes, at = excluded.at`,
		a.Key, p.Edition, p.Requests, p.Connections, p.Bytes, p.At, logs)
}

// LogsSince returns the logs that were added to after an edition, ordered by id and so by kind.
func (q Queries) LogsSince(a Key, edition int64) ([]Log, error) {
	return query.All(q.sql, (*Log).columns, `SELECT `+logColumns+` FROM logs
		WHERE id = ANY(ARRAY(SELECT log FROM log_editions WHERE airdress = ? AND edition > ?)) ORDER BY name`, a, edition)
}

// Connection is a client's connection to some replica. Device is zero for a sign-in.
type Connection struct {
	ID      protocol.ID
	Replica Replica
	Device  protocol.ID
	Run     uint64
	Process protocol.ID
}

func (c *Connection) columns() []any {
	return []any{fixed(&c.ID), &c.Replica, fixed(&c.Device), encoded(&c.Run), fixed(&c.Process)}
}

const selectLiveDevices = `SELECT connection, replica, device, run, process FROM connections WHERE device IS NOT NULL AND NOT ` + replicaIsDead + ` AND replica <> ?1 `

// AddConnection notes a connection. It takes the place of any other of its device, whose replica gets a hint.
func (q Queries) AddConnection(a *Airdress, c Connection) error {
	return errors.Join(
		q.sql.Exec(`WITH replaced AS (DELETE FROM connections WHERE airdress = ?2 AND device = ?3 RETURNING replica) SELECT `+notifyReplica+` FROM replaced`,
			Hint{Airdress: a.Root}.payload(), a.Key, optional(c.Device)),
		q.sql.Exec(`INSERT INTO connections VALUES (?, ?, ?, ?, ?, ?)`, a.Key, c.ID[:], c.Replica, optional(c.Device), protocol.Encode(c.Run), c.Process[:]),
	)
}

// RemoveConnection notes that one has ended.
func (q Queries) RemoveConnection(a Key, id protocol.ID) error {
	return q.sql.Exec(`DELETE FROM connections WHERE airdress = ? AND connection = ?`, a, id[:])
}

// ConnectionsTo returns the ids of an airdress's connections to one replica that nothing has replaced.
func (q Queries) ConnectionsTo(replica Replica, a Key) (map[protocol.ID]bool, error) {
	ids := map[protocol.ID]bool{}
	return ids, q.sql.Each(`SELECT connection FROM connections WHERE airdress = ? AND replica = ?`, []any{a, replica}, func(row query.Row) error {
		var id protocol.ID
		err := row.Scan(fixed(&id))
		ids[id] = true
		return err
	})
}

// DevicesElsewhere returns the connections of an airdress's devices to the other replicas that are alive.
func (q Queries) DevicesElsewhere(self Replica, a Key) ([]Connection, error) {
	return query.All(q.sql, (*Connection).columns, selectLiveDevices+`AND airdress = ?2`, self, a)
}

// DeviceElsewhere returns the one of those that is a device's, or nil.
func (q Queries) DeviceElsewhere(self Replica, root protocol.Hash, device protocol.ID) (*Connection, error) {
	return query.First(q.sql, (*Connection).columns, selectLiveDevices+`AND airdress = (SELECT id FROM airdresses WHERE root = ?2) AND device = ?3`,
		self, root[:], device[:])
}

func (q Queries) sweepConnections() error {
	if !q.shared {
		return nil
	}
	return q.sql.Exec(`DELETE FROM connections WHERE ` + replicaIsDead)
}
