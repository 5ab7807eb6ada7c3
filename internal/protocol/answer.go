package protocol

// OpAnswer closes a permission prompt, and leaves the answer with it. It is a phone's call.
const OpAnswer Op[Answer, None] = "answer"

// Answer is a phone's word on one permission prompt. The device that asked checks it, so the operator only carries it.
type Answer struct {
	Code  Code `cbor:"1,keyasint"`
	Allow bool `cbor:"2,keyasint,omitempty"`
	Phone ID   `cbor:"3,keyasint"`
	// Roster is the newest roster entry that the phone knew.
	Roster Head `cbor:"4,keyasint"`
	// Signature covers the fields above, and the hash of the whole request.
	Signature []byte `cbor:"5,keyasint,omitempty"`
}

// State returns what the answer makes of its request.
func (a *Answer) State() RequestState {
	if a.Allow {
		return Approved
	}
	return Declined
}
