package host

import (
	"context"
	"slices"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/ipc"
)

// attention is what hooks have shown to a session's name. It lasts as long as the host; none of it marks anything as read.
type attention struct {
	// shown holds the last position shown of each topic, for the items that concern the session and for the rest.
	letters, rest, chat pushes
	lost                []ipc.Holding
	// waiter is the one hook that waits. A later one replaces it.
	waiter *session
	// heard holds the last message for it from each other session, by name.
	heard map[string]link
}

// link is a message's place in a chain of agents answering agents.
type link struct {
	hops int
	at   time.Time
}

// attentionOf needs h.mu.
func (h *Host) attentionOf(name string) *attention {
	if h.attention[name] == nil {
		h.attention[name] = &attention{letters: pushes{}, rest: pushes{}, chat: pushes{}, heard: map[string]link{}}
	}
	return h.attention[name]
}

// watchChains notes which messages were for this device's sessions.
func (h *Host) watchChains(items []bus.Item) {
	for i := range items {
		item := &items[i]
		if item.Kind != bus.KindMessage || item.To.Name == "" && item.Mentions == nil {
			continue
		}
		h.mu.Lock()
		for name := range h.roles {
			if replica.Concerns(item, h.bus.Address(name)) {
				h.attentionOf(name).heard[item.FromSession] = link{hops: item.Hops, at: item.SentAt}
			}
		}
		h.mu.Unlock()
	}
}

// chain sets the hops of a message to a session that has just written to this one, even if it is not posted as a reply.
func (s *session) chain(p *bus.Payload) {
	names := bus.Mentions(p.Content)
	if p.To.Name != "" {
		names = append(names, p.To.Name)
	}
	if p.Kind != bus.KindMessage || names == nil {
		return
	}
	h := s.host
	now := h.device.OperatorNow().UTC()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, name := range names {
		if last := h.attentionOf(s.name()).heard[name]; now.Sub(last.at) < bus.ChainPause {
			p.Hops = max(p.Hops, bus.NextHop(last.hops))
		}
	}
}

// brakeChat marks the messages of agents that have gone on without the owner for too long. It needs h.mu.
func (h *Host) brakeChat(messages []transcript.Message) {
	for i := range messages {
		m := &messages[i]
		if last := h.chatter[m.Conversation]; !m.FromOwner() && m.At.Sub(last.at) < bus.ChainPause {
			m.Hops = bus.NextHop(last.hops)
		}
		h.chatter[m.Conversation] = link{hops: m.Hops, at: m.At}
	}
}

// notices returns the mail that no hook has shown yet.
func (s *session) notices(ctx context.Context, want ipc.Notices) (found ipc.Noticed, err error) {
	h := s.host
	h.mu.Lock()
	a := h.attentionOf(s.name())
	if want.Again {
		a.letters, a.rest, a.chat = pushes{}, pushes{}, pushes{}
	}
	if want.WaitSeconds > 0 {
		if a.waiter != nil {
			a.waiter.nudge()
		}
		a.waiter = s
	}
	h.mu.Unlock()
	for timeout := time.After(want.Wait()); ; {
		var changed <-chan struct{}
		nudged := s.nudges()
		if h.hasBusKeys() {
			if _, changed, err = h.bus.Unread(replica.Inbox{Session: s.name()}, true); err != nil {
				return found, err
			}
		}
		var done bool
		if found, done, err = s.unshown(a, want); done || err != nil {
			return found, err
		}
		select {
		case <-changed:
		case <-nudged:
		case <-timeout:
			return found, nil
		case <-ctx.Done():
			return found, ctx.Err()
		}
	}
}

// unshown counts what it returns as shown. It reports whether the call should return.
func (s *session) unshown(a *attention, want ipc.Notices) (found ipc.Noticed, done bool, err error) {
	h := s.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if want.WaitSeconds > 0 && a.waiter != s {
		return ipc.Noticed{Replaced: true}, true, nil
	}
	parts := map[replica.Part]pushes{replica.Letters: a.letters, replica.Rest: a.rest}
	for _, part := range []replica.Part{replica.Letters, replica.Rest} {
		if !h.hasBusKeys() || want.Waking && part == replica.Rest {
			break
		}
		page, err := h.bus.PeekUnread(replica.Inbox{Session: s.name(), Part: part}, parts[part])
		if err != nil {
			return found, true, err
		}
		for _, item := range page.Items {
			if parts[part][item.Topic] = item.Seq; item.IsMail() && (!want.Waking || !bus.Braked(item.Hops)) {
				found.Items = append(found.Items, item)
			}
		}
	}
	if s.hello.PushChat {
		page, err := h.chat.PeekUnread(s.name(), a.chat.conversations())
		if err != nil {
			return found, true, err
		}
		for _, m := range page.Messages {
			if a.chat[m.Conversation.String()] = m.Seq; m.FromOwner() || !want.Waking {
				found.Messages = append(found.Messages, m)
			}
		}
	}
	found.Lost, a.lost = a.lost, nil
	attended := slices.ContainsFunc(h.named(s.name()), func(other *session) bool { return !other.hello.Detached })
	return found, len(found.Items)+len(found.Messages)+len(found.Lost) > 0 || want.WaitSeconds == 0 || !attended, nil
}

// named returns the connections that have a name. It needs h.mu.
func (h *Host) named(name string) (found []*session) {
	for s := range h.sessions {
		if s.name() == name {
			found = append(found, s)
		}
	}
	return found
}

// nudgeWaiter has the waiting hook of a name look again. It needs h.mu.
func (h *Host) nudgeWaiter(name string) {
	if a := h.attention[name]; a != nil && a.waiter != nil {
		a.waiter.nudge()
	}
}
