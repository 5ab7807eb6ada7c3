package replica

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Wish is a claim that a session wants.
type Wish struct {
	Topic, Name string
	Place       bus.Place
	TTL         int
	// Wait is how long to stand in the queue for it.
	Wait time.Duration
	// Stopping is closed when the host stops. The place in the queue is then left for the repeat with the next host.
	Stopping <-chan struct{}
}

// Lease returns the claim with a name, expired or not, or nil.
func (r *Replica) Lease(topic, name string) (lease *bus.Lease, err error) {
	hash := r.member.BusKeys().Claim(topic, name)
	err = r.member.Consult(r.logOf(topic), func(l *bus.Ledger) { lease = l.Claims[hash] })
	return lease, err
}

// token returns the token that a writer was granted. It is zero if the writer does not hold the
// claim; the write is sent all the same, because it may repeat one that landed while it did.
func (r *Replica) token(ctx context.Context, w Writer, topic, name string) (uint64, error) {
	lease, err := r.Lease(topic, name)
	if err == nil && !lease.HeldBy(r.Taker(w)) {
		// A hand-off may be acknowledged, and still on its way here.
		if err = r.Sync(ctx); err == nil {
			lease, err = r.Lease(topic, name)
		}
	}
	if err != nil || !lease.HeldBy(r.Taker(w)) {
		return 0, err
	}
	return lease.Token, nil
}

// Claim takes a claim and returns it. If it is not granted in time, it returns what stands in its way.
func (r *Replica) Claim(ctx context.Context, w Writer, wish Wish) (claim bus.Claim, granted bool, err error) {
	if err := bus.CheckTTL(wish.TTL); err != nil {
		return claim, false, err
	}
	if len(wish.Place.Paths) == 0 {
		// Taking a claim again must not uncover its files.
		held, err := r.Claims(w, wish.Topic, wish.Name)
		if err != nil {
			return claim, false, err
		} else if len(held) == 1 && held[0].Yours {
			wish.Place = held[0].Place
		}
	}
	q := &queuing{replica: r, writer: w, wish: wish, deadline: time.Now().Add(wish.Wait)}
	q.payload = bus.Payload{Kind: bus.KindClaim, Topic: wish.Topic, Name: wish.Name, Place: wish.Place}
	if q.writer.Once = (protocol.ID{}); wish.Wait > 0 {
		q.ticket = cmp.Or(w.Once, protocol.NewID(r.member.Now())) // a repeat after a change of host keeps its place
	}
	defer func() {
		if !granted {
			q.leave(ctx)
		}
	}()
	for {
		act := q.act(protocol.Claim, wish.TTL)
		written, err := r.write(ctx, w, q.payload, act, protocol.Code{})
		if err == nil {
			return r.granted(w, wish, written)
		} else if !fault.Is(err, fault.ClaimConflict) {
			return claim, false, err
		}
		obstacle, err := q.wait(ctx, bus.Lease{Name: act.Name, Taker: r.Taker(w), Paths: act.Paths, Ticket: q.ticket})
		if err != nil {
			return claim, false, err
		} else if obstacle != nil {
			claims, err := r.describe(wish.Topic, w, []*bus.Lease{obstacle})
			return claims[0], false, err
		}
	}
}

// granted returns the claim that a write took. The repeat of an old write grants nothing once that claim has ended.
func (r *Replica) granted(w Writer, wish Wish, written Written) (bus.Claim, bool, error) {
	lease, err := r.Lease(wish.Topic, wish.Name)
	if err != nil {
		return bus.Claim{}, false, err
	}
	if !lease.HeldBy(r.Taker(w)) || lease.Token > written.Seq || !lease.Live(r.member.OperatorNow()) {
		return bus.Claim{}, false, fault.New(fault.FencingStale, "the claim was granted, and has ended since").
			WithHint("claim it again, with a new idempotency key if you gave one")
	}
	return bus.Claim{Topic: wish.Topic, Name: wish.Name, Token: lease.Token, ExpiresAt: lease.Expires.UTC()}, true, nil
}

// Holding is a claim to renew, release or hand off.
type Holding struct {
	Topic, Name string
	// Token is looked up if it is zero.
	Token uint64
}

func (r *Replica) asHolder(ctx context.Context, w Writer, held Holding, p bus.Payload, act *protocol.Act) (_ Written, err error) {
	if act.Expect = held.Token; held.Token == 0 {
		if act.Expect, err = r.token(ctx, w, held.Topic, held.Name); err != nil {
			return Written{}, err
		}
	}
	p.Kind, p.Topic, p.Name = bus.KindOf(act.Verb), held.Topic, held.Name
	return r.write(ctx, w, p, act, protocol.Code{})
}

// Renew starts a claim's lease afresh. A zero ttl keeps its length.
func (r *Replica) Renew(ctx context.Context, w Writer, held Holding, ttl int) (Written, error) {
	return r.asHolder(ctx, w, held, bus.Payload{}, &protocol.Act{Verb: protocol.Renew, TTL: uint32(ttl)})
}

// Release ends a claim.
func (r *Replica) Release(ctx context.Context, w Writer, held Holding) (Written, error) {
	return r.asHolder(ctx, w, held, bus.Payload{}, &protocol.Act{Verb: protocol.Release})
}

// Handoff gives a claim to another session, with a fresh lease. Its new token is the write's position.
func (r *Replica) Handoff(ctx context.Context, w Writer, held Holding, to bus.Address, note string) (Written, error) {
	if err := r.admitTaker(held.Topic, to); err != nil {
		return Written{}, err
	}
	claims, err := r.Claims(w, held.Topic, held.Name)
	if err != nil {
		return Written{}, err
	}
	p := bus.Payload{To: to, Content: note}
	if len(claims) == 1 {
		p.Place = claims[0].Place
	}
	return r.asHolder(ctx, w, held, p, &protocol.Act{Verb: protocol.Handoff})
}

// Claims returns a topic's live claims by name, or the one with a name.
func (r *Replica) Claims(w Writer, topic, name string) ([]bus.Claim, error) {
	if name != "" {
		lease, err := r.Lease(topic, name)
		if !lease.Live(r.member.OperatorNow()) {
			return []bus.Claim{}, err
		}
		return r.describe(topic, w, []*bus.Lease{lease})
	}
	return r.ClaimsWhere(w, topic, func(*bus.Lease) bool { return true })
}

// ClaimsWhere returns those of a topic's live claims that are wanted, by name.
func (r *Replica) ClaimsWhere(w Writer, topic string, wanted func(*bus.Lease) bool) ([]bus.Claim, error) {
	var leases []*bus.Lease
	now := r.member.OperatorNow()
	err := r.member.Consult(r.logOf(topic), func(l *bus.Ledger) {
		for _, lease := range l.Claims {
			if lease.Live(now) && wanted(lease) {
				leases = append(leases, lease)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	claims, err := r.describe(topic, w, leases)
	slices.SortFunc(claims, func(a, b bus.Claim) int { return cmp.Compare(a.Name, b.Name) })
	return claims, err
}

// Held returns a writer's claims in all topics.
func (r *Replica) Held(w Writer) ([]bus.Claim, error) {
	taker := r.Taker(w)
	return r.everywhere(w, func(string) func(*bus.Lease) bool { return func(l *bus.Lease) bool { return l.HeldBy(taker) } })
}

// Covering returns the claims, in any topic, that overlap a place.
func (r *Replica) Covering(w Writer, place bus.Place) ([]bus.Claim, error) {
	return r.everywhere(w, func(topic string) func(*bus.Lease) bool {
		paths := sync.OnceValue(func() [][]byte { return r.member.BusKeys().Paths(topic, place) })
		return func(l *bus.Lease) bool { return len(l.Paths) > 0 && bus.Overlap(l.Paths, paths()) }
	})
}

func (r *Replica) everywhere(w Writer, wantedIn func(topic string) func(*bus.Lease) bool) ([]bus.Claim, error) {
	all := []bus.Claim{}
	for _, topic := range r.topicNames() {
		claims, err := r.ClaimsWhere(w, topic, wantedIn(topic))
		if err != nil {
			return nil, err
		}
		all = append(all, claims...)
	}
	return all, nil
}

// describe gives leases their names. It returns one claim for each, even with an error.
func (r *Replica) describe(topic string, w Writer, leases []*bus.Lease) ([]bus.Claim, error) {
	sources := make([]source, len(leases))
	for i, lease := range leases {
		sources[i] = source{name: lease.Name, head: lease.Source}
	}
	notes, err := r.notes(topic, sources)
	claims, taker := make([]bus.Claim, len(leases)), r.Taker(w)
	for i, lease := range leases {
		n := notes[i]
		claim := bus.Claim{
			Topic: topic, Name: n.name, HolderSession: n.from, HolderLabel: n.label, HolderDevice: r.member.Roster().Label(lease.Taker.Device),
			Token: lease.Token, ExpiresAt: lease.Expires.UTC(), Yours: lease.HeldBy(taker), Lease: lease,
		}
		if lease.Handed {
			claim.HolderSession, claim.HolderLabel = n.to, r.labelOf(lease.Taker.Session)
		}
		// A hand-off repeats the paths on its writer's word, so they are compared with the lease's.
		if !lease.Handed || slices.EqualFunc(r.member.BusKeys().Paths(topic, n.place), lease.Paths, bytes.Equal) {
			claim.Place, claim.Paths = n.place, n.place.Paths
		}
		claims[i] = claim
	}
	return claims, err
}
