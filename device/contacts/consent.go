package contacts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// errTurnedAway undoes the edit for a knock that nobody will be asked about.
var errTurnedAway = errors.New("the knock is turned away")

// takeKnock puts a knock before the phone. It applies the operator's limits on strangers again, since the operator may not.
func (c *Contacts) takeKnock(ctx context.Context, state contact.LineState) error {
	knock, err := contact.OpenKnock(state.Letters[0].Body, state.ID, c.member.DID(), c.member.Now())
	if err != nil || knock.From.DID != state.Peer {
		c.member.Log().Debug("a knock was refused", "error", err)
		return nil
	}
	err = c.change(ctx, state.Peer, func(e *edit) error {
		if e.Blocked || knock.At <= e.KnockedAt {
			return errTurnedAway
		}
		e.KnockedAt, e.LastSeen = knock.At, e.now
		e.learn(knock.From)
		// The sender dates its knock, so the operator's word on when it came must agree.
		invite, invited := e.self.Invites[knock.Invite]
		if invited = invited && max(knock.At, state.Since) <= invite.Expires && knock.Holds(invite.Secret); invited {
			delete(e.self.Invites, knock.Invite)
			e.MustCompare = e.MustCompare || invite.Compare
		}
		switch own := c.member.DID(); {
		// Both sides added each other. The lower DID's knock stands, and the other answers it under the consent that it has.
		case e.Line.awaitsWelcome() && slices.Compare(own[:], e.DID[:]) < 0:
			e.Line.Compare = e.Line.Compare || e.MustCompare
			return nil
		case e.Line.awaitsWelcome():
			return e.open(e.Line.Consent, &offer{Relay: e.Relay, Compare: e.Line.Compare, Knock: knock})
		case e.Offer != nil && e.Offer.Purpose == contact.ToAdd:
			e.Offer.Knock = knock
			return nil
		}
		o := offer{Purpose: contact.ToAccept, Relay: knock.Relay, Expires: min(knock.At, e.now).Add(contact.LineMemory), Knock: knock}
		o.Invited, o.Compare = invited, invited && invite.Compare
		if !o.Invited && !c.admitStranger(e) || c.checkRoom(e) != nil {
			return errTurnedAway
		}
		e.offers(o)
		return nil
	})
	if errors.Is(err, errTurnedAway) {
		return nil
	}
	return err
}

// admitStranger counts a knock that has no invite, and reports whether it is within the limits.
func (c *Contacts) admitStranger(e *edit) bool {
	waiting := slices.DeleteFunc(c.all(), func(p *peer) bool {
		return p.Offer == nil || p.Offer.Purpose != contact.ToAccept || p.Offer.Invited || p.DID == e.DID
	})
	e.self.Knocks = append(slices.DeleteFunc(e.self.Knocks, func(at protocol.Time) bool { return e.now.Sub(at) >= 24*time.Hour }), e.now)
	return e.self.Handle != "" && len(waiting) < contact.MaxKnocks && len(e.self.Knocks) <= contact.MaxKnocksADay
}

// checkRoom refuses one more contact than a device may have.
func (c *Contacts) checkRoom(e *edit) error {
	if !e.known && len(c.all()) >= contact.MaxContacts {
		return fault.New(fault.LimitReached, "the device has its limit of %d contacts", contact.MaxContacts).WithHint("make room with `airdress contacts remove`")
	}
	return nil
}

// ask words the question that is due, unless that was done.
func (c *Contacts) ask(e *edit) {
	purpose := e.purpose()
	if purpose == "" || e.Question != nil && e.Purpose == purpose {
		return
	}
	card := e.card(e.now)
	ask := contact.Ask{Purpose: purpose, Relay: e.Relay, Peer: contact.Card{DID: e.DID, Handle: e.Handle, Verified: card.Verified}}
	expires := e.now.Add(protocol.RequestLife)
	switch o := e.Offer; purpose {
	case contact.ToCompare:
		ask.Peer.Digits = e.Line.Digits
	case contact.ToResume:
		ask.Warning = card.Why
	default:
		ask.Relay, ask.Warning, expires = o.Relay, c.warning(e.peer), o.Expires
		if !e.Lasting { // what it has said since is no business of the operator's
			ask.Peer.Persona = card.Persona
		}
	}
	e.Question, e.Purpose = c.member.NewQuestion(roster.Contact, e.Conversation, ask, expires), purpose
}

// warning returns what the owner must know before consenting to a line.
func (c *Contacts) warning(p *peer) string {
	for _, other := range c.all() {
		if p.Handle != "" && other.DID != p.DID && other.Lasting && other.Lost == p.Handle {
			return fmt.Sprintf("the key has changed, since %s used to be %s", p.Handle, other.DID)
		}
	}
	switch {
	case p.Lost != "" && p.Handle == "":
		return fmt.Sprintf("its handle %s now names another key", p.Lost)
	case p.Line != nil && p.Line.undelivered():
		return "it replaces the present line, and messages that still wait for " + p.Relay + " will not arrive"
	case p.Line != nil:
		return "it replaces the present line, which goes to " + p.Relay
	case p.Why != "":
		return "last time, " + p.Why
	case p.Claimed != p.Handle:
		return fmt.Sprintf("it claims to be %s, which could not be confirmed", p.Claimed)
	}
	return ""
}

// consult files the question about a contact, if one is due, and acts on the answer.
func (c *Contacts) consult(ctx context.Context, did contact.DID) error {
	p := c.peer(did)
	if p != nil && p.Question == nil && p.purpose() != "" {
		err := c.change(ctx, did, func(e *edit) error {
			c.ask(e)
			return nil
		})
		if p = c.peer(did); err != nil {
			return err
		}
	}
	if p == nil || p.Question == nil {
		return nil
	}
	state, err := c.member.Pose(ctx, p.Question)
	if err != nil || state == protocol.Open {
		return err
	}
	return c.change(ctx, did, func(e *edit) error {
		if e.Question == nil || e.Question.Code != p.Question.Code {
			return nil // it was about something that has changed since
		}
		e.Question = nil
		return e.obey(state, p.Question.Code)
	})
}

// obey acts on what became of the question. One that was withdrawn, or about a line that stands, is asked again.
func (e *edit) obey(state protocol.RequestState, code protocol.Code) error {
	approved := state == protocol.Approved
	switch {
	case state == protocol.Withdrawn, state == protocol.Lapsed && e.Offer == nil:
	case e.Offer != nil && approved:
		return e.open(code, e.Offer)
	case e.Offer != nil:
		e.Offer = nil
	case e.Purpose == contact.ToResume && approved:
		e.Stopped = false
	case e.Purpose == contact.ToResume:
		e.end(fmt.Sprintf("its handle %s named another key, and the owner ended it", e.Lost))
	case approved:
		e.Line.Compared, e.Proof = true, contact.BySAS
	default:
		e.end("the owner did not confirm the six digits")
	}
	return nil
}

// withdrawObsolete takes off the phones the questions that need no answer any more. One that is missed runs out.
func (c *Contacts) withdrawObsolete(ctx context.Context) error {
	c.writing.Lock()
	codes := c.obsolete
	c.obsolete = nil
	c.writing.Unlock()
	for _, code := range codes {
		if _, err := member.Call(ctx, c.member, protocol.OpWithdraw, code); err != nil && !fault.Is(err, fault.AnswerConflict, fault.NotFound) {
			return err
		}
	}
	return nil
}
