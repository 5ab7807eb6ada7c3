package protocol

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

// Time is milliseconds since the Unix epoch.
type Time int64

// At converts a clock reading.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Add returns the time d later.
func (t Time) Add(d time.Duration) Time { return t + Time(d.Milliseconds()) }

// Sub returns how long after earlier t is.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t-earlier) * time.Millisecond }

// UTC converts t back.
func (t Time) UTC() time.Time { return time.UnixMilli(int64(t)).UTC() }

// Hash is a SHA-256 value. An airdress is named by the Hash of its root key.
type Hash [sha256.Size]byte

// Sum hashes the parts under a label. All parts but the last must have a fixed length.
func Sum(label string, parts ...[]byte) (sum Hash) {
	h := sha256.New()
	h.Write(append(append(append(make([]byte, 0, 64), LabelPrefix...), label...), 0))
	for _, part := range parts {
		h.Write(part)
	}
	h.Sum(sum[:0])
	return sum
}

// ID names a device, a session or an item.
type ID [16]byte

// RandomID returns an id that, unlike NewID's, says nothing of the time.
func RandomID() (id ID) {
	rand.Read(id[:])
	return id
}

// NewID returns an unguessable item id. It starts with the time, so that the
// operator's index of ids grows at one end.
func NewID(now Time) (id ID) {
	binary.BigEndian.PutUint64(id[:], uint64(now)<<16)
	rand.Read(id[6:])
	return id
}

// DeviceID returns the id of the device that signs with key.
func DeviceID(key ed25519.PublicKey) ID {
	sum := sha256.Sum256(key)
	return ID(sum[:len(ID{})])
}

// LogKind is the first byte of a log's id, so that a signature over the id covers it.
type LogKind byte

// The kinds of log. A record depends only on its own log and on logs of earlier kinds.
const (
	RosterKind LogKind = 1 + iota
	BusGroupKind
	ConversationKind
	TopicKind
)

// LogID names a log within an airdress.
type LogID [16]byte

// The two logs that every airdress has.
var (
	RosterLog   = LogID{byte(RosterKind)}
	BusGroupLog = LogID{byte(BusGroupKind)}
)

// NewLogID makes an id from a kind and the first 15 of some unguessable bytes.
func NewLogID(kind LogKind, unique []byte) LogID {
	id := LogID{byte(kind)}
	copy(id[1:], unique[:len(id)-1])
	return id
}

// Kind returns what the log holds.
func (id LogID) Kind() LogKind { return LogKind(id[0]) }

// Head is a position in a hash chain. The zero Head is the empty chain's.
type Head struct {
	_    struct{} `cbor:",toarray"`
	Seq  uint64
	Hash Hash
}

// These values are byte strings of exactly their length in CBOR, and hex in text.

func (h Hash) String() string   { return hex.EncodeToString(h[:]) }
func (id ID) String() string    { return hex.EncodeToString(id[:]) }
func (id LogID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// MarshalText implements encoding.TextMarshaler.
func (id LogID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error { return fillFromHex(h[:], text) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error { return fillFromHex(id[:], text) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *LogID) UnmarshalText(text []byte) error { return fillFromHex(id[:], text) }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (h *Hash) UnmarshalBinary(raw []byte) error { return fill(h[:], raw) }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (id *ID) UnmarshalBinary(raw []byte) error { return fill(id[:], raw) }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (id *LogID) UnmarshalBinary(raw []byte) error { return fill(id[:], raw) }

func fill(into, raw []byte) error {
	if len(raw) != len(into) {
		return fmt.Errorf("an id or hash has %d bytes where %d belong", len(raw), len(into))
	}
	copy(into, raw)
	return nil
}

func fillFromHex(into, text []byte) error {
	raw, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(raw) != len(into) {
		return fmt.Errorf("%.40q is not an id of %d hex digits", text, 2*len(into))
	}
	return fill(into, raw)
}
