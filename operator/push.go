package operator

import (
	"cmp"
	"crypto/x509"
	"errors"
	"sync"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/outbound"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
	"github.com/airdress/airdress/operator/webpush"
)

// DefaultPushContact is a URL that every push service takes, which one on the operator's own name may not be.
const DefaultPushContact = "https://github.com/airdress/airdress"

// Outbound says how an operator reaches the URLs that others name. The zero value is the default.
type Outbound struct {
	Guard outbound.Guard
	// Roots, if set, is trusted in place of the system's certificates.
	Roots *x509.CertPool
	// PushContact is given to push services, and PushRest is the least time between two pushes to one phone.
	PushContact string
	PushRest    time.Duration
}

// pusher wakes phones through their browsers' push services. A push is a hint: one that is due when the operator stops is lost.
type pusher struct {
	webpush.Sender
	rest time.Duration

	mu sync.Mutex // guards busy
	// busy holds the phones that a goroutine is pushing to or resting after, and whether another push is due.
	busy map[pushTarget]bool
}

type pushTarget struct {
	airdress store.Key
	phone    protocol.ID
}

func newPusher(config Outbound) *pusher {
	return &pusher{
		Sender: webpush.Sender{Client: outbound.New(config.Guard, config.Roots), Contact: cmp.Or(config.PushContact, DefaultPushContact)},
		rest:   cmp.Or(config.PushRest, protocol.PushRest), busy: map[pushTarget]bool{},
	}
}

// pushSettings makes the operator's key at its first use.
func (c call) pushSettings(protocol.None) (settings protocol.PushSettings, err error) {
	seed, err := c.q.PushSeed()
	if err == nil && seed == "" {
		if seed, err = webpush.NewSeed(); err == nil {
			err = c.q.OfferPushSeed(seed)
		}
	}
	if err != nil {
		return settings, err
	}
	key, err := pushKey(c.q)
	if err == nil {
		settings.Key = key.Public
		settings.Endpoint, err = c.q.PushEndpoint(c.Key, c.device)
	}
	return settings, err
}

func pushKey(q store.Queries) (webpush.Key, error) {
	seed, err := q.PushSeed()
	if err != nil {
		return webpush.Key{}, err
	}
	return webpush.KeyOf(seed)
}

func (c call) subscribe(endpoint string) (none protocol.None, err error) {
	if endpoint != "" {
		if _, err := c.from.operator.pusher.Client.CheckURL(endpoint); err != nil {
			return none, err
		}
	}
	return none, c.q.SetPushEndpoint(c.Key, c.device, endpoint)
}

// concernPhones notes that a device has left something for the owner, who needs no telling of what a phone did.
func (s *space) concernPhones(by protocol.ID) { s.forPhones = s.forPhones || !s.roster.IsPhone(by) }

// wakePhones makes a push due to each phone of an airdress. It is the sequencer's whole part, and waits for nothing.
func (o *Operator) wakePhones(s *space) {
	p, room := o.pusher, s.room
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, phone := range s.roster.Phones(s.now) {
		to := pushTarget{s.Key, phone}
		if _, running := p.busy[to]; !running {
			o.running.Go(func() { o.keepPushing(to, room) })
		}
		p.busy[to] = true
	}
}

// takeDue reports whether a push is due or owed. If none is, the caller must end.
func (p *pusher) takeDue(to pushTarget, owed bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !owed && !p.busy[to] {
		delete(p.busy, to)
		return false
	}
	p.busy[to] = false
	return true
}

// keepPushing sends one push for all that became due before it, and rests. A failure that may pass is tried again, after longer rests.
func (o *Operator) keepPushing(to pushTarget, room *room) {
	const retries = 4
	for failures := 0; o.pusher.takeDue(to, failures > 0); {
		err := o.push(to, room)
		if err != nil && o.life.Err() == nil {
			o.log.Warn("a push to a phone failed", "error", err)
		}
		if failures++; !fault.Is(err, fault.Unreachable) || failures > retries {
			failures = 0
		}
		select {
		case <-time.After(o.pusher.rest << failures):
		case <-o.life.Done():
			return
		}
	}
}

func (o *Operator) push(to pushTarget, room *room) error {
	endpoint, err := o.store.PushEndpoint(to.airdress, to.phone)
	if err != nil || endpoint == "" || !room.access().standing(to.phone, protocol.At(o.now())).Good() {
		return err
	}
	key, err := pushKey(o.store.Queries)
	if err == nil {
		err = o.pusher.Send(o.life, key, endpoint, o.now())
	}
	if errors.Is(err, webpush.ErrGone) {
		return o.store.Update(func(q store.Queries) error { return q.DropPushEndpoint(to.airdress, to.phone, endpoint) })
	}
	return err
}
