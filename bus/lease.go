package bus

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Taker is who takes a claim: one editor of a session, or with a zero Editor its command line.
type Taker struct {
	_                       struct{} `cbor:",toarray"`
	Device, Session, Editor protocol.ID
}

// Lease is a claim, or a ticket in the queue for one. It is never changed once in a Ledger.
type Lease struct {
	Name  protocol.ID `cbor:"1,keyasint"`
	Taker Taker       `cbor:"2,keyasint"`
	// Handed means that it was handed to a session, so any of its editors holds it.
	Handed  bool          `cbor:"3,keyasint,omitempty"`
	Token   uint64        `cbor:"4,keyasint"`
	TTL     uint32        `cbor:"5,keyasint"`
	Expires protocol.Time `cbor:"6,keyasint"`
	Paths   [][]byte      `cbor:"7,keyasint,omitempty"`
	Ticket  protocol.ID   `cbor:"8,keyasint,omitzero"`
	// Source is the record in which the names are.
	Source protocol.Head `cbor:"9,keyasint"`
}

// Live reports whether there is a lease and it has not expired.
func (l *Lease) Live(at protocol.Time) bool { return l != nil && at < l.Expires }

// Term returns the lease's length.
func (l *Lease) Term() time.Duration { return time.Duration(l.TTL) * time.Second }

// HeldBy reports whether there is a lease and it is the taker's.
func (l *Lease) HeldBy(t Taker) bool {
	return l != nil && l.Taker.Device == t.Device && l.Taker.Session == t.Session && (l.Handed || l.Taker.Editor == t.Editor)
}

func (l Lease) lasting(ttl uint32, at protocol.Time) *Lease {
	if ttl != 0 {
		l.TTL = ttl
	}
	l.Expires = at.Add(l.Term())
	return &l
}

// Wanted returns the lease that a Claim or a Queue asks for.
func Wanted(h *protocol.Header) Lease {
	act := h.Act
	return Lease{Name: act.Name, Taker: Taker{Device: h.Device, Session: h.Session, Editor: act.Editor}, Paths: act.Paths, Ticket: act.Ticket}
}

// CheckTTL accepts a lease's length.
func CheckTTL(seconds int) error {
	if seconds < protocol.MinTTL || seconds > protocol.MaxTTL {
		return fault.New(fault.Invalid, "ttl_seconds is %d, and must be from %d to %d", seconds, protocol.MinTTL, protocol.MaxTTL)
	}
	return nil
}

// Overlap reports whether one of a's paths is, holds or lies within one of b's.
func Overlap(a, b [][]byte) bool {
	for _, one := range a {
		for _, other := range b {
			// Each hash covers the whole prefix, so the deepest that both have decides.
			if end := min(len(one), len(other)); bytes.Equal(one[end-pathHashSize:end], other[end-pathHashSize:end]) {
				return true
			}
		}
	}
	return false
}

// grants reports whether the item's session holds a claim under a token.
func (l *Ledger) grants(name protocol.ID, token uint64, h *protocol.Header, at protocol.Time) bool {
	lease := l.Claims[name]
	return lease.Live(at) && lease.Token == token && lease.Taker.Device == h.Device && lease.Taker.Session == h.Session
}

// retakes reports whether an editor asks again for a claim that it holds. Two
// commands are never known to be the same taker, so the second is refused.
func (l *Ledger) retakes(want *Lease, at protocol.Time) bool {
	held := l.Claims[want.Name]
	return held.Live(at) && held.HeldBy(want.Taker) && (held.Handed || want.Taker.Editor != protocol.ID{})
}

// Obstacle returns the claim, or else the earlier ticket, that stands in the way of a wanted lease. It is nil if none does.
func (l *Ledger) Obstacle(want Lease, at protocol.Time) (obstacle *Lease) {
	again := l.retakes(&want, at)
	if held := l.Claims[want.Name]; held.Live(at) && !again {
		return held
	}
	if len(want.Paths) > 0 {
		for _, held := range l.Claims {
			if held.Name != want.Name && held.Live(at) && Overlap(held.Paths, want.Paths) && (obstacle == nil || held.Token < obstacle.Token) {
				obstacle = held
			}
		}
	}
	if obstacle != nil || again {
		return obstacle
	}
	for _, ticket := range l.Queue {
		switch {
		case !ticket.Live(at):
		case ticket.isTicketOf(&want):
			return nil
		case ticket.Name == want.Name || Overlap(ticket.Paths, want.Paths):
			return ticket
		}
	}
	return nil
}

func (l *Lease) isTicketOf(want *Lease) bool { return l.Ticket == want.Ticket && l.Taker == want.Taker }

func (l *Lease) misshapen() bool {
	return l == nil || len(l.Paths) > maxPathsHashed || slices.ContainsFunc(l.Paths, func(path []byte) bool {
		return len(path) == 0 || len(path) > (maxPathDepth+1)*pathHashSize || len(path)%pathHashSize != 0
	})
}

func (l *Ledger) checkClaim(h *protocol.Header, at protocol.Time) error {
	want := Wanted(h)
	if want.misshapen() || h.Act.Verb == protocol.Queue && want.Ticket == (protocol.ID{}) {
		return malformed()
	}
	if err := CheckTTL(int(h.Act.TTL)); err != nil {
		return err
	}
	if h.Act.Verb == protocol.Claim && l.Obstacle(want, at) != nil {
		return fault.New(fault.ClaimConflict, "another session holds the claim, or waits for it")
	}
	if len(want.Paths) == 0 && len(l.Claims)+len(l.Queue) < protocol.MaxClaims {
		return nil
	}
	live, paths := 0, len(want.Paths)
	for _, lease := range slices.AppendSeq(slices.Clip(l.Queue), maps.Values(l.Claims)) {
		if lease.Live(at) {
			live, paths = live+1, paths+len(lease.Paths)
		}
	}
	if live >= protocol.MaxClaims || paths > protocol.MaxClaimedPaths {
		return fault.New(fault.LimitReached, "the topic has its limit of %d claims or %d claimed paths", protocol.MaxClaims, protocol.MaxClaimedPaths).
			WithHint("release some, or claim folders in place of files")
	}
	return nil
}

func (l *Ledger) sweep(at protocol.Time) {
	maps.DeleteFunc(l.Claims, func(_ protocol.ID, lease *Lease) bool { return !lease.Live(at) })
}

func (l *Ledger) applyToClaims(h *protocol.Header, place protocol.Head, at protocol.Time) {
	act, want := h.Act, Wanted(h)
	l.Queue = slices.DeleteFunc(l.Queue, func(ticket *Lease) bool { return !ticket.Live(at) })
	ticket := slices.IndexFunc(l.Queue, func(ticket *Lease) bool { return ticket.isTicketOf(&want) })
	if len(act.Paths) > 0 || len(l.Claims) >= protocol.MaxClaims {
		l.sweep(at)
	}
	want.Source = place

	switch held := l.Claims[act.Name]; act.Verb {
	case protocol.Queue:
		if ticket < 0 {
			l.Queue = append(l.Queue, want.lasting(act.TTL, at))
		} else {
			l.Queue[ticket] = l.Queue[ticket].lasting(act.TTL, at)
		}
		return
	case protocol.Claim:
		if want.Token, want.Ticket = place.Seq, (protocol.ID{}); l.retakes(&want, at) {
			want.Token = held.Token
		}
		if l.Claims == nil {
			l.Claims = map[protocol.ID]*Lease{}
		}
		l.Claims[act.Name] = want.lasting(act.TTL, at)
	case protocol.Renew:
		l.Claims[act.Name] = held.lasting(act.TTL, at)
	case protocol.Handoff:
		handed := *held
		handed.Taker, handed.Handed, handed.Token, handed.Source = Taker{Device: act.ToDevice, Session: act.ToSession}, true, place.Seq, place
		l.Claims[act.Name] = handed.lasting(act.TTL, at)
	case protocol.Release:
		delete(l.Claims, act.Name)
	}
	if ticket >= 0 {
		l.Queue = slices.Delete(l.Queue, ticket, ticket+1)
	}
}
