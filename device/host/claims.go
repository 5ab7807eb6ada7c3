package host

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/leak"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

func parsePlace(given ipc.Paths) bus.Place {
	if len(given.Paths) == 0 {
		return bus.Place{}
	}
	place, clean := bus.Place{Repository: given.Repository}, bus.CleanPath
	if given.Literal {
		clean = path.Clean
	}
	for _, one := range given.Paths {
		place.Paths = append(place.Paths, clean(one))
	}
	slices.Sort(place.Paths)
	place.Paths = slices.Compact(place.Paths)
	return place
}

// beginClaim is beginWrite for a write that names a claim.
func (s *session) beginClaim(ctx context.Context, once ipc.Once, given ipc.ClaimName) (w replica.Writer, name ipc.ClaimName, err error) {
	if name, err = given.Parse(); err == nil {
		w, err = s.beginWrite(ctx, once)
	}
	if err == nil && given.Name != name.Name { // in lower case, some secrets are no longer known as such
		err = s.host.device.Screen(leak.Check("the claim's name", given.Name))
	}
	return w, name, err
}

func holding(name ipc.ClaimName) replica.Holding {
	return replica.Holding{Topic: name.Topic, Name: name.Name}
}

func (s *session) claim(ctx context.Context, want ipc.Claim) (ipc.Grant, error) {
	if err := checkWait("wait_seconds", want.WaitSeconds); err != nil {
		return ipc.Grant{}, err
	}
	w, name, err := s.beginClaim(ctx, want.Once, want.ClaimName)
	if err != nil {
		return ipc.Grant{}, err
	}
	claim, granted, err := s.host.bus.Claim(ctx, w, replica.Wish{
		Topic: name.Topic, Name: name.Name, Place: parsePlace(want.Paths), TTL: *cmp.Or(want.TTLSeconds, new(protocol.DefaultTTL)),
		Wait: want.Wait(), Stopping: s.host.life.Done(),
	})
	grant := ipc.Grant{ClaimName: name, Granted: granted, ExpiresAt: claim.ExpiresAt}
	switch {
	case err != nil:
	case granted:
		grant.Token = claim.Token
	default:
		grant.HeldBy, grant.HolderLabel, grant.HolderDevice, grant.Queued = claim.HolderSession, claim.HolderLabel, claim.HolderDevice, claim.Token == 0
		if claim.Name != name.Name {
			grant.ConflictsWith = claim.Name
		}
	}
	return grant, err
}

func (s *session) renew(ctx context.Context, want ipc.Renew) (ipc.Grant, error) {
	var ttl int
	if want.TTLSeconds != nil {
		ttl = *want.TTLSeconds
		if err := bus.CheckTTL(ttl); err != nil {
			return ipc.Grant{}, err
		}
	}
	w, name, err := s.beginClaim(ctx, want.Once, want.ClaimName)
	if err == nil {
		_, err = s.host.bus.Renew(ctx, w, holding(name), ttl)
	}
	if err != nil {
		return ipc.Grant{}, err
	}
	lease, err := s.host.bus.Lease(name.Topic, name.Name)
	if !lease.HeldBy(s.host.bus.Taker(w)) {
		return ipc.Grant{}, cmp.Or(err, error(bus.ErrStale))
	}
	s.host.keep(name, s.name()) // the lease may be shorter now
	return ipc.Grant{ClaimName: name, Granted: true, Token: lease.Token, ExpiresAt: lease.Expires.UTC()}, nil
}

func (s *session) release(ctx context.Context, want ipc.Release) (ipc.Released, error) {
	w, name, err := s.beginClaim(ctx, want.Once, want.ClaimName)
	if err == nil {
		_, err = s.host.bus.Release(ctx, w, holding(name))
	}
	return ipc.Released{ClaimName: name, Released: true}, err
}

func (s *session) handoff(ctx context.Context, want ipc.Handoff) (ipc.Grant, error) {
	w, name, err := s.beginClaim(ctx, want.Once, want.ClaimName)
	if err != nil {
		return ipc.Grant{}, err
	}
	to, err := s.resolve(ctx, want.ToSession)
	if err != nil {
		return ipc.Grant{}, err
	}
	before, err := s.host.bus.Lease(name.Topic, name.Name)
	if err != nil {
		return ipc.Grant{}, err
	}
	written, err := s.host.bus.Handoff(ctx, w, holding(name), to, want.Note)
	var term time.Duration
	if before != nil {
		term = before.Term()
	}
	return ipc.Grant{
		ClaimName: name, Granted: true, Token: written.Seq, ExpiresAt: written.At.Add(term).UTC(),
		HeldBy: to.Name, HolderDevice: s.host.device.Roster().Label(to.Device),
	}, err
}

func (s *session) claims(ctx context.Context, want ipc.ListClaims) (page ipc.Claims, err error) {
	name, err := bus.ParseFence(want.Name)
	if err != nil {
		return page, err
	}
	topic, err := s.readTopic(ctx, want.Topic)
	if err != nil {
		return page, err
	}
	all, err := s.host.bus.Claims(s.writer(protocol.ID{}), topic, name)
	page.Claims, page.NextCursor = paging.BySize(paging.OfList(), all, want.Cursor, func(c *bus.Claim) (string, int) { return c.Name, c.Chars() })
	return page, err
}

// check returns the claims that overlap some paths. Any editor of the session's name counts as the session.
func (s *session) check(ctx context.Context, want ipc.Paths) (found ipc.Claims, err error) {
	// An edit or a commit must not hang on an operator that is away.
	glancing, cancel := context.WithTimeout(ctx, min(glance, s.timeout))
	defer cancel()
	if _, err = s.host.device.TrySync(glancing); err == nil {
		err = s.host.bus.Sync(ctx)
	}
	if fault.Is(err, fault.Unreachable) && s.host.hasBusKeys() {
		found.Unconfirmed = fault.From(err).Message
	} else if err != nil {
		return found, err
	}
	found.Claims, err = s.host.bus.Covering(s.writer(protocol.ID{}), parsePlace(want))
	own := s.host.bus.SessionID(s.name())
	for i := range found.Claims {
		found.Claims[i].Yours = found.Claims[i].Lease.Taker.Session == own && found.Claims[i].Lease.Taker.Device == s.host.device.ID()
	}
	return found, err
}
