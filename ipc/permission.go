package ipc

import (
	"time"

	"github.com/airdress/airdress/internal/protocol"
)

// The calls that carry an editor's permission prompts to the phones.
const (
	// PermissionAsk waits for a phone's answer. Cancelling it withdraws the prompt.
	PermissionAsk Method[AskPermission, Permission] = "permission_ask"
	// PermissionSettle withdraws prompts that were answered in the editor.
	PermissionSettle Method[Asker, None] = "permission_settle"
)

// Asker tells prompts apart, in the editor's own terms. Neither field leaves the machine.
type Asker struct {
	// Agent is the agent that asks, and Call its use of a tool. To PermissionSettle, no Call means all.
	Agent string `json:"agent,omitempty"`
	Call  string `json:"call,omitempty"`
}

// AskPermission is a prompt.
type AskPermission struct {
	Asker
	Tool string `json:"tool"`
	Dir  string `json:"dir,omitempty"`
	// Input is the text of a JSON object. In place of one that is too large comes its length, as Omitted.
	Input       string  `json:"input,omitempty"`
	Omitted     int     `json:"omitted,omitempty"`
	WaitSeconds float64 `json:"wait_seconds,omitempty"`
}

// Wait returns how long the call may wait.
func (a AskPermission) Wait() time.Duration {
	if a.WaitSeconds == 0 {
		return protocol.PromptLife
	}
	return min(Duration(a.WaitSeconds), protocol.PromptLife)
}

// Decision is what a phone said to a prompt.
type Decision string

// The decisions.
const (
	Allow      Decision = "allow"
	Deny       Decision = "deny"
	Unanswered Decision = "unanswered"
)

// Permission is the outcome of a prompt. The device has checked the signature of the phone, which is named by its label.
type Permission struct {
	Decision Decision `json:"decision"`
	Phone    string   `json:"phone,omitempty"`
}
