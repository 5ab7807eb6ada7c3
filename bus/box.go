package bus

import (
	"crypto/rand"

	"golang.org/x/crypto/nacl/box"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// Box is a direct message's payload, which only some devices can open.
type Box struct {
	// Sealed is the payload under a key of its own.
	Sealed []byte `cbor:"1,keyasint"`
	// Keys holds that key for each reader, in a nacl/box from the writing device.
	Keys  map[protocol.ID][]byte `cbor:"2,keyasint"`
	Nonce []byte                 `cbor:"3,keyasint"`
}

// Pairing returns the precomputed nacl/box key that this device shares with another.
type Pairing func(device protocol.ID) secret.Key

const boxNonceSize = 24

func boxContext(writer protocol.ID) []byte { return protocol.Statement("direct", writer[:]) }

// Boxed returns what the bus carries for a direct message from a device to some readers.
func Boxed(p *Payload, writer protocol.ID, readers []protocol.ID, shared Pairing) Payload {
	key := secret.New()
	b := &Box{Sealed: key.Seal(protocol.EncodePadded(p), boxContext(writer)), Keys: map[protocol.ID][]byte{}, Nonce: make([]byte, boxNonceSize)}
	rand.Read(b.Nonce)
	for _, reader := range readers {
		b.Keys[reader] = box.SealAfterPrecomputation(nil, key.Reveal(), (*[boxNonceSize]byte)(b.Nonce), (*[secret.Size]byte)(shared(reader).Reveal()))
	}
	return Payload{Kind: KindBoxed, Topic: Direct, From: p.From, Label: p.Label, Box: b}
}

// Unbox reverses Boxed for one reader. It returns nil if the message is not for that device.
func Unbox(outer *Payload, writer, reader protocol.ID, shared Pairing) (*Payload, error) {
	b, flawed := outer.Box, fault.New(fault.Unverified, "a direct message does not open, or is not its signer's")
	boxed, addressed := b.Keys[reader]
	if !addressed {
		return nil, nil
	}
	if len(b.Nonce) != boxNonceSize {
		return nil, flawed
	}
	raw, _ := box.OpenAfterPrecomputation(nil, boxed, (*[boxNonceSize]byte)(b.Nonce), (*[secret.Size]byte)(shared(writer).Reveal()))
	key, err := secret.FromBytes(raw)
	if err != nil {
		return nil, flawed
	}
	plain, err := key.Open(b.Sealed, boxContext(writer))
	if err != nil {
		return nil, flawed
	}
	p, err := protocol.DecodePadded[Payload](plain)
	if err != nil || p.Topic != Direct || p.From != outer.From || p.Fence != "" || p.Kind != KindMessage && p.Kind != KindAck {
		return nil, flawed
	}
	return &p, p.Check()
}
