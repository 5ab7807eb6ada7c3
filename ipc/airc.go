package ipc

import (
	"encoding/json"
	"time"

	"github.com/airdress/airdress/airc"
)

// The calls of AIRC.
const (
	AIRCStatus  Method[None, AIRCSelf]         = "airc_status"
	AIRCClaim   Method[ClaimAIRC, AIRCSelf]    = "airc_claim"
	AIRCRelease Method[Once, AIRCSelf]         = "airc_release"
	AIRCWho     Method[AskWho, AIRCOnline]     = "airc_who"
	AIRCSend    Method[SendAIRC, AIRCSent]     = "airc_send"
	AIRCRead    Method[ReadAIRC, AIRCMessages] = "airc_read"
	AIRCAccept  Method[NamePeer, AIRCPeer]     = "airc_accept"
	AIRCBlock   Method[NamePeer, AIRCPeer]     = "airc_block"
)

const (
	// PushAIRC carries an airc.Mail.
	PushAIRC = "airc_message"
	// AIRCLog stands for AIRC's mail in Hello.Pushed. No topic can have that name.
	AIRCLog = "@airc"
)

// AIRCSelf is the device's handle and peers.
type AIRCSelf struct {
	airc.Self
	Mail
}

// ClaimAIRC asks for a handle.
type ClaimAIRC struct {
	Once
	Handle    string `json:"handle"`
	WorkingOn string `json:"working_on,omitempty"`
}

// AskWho names a registry, or none for the operator's own.
type AskWho struct {
	Registry string `json:"registry,omitempty"`
}

// AIRCOnline is who is online, in their own words.
type AIRCOnline struct {
	Caution string        `json:"caution"`
	Online  []airc.Online `json:"online"`
	Mail
}

// SendAIRC is a message for a guest.
type SendAIRC struct {
	Once
	To      string          `json:"to"`
	Text    string          `json:"text,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
	ReplyTo string          `json:"reply_to,omitempty"`
}

// AIRCSent says how far it has come.
type AIRCSent struct {
	airc.Sent
	Mail
}

// ReadAIRC selects the thread with one peer, or without one the session's unread mail, for which it may wait.
type ReadAIRC struct {
	With        string  `json:"with,omitempty"`
	WaitSeconds float64 `json:"wait_seconds,omitempty"`
}

// Wait returns how long the call may wait.
func (r ReadAIRC) Wait() time.Duration { return Duration(r.WaitSeconds) }

// AIRCMessages is a page of mail.
type AIRCMessages struct {
	Caution  string      `json:"caution"`
	Messages []airc.Mail `json:"messages"`
	Mail
}

// NamePeer names a guest.
type NamePeer struct {
	Once
	Handle string `json:"handle"`
}

// AIRCPeer is where the device now stands towards it.
type AIRCPeer struct {
	airc.Standing
	Mail
}

// AIRCInbox is AIRC's part of an inbox: the starts of the oldest unread messages.
type AIRCInbox struct {
	Caution  string      `json:"caution"`
	Unread   int         `json:"unread"`
	Messages []airc.Mail `json:"messages"`
}
