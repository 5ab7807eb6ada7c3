// Package protocol holds what devices and the operator both understand: signed
// items, hash-chained logs, the calls on the wire, links and limits. It does no
// I/O and reads no clock. docs/protocol.md describes the formats.
package protocol

import (
	"math/bits"

	"github.com/fxamacker/cbor/v2"
)

// Version is the protocol's version. It is part of every label, so nothing
// signed or derived under one version is valid under another.
const Version = 1

// LabelPrefix starts the label of every hash, signature and key derivation.
const LabelPrefix = "airdress/1 "

// Raw is an encoded value that is passed on as it is.
type Raw = cbor.RawMessage

var (
	encoding = must(cbor.EncOptions{}.EncMode())
	sorted   = must(cbor.CoreDetEncOptions().EncMode())
	decoding = must(cbor.DecOptions{
		DupMapKey:         cbor.DupMapKeyEnforcedAPF,
		IndefLength:       cbor.IndefLengthForbidden,
		TagsMd:            cbor.TagsForbidden,
		MaxNestedLevels:   maxNesting,
		MaxArrayElements:  maxElements,
		MaxMapPairs:       maxElements,
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
	}.DecMode())
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Encode returns value as CBOR, or in its layout if it has one. Our types always encode, so a failure is a bug and panics.
func Encode(value any) []byte {
	if laidOut, ok := value.(interface{ encode() []byte }); ok {
		return laidOut.encode()
	}
	return must(encoding.Marshal(value))
}

// EncodeSorted is Encode that gives equal values equal bytes (RFC 8949 section 4.2.1).
func EncodeSorted(value any) []byte { return must(sorted.Marshal(value)) }

// Decode is strict: it refuses unknown fields, repeated keys and trailing bytes.
// A Record or an Item points into data. Any other value is a copy.
func Decode[T any](data []byte) (value T, err error) {
	if laidOut, ok := any(&value).(interface{ decode([]byte) error }); ok {
		err = laidOut.decode(data)
	} else {
		err = decoding.Unmarshal(data, &value)
	}
	return value, err
}

// EncodePadded encodes value and appends zeros up to a bucket: at least 256
// bytes, in steps of 128 or of an eighth of the power of two below, whichever is
// more. Only the bucket shows through encryption.
func EncodePadded(value any) []byte {
	const smallest, finest = 256, 128
	data := Encode(value)
	step := max(finest, 1<<bits.Len(uint(len(data)))/16)
	return append(data, make([]byte, max(smallest-len(data), (step-len(data)%step)%step))...)
}

// DecodePadded reverses EncodePadded.
func DecodePadded[T any](data []byte) (value T, err error) {
	_, err = decoding.UnmarshalFirst(data, &value)
	return value, err
}
