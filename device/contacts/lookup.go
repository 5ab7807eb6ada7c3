package contacts

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/leak"
	"github.com/airdress/airdress/internal/protocol"
)

// What lookups mean for the contacts. The device makes them itself, so its own operator has no say in whose key it pins.

// confirm takes a lookup that found this peer.
func (p *peer) confirm(f *found, now protocol.Time) {
	if p.learn(f.Profile); p.Claimed == f.Handle { // or else the listing is older than what the peer has told us
		if p.Handle, p.HandleProof = f.Handle, f.proof; p.Lost == f.Handle && !p.Stopped {
			p.Lost = ""
		}
	}
	p.LookedUp, p.LastSeen = now, max(p.LastSeen, f.lastSeen)
}

func (c *Contacts) lookUpText(ctx context.Context, text string) (*found, error) {
	handle, err := contact.ParseHandle(text)
	if err = cmp.Or(c.member.Screen(leak.Check("the handle", text)), err); err != nil {
		return nil, err
	}
	return c.lookUp(ctx, handle)
}

// lookUp resolves a handle, and holds the contacts that have or claim it to the answer.
func (c *Contacts) lookUp(ctx context.Context, handle contact.Handle) (*found, error) {
	r, err := newResolver(c.own().Network)
	if err != nil {
		return nil, err
	}
	f, failure := r.resolve(ctx, handle, c.member.Now())
	if ctx.Err() != nil && !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, ctx.Err()
	}
	for _, p := range c.all() {
		if p.Claimed == handle {
			// What was seen counts also in a dry run.
			err = errors.Join(err, c.change(context.Background(), p.DID, func(e *edit) error {
				e.weigh(handle, f, failure)
				return nil
			}))
		}
	}
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	if p := c.peer(f.DID); p != nil && p.Claimed != handle && protocol.At(f.SignedAt) <= p.SignedAt {
		return nil, fault.New(fault.Unverified, "%s is served with an older profile than %s has signed since", handle, f.DID).WithHint("`airdress contacts ls` shows its present handle")
	}
	return f, nil
}

// weigh takes the outcome of a lookup. f comes with a failure if the domain's TXT record disagrees with its operator.
func (e *edit) weigh(handle contact.Handle, f *found, failure error) {
	switch e.LookedUp, e.ClaimedAt = e.now, cmp.Or(e.ClaimedAt, e.now); {
	case e.Claimed != handle || f == nil:
	case f.DID == e.DID && failure == nil:
		e.confirm(f, e.now)
	case e.Handle == handle && e.Lasting:
		e.Lost, e.Handle, e.HandleProof, e.Stopped, e.Offer = handle, "", "", e.Line != nil, nil
	case e.Handle == handle || !e.Lasting && !e.Offer.invited():
		e.Offer = nil // an impostor is not worth the owner's time
	}
}

func (o *offer) invited() bool { return o != nil && o.Invited }

// keepLookingUp confirms the handles that peers claim, and now and then that no key has changed. They choose the hosts, so it goes at a pace of its own.
func (c *Contacts) keepLookingUp(life context.Context) {
	const burst = 2 * contact.MaxKnocks
	pace := rate.NewLimiter(rate.Every(2*time.Second), burst)
	for {
		soonest := time.Hour // timers stand still while a machine sleeps
		for _, p := range c.all() {
			pause := contact.HandleRecheck
			if p.unconfirmed() {
				// A rename can reach us a moment before it is served, so tries start a second apart and thin out.
				pause = min(max(time.Second, p.LookedUp.Sub(p.ClaimedAt)), time.Hour)
			} else if p.Handle == "" || p.Line == nil {
				continue
			}
			if wait := p.LookedUp.Add(pause).Sub(c.member.Now()); wait > 0 {
				soonest = min(soonest, wait)
			} else if pace.Wait(life) == nil {
				ctx, cancel := context.WithTimeout(life, lookupTimeout)
				_, err := c.lookUp(ctx, p.Claimed)
				cancel()
				c.member.Log().Debug("a contact's handle was looked up", "handle", p.Claimed, "error", err)
				soonest = min(soonest, time.Second)
			}
		}
		select {
		case <-time.After(soonest):
		case <-c.lookupDue:
		case <-life.Done():
			return
		}
	}
}

// refresh looks up the contacts' handles, for when they were last seen and in case a key has changed. A slow domain is passed over.
func (c *Contacts) refresh(ctx context.Context) {
	const patience, rest, atOnce = 3 * time.Second, time.Minute, 16
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var lookups errgroup.Group
	lookups.SetLimit(atOnce)
	for _, p := range c.all() {
		if p.Handle != "" && p.Line != nil && c.member.Now().Sub(p.LookedUp) >= rest && ctx.Err() == nil {
			lookups.Go(func() error {
				_, err := c.lookUp(ctx, p.Handle)
				return err
			})
		}
	}
	_ = lookups.Wait() // each contact keeps what was known
}

// Network returns how lookups reach the network.
func (c *Contacts) Network() contact.Network { return c.own().Network }

// SetNetwork replaces that.
func (c *Contacts) SetNetwork(ctx context.Context, network contact.Network) error {
	if _, err := newResolver(network); err != nil {
		return err
	}
	return c.changeSelf(ctx, func(e *edit) error {
		e.self.Network = network
		return nil
	})
}
