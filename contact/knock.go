package contact

import (
	"crypto/ed25519"
	"crypto/hmac"
	"encoding/binary"
	"fmt"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// Knock is the first letter of a line: one device asks another to be its contact. Both operators can read it.
type Knock struct {
	Line protocol.ID   `cbor:"1,keyasint"`
	To   DID           `cbor:"2,keyasint"`
	At   protocol.Time `cbor:"3,keyasint"`
	// Profile is the sender's, and Relay its operator.
	Profile []byte `cbor:"4,keyasint"`
	Relay   string `cbor:"5,keyasint"`
	// KeyPackage is what the other device starts their MLS group with.
	KeyPackage []byte `cbor:"6,keyasint"`
	// Commitment binds the sender to its share of the six digits.
	Commitment protocol.Hash `cbor:"7,keyasint"`
	// Invite is the InviteID of a link that the sender holds, and InviteProof shows that it does.
	Invite      protocol.Hash `cbor:"8,keyasint,omitzero"`
	InviteProof protocol.Hash `cbor:"9,keyasint,omitzero"`

	// From is Profile, verified.
	From *Profile `cbor:"-"`
}

type signedKnock struct {
	_               struct{} `cbor:",toarray"`
	Body, Signature []byte
}

// Sign returns the knock as a letter's body.
func (k *Knock) Sign(key ed25519.PrivateKey) []byte {
	body := protocol.Encode(k)
	return protocol.Encode(signedKnock{Body: body, Signature: ed25519.Sign(key, protocol.Statement("knock", body))})
}

// OpenKnock checks that a knock is fresh, is signed by the key in its profile, and was made for this line and this device.
func OpenKnock(letter []byte, line protocol.ID, to DID, now protocol.Time) (*Knock, error) {
	if len(letter) > MaxKnock {
		return nil, unverified("a knock is too long")
	}
	signed, outerErr := protocol.Decode[signedKnock](letter)
	k, err := protocol.Decode[Knock](signed.Body)
	if outerErr != nil || err != nil {
		return nil, unverified("a knock is malformed")
	}
	if k.From, err = OpenProfile(k.Profile); err != nil {
		return nil, err
	}
	switch {
	case !ed25519.Verify(k.From.Key, protocol.Statement("knock", signed.Body), signed.Signature):
		return nil, unverified("a knock is not signed by its sender")
	case k.Line != line || k.To != to || k.From.DID == to:
		return nil, unverified("a knock was made for another line or device")
	case k.At < now.Add(-LineMemory) || k.At > now.Add(2*protocol.MaxClockSkew):
		return nil, unverified("a knock is stale, or dated in the future")
	}
	return &k, CheckRelay(k.Relay)
}

// NamedInvite returns the Invite in what may be a knock, or zero. It verifies nothing.
func NamedInvite(letter []byte) protocol.Hash {
	signed, _ := protocol.Decode[signedKnock](letter)
	k, _ := protocol.Decode[Knock](signed.Body)
	return k.Invite
}

// InviteID is all that an operator learns of an invite's secret.
func InviteID(invite secret.Key) protocol.Hash { return protocol.Sum("invite", invite.Reveal()) }

// InviteProof ties an invite to one sender and line, so that whoever sees the knock cannot use it for another.
func InviteProof(invite secret.Key, line protocol.ID, from DID) protocol.Hash {
	return invite.Derive(protocol.LabelPrefix+"invite proof", nil).MAC(line[:], from[:])
}

// Holds reports whether the knock's sender has an invite's secret.
func (k *Knock) Holds(invite secret.Key) bool {
	want := InviteProof(invite, k.Line, k.From.DID)
	return hmac.Equal(want[:], k.InviteProof[:])
}

// Commitment returns what binds the knocker to its random share, and hides it.
func Commitment(share secret.Key) protocol.Hash {
	return protocol.Sum("sas commitment", share.Reveal())
}

// Digits returns the six digits that both people compare. session is exported from their MLS group, so it covers
// both keys. The knocker is bound to its share before it sees the other's, and shows it only afterwards. Someone
// in between therefore has one guess in a million, and each guess takes a tap on a phone.
func Digits(session, knockers, others secret.Key) string {
	sum := session.Derive(protocol.LabelPrefix+"sas digits", nil).MAC(knockers.Reveal(), others.Reveal())
	number := binary.BigEndian.Uint64(sum[:]) % 1_000_000
	return fmt.Sprintf("%03d %03d", number/1000, number%1000)
}
