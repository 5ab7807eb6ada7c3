package ipc

import (
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/roster"
)

// The team's calls.
const (
	Inbox          Method[ReadInbox, Digest] = "inbox"
	TeamContext    Method[None, Context]     = "team_context"
	TeamCloseout   Method[CloseOut, Summary] = "team_closeout"
	TeamCards      Method[ListCards, Cards]  = "team_cards"
	TeamGate       Method[Step, Taken]       = "team_gate"
	TeamSuggestion Method[Step, Taken]       = "team_suggestion"
	TeamTodo       Method[Step, Taken]       = "team_todo"
	TeamLive       Method[Step, Taken]       = "team_live"
	TeamWatch      Method[Watch, Heard]      = "team_watch"
)

// StepOn returns the call that writes to cards of a kind.
func StepOn(kind team.Kind) Method[Step, Taken] { return Method[Step, Taken]("team_" + kind) }

// ReadInbox selects an inbox.
type ReadInbox struct {
	// All adds threads that have been read, and lists more.
	All bool `json:"all,omitempty"`
	// MarkRead sets the breakpoint: what is listed counts as read.
	MarkRead bool `json:"mark_read,omitempty"`
}

// Digest is a session's inbox.
type Digest struct {
	team.Inbox
	AIRC *AIRCInbox `json:"airc,omitempty"`
	Mail
}

// Context is what a session should know when it starts.
type Context struct {
	SessionName string          `json:"session_name"`
	Airdress    string          `json:"airdress"`
	Device      string          `json:"device"`
	Standing    roster.Standing `json:"standing"`
	// Profile is what the device said of itself when it joined.
	Profile roster.Profile `json:"profile"`
	Topics  []Followed     `json:"topics"`
	// Peers is the first page of the other sessions on the bus, and MorePeers means that bus_sessions has more.
	Peers         []bus.Session             `json:"peers"`
	MorePeers     bool                      `json:"more_peers,omitempty"`
	Conversations []transcript.Conversation `json:"conversations"`
	Live          []team.Card               `json:"live"`
	Claims        []bus.Claim               `json:"claims"`
	Counts        team.Counts               `json:"counts"`
	Mail
}

// Followed is a topic that a session follows. Cursor is the position up to which it has read everything.
type Followed struct {
	Name    string `json:"name"`
	Cursor  uint64 `json:"cursor"`
	LastSeq uint64 `json:"last_seq"`
}

// CloseOut asks what a session has done in some hours, and what it leaves behind.
type CloseOut struct {
	Hours *float64 `json:"hours,omitempty"`
}

// Summary answers CloseOut.
type Summary struct {
	SessionName string        `json:"session_name"`
	Hours       float64       `json:"hours"`
	Activity    team.Activity `json:"activity"`
	// Page holds the session's cards that have not ended, or ended in those hours.
	team.Page
	Claims []bus.Claim `json:"claims"`
	Counts team.Counts `json:"counts"`
	Mail
}

// ListCards selects cards. With an id, it may wait for that card to end.
type ListCards struct {
	team.Query
	WaitSeconds float64 `json:"wait_seconds,omitempty"`
}

// Wait returns how long the call may wait.
func (l ListCards) Wait() time.Duration { return Duration(l.WaitSeconds) }

// Cards is a page of cards.
type Cards struct {
	team.Page
	Mail
}

// Step creates or changes a card.
type Step struct {
	Once
	team.Request
}

// Taken is a card after a Step.
type Taken struct {
	team.Outcome
	Mail
}

// Watch waits for news of a live conversation: of the one with an id, or of the session's only one.
type Watch struct {
	ID uint64 `json:"id,omitempty"`
	// AfterSeq asks for all messages after a position, and not only for the unread ones.
	AfterSeq       *uint64  `json:"after_seq,omitempty"`
	TimeoutSeconds *float64 `json:"timeout_seconds,omitempty"`
}

// Wait returns how long the call may wait.
func (w Watch) Wait() time.Duration { return Wait{TimeoutSeconds: w.TimeoutSeconds}.Wait() }

// Heard is a live conversation and some of its messages.
type Heard struct {
	Card team.Card `json:"card"`
	bus.Page
	TimedOut bool `json:"timed_out"`
	Mail
}
