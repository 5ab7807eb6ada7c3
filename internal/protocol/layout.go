package protocol

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
)

// Every party reads every record, so records, items and the fields that all headers
// have are laid out by position, and not in CBOR. One method for each both writes and reads it.

func (r *Record) lay(l *layout) {
	at := uint64(r.At)
	l.number(&r.Seq)
	l.fixed(r.Previous[:])
	l.number(&at)
	r.At = Time(at)
	r.Item.lay(l)
}

func (it *Item) lay(l *layout) {
	l.sized(&it.Header)
	l.sized(&it.Body)
	l.octet(&it.Proof.Sides)
	l.sized(&it.Proof.Siblings)
	l.sized(&it.Signature)
}

// headerTail is a Header as CBOR sees it: only the fields that have a key.
type headerTail Header

func (h *Header) lay(l *layout) {
	l.fixed(h.Airdress[:])
	l.fixed(h.Log[:])
	l.fixed(h.ID[:])
	l.octet((*uint8)(&h.Kind))
	l.fixed(h.Device[:])
	l.fixed(h.Session[:])
	l.number(&h.Epoch.Generation)
	l.number(&h.Epoch.Number)
	l.number(&h.Counter)
	h.Roster.lay(l)
	h.Seen.lay(l)
	l.fixed(h.Body[:])
	if l.reading && len(l.data) > 0 && l.err == nil {
		l.data, l.err = nil, decoding.Unmarshal(l.data, (*headerTail)(h))
	} else if !l.reading && h.hasTail() {
		l.data = append(l.data, must(encoding.Marshal((*headerTail)(h)))...)
	}
}

func (h *Header) hasTail() bool {
	const positional = 11
	fields := reflect.ValueOf(h).Elem()
	for i := positional; i < fields.NumField(); i++ {
		if !fields.Field(i).IsZero() {
			return true
		}
	}
	return false
}

func (h *Head) lay(l *layout) {
	l.number(&h.Seq)
	l.fixed(h.Hash[:])
}

// MarshalBinary implements encoding.BinaryMarshaler. Within CBOR, an item is a byte string.
func (it Item) MarshalBinary() ([]byte, error) { return it.encode(), nil }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (it *Item) UnmarshalBinary(raw []byte) error { return it.decode(bytes.Clone(raw)) }

// The room for an item with its record's fields, and for a header with a usual tail.
func (it *Item) room() int { return len(it.Header) + len(it.Body) + len(it.Proof.Siblings) + 130 }

const headerRoom = 288

func (r Record) encode() []byte { return write(r.Item.room(), r.lay) }
func (it Item) encode() []byte  { return write(it.room(), it.lay) }
func (h Header) encode() []byte { return write(headerRoom, h.lay) }

func write(room int, lay func(*layout)) []byte {
	l := layout{data: make([]byte, 0, room)}
	lay(&l)
	return l.data
}

func (r *Record) decode(data []byte) error { return read(data, r.lay) }
func (it *Item) decode(data []byte) error  { return read(data, it.lay) }
func (h *Header) decode(data []byte) error { return read(data, h.lay) }

func read(data []byte, lay func(*layout)) error {
	l := layout{reading: true, data: data}
	if lay(&l); l.err == nil && len(l.data) > 0 {
		return errors.New("bytes follow its end")
	}
	return l.err
}

// layout appends fields to data, or takes them from its start.
type layout struct {
	reading bool
	data    []byte
	err     error
}

var errCutShort = errors.New("it is cut short")

func (l *layout) take(size uint64) (taken []byte) {
	if size > uint64(len(l.data)) {
		l.data, l.err = nil, errCutShort
	} else if size > 0 {
		taken, l.data = l.data[:size:size], l.data[size:]
	}
	return taken
}

func (l *layout) fixed(field []byte) {
	if l.reading {
		copy(field, l.take(uint64(len(field))))
	} else {
		l.data = append(l.data, field...)
	}
}

func (l *layout) octet(field *uint8) {
	raw := [1]byte{*field}
	l.fixed(raw[:])
	*field = raw[0]
}

// number is eight bytes, big-endian.
func (l *layout) number(field *uint64) {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], *field)
	l.fixed(raw[:])
	*field = binary.BigEndian.Uint64(raw[:])
}

// sized is a length of four bytes, big-endian, and then as many bytes. What is read is not copied.
func (l *layout) sized(field *[]byte) {
	var size [4]byte
	binary.BigEndian.PutUint32(size[:], uint32(len(*field)))
	if l.fixed(size[:]); l.reading {
		*field = l.take(uint64(binary.BigEndian.Uint32(size[:])))
	} else {
		l.fixed(*field)
	}
}
