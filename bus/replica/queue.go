package replica

import (
	"context"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
)

// ticketTTL bounds how long the ticket of a host that died holds others up.
const ticketTTL = 30

// queuing is one call's wait for a claim.
type queuing struct {
	replica  *Replica
	writer   Writer
	wish     Wish
	payload  bus.Payload
	deadline time.Time
	ticket   protocol.ID
	// refresh is when the ticket must next be renewed. It is zero until there is one.
	refresh time.Time
}

func (q *queuing) act(verb protocol.Verb, ttl int) *protocol.Act {
	return &protocol.Act{Verb: verb, TTL: uint32(ttl), Editor: q.writer.Editor, Ticket: q.ticket}
}

// wait returns nil once the device sees nothing in the claim's way, or what is still there at the deadline.
func (q *queuing) wait(ctx context.Context, want bus.Lease) (obstacle *bus.Lease, err error) {
	r := q.replica
	log := r.logOf(q.wish.Topic)
	for waited := false; ; waited = true {
		changed, now := r.claimsChanged(log), r.member.OperatorNow()
		if err := r.member.Consult(log, func(l *bus.Ledger) { obstacle = l.Obstacle(want, now) }); err != nil {
			return nil, err
		}
		pause := time.Millisecond // it was freed just now, or our clock is a little ahead of the operator's
		switch {
		case obstacle == nil && waited, obstacle != nil && !time.Now().Before(q.deadline):
			return obstacle, nil
		case obstacle != nil:
			if time.Now().After(q.refresh) {
				q.refresh = time.Now().Add(ticketTTL * time.Second / 2)
				if _, err := r.write(ctx, q.writer, q.payload, q.act(protocol.Queue, ticketTTL), protocol.Code{}); err != nil {
					return nil, err
				}
			}
			pause = min(obstacle.Expires.Sub(now), time.Until(q.deadline), time.Until(q.refresh))
		}
		select {
		case <-changed:
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// leave gives up the ticket. If that fails, it runs out by itself.
func (q *queuing) leave(ctx context.Context) {
	select {
	case <-q.wish.Stopping:
		return
	default:
	}
	if q.refresh.IsZero() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	q.payload.Place = bus.Place{}
	_, _ = q.replica.write(ctx, q.writer, q.payload, q.act(protocol.Unqueue, 0), protocol.Code{})
}

func (r *Replica) claimsChanged(log protocol.LogID) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.topic(log)
	if t.changed == nil {
		t.changed = make(chan struct{})
	}
	return t.changed
}
