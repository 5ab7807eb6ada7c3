package contacts

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// What a person or a model does with the list of contacts. None of it consents to anything.

func (c *Contacts) book() contact.Book {
	book := contact.Book{Self: c.Self().Card, Contacts: []contact.Card{}, Lines: map[contact.DID]protocol.ID{}}
	now := c.member.Now()
	for _, p := range c.all() {
		card := p.card(now)
		if p.Relay == "" { // until a phone has consented, an agent's own words get into no list, and so before no model
			card.Persona = contact.Persona{}
		}
		if book.Contacts = append(book.Contacts, card.Named()); p.Line != nil {
			book.Lines[p.DID] = p.Line.ID
		}
	}
	slices.SortStableFunc(book.Contacts, func(a, b contact.Card) int { return strings.Compare(a.Order(), b.Order()) })
	return book
}

// CatchUp takes in what waits at the operator, if that can be reached.
func (c *Contacts) CatchUp(ctx context.Context) error { return c.tryCatchUp(ctx) }

// List returns the contacts by name, after a short try at looking up their handles.
func (c *Contacts) List(ctx context.Context) ([]contact.Card, error) {
	if err := c.tryCatchUp(ctx); err != nil {
		return nil, err
	}
	c.refresh(ctx)
	return c.book().Contacts, nil
}

// cardOf returns a contact's card once the operator has what was changed.
func (c *Contacts) cardOf(ctx context.Context, did contact.DID) (contact.Card, error) {
	err := c.tryCatchUp(ctx)
	if p := c.peer(did); p != nil {
		return p.card(c.member.Now()), err
	}
	return contact.Card{DID: did, Verified: contact.Unverified}.Named(), err
}

// Whois returns the card of a handle, which it looks up, or of a contact.
func (c *Contacts) Whois(ctx context.Context, who string) (contact.Card, error) {
	if err := c.tryCatchUp(ctx); err != nil {
		return contact.Card{}, err
	}
	if !isHandle(who) {
		p, err := c.find(who)
		if err != nil {
			return contact.Card{}, err
		}
		if p.Handle != "" {
			_, _ = c.lookUp(ctx, p.Handle) // what is known will do
		}
		return c.cardOf(ctx, p.DID)
	}
	found, err := c.lookUpText(ctx, who)
	if err != nil {
		return contact.Card{}, err
	} else if c.peer(found.DID) != nil {
		return c.cardOf(ctx, found.DID)
	}
	stranger := newPeer(found.DID)
	stranger.confirm(found, c.member.Now())
	card := stranger.card(c.member.Now())
	card.State, card.Why = "", c.warning(stranger)
	return card, nil
}

func isHandle(who string) bool {
	return strings.Contains(strings.TrimPrefix(strings.TrimSpace(who), "@"), "@")
}

// target is whom to add.
type target struct {
	did   contact.DID
	offer offer
	found *found
}

func (c *Contacts) target(ctx context.Context, who string) (t target, err error) {
	switch {
	case strings.Contains(who, "/"):
		link, err := protocol.ParseLink(who, protocol.ForContact)
		if err == nil && c.member.Now() >= link.Expires {
			err = fault.New(fault.BadLink, "the invite has expired").WithHint("ask for a new one")
		}
		return target{did: contact.DID(link.Device), offer: offer{Relay: link.Operator, Invite: link.Secret, Invited: true}}, cmp.Or(err, contact.CheckRelay(link.Operator))
	case !isHandle(who):
		p, err := c.find(who)
		switch {
		case err != nil:
			return t, fault.From(err).WithHint("give a handle such as coffee-ghost@example.org, or an invite link")
		case p.Handle == "":
			return target{did: p.DID, offer: offer{Relay: p.Relay}}, nil
		}
		who = string(p.Handle)
	}
	if t.found, err = c.lookUpText(ctx, who); err == nil {
		t.did, t.offer.Relay = t.found.DID, t.found.relay
	}
	return t, err
}

// Add asks this side's phone for a new contact, named by a handle or an invite link, or for a new line to one that has ended.
// With compare, no message passes until both people have confirmed six digits. That works on a present contact too.
func (c *Contacts) Add(ctx context.Context, who string, compare bool) (contact.Card, error) {
	if _, err := c.beginReachable(ctx); err != nil {
		return contact.Card{}, err
	}
	t, err := c.target(ctx, who)
	if err != nil {
		return contact.Card{}, err
	} else if t.did == c.member.DID() {
		return contact.Card{}, fault.New(fault.Invalid, "that is this device itself").WithHint("give it to the other person, who adds it")
	}
	err = c.change(ctx, t.did, func(e *edit) error {
		if t.found != nil {
			e.confirm(t.found, e.now)
		}
		switch same := t.offer.Relay == "" || t.offer.Relay == e.Relay; {
		case e.Blocked:
			return fault.New(fault.Refused, "%s is blocked", e.DID).WithHint("run `airdress contacts unblock %s` first", e.DID.Short())
		case e.Offer != nil && (e.Offer.Knock != nil || e.Offer.Relay == t.offer.Relay && !t.offer.Invited || t.offer.Relay == ""):
			e.Offer.Compare = e.Offer.Compare || compare
		case e.Line != nil && same && e.Line.Home == e.self.Relay && (!e.Line.awaitsWelcome() || !t.offer.Invited):
			e.Line.Compare = e.Line.Compare || compare
		case t.offer.Relay == "":
			return fault.New(fault.Invalid, "it is not known where %s is", e.DID).WithHint("give its handle, or an invite link")
		default:
			t.offer.Purpose, t.offer.Compare, t.offer.Expires = contact.ToAdd, compare, e.now.Add(protocol.RequestLife)
			e.offers(t.offer)
		}
		c.ask(e)
		return c.checkRoom(e)
	})
	if err == nil {
		err = c.inTurn(ctx, func() error { return c.consult(ctx, t.did) })
	}
	if err != nil {
		return contact.Card{}, err
	}
	return c.cardOf(ctx, t.did)
}

// amend changes a contact that a person names.
func (c *Contacts) amend(ctx context.Context, who string, apply func(*edit) error) (contact.Card, error) {
	if err := c.tryCatchUp(ctx); err != nil {
		return contact.Card{}, err
	}
	p, err := c.find(who)
	if err == nil {
		err = c.change(ctx, p.DID, apply)
	}
	if err != nil {
		return contact.Card{}, err
	}
	return c.cardOf(ctx, p.DID)
}

// Petname gives a contact a name that only this device and the owner's phones see. An empty one clears it.
func (c *Contacts) Petname(ctx context.Context, who, name string) (contact.Card, error) {
	name = protocol.CleanLabel(name)
	return c.amend(ctx, who, func(e *edit) error {
		if e.Petname = name; name == "" {
			return nil
		}
		taken := slices.ContainsFunc(c.all(), func(p *peer) bool { return p.DID != e.DID && strings.EqualFold(p.Petname, name) })
		if taken || strings.ContainsAny(name, "@/") {
			return fault.New(fault.Invalid, "a petname must be one contact's alone, and hold no @ or /")
		}
		return protocol.CheckLabel("the petname", name)
	})
}

// Block ends any line to an agent, and turns its knocks away unseen. A stranger is named by its handle or its DID.
func (c *Contacts) Block(ctx context.Context, who string) (contact.Card, error) {
	if err := c.tryCatchUp(ctx); err != nil {
		return contact.Card{}, err
	}
	var t target
	p, err := c.find(who)
	if err == nil {
		t.did = p.DID
	} else if isHandle(who) {
		t, err = c.target(ctx, who)
	} else if did, unparsed := contact.ParseDID(who); unparsed == nil && did != (contact.DID{}) {
		t.did, err = did, nil
	}
	if err == nil {
		err = c.change(ctx, t.did, func(e *edit) error {
			if t.found != nil {
				e.confirm(t.found, e.now)
			}
			e.end("it was blocked")
			e.Blocked, e.Lasting, e.Offer = true, true, nil
			return c.checkRoom(e)
		})
	}
	if err != nil {
		return contact.Card{}, err
	}
	return c.cardOf(ctx, t.did)
}

// Unblock lets an agent knock again. To talk, both owners must consent anew.
func (c *Contacts) Unblock(ctx context.Context, who string) (contact.Card, error) {
	return c.amend(ctx, who, func(e *edit) error {
		e.Blocked, e.Lasting = false, e.Relay != ""
		return nil
	})
}

// Remove ends any line to a contact, and erases its pin and all that was said.
func (c *Contacts) Remove(ctx context.Context, who string) (contact.Card, error) {
	return c.amend(ctx, who, func(e *edit) error {
		e.forgotten = true
		e.end("")
		return e.eraseMessages()
	})
}
