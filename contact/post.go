package contact

import (
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// A line is the way between two devices, through their two operators. Each direction numbers
// its letters from 1. Whoever holds a letter keeps it until the next party has stored it, hands
// letters on oldest first, and ignores a number that it has had.

// The calls of an agent device in good standing. Each may be repeated with the same effect.
const (
	// OpCollect deletes the letters that the device has stored, up to a number on each line, and returns what waits.
	OpCollect protocol.Op[map[protocol.ID]uint64, Mailbag] = "contact_collect"
	// OpPost takes letters to forward, and returns the number of the last one that the operator has.
	OpPost protocol.Op[Post, uint64] = "contact_post"
	// OpPublish replaces the profile under the device's handle. Without one it releases the handle.
	OpPublish protocol.Op[[]byte, protocol.None] = "contact_publish"
	// OpCheckNick refuses a nick that another device has.
	OpCheckNick protocol.Op[string, protocol.None] = "contact_check_nick"
	// OpInvite lets one knock in, whatever the limits on strangers, and although the device has no handle.
	OpInvite protocol.Op[Invite, protocol.None] = "contact_invite"
	// OpShelve replaces the device's list of contacts for one phone.
	OpShelve protocol.Op[SealedBook, protocol.None] = "contact_shelve"
	// OpHangUp ends a line. A phone may end any agent's.
	OpHangUp protocol.Op[HangUp, protocol.None] = "contact_hang_up"
)

// OpBook is a phone's call. It returns what a device has shelved for it, if anything.
const OpBook protocol.Op[protocol.ID, []byte] = "contact_book"

// Letter is a knock, or an MLS message.
type Letter struct {
	_    struct{} `cbor:",toarray"`
	Seq  uint64
	Body []byte
}

// CheckLetters refuses a bundle that is too large, or out of order.
func CheckLetters(letters []Letter) error {
	size, last := 0, uint64(0)
	for _, l := range letters {
		if size += len(l.Body); l.Seq <= last || l.Seq > MaxSeq || len(l.Body) == 0 || len(l.Body) > MaxLetter {
			return fault.New(fault.Invalid, "a letter is empty, too long or out of order")
		}
		last = l.Seq
	}
	if size > MaxBundle || len(letters) > MaxBundleLetters {
		return fault.New(fault.TooLarge, "at most %d letters and %d bytes travel together", MaxBundleLetters, MaxBundle)
	}
	return nil
}

// Bundle returns as many of the first letters as travel together.
func Bundle(letters []Letter) []Letter {
	size := 0
	for i, l := range letters {
		if size += len(l.Body); size > MaxBundle || i == MaxBundleLetters {
			return letters[:i]
		}
	}
	return letters
}

// Digest tells a letter from another that has its number.
func (l Letter) Digest() protocol.Hash { return protocol.Sum("letter", l.Body) }

// Ending says why a line carries no more letters. It is an operator's word, and can only stop a conversation.
type Ending string

// The endings.
const (
	// HungUp is this side's doing.
	HungUp Ending = "hung_up"
	// Closed is the other side's: it declined, blocked or hung up, or its operator does not know the line.
	Closed Ending = "closed"
	// Revoked means that the other device was revoked.
	Revoked Ending = "revoked"
)

// Mailbag is what an operator holds for a device.
type Mailbag struct {
	// Relay is the operator's public address.
	Relay string `cbor:"1,keyasint"`
	// Nick is the device's, if it has one, and Published the ProfileDigest of what is served for it.
	Nick      string        `cbor:"2,keyasint,omitempty"`
	Published protocol.Hash `cbor:"3,keyasint,omitzero"`
	Lines     []LineState   `cbor:"4,keyasint,omitempty"`
}

// ProfileDigest tells one signed profile from another.
func ProfileDigest(signed []byte) protocol.Hash { return protocol.Sum("profile", signed) }

// LineState is one line, as the device's own operator has it.
type LineState struct {
	ID   protocol.ID `cbor:"1,keyasint"`
	Peer DID         `cbor:"2,keyasint"`
	// Posted is the number of the device's last letter, and Digest that letter's.
	Posted uint64        `cbor:"3,keyasint,omitempty"`
	Digest protocol.Hash `cbor:"4,keyasint,omitzero"`
	// Stalled means that the last try to reach the other operator failed.
	Stalled bool     `cbor:"5,keyasint,omitempty"`
	Letters []Letter `cbor:"6,keyasint,omitempty"`
	// Waiting means that more letters wait than Letters holds. Ended is set only once none does.
	Waiting bool   `cbor:"7,keyasint,omitempty"`
	Ended   Ending `cbor:"8,keyasint,omitempty"`
	// Since is when the line began or, once it has, ended.
	Since protocol.Time `cbor:"9,keyasint"`
}

// Post is letters for one line. The first on a line needs the code of the request in which a phone consented.
type Post struct {
	Line    protocol.ID   `cbor:"1,keyasint"`
	Consent protocol.Code `cbor:"2,keyasint"`
	Letters []Letter      `cbor:"3,keyasint"`
}

// HangUp names a line of a device.
type HangUp struct {
	Device protocol.ID `cbor:"1,keyasint"`
	Line   protocol.ID `cbor:"2,keyasint"`
}

// Invite is an invite as an operator knows it.
type Invite struct {
	ID      protocol.Hash `cbor:"1,keyasint"`
	Expires protocol.Time `cbor:"2,keyasint"`
}

// SealedBook is a Book that only one phone opens.
type SealedBook struct {
	Phone  protocol.ID `cbor:"1,keyasint"`
	Sealed []byte      `cbor:"2,keyasint"`
}

// DeliveryPath is where an operator takes a Delivery by POST, and answers with a Receipt. Both are CBOR.
const DeliveryPath = "/v1/letters"

// Delivery is letters from one operator to another.
type Delivery struct {
	Line protocol.ID `cbor:"1,keyasint"`
	To   DID         `cbor:"2,keyasint"`
	// Pass is chosen by the knocker's operator. No device learns it, so a stolen
	// key cannot write on the line past the operator that has cut it off.
	Pass    secret.Key `cbor:"3,keyasint"`
	Letters []Letter   `cbor:"4,keyasint,omitempty"`
	// Ended follows the last letter.
	Ended Ending `cbor:"5,keyasint,omitempty"`
}

// Receipt says up to which number an operator has stored a line's letters, and whether it will never take more.
type Receipt struct {
	Stored uint64 `cbor:"1,keyasint,omitempty"`
	Ended  Ending `cbor:"2,keyasint,omitempty"`
}

// Theirs returns an ending that another operator gave, as one of those that it may give.
func (e Ending) Theirs() Ending {
	if e == "" || e == Revoked {
		return e
	}
	return Closed
}
