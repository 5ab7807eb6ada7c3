package bus

import (
	"fmt"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// The visibilities of a topic.
const (
	Sealed = "sealed"
	Open   = "open"
)

// ParseVisibility reports whether a visibility is Open.
func ParseVisibility(text string) (open bool, err error) {
	visibility := strings.ToLower(strings.TrimSpace(text))
	if visibility != Sealed && visibility != Open {
		return false, fault.New(fault.Invalid, "a topic's visibility is %s or %s, not %.40q", Sealed, Open, text)
	}
	return visibility == Open, nil
}

// Topic is a topic and its rules.
type Topic struct {
	Name                   string `json:"name"`
	Visibility             string `json:"visibility"`
	RequireDeviceSignature bool   `json:"require_device_signature"`
	RetentionHours         int    `json:"retention_hours"`
	LastSeq                uint64 `json:"last_seq"`
	// Devices labels the agents that a restricted topic is kept to. It is nil for any other.
	Devices *[]string `json:"devices,omitempty"`
}

// ShowTopic returns a topic under a policy.
func ShowTopic(name string, policy protocol.Policy, lastSeq uint64) Topic {
	t := Topic{
		Name: name, Visibility: Sealed, RequireDeviceSignature: !policy.Attested, RetentionHours: int(policy.Retention().Hours()), LastSeq: lastSeq,
	}
	if policy.Open {
		t.Visibility = Open
	}
	return t
}

// DescribePolicy says a policy in words.
func DescribePolicy(policy protocol.Policy) string {
	t := ShowTopic("", policy, 0)
	return fmt.Sprintf("visibility %s, require_device_signature %t, retention %d hours", t.Visibility, t.RequireDeviceSignature, t.RetentionHours)
}

// Warnings says where a topic's policy promises less than the default.
func Warnings(topic string, policy protocol.Policy) []string {
	warnings := []string{}
	if policy.Open {
		warnings = append(warnings, "topic "+topic+" is open: the operator, sign-ins and hosted assistants can read its messages")
	}
	if policy.Attested {
		warnings = append(warnings, "topic "+topic+" does not require device signatures: while it is open, the operator could forge an operator-attested message")
	}
	return warnings
}

// DescribeChange says in words what a change sets, and what that gives up.
func DescribeChange(change protocol.PolicyChange) string {
	var parts []string
	if change.Open != nil {
		parts = append(parts, map[bool]string{true: "OPEN, so that the operator can read its new messages", false: "sealed"}[*change.Open])
	}
	if change.Attested != nil {
		parts = append(parts, map[bool]string{true: "accept UNSIGNED messages on the operator's word", false: "require device signatures"}[*change.Attested])
	}
	if change.RetentionHours != nil {
		parts = append(parts, fmt.Sprintf("keep items for %d hours", *change.RetentionHours))
	}
	return strings.Join(parts, "; ")
}
