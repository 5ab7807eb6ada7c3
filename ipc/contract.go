// Package ipc is the device's Unix socket: its contract, its server and its
// client. It speaks JSON-RPC 2.0, one object a line; docs/socket.md describes it.
package ipc

import (
	"time"

	"golang.org/x/mod/semver"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Version is the contract's version.
const Version = 1

// DefaultTimeout is how long a call waits for a host or an operator that is away.
const DefaultTimeout = 10 * time.Second

// DefaultSession is the name of a session that gives none.
const DefaultSession = "cli"

// Method is the name of a call, typed by its parameters and its result.
type Method[Params, Result any] string

// None is the parameters or result of a call that has none.
type None struct{}

// The calls. Those named like an MCP tool take and return what the tool does.
const (
	// MethodHello names the connection's session. It comes first, or not at all.
	MethodHello Method[Hello, Welcome] = "hello"

	Whoami            Method[None, Self]          = "whoami"
	ChatConversations Method[None, Conversations] = "chat_conversations"
	ChatRead          Method[ReadChat, Messages]  = "chat_read"
	ChatSend          Method[Send, Sent]          = "chat_send"

	// SessionNotices returns the unread mail that no hook has shown yet.
	SessionNotices Method[Notices, Noticed] = "session_notices"
	// HostRetire asks the host to make way for the one described. It needs no hello, so it works across versions.
	HostRetire Method[Welcome, None] = "host_retire"

	DeviceStatus Method[None, Status]        = "device_status"
	DeviceVerify Method[Verify, Verified]    = "device_verify"
	DeviceJoin   Method[Join, Joining]       = "device_join"
	DeviceAwait  Method[AwaitAnswer, Status] = "device_await"
	DeviceLeave  Method[Leave, Left]         = "device_leave"
)

// The notifications.
const (
	// PushItem carries a bus.Item to a session.
	PushItem = "bus_item"
	// PushMessage carries a transcript.Message to a session.
	PushMessage = "chat_message"
	// PushChange carries the name of a topic that has new items.
	PushChange = "topic_changed"
	// PushHanded carries the Holding that a session has been handed.
	PushHanded = "claim_handed"
	// PushLost carries the Holding that a session has lost.
	PushLost = "claim_lost"
	// cancelCall goes to the host, with the id of a call whose answer nobody waits for.
	cancelCall = "cancel"
)

// Hello describes a session.
type Hello struct {
	Version     int      `json:"version"`
	SessionName string   `json:"session_name,omitempty"`
	Label       string   `json:"label,omitempty"`
	Topics      []string `json:"topics,omitempty"`
	// Editor is a random id to which the session's claims belong. A client that
	// reconnects repeats it to keep them. Without one they end with the connection.
	Editor protocol.ID `json:"editor,omitzero"`
	// Detached claims are neither renewed nor released by the host. Without an Editor they belong to the session's name.
	Detached bool `json:"detached,omitempty"`
	// Holding is the claims that it had when its last connection broke. It is told of those that it has lost.
	Holding []Holding `json:"holding,omitempty"`
	// Join puts the session on the bus at once, and not only with its first write.
	Join bool `json:"join,omitempty"`
	// PushBus, PushChat and PushAIRC ask for notifications.
	PushBus  bool `json:"push_bus,omitempty"`
	PushChat bool `json:"push_chat,omitempty"`
	PushAIRC bool `json:"push_airc,omitempty"`
	// PushChanges asks to be told of every topic that has new items.
	PushChanges bool `json:"push_changes,omitempty"`
	// Pushed resumes a session whose last connection broke. It holds the last
	// position pushed of each topic and conversation; later unread ones are pushed now.
	Pushed         map[string]uint64 `json:"pushed,omitzero"`
	TimeoutSeconds float64           `json:"timeout_seconds,omitempty"`
}

// Holding is a claim that a session was granted.
type Holding struct {
	ClaimName
	Token uint64 `json:"token"`
}

// Mail is part of every tool's result.
type Mail struct {
	// Unread counts the session's unread bus items, up to 1000, and UnreadChat its chat messages, up to a page.
	Unread     int `json:"unread"`
	UnreadChat int `json:"unread_chat,omitempty"`
	// UnreadAIRC counts what guests have written, for a session that has the AIRC tools.
	UnreadAIRC int `json:"unread_airc,omitempty"`
	// LostClaims is the claims that it has lost since the last result.
	LostClaims []Holding `json:"lost_claims,omitempty"`
	// Alert says, once to each session's name, that the operator was restored.
	Alert string `json:"alert,omitempty"`
}

// SetMail fills in the Mail of any result.
func (m *Mail) SetMail(mail Mail) { *m = mail }

// Welcome answers Hello, and describes a host.
type Welcome struct {
	Version int    `json:"version"`
	Release string `json:"release"`
	// Spawned means that an editor started it, and no person or service manager.
	Spawned bool `json:"spawned"`
}

// Replaces reports whether a running host makes way for this one.
func (w Welcome) Replaces(running Welcome) bool {
	return running.Spawned && (!w.Spawned || semver.IsValid(running.Release) && semver.Compare(w.Release, running.Release) > 0)
}

// Notices selects mail for a hook.
type Notices struct {
	// Waking leaves out what does not concern the session, and what is braked.
	Waking bool `json:"waking,omitempty"`
	// Again includes what was shown before.
	Again bool `json:"again,omitempty"`
	// WaitSeconds waits for some, while an editor has the session's name.
	WaitSeconds float64 `json:"wait_seconds,omitempty"`
}

// Wait returns how long the call may wait.
func (n Notices) Wait() time.Duration { return Duration(n.WaitSeconds) }

// Noticed is mail for a hook to show.
type Noticed struct {
	Items    []bus.Item           `json:"items,omitempty"`
	Messages []transcript.Message `json:"messages,omitempty"`
	AIRC     []airc.Mail          `json:"airc,omitempty"`
	Lost     []Holding            `json:"lost,omitempty"`
	// Replaced means that a later call waits in this one's place.
	Replaced bool `json:"replaced,omitempty"`
	Mail
}

// Status is a device's standing.
type Status struct {
	Airdress  string          `json:"airdress"`
	Standing  roster.Standing `json:"standing"`
	DeviceID  protocol.ID     `json:"device_id,omitzero"`
	Label     string          `json:"label"`
	Harness   string          `json:"harness"`
	ExpiresAt time.Time       `json:"expires_at,omitzero"`
	// Keys is "keyring" or "file", and KeysWhere says so for a person.
	Keys      string `json:"keys"`
	KeysWhere string `json:"keys_where,omitempty"`
	// Unconfirmed says why the operator could not be asked. The rest is then as last verified.
	Unconfirmed   string            `json:"unconfirmed,omitempty"`
	Off           protocol.Switches `json:"features_off,omitempty"`
	RevokedPhones []protocol.ID     `json:"revoked_phones,omitempty"`
	// PhoneExposed is set by `device status` if this user has a terminal phone that has no passphrase and is not revoked.
	PhoneExposed bool     `json:"phone_exposed,omitempty"`
	Alerts       []string `json:"alerts,omitempty"`
}

// Self is what whoami tells a session.
type Self struct {
	Status
	SessionName  string   `json:"session_name"`
	SessionLabel string   `json:"session_label"`
	OnBus        bool     `json:"on_bus"`
	Topics       []string `json:"topics"`
	Capabilities []string `json:"capabilities"`
	Delivery     string   `json:"delivery"`
	// Hint is the next step, if something is missing.
	Hint   string      `json:"hint,omitempty"`
	Claims []bus.Claim `json:"claims"`
	Mail
}

// Paging selects a page of a list.
type Paging struct {
	Cursor string `json:"cursor,omitempty"`
	Limit  *int   `json:"limit,omitempty"`
}

// Once makes a write safe to repeat, by either field.
type Once struct {
	Dry
	IdempotencyKey string `json:"idempotency_key,omitempty"`
	// WriteID is the id that the item will have, for a client that retries by itself.
	WriteID protocol.ID `json:"write_id,omitzero"`
}

// Conversations lists a device's conversations.
type Conversations struct {
	Conversations []transcript.Conversation `json:"conversations"`
	Mail
}

// Messages is a page of chat.
type Messages struct {
	transcript.Page
	Mail
}

// ReadChat selects messages of a conversation, or without one the session's unread messages.
type ReadChat struct {
	Paging
	ConversationID string `json:"conversation_id,omitempty"`
}

// Send is a chat message.
type Send struct {
	Once
	ConversationID string      `json:"conversation_id"`
	Text           string      `json:"text"`
	ReplyTo        protocol.ID `json:"reply_to,omitzero"`
}

// Sent names a chat message.
type Sent struct {
	MessageID protocol.ID `json:"message_id"`
	// Queued means that a message to a contact is stored on the device, and leaves once the operator takes it.
	Queued bool `json:"queued,omitempty"`
	Mail
}

// Join asks a phone to approve the device, or to renew it.
type Join struct {
	Dry
	Label       string  `json:"label"`
	Harness     string  `json:"harness,omitempty"`
	WaitSeconds float64 `json:"wait_seconds"`
	// Profile and Onboarding are sealed to the phones. Without a Profile, the device's last one goes.
	Profile    roster.Profile `json:"profile,omitzero"`
	Onboarding string         `json:"onboarding_string,omitempty"`
}

// Joining is the request that a phone must answer. Code is absent if the device needs none.
type Joining struct {
	Code protocol.Code      `json:"code,omitzero"`
	Kind roster.RequestKind `json:"kind,omitempty"`
}

// AwaitAnswer waits for a phone's answer, and withdraws the request if none comes in time.
type AwaitAnswer struct {
	Code        protocol.Code `json:"code"`
	WaitSeconds float64       `json:"wait_seconds"`
}

// Wait returns how long the call may wait.
func (a AwaitAnswer) Wait() time.Duration { return Duration(a.WaitSeconds) }

// Verify asks for an audit.
type Verify struct{}

// Wait allows for reading the whole vault.
func (Verify) Wait() time.Duration { return MaxWait }

// Verified is an audit's outcome.
type Verified struct {
	OK      bool `json:"ok"`
	Logs    int  `json:"logs"`
	Records int  `json:"records"`
	// Findings is what is wrong with the stored records, and Alerts what the device noticed as it ran.
	Findings    []string `json:"findings"`
	Alerts      []string `json:"alerts"`
	Unconfirmed string   `json:"unconfirmed,omitempty"`
}

// Leave deletes the device.
type Leave struct {
	OnlyUnapproved bool `json:"only_unapproved,omitempty"`
}

// Left says what leaving achieved. The keys are deleted in any case.
type Left struct {
	DeviceID protocol.ID `json:"device_id"`
	// SignedOut means that the roster has revoked the device, or never held it.
	SignedOut bool   `json:"signed_out"`
	Reason    string `json:"reason,omitempty"`
	// WasCopy means that the device goes on from another copy of the state folder.
	WasCopy bool `json:"was_copy,omitempty"`
}

// Duration converts a number of seconds.
func Duration(seconds float64) time.Duration {
	const longest = 1e9 // keeps the product within an int64
	return time.Duration(min(max(seconds, 0), longest) * float64(time.Second))
}
