package ipc

import "github.com/airdress/airdress/bus"

// TeamSubscriptions lists the topics that a session follows, after any changes.
const TeamSubscriptions Method[Subscribe, Subscriptions] = "team_subscriptions"

// Subscribe names topics to follow and to leave.
type Subscribe struct {
	Dry
	Follow []string `json:"follow,omitempty"`
	Leave  []string `json:"leave,omitempty"`
}

// Subscriptions is the topics that a session follows, and why.
type Subscriptions struct {
	Subscriptions []bus.Subscription `json:"subscriptions"`
	Mail
}
