package host

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

// keeper renews one claim for as long as an editor that holds it is connected. The host's lock guards it.
type keeper struct {
	held   ipc.Holding
	lease  *bus.Lease
	writer replica.Writer
	timer  *time.Timer
}

func (k *keeper) holding() replica.Holding {
	return replica.Holding{Topic: k.held.Topic, Name: k.held.Name, Token: k.held.Token}
}

// holders returns the connected editors of a session that hold a lease. It needs h.mu.
func (h *Host) holders(name string, lease *bus.Lease) (holders []*session) {
	if r := h.roles[name]; r != nil {
		for _, s := range r.sessions {
			if _, connected := h.sessions[s]; connected && !s.hello.Detached && lease.HeldBy(s.taker) {
				holders = append(holders, s)
			}
		}
	}
	return holders
}

// watchClaims follows what a topic's new items do to this device's claims.
func (h *Host) watchClaims(items []bus.Item) {
	for i := range items {
		item := &items[i]
		if item.Kind != bus.KindClaim && item.Kind != bus.KindHandoff {
			continue
		}
		name, own := ipc.ClaimName{Topic: item.Topic, Name: item.Name}, item.From.Device == h.device.ID()
		h.mu.Lock()
		if k := h.keepers[name]; k != nil && k.held.Token < item.Seq {
			// A release by another device is the owner's, and a claim by anybody else means
			// that the lease ran out. Whether it was taken again is seen below.
			if item.Action != bus.Claimed {
				h.drop(k, !own)
			} else if !own || item.FromSession != k.writer.Name {
				h.drop(k, true)
			}
		}
		h.mu.Unlock()
		if item.Kind == bus.KindHandoff && item.To.Device == h.device.ID() {
			h.keep(name, item.To.Name)
		} else if own && item.Action == bus.Claimed {
			h.keep(name, item.FromSession)
		}
	}
}

// keep sets the time of a claim's next renewal, if an editor of the session holds it.
func (h *Host) keep(name ipc.ClaimName, session string) {
	lease, _ := h.bus.Lease(name.Topic, name.Name) // a vault that fails stops the host
	now := h.device.OperatorNow()
	h.mu.Lock()
	defer h.mu.Unlock()
	holders, k := h.holders(session, lease), h.keepers[name]
	if k != nil && lease != nil && (k.held.Token < lease.Token || k.held.Token == lease.Token && k.lease.Handed && !lease.Handed) {
		h.drop(k, false)
		h.tellOfLoss(k, lease)
		k = nil
	}
	if len(holders) == 0 || !lease.Live(now) || h.life.Err() != nil || k != nil && k.held.Token > lease.Token {
		return
	}
	held := ipc.Holding{ClaimName: name, Token: lease.Token}
	if k != nil {
		k.timer.Stop()
	} else if lease.Handed {
		for _, s := range holders {
			s.notify(ipc.PushHanded, held)
		}
	}
	k = &keeper{held: held, lease: lease, writer: holders[0].writer(protocol.ID{})}
	k.timer = time.AfterFunc(lease.Expires.Sub(now)-lease.Term()*2/3, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.keepers[name] == k {
			h.running.Go(func() { h.prolong(k) })
		}
	})
	h.keepers[name] = k
}

// drop stops keeping a claim, and tells its editors if they did not give it up. It needs h.mu.
func (h *Host) drop(k *keeper, lost bool) {
	if h.keepers[k.held.ClaimName] != k {
		return
	}
	k.timer.Stop()
	delete(h.keepers, k.held.ClaimName)
	if lost {
		h.tellOfLoss(k, nil)
	}
}

// tellOfLoss tells the editors that held a claim, but for any that hold the lease which replaced it. It needs h.mu.
func (h *Host) tellOfLoss(k *keeper, next *bus.Lease) {
	for _, s := range h.holders(k.writer.Name, k.lease) {
		if !next.HeldBy(s.taker) {
			s.lose(k.held)
		}
	}
}

// lose needs the host's lock.
func (s *session) lose(held ipc.Holding) {
	const most = 64
	s.lost = append(s.lost[max(0, len(s.lost)+1-most):], held)
	s.notify(ipc.PushLost, held)
	s.nudge()
	a := s.host.attentionOf(s.name())
	if !slices.Contains(a.lost, held) {
		a.lost = append(a.lost[max(0, len(a.lost)+1-most):], held)
	}
	s.host.nudgeWaiter(s.name())
}

// whileLeased repeats a write until it lands, is refused as stale, or the lease is over. It reports whether it landed.
func (h *Host) whileLeased(k *keeper, write func(context.Context) (replica.Written, error)) (landed bool) {
	// After a sleep the lease is over already, and only the operator can say so.
	ctx, cancel := context.WithTimeout(h.life, max(k.lease.Expires.Sub(h.device.OperatorNow()), time.Second))
	defer cancel()
	h.persist(ctx, func(ctx context.Context) error {
		_, err := write(ctx)
		if landed = err == nil; fault.Is(err, fault.FencingStale) {
			return nil
		}
		return err
	})
	return landed
}

func (h *Host) prolong(k *keeper) {
	h.mu.Lock()
	wanted := len(h.holders(k.writer.Name, k.lease)) > 0
	h.mu.Unlock()
	if wanted && h.whileLeased(k, func(ctx context.Context) (replica.Written, error) { return h.bus.Renew(ctx, k.writer, k.holding(), 0) }) {
		h.keep(k.held.ClaimName, k.writer.Name)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.drop(k, h.life.Err() == nil)
}

// adoptClaims keeps the claims that an arriving session holds, from an earlier
// host or by a hand-off, and tells it of those that it thinks it holds and does not.
func (s *session) adoptClaims() {
	h := s.host
	if s.hello.Detached {
		return
	}
	held, _ := h.bus.Held(s.writer(protocol.ID{})) // a vault that fails stops the host
	for _, claim := range held {
		h.keep(ipc.ClaimName{Topic: claim.Topic, Name: claim.Name}, s.name())
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, thought := range s.hello.Holding {
		if !slices.ContainsFunc(held, func(c bus.Claim) bool {
			return c.Topic == thought.Topic && c.Name == thought.Name && c.Token == thought.Token
		}) {
			s.lose(thought)
		}
	}
}

// releaseClaims releases what a session that has ended held alone. A host that is stopping leaves them for the next.
func (s *session) releaseClaims() {
	h := s.host
	if s.hello.Detached {
		return
	}
	// A claim whose caller was killed may still be on its way.
	h.persist(h.life, h.bus.Sync)
	held, _ := h.bus.Held(s.writer(protocol.ID{})) // a vault that fails stops the host
	var releasing sync.WaitGroup
	defer releasing.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, claim := range held {
		if h.life.Err() == nil && len(h.holders(s.name(), claim.Lease)) == 0 {
			k := &keeper{held: ipc.Holding{ClaimName: ipc.ClaimName{Topic: claim.Topic, Name: claim.Name}, Token: claim.Token}, lease: claim.Lease}
			releasing.Go(func() {
				h.whileLeased(k, func(ctx context.Context) (replica.Written, error) {
					return h.bus.Release(ctx, s.writer(protocol.ID{}), k.holding())
				})
			})
		}
	}
}

func (h *Host) stopKeepers() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, k := range h.keepers {
		h.drop(k, false)
	}
}
