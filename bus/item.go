package bus

import (
	"encoding/json"
	"time"

	"github.com/airdress/airdress/internal/protocol"
)

// DeviceSigned is the signed_by of an item that a device of the roster signed.
const DeviceSigned = "device-signed"

// Item is a verified item as sessions see it.
type Item struct {
	ID    protocol.ID `json:"id"`
	Seq   uint64      `json:"seq"`
	Topic string      `json:"topic"`
	Kind  Kind        `json:"kind"`
	// FromSession and FromLabel are the writer's own words. FromDevice is the roster's.
	FromSession string          `json:"from_session"`
	FromLabel   string          `json:"from_label"`
	FromDevice  string          `json:"from_device"`
	Content     string          `json:"content"`
	Data        json.RawMessage `json:"data,omitempty"`
	DataSchema  string          `json:"data_schema,omitempty"`
	SentAt      time.Time       `json:"sent_at"`
	SignedBy    string          `json:"signed_by"`

	// Session is the id of the session that wrote it.
	Session protocol.ID `json:"-"`
}

// Chars returns about how much text the item holds.
func (it *Item) Chars() int {
	return len(it.Topic) + len(it.FromSession) + len(it.FromLabel) + len(it.FromDevice) + len(it.Content) + len(it.Data) + len(it.DataSchema)
}

// Refusal reports an item that failed verification, without any of its content.
type Refusal struct {
	Topic   string `json:"topic"`
	Seq     uint64 `json:"seq"`
	Problem string `json:"problem"`
}

// Page is items, oldest first.
type Page struct {
	Items      []Item    `json:"items"`
	Unverified []Refusal `json:"unverified,omitempty"`
	// NextAfterSeq is where the next page of a topic starts.
	NextAfterSeq uint64 `json:"next_after_seq"`
	More         bool   `json:"more"`
}

// Session is a session that is on the bus now.
type Session struct {
	ID     protocol.ID `json:"id"`
	Name   string      `json:"name"`
	Label  string      `json:"label"`
	Device string      `json:"device"`
	Topics []string    `json:"topics"`
	You    bool        `json:"you"`
}

// Topic is a topic and its rules.
type Topic struct {
	Name                   string `json:"name"`
	Visibility             string `json:"visibility"`
	RequireDeviceSignature bool   `json:"require_device_signature"`
	LastSeq                uint64 `json:"last_seq"`
}
