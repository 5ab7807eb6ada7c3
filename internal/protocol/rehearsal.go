package protocol

// OpRehearse refuses a write as OpAppend would, and stores nothing.
// It returns true if the write repeats one that was accepted.
const OpRehearse Op[Rehearsal, bool] = "rehearse"

// Rehearsal is a write without its body or a signature, so that not even a dishonest operator can store it.
type Rehearsal struct {
	// Header is encoded as in an item.
	Header []byte `cbor:"1,keyasint"`
	// Size is about that of the body.
	Size uint32 `cbor:"2,keyasint"`
	// Request stands for a request to a phone, in place of a write.
	Request bool `cbor:"3,keyasint,omitempty"`
}

// Trial returns the call that refuses as op would, and changes nothing. Its arguments must hold no signature.
func (op Op[A, R]) Trial() Op[A, None] { return Op[A, None]("try_" + op) }
