// Package codec reads and writes the presentation language of RFC 9420 §2.1.
//
// A structure has one Code method, which visits its fields in order and serves
// both directions. Decoding accepts only the canonical encoding, so encoding a
// decoded value gives back the bytes that were signed. Decoded values share no
// memory with the input, and encoding never writes to a value.
package codec

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sync"

	"golang.org/x/crypto/cryptobyte"

	"github.com/airdress/airdress/e2ee/internal/refusal"
)

// Value is a structure with an encoding.
type Value interface{ Code(c *Codec) }

// Func is a Value made of the fields that the function visits.
type Func func(c *Codec)

// Code calls f.
func (f Func) Code(c *Codec) { f(c) }

// Codec is one pass over a Value. After a decoding error it reads only zeros.
type Codec struct {
	decoding bool
	in       cryptobyte.String
	out      cryptobyte.Builder
	err      error
}

// encoder is a Codec with room for most structures, which saves growing a buffer for each.
type encoder struct {
	Codec
	scratch [4096]byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// Encode returns the encoding of v.
func Encode(v Value) []byte {
	e := encoders.Get().(*encoder)
	e.out = *cryptobyte.NewBuilder(e.scratch[:0])
	v.Code(&e.Codec)
	out := e.out.BytesOrPanic() // a growable builder without children cannot fail
	if len(out) <= len(e.scratch) {
		out = bytes.Clone(out)
	}
	clear(e.scratch[:min(len(out), len(e.scratch))])
	e.Codec = Codec{}
	encoders.Put(e)
	return out
}

// Decode fills v, which must be zero, from the whole of data.
func Decode(data []byte, v Value) error {
	c := Codec{decoding: true, in: data}
	v.Code(&c)
	c.Require(c.in.Empty(), "trailing bytes")
	return c.err
}

// Decoding reports whether c reads.
func (c *Codec) Decoding() bool { return c.decoding }

// Fail ends decoding with err, unless err is nil or decoding has already failed.
func (c *Codec) Fail(err error) {
	if c.err == nil && err != nil {
		c.err, c.in = err, nil
	}
}

// Require ends decoding as malformed unless ok.
func (c *Codec) Require(ok bool, problem string) {
	if !ok {
		c.Fail(refusal.Malformed("%s", problem))
	}
}

// take returns the next n bytes of the input, or nil if there are fewer.
func (c *Codec) take(n int) []byte {
	var taken []byte
	c.Require(c.in.ReadBytes(&taken, n), "truncated")
	return taken
}

// Unsigned is an integer whose encoding is as wide as its type.
type Unsigned interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Uint codes a big-endian integer.
func Uint[T Unsigned](c *Codec, v *T) {
	var word [8]byte
	field := word[bits.LeadingZeros64(uint64(^T(0)))/8:]
	if c.decoding {
		copy(field, c.take(len(field)))
		*v = T(binary.BigEndian.Uint64(word[:]))
		return
	}
	binary.BigEndian.PutUint64(word[:], uint64(*v))
	c.out.AddBytes(field)
}

// Constant codes an integer that has only one valid value.
func Constant[T Unsigned](c *Codec, want T, name string) {
	got := want
	Uint(c, &got)
	if got != want {
		c.Fail(refusal.Unsupported("%s %d", name, got))
	}
}

// Fixed codes opaque v[size].
func Fixed(c *Codec, v *[]byte, size int) {
	if c.decoding {
		*v = bytes.Clone(c.take(size))
		return
	}
	c.out.AddBytes(*v)
}

// Opaque codes opaque v<V>.
func Opaque(c *Codec, v *[]byte) {
	size := len(*v)
	Length(c, &size)
	Fixed(c, v, size)
}

// Length codes the header of a variable-size vector (§2.1.2).
func Length(c *Codec, length *int) {
	var header [4]byte
	if !c.decoding {
		c.out.AddBytes(AppendLength(header[:0], *length))
		return
	}
	var first uint8
	Uint(c, &first)
	size, value := 1<<(first>>6), int(first&0x3f)
	if size > len(header) {
		c.Require(false, "reserved length prefix")
		return
	}
	for _, b := range c.take(size - 1) {
		value = value<<8 | int(b)
	}
	c.Require(len(AppendLength(header[:0], value)) == size, "length not in its shortest form")
	*length = value
}

// AppendLength appends the header of a vector of length bytes, which is below 2^30.
func AppendLength(out []byte, length int) []byte {
	switch {
	case length < 1<<6:
		return append(out, byte(length))
	case length < 1<<14:
		return binary.BigEndian.AppendUint16(out, 1<<14|uint16(length))
	default:
		return binary.BigEndian.AppendUint32(out, 2<<30|uint32(length))
	}
}

// Padding consumes the rest of the input, which must be all zeros (§6.3.1). It writes none.
func Padding(c *Codec) {
	c.Require(len(bytes.TrimLeft(c.in, "\x00")) == 0, "padding that is not zero")
	c.in = nil
}
