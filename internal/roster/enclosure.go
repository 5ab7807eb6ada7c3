package roster

import (
	"crypto/rand"
	"slices"

	"golang.org/x/crypto/nacl/box"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// Enclosure is the part of a request that only phones can read. The request's signature says who wrote it.
type Enclosure struct {
	// Body is sealed under a key of its own, and Keys holds that key for each phone, in an anonymous nacl/box.
	Body []byte                 `cbor:"1,keyasint"`
	Keys map[protocol.ID][]byte `cbor:"2,keyasint"`
	// Epoch, if set, is that of the bus's key under which Body is sealed once more.
	Epoch protocol.Epoch `cbor:"3,keyasint,omitzero"`
	// Digest is a keyed hash of the content, by which the asker alone knows a repeat.
	Digest protocol.ID `cbor:"4,keyasint,omitzero"`
}

// enclosureContext ties an enclosure to its request, so that no device can sign another's as its own.
func (r *Roster) enclosureContext(q *Request) []byte {
	return protocol.Statement("enclosure", slices.Concat(r.airdress[:], q.Device[:], q.Nonce[:], []byte(q.Kind)))
}

// Enclose seals a value for a request, to the phones that are in good standing.
func (r *Roster) Enclose(q *Request, value any, now protocol.Time) (*Enclosure, error) {
	key := secret.New()
	e := &Enclosure{Body: key.Seal(protocol.EncodePadded(value), r.enclosureContext(q)), Keys: map[protocol.ID][]byte{}}
	for _, phone := range r.Phones(now) {
		boxed, err := box.SealAnonymous(nil, key.Reveal(), (*[secret.Size]byte)(r.devices[phone].BoxKey), rand.Reader)
		if err != nil {
			return nil, err
		}
		e.Keys[phone] = boxed
	}
	return e, nil
}

// ErrNotEnclosed means that a request was sealed without this phone.
var ErrNotEnclosed = fault.New(fault.Refused, "it was sealed for other phones than this one").WithHint("answer it on one of those")

// Disclose reverses Enclose for one phone, which has the private half of its card's BoxKey. The result is still padded.
func (r *Roster) Disclose(q *Request, e Enclosure, phone Card, boxKey secret.Key) ([]byte, error) {
	boxed, addressed := e.Keys[phone.ID()]
	if !addressed {
		return nil, ErrNotEnclosed
	}
	raw, _ := box.OpenAnonymous(nil, boxed, (*[secret.Size]byte)(phone.BoxKey), (*[secret.Size]byte)(boxKey.Reveal()))
	if key, err := secret.FromBytes(raw); err == nil {
		if plain, err := key.Open(e.Body, r.enclosureContext(q)); err == nil {
			return plain, nil
		}
	}
	return nil, refuse("what the request encloses does not open")
}
