package ipc

import (
	"encoding/json"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
)

// The bus's calls.
const (
	BusSessions    Method[Paging, Sessions]     = "bus_sessions"
	BusTopics      Method[Paging, Topics]       = "bus_topics"
	BusTopicPolicy Method[SetPolicy, Policy]    = "bus_topic_policy"
	BusRead        Method[Read, Items]          = "bus_read"
	BusWait        Method[Wait, Items]          = "bus_wait"
	BusSearch      Method[Search, Items]        = "bus_search"
	BusThread      Method[Thread, Items]        = "bus_thread"
	BusPost        Method[Post, Posted]         = "bus_post"
	BusReply       Method[Reply, Posted]        = "bus_reply"
	BusAck         Method[Ack, Posted]          = "bus_ack"
	BusClaim       Method[Claim, Grant]         = "bus_claim"
	BusRenew       Method[Renew, Grant]         = "bus_renew"
	BusRelease     Method[Release, Released]    = "bus_release"
	BusHandoff     Method[Handoff, Grant]       = "bus_handoff"
	BusClaims      Method[ListClaims, Claims]   = "bus_claims"
	BusCheck       Method[Paths, Claims]        = "bus_check"
	BusStateGet    Method[Key, Value]           = "bus_state_get"
	BusStateList   Method[ListState, Entries]   = "bus_state_list"
	BusStatePut    Method[Put, Versioned]       = "bus_state_put"
	BusStateDelete Method[DeleteKey, Versioned] = "bus_state_delete"
)

// DefaultWait is how long bus_wait waits. It is below the time-outs of the editors.
const DefaultWait = 45 * time.Second

// MaxWait is the longest that a call may be asked to wait.
const MaxWait = time.Hour

// Sessions is a page of the sessions on the bus.
type Sessions struct {
	Sessions   []bus.Session `json:"sessions"`
	NextCursor string        `json:"next_cursor,omitempty"`
	Mail
}

// Topics is a page of the topics.
type Topics struct {
	Topics         []bus.Topic `json:"topics"`
	PolicyWarnings []string    `json:"policy_warnings"`
	NextCursor     string      `json:"next_cursor,omitempty"`
	Mail
}

// Add lists a topic.
func (t *Topics) Add(name string, policy protocol.Policy, lastSeq uint64) {
	t.Topics, t.PolicyWarnings = append(t.Topics, bus.ShowTopic(name, policy, lastSeq)), append(t.PolicyWarnings, bus.Warnings(name, policy)...)
}

// SetPolicy reads a topic's rules, and asks a phone to change those that it sets.
type SetPolicy struct {
	Dry
	Topic                  string `json:"topic"`
	RequireDeviceSignature *bool  `json:"require_device_signature,omitempty"`
	RetentionHours         *int   `json:"retention_hours,omitempty"`
	Visibility             string `json:"visibility,omitempty"`
}

// Change returns what it asks for.
func (s SetPolicy) Change() (change protocol.PolicyChange, err error) {
	if s.RequireDeviceSignature != nil {
		change.Attested = new(!*s.RequireDeviceSignature)
	}
	if s.Visibility != "" {
		var open bool
		open, err = bus.ParseVisibility(s.Visibility)
		change.Open = &open
	}
	if change.RetentionHours = s.RetentionHours; s.RetentionHours != nil && err == nil {
		err = bus.CheckRetention(*s.RetentionHours)
	}
	return change, err
}

// Policy is a topic's rules as they stand, and any request to change them.
type Policy struct {
	bus.Topic
	PolicyWarnings []string      `json:"policy_warnings"`
	Pending        bool          `json:"pending"`
	Code           protocol.Code `json:"code,omitzero"`
	Mail
}

// Read selects items of a topic, or without one the session's unread items.
type Read struct {
	Topic    string `json:"topic,omitempty"`
	AfterSeq uint64 `json:"after_seq,omitempty"`
	Limit    *int   `json:"limit,omitempty"`
}

// Wait waits for unread items.
type Wait struct {
	Topic          string   `json:"topic,omitempty"`
	TimeoutSeconds *float64 `json:"timeout_seconds,omitempty"`
	Limit          *int     `json:"limit,omitempty"`
}

// Wait returns how long the call may wait.
func (w Wait) Wait() time.Duration {
	if w.TimeoutSeconds == nil {
		return DefaultWait
	}
	return Duration(*w.TimeoutSeconds)
}

// Search selects the newest items that hold every word of a query.
type Search struct {
	Query string `json:"query"`
	Topic string `json:"topic,omitempty"`
	Limit *int   `json:"limit,omitempty"`
}

// Wait allows for reading a long history.
func (Search) Wait() time.Duration { return DefaultWait - DefaultTimeout }

// Thread selects the thread that an item is in.
type Thread struct {
	MessageID protocol.ID `json:"message_id"`
	AfterSeq  uint64      `json:"after_seq,omitempty"`
}

// Items is a page of items.
type Items struct {
	bus.Page
	Mail
}

// Message is what a post and a reply share.
type Message struct {
	Once
	Content    string          `json:"content"`
	Data       json.RawMessage `json:"data,omitempty"`
	DataSchema string          `json:"data_schema,omitempty"`
	Fence      string          `json:"fence,omitempty"`
}

// Payload returns the message, which lacks its topic.
func (m Message) Payload() (p bus.Payload, err error) {
	p = bus.Payload{Kind: bus.KindMessage, Content: m.Content, Data: m.Data, DataSchema: m.DataSchema}
	p.Fence, err = bus.ParseFence(m.Fence)
	return p, err
}

// Post is a message for a topic, or else for one session.
type Post struct {
	Message
	Topic     string `json:"topic,omitempty"`
	ToSession string `json:"to_session,omitempty"`
}

// Reply is a message that answers an item.
type Reply struct {
	Message
	MessageID protocol.ID `json:"message_id"`
}

// Ack says that an item has arrived or been dealt with.
type Ack struct {
	Once
	MessageID protocol.ID `json:"message_id"`
	State     string      `json:"state,omitempty"`
	Note      string      `json:"note,omitempty"`
}

// Payload returns the ack, which lacks its parent.
func (a Ack) Payload() (p bus.Payload, err error) {
	p = bus.Payload{Kind: bus.KindAck, Content: a.Note}
	p.AckState, err = bus.ParseAckState(a.State)
	return p, err
}

// Posted says where an item stands.
type Posted struct {
	ID    protocol.ID `json:"id"`
	Seq   uint64      `json:"seq"`
	Topic string      `json:"topic"`
	Mail
}

// ClaimName names a claim.
type ClaimName struct {
	Topic string `json:"topic"`
	Name  string `json:"name"`
}

// Parse returns the name as the bus spells it.
func (given ClaimName) Parse() (name ClaimName, err error) {
	if name.Topic, err = bus.ParseTopic(given.Topic); err == nil {
		name.Name, err = bus.ParseClaim(given.Name)
	}
	return name, err
}

// Paths is files and folders of one repository.
type Paths struct {
	// Repository holds up to two identities by which other checkouts know it.
	Repository []string `json:"repository,omitempty"`
	// Paths are relative to its root.
	Paths []string `json:"paths,omitempty"`
	// Literal means that no path is a glob, whatever characters it has.
	Literal bool `json:"literal,omitempty"`
}

// Claim asks for a claim.
type Claim struct {
	Once
	ClaimName
	Paths
	TTLSeconds  *int    `json:"ttl_seconds,omitempty"`
	WaitSeconds float64 `json:"wait_seconds,omitempty"`
}

// Wait returns how long the call may wait.
func (c Claim) Wait() time.Duration {
	if c.DryRun {
		return 0
	}
	return Duration(c.WaitSeconds)
}

// Grant says who holds a claim after a call.
type Grant struct {
	ClaimName
	Granted   bool      `json:"granted"`
	Token     uint64    `json:"token,omitempty"`
	ExpiresAt time.Time `json:"expires_at"`
	// HeldBy is set unless the caller holds it. ConflictsWith names that holder's claim, if only its paths are in the way.
	HeldBy        string `json:"held_by,omitempty"`
	HolderLabel   string `json:"holder_label,omitempty"`
	HolderDevice  string `json:"holder_device,omitempty"`
	ConflictsWith string `json:"conflicts_with,omitempty"`
	// Queued means that HeldBy does not hold it yet, but has waited longer.
	Queued bool `json:"queued,omitempty"`
	Mail
}

// Renew starts a claim's lease afresh.
type Renew struct {
	Once
	ClaimName
	TTLSeconds *int `json:"ttl_seconds,omitempty"`
}

// Release ends a claim.
type Release struct {
	Once
	ClaimName
}

// Released confirms a Release.
type Released struct {
	ClaimName
	Released bool `json:"released"`
	Mail
}

// Handoff gives a claim to another session.
type Handoff struct {
	Once
	ClaimName
	ToSession string `json:"to_session"`
	Note      string `json:"note,omitempty"`
}

// ListClaims selects a topic's claims, or the one with a name.
type ListClaims struct {
	ClaimName
	Cursor string `json:"cursor,omitempty"`
}

// Claims is a page of live claims.
type Claims struct {
	Claims []bus.Claim `json:"claims"`
	// Unconfirmed says why bus_check could not ask the operator. The claims are then as last heard.
	Unconfirmed string `json:"unconfirmed,omitempty"`
	NextCursor  string `json:"next_cursor,omitempty"`
	Mail
}

// Key names a key of a topic's state.
type Key struct {
	Topic string `json:"topic"`
	Key   string `json:"key"`
}

// Value is a key's value, which is null at version 0.
type Value struct {
	bus.Entry
	Value json.RawMessage `json:"value"`
	Mail
}

// ListState selects a topic's keys.
type ListState struct {
	Topic  string `json:"topic"`
	Cursor string `json:"cursor,omitempty"`
}

// Entries is a page of keys.
type Entries struct {
	Entries    []bus.Entry `json:"entries"`
	NextCursor string      `json:"next_cursor,omitempty"`
	Mail
}

// DeleteKey deletes a key that has a version.
type DeleteKey struct {
	Once
	Key
	IfVersion *uint64 `json:"if_version"`
	Fence     string  `json:"fence,omitempty"`
}

// Put sets a key that has a version.
type Put struct {
	DeleteKey
	Value json.RawMessage `json:"value"`
}

// Versioned is a key's version after a write. It is 0 after a delete.
type Versioned struct {
	Key     string `json:"key"`
	Version uint64 `json:"version"`
	Mail
}
