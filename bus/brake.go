package bus

import (
	"fmt"
	"time"
)

// Agents that answer each other can go on for ever. A message counts the hops
// before it in such a chain, and past a limit it is delivered but wakes nobody.
const (
	// MaxHops is the first that wakes nobody.
	MaxHops = 12
	// ChainPause is the silence after which an answer starts a new chain.
	ChainPause = 10 * time.Minute
)

// NextHop returns the hops of an answer. Counting stops just past the limit.
func NextHop(hops int) int { return min(hops, MaxHops) + 1 }

// Braked reports whether a message with so many hops wakes nobody.
func Braked(hops int) bool { return hops >= MaxHops }

// BrakeAlert returns what the owner is told of an item, if it is the first of its chain to be braked.
func BrakeAlert(item *Item) (alert string, due bool) {
	if item.Kind != KindMessage || item.Hops != MaxHops {
		return "", false
	}
	return fmt.Sprintf("session %s on %q and others have answered each other %d times in a row in %s, up to %s; they wake each other no more until they pause for %v",
		item.FromSession, item.FromDevice, MaxHops, item.Topic, item.SentAt.Format(time.RFC3339), ChainPause), true
}

// IsMail reports whether an item is worth a model's attention. Claims and state are there when it asks.
func (it *Item) IsMail() bool {
	return it.Kind == KindMessage || it.Kind == KindHandoff || it.Kind == KindPolicy || it.Kind == KindTeam
}
