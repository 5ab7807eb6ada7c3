package operator

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/store"
)

func errTaken(nick string) error {
	return fault.New(fault.HandleConflict, "the nick %s is taken", nick)
}

// checkFree refuses a nick that another device has.
func (s *space) checkFree(text string, device protocol.ID) error {
	nick, err := contact.ParseNick(text)
	if err != nil {
		return err
	}
	holder, err := s.q.Handle(nick)
	if holder != nil && holder.Device != device {
		return errTaken(nick)
	}
	return err
}

// checkClaim refuses a request for a handle that is not of this domain, not the device's own, or not free.
func (s *space) checkClaim(q *roster.Request) (*contact.Claim, error) {
	claim, err := contact.OpenClaim(q.Subject)
	if err != nil {
		return nil, err
	}
	relay, err := s.q.PublicURL()
	if err != nil {
		return nil, err
	}
	if here, _ := contact.HandleAt(claim.Handle.Nick(), relay); here != claim.Handle {
		return nil, fault.New(fault.Refused, "%s is no handle of %s", claim.Handle, relay)
	}
	if err := checkOwnProfile(claim.Profile, q.Device, claim.Handle.Nick()); err != nil {
		return nil, err
	}
	return claim, s.checkFree(claim.Handle.Nick(), q.Device)
}

func checkOwnProfile(signed []byte, device protocol.ID, nick string) error {
	p, err := contact.OpenProfile(signed)
	if err == nil && (p.DID != contact.DID(device) || p.Handle.Nick() != nick) {
		return fault.New(fault.Refused, "the profile is another device's, or is for another handle")
	}
	return err
}

// grantHandle is the effect of a phone's approval. The first approval of a nick wins.
func (c call) grantHandle(q *roster.Request) error {
	claim, err := c.checkClaim(q)
	if err != nil || c.trial {
		return err
	}
	granted, err := c.q.ClaimHandle(c.Key, &store.Handle{Nick: claim.Handle.Nick(), Device: q.Device, Profile: claim.Profile, Claimed: c.now, Seen: c.now})
	if err == nil && !granted {
		return errTaken(claim.Handle.Nick())
	}
	return err
}

func (c call) publishProfile(signed []byte) (none protocol.None, err error) {
	if len(signed) == 0 {
		return none, c.q.ReleaseHandle(c.Key, c.device)
	}
	handle, err := c.q.HandleOf(c.device)
	if handle == nil {
		return none, cmp.Or(err, error(fault.New(fault.Refused, "the device has no handle")))
	}
	if err := checkOwnProfile(signed, c.device, handle.Nick); err != nil {
		return none, err
	}
	handle.Profile = signed
	return none, c.q.SaveHandle(handle)
}

func (c call) offerInvite(invite contact.Invite) (none protocol.None, err error) {
	count, err := c.q.CountInvites(c.device, c.now)
	switch {
	case err != nil:
		return none, err
	case count >= contact.MaxInvites:
		return none, fault.New(fault.LimitReached, "the device has %d unused invites", contact.MaxInvites).WithHint("wait until one is used or expires")
	}
	return none, c.q.AddInvite(c.Key, c.device, invite.ID, min(invite.Expires, c.now.Add(protocol.RequestLife)))
}

func (c call) shelve(book contact.SealedBook) (none protocol.None, err error) {
	if !c.roster.IsPhone(book.Phone) || len(book.Sealed) == 0 || len(book.Sealed) > contact.MaxBook {
		return none, fault.New(fault.Invalid, "a list of contacts is for a phone, and has from 1 to %d bytes", contact.MaxBook)
	}
	c.requestsChanged = true // which has the phones look again
	return none, c.q.SaveContactBook(c.Key, c.device, book.Phone, book.Sealed)
}

func (c call) contactBook(device protocol.ID) ([]byte, error) {
	return c.q.ContactBook(c.Key, device, c.device)
}

// serveListing answers anyone for one handle. There is no way to list them.
func (o *Operator) serveListing(w http.ResponseWriter, r *http.Request) {
	if !o.post.lookups.Allow() {
		http.Error(w, "the operator has its limit of lookups", http.StatusTooManyRequests)
		return
	}
	text, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Query().Get("handle"), "@"), "@")
	nick, err := contact.ParseNick(text)
	if err != nil {
		http.Error(w, "give ?handle=NICK, with 2 to 32 of a-z, 0-9, - and _", http.StatusBadRequest)
		return
	}
	handle, err := o.store.Handle(nick)
	if handle == nil && err == nil {
		http.Error(w, "nobody has that handle", http.StatusNotFound)
		return
	}
	var answer []byte
	if err == nil {
		answer, err = inTurn(r.Context(), o, handle.Root, func(t *turn) ([]byte, error) { return t.listing(handle) })
	}
	if err != nil {
		http.Error(w, "the operator cannot answer now", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(answer)
}

func (t *turn) listing(handle *store.Handle) ([]byte, error) {
	s, err := t.space(handle.Root)
	if err != nil {
		return nil, err
	}
	online, err := call{space: s}.online(protocol.None{})
	if err != nil {
		return nil, err
	}
	if _, connected := online[handle.Device]; connected {
		handle.Seen = s.now
	}
	listing := contact.Listing{
		Nick: handle.Nick, DID: contact.DID(handle.Device), SlotID: handle.Device, Profile: handle.Profile,
		LastSeen: handle.Seen.UTC().Truncate(time.Minute), ClaimedAt: handle.Claimed.UTC().Truncate(time.Second),
	}
	if listing.RelayURL, err = s.q.PublicURL(); err != nil {
		return nil, err
	}
	return listing.Encode()
}
