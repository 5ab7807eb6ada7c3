package operator

import (
	"cmp"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Limits bounds what clients may use of an operator. A zero field is the protocol's default.
type Limits struct {
	// Connections and Strangers are of the whole operator. Strangers have not yet said who they are.
	Connections, Strangers int
	// LookupRate and KnockRate are what anyone at all may ask of it in a second.
	LookupRate, KnockRate int
	// The rest are of one airdress. Rates are calls and items a second.
	AirdressConnections   int
	DeviceRate, GuestRate int
	StorageBytes          int64
}

func (l Limits) orDefault() Limits {
	return Limits{
		Connections: cmp.Or(l.Connections, protocol.MaxConnections), Strangers: cmp.Or(l.Strangers, protocol.MaxStrangers),
		LookupRate: cmp.Or(l.LookupRate, contact.MaxLookupRate), KnockRate: cmp.Or(l.KnockRate, contact.MaxKnockRate),
		AirdressConnections: cmp.Or(l.AirdressConnections, protocol.MaxAirdressConnections),
		DeviceRate:          cmp.Or(l.DeviceRate, protocol.MaxDeviceRate), GuestRate: cmp.Or(l.GuestRate, protocol.MaxGuestRate),
		StorageBytes: cmp.Or(l.StorageBytes, protocol.MaxStorage),
	}
}

// gauge counts what is in use.
type gauge struct{ atomic.Int64 }

// enter counts one more, unless that would pass the limit.
func (g *gauge) enter(limit int) bool {
	if g.Add(1) <= int64(limit) {
		return true
	}
	g.leave()
	return false
}

func (g *gauge) leave() { g.Add(-1) }

func newLimiter(perSecond int) *rate.Limiter {
	const burstSeconds = 5
	return rate.NewLimiter(rate.Limit(perSecond), max(burstSeconds*perSecond, protocol.MaxBatch))
}

// pay counts some calls or items against a caller's rate. Each device has its own, so that none can lock a phone out.
func (c call) pay(count int) error {
	limiter, perSecond := c.room.guests, c.limits.GuestRate
	if c.roster.Device(c.device) != nil || c.roster.IsRoot(c.device) {
		if perSecond = c.limits.DeviceRate; c.room.devices[c.device] == nil {
			c.room.devices[c.device] = newLimiter(perSecond)
		}
		limiter = c.room.devices[c.device]
	}
	if !limiter.AllowN(time.Now(), count) {
		return fault.New(fault.LimitReached, "this caller is past its limit of %d calls and items a second", perSecond).WithHint("wait a moment")
	}
	return nil
}

// checkStorage refuses more content in an airdress that is full. What frees space, or removes a device, is always taken.
func (s *space) checkStorage(h *protocol.Header, size int) error {
	content := h.Kind == protocol.KindChat || h.Log.Kind() == protocol.TopicKind && (h.Act == nil || h.Does(protocol.Put) || h.Does(protocol.Claim))
	if limit := s.limits.StorageBytes; content && *s.stored+int64(size) > limit {
		return fault.New(fault.LimitReached, "the airdress has used its %d MiB of storage", limit>>20).
			WithHint("shorten a topic's retention, or raise the operator's --storage-limit")
	}
	return nil
}
