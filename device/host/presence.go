package host

import (
	"context"
	"slices"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

const (
	// retryPause is the longest that background work waits before it tries again.
	retryPause = 5 * time.Second
	// announcementLife is well within retention, so that a device that joins later finds every present session.
	announcementLife = protocol.DefaultRetention / 3
)

// role is a session's name on this device. The connections that share it are listed as one.
type role struct {
	// announcing is held from deciding what to tell the bus until it is told, and guards told.
	announcing chan struct{}
	told       presence
	toldAt     protocol.Time
	// toldIn is the operator's incarnation at the time.
	toldIn uint64
	// sessions is those that are present, oldest first. The host's lock guards it.
	sessions []*session
}

type presence struct {
	present bool
	label   string
	topics  []string
}

// join subscribes the session, and only then tells the bus that it is present. A dry run does neither.
func (s *session) join(ctx context.Context) error {
	if s.listed.Load() {
		return nil
	} else if dryrun.On(ctx) {
		return s.host.bus.Sync(ctx)
	}
	if _, err := s.subscribe(ctx); err != nil {
		return err
	}
	h := s.host
	h.mu.Lock()
	r := h.roles[s.name()]
	if r == nil {
		r = &role{announcing: make(chan struct{}, 1)}
		h.roles[s.name()] = r
	}
	arriving := !s.present
	if arriving {
		s.present, s.taker, r.sessions = true, h.bus.Taker(s.writer(protocol.ID{})), append(r.sessions, s)
	}
	h.mu.Unlock()
	if arriving {
		s.adoptClaims()
	}
	if err := h.announce(ctx, s.name(), r); err != nil {
		return err
	}
	s.listed.Store(true)
	return nil
}

func (s *session) joinWhenPossible() { s.host.persist(s.life, s.join) }

// depart takes a closed session off the bus.
func (s *session) depart() {
	h := s.host
	h.mu.Lock()
	r := h.roles[s.name()]
	r.sessions = slices.DeleteFunc(r.sessions, func(other *session) bool { return other == s })
	h.mu.Unlock()
	if err := h.bus.Shelve(s.name()); err != nil {
		h.device.Log().Debug("storing a mailbox failed", "error", err)
	}
	h.persist(h.life, func(ctx context.Context) error { return h.announce(ctx, s.name(), r) })
}

// persist repeats work until it succeeds or ctx ends.
func (h *Host) persist(ctx context.Context, work func(context.Context) error) {
	for ctx.Err() == nil {
		changed := h.device.Changed()
		err := work(ctx)
		if err == nil {
			return
		}
		h.device.Log().Debug("will try again", "error", err)
		select {
		case <-changed:
		case <-time.After(retryPause):
		case <-ctx.Done():
		}
	}
}

// announce tells the bus what has changed about a role, if anything.
func (h *Host) announce(ctx context.Context, name string, r *role) error {
	select {
	case r.announcing <- struct{}{}:
		defer func() { <-r.announcing }()
	case <-ctx.Done():
		return fault.New(fault.Unreachable, "the operator did not answer in time")
	}
	now := presence{label: r.told.label}
	h.mu.Lock()
	for _, s := range slices.Backward(r.sessions) {
		now = presence{present: true, label: s.hello.Label, topics: append(now.topics, s.topics...)}
	}
	h.mu.Unlock()
	slices.Sort(now.topics)
	now.topics = slices.Compact(now.topics)
	now.topics = now.topics[:min(len(now.topics), bus.MaxSubscriptions)]
	incarnation := h.device.Incarnation()
	fresh := !now.present || h.device.Now().Sub(r.toldAt) < announcementLife && r.toldIn == incarnation
	if fresh && now.present == r.told.present && now.label == r.told.label && slices.Equal(now.topics, r.told.topics) {
		return nil
	}
	// A failed announcement may have landed, so whatever comes next must be told.
	r.told = presence{present: true, label: now.label, topics: []string{""}}
	if err := h.bus.Announce(ctx, replica.Writer{Name: name, Label: now.label}, now.topics, now.present); err != nil {
		return err
	}
	r.told, r.toldAt, r.toldIn = now, h.device.Now(), incarnation
	return nil
}
