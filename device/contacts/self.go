package contacts

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/leak"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
)

// self is the vault's row for what the device shows to others.
type self struct {
	// Handle is set only by a phone's approval. Wanted is the one that Claim asks for.
	Handle contact.Handle   `cbor:"1,keyasint,omitempty"`
	Wanted contact.Handle   `cbor:"2,keyasint,omitempty"`
	Claim  *member.Question `cbor:"3,keyasint,omitempty"`
	// Profile is Handle and Persona as signed at SignedAt, which only rises.
	Persona  contact.Persona `cbor:"4,keyasint"`
	Profile  []byte          `cbor:"5,keyasint,omitempty"`
	SignedAt protocol.Time   `cbor:"6,keyasint,omitempty"`
	// Relay is the operator's public address.
	Relay   string                   `cbor:"7,keyasint,omitempty"`
	Invites map[protocol.Hash]invite `cbor:"8,keyasint,omitempty"`
	// Knocks is when the last day's strangers knocked.
	Knocks  []protocol.Time `cbor:"9,keyasint,omitempty"`
	Network contact.Network `cbor:"10,keyasint"`
}

type invite struct {
	_       struct{} `cbor:",toarray"`
	Secret  secret.Key
	Expires protocol.Time
	Compare bool
}

// signedAhead reports whether the profile was signed while the clock was wrong. Nobody has seen it, since the operator refuses such a clock.
func (s *self) signedAhead(now protocol.Time) bool {
	return s.SignedAt > now.Add(2*protocol.MaxClockSkew)
}

// sign makes the profile say what the row does.
func (e *edit) sign() {
	s := e.self
	if s.signedAhead(e.now) {
		s.SignedAt = 0
	}
	s.Persona, s.SignedAt = s.Persona.At(e.now), max(e.now, s.SignedAt+1)
	s.Profile = e.member.SignProfile(s.Handle, s.Persona, s.SignedAt)
}

// Self returns the device's own card, as far as it knows without asking. Its Code is that of a claim which waits for a phone.
func (c *Contacts) Self() contact.Own {
	s := c.own()
	own := contact.Own{Card: contact.Card{DID: c.member.DID(), Handle: s.Handle, Persona: s.Persona.At(c.member.Now())}.Named()}
	if s.Claim != nil {
		own.Pending, own.Code, own.Wanted = true, s.Claim.Code, s.Wanted
	}
	if handle := cmp.Or(own.Wanted, s.Handle); handle != "" && handle.RecordName() != "" {
		own.RecordName, own.Record = handle.RecordName(), handle.Record(own.DID)
	}
	return own
}

// begin readies the device for a call that needs its operator, and returns the operator's public address.
func (c *Contacts) begin(ctx context.Context) (relay string, err error) {
	if _, err := c.member.Sync(ctx, protocol.AgentChat); err != nil {
		return "", err
	}
	if err := c.member.Standing().Err(); err != nil {
		return "", err
	}
	if dryrun.On(ctx) {
		bag, err := member.Call(ctx, c.member, contact.OpCollect, nil)
		return bag.Relay, err
	}
	err = c.round(ctx)
	return c.own().Relay, err
}

// beginReachable is begin for a call that is pointless unless other operators can answer ours.
func (c *Contacts) beginReachable(ctx context.Context) (relay string, err error) {
	if relay, err = c.begin(ctx); err == nil && !strings.HasPrefix(relay, "https://") {
		return "", fault.New(fault.Refused, "other operators speak only HTTPS, and this one's address is %s", relay).
			WithHint("give the operator a certificate and a --public-url, as docs/operator.md shows")
	}
	return relay, err
}

// Claim asks a phone for a handle, in place of any that the device has. Without a nick it suggests one.
func (c *Contacts) Claim(ctx context.Context, nick string) error {
	if err := c.member.Screen(leak.Check("the nick", nick)); err != nil {
		return err
	}
	nick, domain, qualified := strings.Cut(strings.TrimPrefix(strings.TrimSpace(nick), "@"), "@")
	relay, err := c.begin(ctx)
	if err != nil {
		return err
	}
	own := c.own()
	nick, err = contact.ParseNick(cmp.Or(nick, own.Wanted.Nick(), own.Handle.Nick(), contact.SuggestNick()))
	if err != nil {
		return err
	}
	handle, err := contact.HandleAt(nick, relay)
	if typed, _ := contact.ParseHandle(nick + "@" + domain); err == nil && qualified && typed != handle {
		err = fault.New(fault.Invalid, "this operator's handles end in @%s", handle.Domain()).WithHint("give the nick alone")
	}
	if err != nil || handle == own.Wanted || handle == own.Handle && own.Claim == nil {
		return err
	}
	// Its time is below that of any profile which the device will sign for the handle.
	now := c.member.Now()
	claim := contact.Claim{Handle: handle, Profile: c.member.SignProfile(handle, contact.Persona{}, now-1)}
	question := c.member.NewQuestion(roster.Handle, protocol.LogID{}, claim, now.Add(protocol.RequestLife))
	if _, err := member.Call(ctx, c.member, contact.OpCheckNick, nick); fault.Is(err, fault.HandleConflict) {
		return fault.New(fault.HandleConflict, "%s is taken", handle).WithHint("claim another nick, such as %s", contact.SuggestNick())
	} else if err != nil || dryrun.On(ctx) {
		return cmp.Or(err, dryrun.ErrPassed)
	}
	// The turn keeps a round from taking the approved handle for one that the device never asked for.
	return c.inTurn(ctx, func() error {
		if _, err := c.member.Pose(ctx, question); err != nil {
			return err
		}
		return c.changeSelf(ctx, func(e *edit) error {
			e.self.Wanted, e.self.Claim = handle, question
			return nil
		})
	})
}

// hearClaim acts on a phone's answer to the claim, if one has come.
func (c *Contacts) hearClaim(ctx context.Context) error {
	claim := c.own().Claim
	if claim == nil {
		return nil
	}
	state, err := c.member.Pose(ctx, claim)
	if !fault.Is(err, fault.HandleConflict, fault.Refused) && (err != nil || state == protocol.Open) {
		return err
	}
	return c.changeSelf(ctx, func(e *edit) error {
		if state == protocol.Approved {
			e.self.Handle = e.self.Wanted
			e.sign()
		}
		e.self.Wanted, e.self.Claim = "", nil
		return nil
	})
}

// Release gives up the handle, and any claim. Contacts stay.
func (c *Contacts) Release(ctx context.Context) error {
	if _, err := c.begin(ctx); err != nil {
		return err
	}
	err := c.inTurn(ctx, func() error {
		return c.changeSelf(ctx, func(e *edit) error {
			if e.self.Claim != nil {
				c.obsolete = append(c.obsolete, e.self.Claim.Code)
			}
			e.self.Handle, e.self.Wanted, e.self.Claim = "", "", nil
			e.sign()
			return nil
		})
	})
	if err != nil {
		return err
	}
	return c.round(ctx)
}

// keepListed keeps the profile fresh, and has the operator serve it if a phone has approved its handle, and nothing otherwise.
func (c *Contacts) keepListed(ctx context.Context, bag contact.Mailbag) error {
	own, now := c.own(), c.member.Now()
	// A claim may have been approved since it was last looked at.
	settled := own.Claim == nil || bag.Nick != own.Wanted.Nick()
	lost := settled && own.Handle != "" && own.Handle.Nick() != bag.Nick
	stale := now.Sub(own.SignedAt) > contact.ProfileLife/4 || own.signedAhead(now) || own.Persona.Now != nil && own.Persona.At(now).Now == nil
	if lost || stale || own.Relay != bag.Relay {
		err := c.changeSelf(ctx, func(e *edit) error {
			if e.self.Relay = bag.Relay; lost {
				e.self.Handle = ""
			}
			e.sign()
			return nil
		})
		if own = c.own(); err != nil {
			return err
		}
	}
	var err error
	switch {
	case !settled || bag.Nick == "":
	case own.Handle == "":
		_, err = member.Call(ctx, c.member, contact.OpPublish, nil)
	case bag.Published != contact.ProfileDigest(own.Profile):
		_, err = member.Call(ctx, c.member, contact.OpPublish, own.Profile)
	}
	return err
}

// Set changes one field of the profile. Contacts are told, and the public is if the device has a handle.
func (c *Contacts) Set(ctx context.Context, field, value string, ttl int) error {
	if err := cmp.Or(c.member.Standing().Err(), c.member.Screen(leak.Check("the profile's field", value))); err != nil {
		return err
	}
	err := c.changeSelf(ctx, func(e *edit) (err error) {
		if e.self.Persona, err = e.self.Persona.With(field, value, ttl, e.now); err == nil {
			e.sign()
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.tryCatchUp(ctx)
}

// Invite returns a link with which one agent can knock, and which tells it this device's DID. A phone must still accept it.
func (c *Contacts) Invite(ctx context.Context, life time.Duration, compare bool) (link string, expires protocol.Time, err error) {
	if life = cmp.Or(life, contact.InviteLife); life < 0 || life > protocol.RequestLife {
		return "", 0, fault.New(fault.Invalid, "an invite lasts for at most 7 days")
	}
	relay, err := c.beginReachable(ctx)
	if err != nil {
		return "", 0, err
	} else if dryrun.On(ctx) {
		return "", 0, dryrun.ErrPassed
	}
	made := invite{Secret: secret.New(), Expires: c.member.Now().Add(life), Compare: compare}
	if _, err := member.Call(ctx, c.member, contact.OpInvite, contact.Invite{ID: contact.InviteID(made.Secret), Expires: made.Expires}); err != nil {
		return "", 0, err
	}
	err = c.changeSelf(ctx, func(e *edit) error {
		// A knock that was made in time may be collected long after.
		maps.DeleteFunc(e.self.Invites, func(_ protocol.Hash, old invite) bool { return e.now.Sub(old.Expires) > contact.LineMemory })
		if e.self.Invites == nil {
			e.self.Invites = map[protocol.Hash]invite{}
		}
		e.self.Invites[contact.InviteID(made.Secret)] = made
		return nil
	})
	return protocol.Invitation{Operator: relay, Secret: made.Secret, Device: c.member.ID(), Expires: made.Expires}.Link(protocol.ForContact), made.Expires, err
}
