package contacts

import (
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/protocol"
)

// brake bounds the turns of the owner's models that a contact can start. It is the
// bus's brake with a share for each day, because a contact could pause on purpose.
type brake struct {
	_ struct{} `cbor:",toarray"`
	// Hops is that of the last message, which was stored at Last.
	Hops int
	Last protocol.Time
	// Wakes counts the contact's messages that were not braked, in the day that began at Day.
	Wakes int
	Day   protocol.Time
}

// next returns the hops of a message that is stored now.
func (b *brake) next(now protocol.Time, own bool) int {
	if b.Hops = bus.NextHop(b.Hops); now.Sub(b.Last) >= bus.ChainPause {
		b.Hops = 0
	}
	if b.Last = now; now.Sub(b.Day) >= 24*time.Hour {
		b.Wakes, b.Day = 0, now
	}
	switch {
	case own || bus.Braked(b.Hops):
	case b.Wakes >= contact.MaxWakesADay:
		return bus.MaxHops
	default:
		b.Wakes++
	}
	return b.Hops
}
