package roster

import (
	"crypto/ed25519"
	"slices"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// RequestKind says what a phone is asked for.
type RequestKind string

// The kinds of request.
const (
	// Join asks to admit the device on Card, which signs it.
	Join RequestKind = "join"
	// PhoneJoin is Join for a further phone.
	PhoneJoin RequestKind = "phone"
	// Renewal asks for a new term for Device, which signs it.
	Renewal RequestKind = "renewal"
	// Assignment asks to add Device to Conversation. Any sign-in may ask.
	Assignment RequestKind = "assignment"
	// PolicyChange asks to change a topic's rules. Device signs it.
	PolicyChange RequestKind = "policy"
	// Permission asks whether an agent on Device, which signs it, may use a tool once. It encloses a Prompt.
	Permission RequestKind = "permission"
	// Handle asks for a public name for Device, and Contact about another person's agent. Device signs them.
	Handle  RequestKind = "handle"
	Contact RequestKind = "contact"
	// AIRCHandle asks for a handle on AIRC for Device, and AIRCConsent whether it may talk with a guest there. Device signs them.
	AIRCHandle  RequestKind = "airc_handle"
	AIRCConsent RequestKind = "airc_consent"
	// AIRCGuest asks to let a guest register. The operator files it, nobody signs it, and it grants nothing in the airdress.
	AIRCGuest RequestKind = "airc_guest"
)

// Admits reports whether granting such a request adds a device to the roster.
func (k RequestKind) Admits() bool { return k == Join || k == PhoneJoin }

// answered reports whether a phone grants such a request with an Answer, and not with an item.
func (k RequestKind) answered() bool {
	return k == Permission || k == Handle || k == Contact || k.OfAIRC()
}

// OfAIRC reports whether package airc reads such a request's Subject.
func (k RequestKind) OfAIRC() bool { return k == AIRCHandle || k == AIRCConsent || k == AIRCGuest }

func (k RequestKind) life() time.Duration {
	if k == Permission {
		return protocol.PromptLife
	}
	return protocol.RequestLife
}

// Request is something that only a phone can grant.
type Request struct {
	Kind RequestKind `cbor:"1,keyasint"`
	// Nonce makes each request's code its own.
	Nonce   protocol.ID   `cbor:"2,keyasint"`
	Expires protocol.Time `cbor:"3,keyasint"`
	Device  protocol.ID   `cbor:"4,keyasint"`
	Card    *Card         `cbor:"5,keyasint,omitempty"`
	// KeyPackage lets the phone add a joining device to the bus as it approves.
	KeyPackage   []byte         `cbor:"6,keyasint,omitempty"`
	Conversation protocol.LogID `cbor:"7,keyasint,omitzero"`
	Topic        *TopicChange   `cbor:"8,keyasint,omitempty"`
	// Enclosure holds a Prompt, or the Application of a join or a renewal. Onboarded means that this has an onboarding string.
	Enclosure *Enclosure `cbor:"9,keyasint,omitempty"`
	Onboarded bool       `cbor:"10,keyasint,omitempty"`
	// Subject is what a request about a handle, a contact or a guest holds. Packages contact and airc read it.
	Subject []byte `cbor:"20,keyasint,omitempty"`

	// Code and Hash are computed from the bytes that were sent, and never taken from them.
	Code protocol.Code `cbor:"-"`
	Hash protocol.Hash `cbor:"-"`
}

// TopicChange is what a PolicyChange asks for.
type TopicChange struct {
	Log    protocol.LogID        `cbor:"1,keyasint"`
	Change protocol.PolicyChange `cbor:"2,keyasint"`
	// Name is the topic's name, sealed under the bus's key of Epoch.
	Name  []byte         `cbor:"3,keyasint"`
	Epoch protocol.Epoch `cbor:"4,keyasint"`
}

// Log returns the conversation or the topic that the request concerns, if any.
func (q *Request) Log() protocol.LogID {
	if q.Kind == PolicyChange {
		return q.Topic.Log
	}
	return q.Conversation
}

// NewAssignment returns a request to add an agent to a conversation.
func NewAssignment(conversation protocol.LogID, device protocol.ID, now protocol.Time) protocol.SignedRequest {
	return protocol.SignedRequest{Body: protocol.Encode(Request{
		Kind: Assignment, Nonce: protocol.NewID(now), Expires: now.Add(protocol.RequestLife),
		Device: device, Conversation: conversation,
	})}
}

func requestStatement(airdress protocol.Hash, body []byte) []byte {
	return protocol.Statement("request", slices.Concat(airdress[:], body))
}

// Sign encodes a request that a device makes for itself.
func (q Request) Sign(airdress protocol.Hash, key ed25519.PrivateKey) protocol.SignedRequest {
	body := protocol.Encode(q)
	return protocol.SignedRequest{Body: body, Signature: ed25519.Sign(key, requestStatement(airdress, body))}
}

// OpenRequest decodes a request and checks its form and its signature. Whether
// it can still be granted is for Grantable to say.
func (r *Roster) OpenRequest(signed protocol.SignedRequest) (*Request, error) {
	if err := protocol.CheckSize("the request", len(signed.Body)+len(signed.Signature), protocol.MaxRequest); err != nil {
		return nil, err
	}
	q, err := protocol.Decode[Request](signed.Body)
	if err != nil {
		return nil, refuse("a request is malformed: %v", err)
	}
	q.Code, q.Hash = protocol.RequestCode(r.airdress, signed.Body), protocol.Sum("request", signed.Body)

	if q.Kind == AIRCGuest {
		q.Card, q.Device = &Card{Label: "AIRC registry"}, protocol.ID{}
		return &q, nil
	}
	if !q.Kind.Admits() {
		device := r.devices[q.Device]
		if device == nil {
			return nil, NotApproved.Err()
		}
		q.Card = &device.Card
	}
	if err := q.Card.Check(); err != nil {
		return nil, err
	}
	if (q.Card.Role == Phone) != (q.Kind == PhoneJoin) || q.Card.ID() != q.Device {
		return nil, fault.New(fault.Refused, "a request must concern an agent device, unless it asks for a further phone")
	}
	switch q.Kind {
	case Join, PhoneJoin, Renewal, PolicyChange, Permission, Handle, Contact, AIRCHandle, AIRCConsent:
		if q.Kind == PolicyChange && (q.Topic == nil || q.Topic.Log.Kind() != protocol.TopicKind) {
			return nil, refuse("a change of policy names no topic")
		}
		if !ed25519.Verify(q.Card.Key, requestStatement(r.airdress, signed.Body), signed.Signature) {
			return nil, refuse("a request is not signed by its device")
		}
	case Assignment:
		if q.Conversation.Kind() != protocol.ConversationKind {
			return nil, refuse("an assignment names no conversation")
		}
	default:
		return nil, fault.New(fault.VersionMismatch, "a request is of the unknown kind %.40q", q.Kind)
	}
	return &q, nil
}

// Grantable refuses a request that has run out, or whose device's standing rules it out.
func (r *Roster) Grantable(q *Request, now protocol.Time) error {
	standing := r.Standing(q.Device, now)
	switch {
	case now >= q.Expires:
		return Closed(q.Code, protocol.Lapsed)
	case q.Expires > now.Add(q.Kind.life()+protocol.MaxClockSkew):
		return fault.New(fault.Invalid, "such a request may wait for at most %v", q.Kind.life())
	case q.Kind == AIRCGuest:
	case q.Kind.Admits() && standing == NotApproved, q.Kind == Renewal && standing == Expired:
		return r.CheckOnboarding(q)
	case q.Kind.Admits() && standing != Revoked:
		return fault.New(fault.Refused, "the device is in the roster already")
	case !standing.Good():
		return fault.New(fault.Refused, "%q is %s", q.Card.Label, standing).
			WithHint("run `airdress-agent device status` on that machine")
	}
	return nil
}

// Closed returns the fault for answering a request that is no longer open.
func Closed(code protocol.Code, state protocol.RequestState) error {
	if state == protocol.Lapsed {
		return fault.New(fault.AnswerConflict, "request %s has expired", code)
	}
	return fault.New(fault.AnswerConflict, "request %s was already %s", code, state)
}
