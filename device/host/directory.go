package host

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/ipc"
)

func (s *session) sessions(ctx context.Context, want ipc.Paging) (page ipc.Sessions, err error) {
	room, err := paging.New(want.Limit)
	if err == nil {
		err = s.ready(ctx)
	}
	if err != nil {
		return page, err
	}
	all, err := s.host.bus.Sessions(ctx)
	page.Sessions, page.NextCursor = paging.BySize(room, all, want.Cursor, func(one *bus.Session) (string, int) {
		// A space sorts before every character of a name.
		return one.Name + " " + one.ID.String(), len(one.Name) + len(one.Label) + len(one.Device) + len(strings.Join(one.Topics, `","`))
	})
	own := s.host.bus.SessionID(s.name())
	for i := range page.Sessions {
		page.Sessions[i].You = page.Sessions[i].ID == own
	}
	return page, err
}

func (s *session) listTopics(ctx context.Context, want ipc.Paging) (page ipc.Topics, err error) {
	if err := s.ready(ctx); err != nil {
		return page, err
	}
	names, err := s.host.bus.Topics(ctx)
	if err != nil {
		return page, err
	}
	page.Topics, page.PolicyWarnings = []bus.Topic{}, []string{}
	names, page.NextCursor = paging.BySize(paging.OfList(), names, want.Cursor, func(name *string) (string, int) { return *name, len(*name) })
	for _, name := range names {
		policy, last, err := s.host.bus.Policy(name)
		if err != nil {
			return page, err
		}
		page.Add(name, policy, last)
		added := &page.Topics[len(page.Topics)-1]
		*added = added.RestrictedTo(s.host.bus.Listed(name))
	}
	if rules, _ := s.host.device.Rules(); rules.AllowSecrets {
		page.PolicyWarnings = append(page.PolicyWarnings, "the owner has switched the secret check off")
	}
	return page, nil
}

func (s *session) policy(ctx context.Context, want ipc.SetPolicy) (result ipc.Policy, err error) {
	change, err := want.Change()
	if err != nil {
		return result, err
	}
	topic, err := s.readTopic(ctx, want.Topic)
	if err != nil {
		return result, err
	}
	policy, last, err := s.host.bus.Policy(topic)
	result = ipc.Policy{Topic: bus.ShowTopic(topic, policy, last), PolicyWarnings: bus.Warnings(topic, policy), Pending: change != protocol.PolicyChange{}}
	if result.Topic = result.RestrictedTo(s.host.bus.Listed(topic)); result.Visibility == bus.Restricted && change.Open != nil && *change.Open {
		return result, roster.ErrNeverOpen
	}
	if err == nil && result.Pending {
		result.Code, err = s.host.device.AskForPolicy(ctx, topic, change)
	}
	return result, err
}

// keepTidy prunes what has passed its retention, and renews the announcements that would.
func (h *Host) keepTidy() {
	const period = 10 * time.Minute
	for ticks := time.Tick(period); ; {
		changed := h.device.Changed()
		if h.device.Connected() && h.device.Standing().Good() {
			ctx, cancel := context.WithTimeout(h.life, period)
			if err := h.tidy(ctx); err != nil {
				h.device.Log().Debug("tidying failed", "error", err)
			}
			cancel()
		}
		select {
		case <-changed:
		case <-ticks:
		case <-h.life.Done():
			return
		}
	}
}

func (h *Host) tidy(ctx context.Context) error {
	if err := h.regrantAll(ctx); err != nil {
		return err
	}
	h.mu.Lock()
	roles := maps.Clone(h.roles)
	maps.DeleteFunc(roles, func(_ string, r *role) bool { return len(r.sessions) == 0 })
	h.mu.Unlock()
	for name, r := range roles {
		if err := h.announce(ctx, name, r); err != nil {
			return err
		}
	}
	w := replica.Writer{Name: "host", Label: h.device.Card().Label}
	if err := h.bus.Prune(ctx, w); err != nil || !h.hasBusKeys() {
		return err
	}
	return h.bus.Sweep(ctx, w)
}
