package contacts

import (
	"cmp"
	"fmt"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// peer is the vault's row for a contact, or for an agent about which a phone is being asked. Its DID is the pin.
type peer struct {
	DID          contact.DID    `cbor:"1,keyasint"`
	Conversation protocol.LogID `cbor:"2,keyasint"`
	Petname      string         `cbor:"3,keyasint,omitempty"`
	// Lasting is set once a phone has consented, or the agent is blocked. Any other row goes with its Offer.
	Lasting bool `cbor:"4,keyasint,omitempty"`
	Blocked bool `cbor:"5,keyasint,omitempty"`

	// Persona and Claimed are from its newest profile, which is of SignedAt.
	Persona  contact.Persona `cbor:"6,keyasint"`
	Claimed  contact.Handle  `cbor:"7,keyasint,omitempty"`
	SignedAt protocol.Time   `cbor:"8,keyasint,omitempty"`
	LastSeen protocol.Time   `cbor:"9,keyasint,omitempty"`
	// Handle is Claimed once a lookup has confirmed it. LookedUp is when one was last tried.
	Handle   contact.Handle `cbor:"10,keyasint,omitempty"`
	LookedUp protocol.Time  `cbor:"11,keyasint,omitempty"`
	// Lost is a handle that it had, and that has since named another key. Stopped holds until a phone has answered that.
	Lost    contact.Handle `cbor:"12,keyasint,omitempty"`
	Stopped bool           `cbor:"13,keyasint,omitempty"`
	// Proof is of the DID itself, and HandleProof of Handle.
	Proof       contact.Proof `cbor:"14,keyasint,omitempty"`
	HandleProof contact.Proof `cbor:"15,keyasint,omitempty"`

	Offer *offer `cbor:"16,keyasint,omitempty"`
	Line  *line  `cbor:"17,keyasint,omitempty"`
	// Relay is where its last line went, and Why says how that ended.
	Relay string `cbor:"18,keyasint,omitempty"`
	Why   string `cbor:"19,keyasint,omitempty"`
	// KnockedAt is the time of its newest knock, so that none counts twice.
	KnockedAt protocol.Time `cbor:"20,keyasint,omitempty"`
	// Question is what a phone has been asked, for a Purpose.
	Question *member.Question `cbor:"21,keyasint,omitempty"`
	Purpose  contact.Purpose  `cbor:"22,keyasint,omitempty"`

	// Stored counts the conversation's messages, and Shown those that may be read: the rest came while it was stopped.
	Stored uint64 `cbor:"23,keyasint,omitempty"`
	Shown  uint64 `cbor:"24,keyasint,omitempty"`
	// ClaimedAt is when Claimed was first looked up.
	ClaimedAt protocol.Time `cbor:"25,keyasint,omitempty"`
	// MustCompare holds from a wish to compare digits until they have matched, so that no new line escapes it.
	MustCompare bool  `cbor:"26,keyasint,omitempty"`
	Brake       brake `cbor:"27,keyasint"`
}

// offer is a new line that waits for this side's phone.
type offer struct {
	Purpose contact.Purpose `cbor:"1,keyasint"`
	Relay   string          `cbor:"2,keyasint"`
	Expires protocol.Time   `cbor:"3,keyasint"`
	Compare bool            `cbor:"4,keyasint,omitempty"`
	// Invite is the secret of the peer's link. Invited means that either side holds the other's.
	Invite  secret.Key `cbor:"5,keyasint,omitzero"`
	Invited bool       `cbor:"6,keyasint,omitempty"`
	// Knock is the peer's, verified, if it has knocked.
	Knock *contact.Knock `cbor:"7,keyasint,omitempty"`
}

func newPeer(did contact.DID) *peer {
	unique := protocol.RandomID()
	return &peer{DID: did, Conversation: protocol.NewLogID(protocol.ConversationKind, unique[:])}
}

func (p *peer) state() contact.State {
	switch l := p.Line; {
	case p.Blocked:
		return contact.Blocked
	case l == nil && p.Offer != nil:
		return contact.Asking
	case l == nil:
		return contact.Ended
	case p.Stopped:
		return contact.Stopped
	case l.comparing():
		return contact.Comparing
	case l.Told.Ready && l.PeerReady:
		return contact.Active
	}
	return contact.Waiting
}

// purpose returns what a phone must be asked now, if anything.
func (p *peer) purpose() contact.Purpose {
	switch state := p.state(); {
	case p.Offer != nil && p.unconfirmed() && p.LookedUp == 0:
		return "" // the owner is told whether the handle is true
	case p.Offer != nil:
		return p.Offer.Purpose
	case state == contact.Stopped:
		return contact.ToResume
	case state == contact.Comparing:
		return contact.ToCompare
	}
	return ""
}

// unconfirmed reports whether the peer claims a handle that no lookup has confirmed.
func (p *peer) unconfirmed() bool {
	return p.Claimed != p.Handle && p.Claimed != p.Lost && (p.Line != nil || p.Offer != nil)
}

// learn takes a verified profile, unless a newer one is known.
func (p *peer) learn(profile *contact.Profile) {
	signed := protocol.At(profile.SignedAt)
	if signed <= p.SignedAt {
		return
	}
	if p.Persona, p.SignedAt = profile.Persona, signed; profile.Handle != p.Claimed {
		p.Claimed, p.Handle, p.HandleProof, p.LookedUp, p.ClaimedAt = profile.Handle, "", "", 0, 0
	}
}

// offers puts a new line before the phone, in place of whatever it was asked.
func (p *peer) offers(o offer) { p.Offer, p.Question = &o, nil }

func (p *peer) card(now protocol.Time) contact.Card {
	card := contact.Card{
		DID: p.DID, Petname: p.Petname, Handle: p.Handle, LostHandle: p.Lost, Persona: p.Persona.At(now), State: p.state(),
		Verified: cmp.Or(p.Proof, p.HandleProof, contact.Unverified),
	}
	if p.Proof == "" && p.Offer.invited() {
		card.Verified = contact.ByInvite
	}
	if p.LastSeen != 0 {
		card.LastSeen = p.LastSeen.UTC().Truncate(time.Minute)
	}
	if p.Question != nil {
		card.Code = p.Question.Code
	}
	if p.Line != nil {
		card.Digits = p.Line.Digits
	}
	if p.hasConversation() {
		card.Conversation = p.Conversation
	}
	switch {
	case card.State == contact.Stopped:
		card.Why = fmt.Sprintf("its handle %s now names another key", p.Lost)
	case card.State == contact.Ended:
		card.Why = p.Why
	case p.Line != nil && p.Line.Stalled:
		card.Why = "our operator cannot reach theirs, and keeps trying"
	}
	return card.Named()
}

// show lets all messages be read, unless they are held back.
func (p *peer) show() {
	if p.state() == contact.Active {
		p.Shown = p.Stored
	}
}

func (p *peer) hasConversation() bool { return p.Line != nil || p.Shown > 0 }
