package member

import (
	"context"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// What the device's key does for its contacts.

// DID returns the name by which contacts know the device.
func (m *Member) DID() contact.DID { return contact.DID(m.id) }

// SignProfile returns the device's profile, signed.
func (m *Member) SignProfile(handle contact.Handle, persona contact.Persona, at protocol.Time) []byte {
	return contact.SignProfile(m.signingKey(), handle, persona, at)
}

// SignKnock returns a knock, signed.
func (m *Member) SignKnock(knock *contact.Knock) []byte { return knock.Sign(m.signingKey()) }

// ContactIdentity returns the device as a member of a group with a contact. Its credential
// is its DID, so it tells nothing of the airdress and is valid in none of the airdress's groups.
func (m *Member) ContactIdentity() e2ee.Identity {
	return e2ee.NewIdentity([]byte(m.DID().String()), m.self.derive("signing"))
}

// Question is a request that a phone answers with its signature. The device keeps it, to hold the answer to its very bytes.
type Question struct {
	Request protocol.SignedRequest `cbor:"1,keyasint"`
	Code    protocol.Code          `cbor:"2,keyasint"`
}

// NewQuestion signs a request about a handle or a contact. It replaces any open one of its kind about the same conversation.
func (m *Member) NewQuestion(kind roster.RequestKind, about protocol.LogID, subject any, expires protocol.Time) *Question {
	request := roster.Request{Kind: kind, Nonce: protocol.NewID(m.Now()), Expires: expires, Device: m.id, Conversation: about, Subject: protocol.Encode(subject)}
	signed := request.Sign(m.self.Airdress, m.signingKey())
	return &Question{Request: signed, Code: protocol.RequestCode(m.self.Airdress, signed.Body)}
}

// Pose files a question, unless that was done, and returns what has become of it. It takes an approval
// only from a phone's signature, and counts one without as lapsed. Any other state is the operator's word.
func (m *Member) Pose(ctx context.Context, q *Question) (protocol.RequestState, error) {
	asked, err := m.Roster().OpenRequest(q.Request)
	if err != nil {
		return "", err
	}
	filed, err := m.Request(ctx, q.Code)
	switch {
	case m.Now() >= asked.Expires:
		return protocol.Lapsed, nil
	case fault.Is(err, fault.NotFound):
		_, err = Call(ctx, m, protocol.OpAsk, q.Request)
		return protocol.Open, err
	case err != nil || filed.State != protocol.Approved:
		return filed.State, err
	}
	if signed := filed.Answer != nil && filed.Answer.Allow && m.Roster().CheckAnswer(asked, *filed.Answer, m.Now()) == nil; !signed {
		m.Raise("the operator says that request " + q.Code.String() + " was approved, but no phone in good standing signed that")
		return protocol.Lapsed, nil
	}
	return protocol.Approved, nil
}
