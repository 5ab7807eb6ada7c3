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
	// letters is for the items that concern the session, and rest for the others of its topics.
	letters, rest, chat, airc progress
	lost                      []ipc.Holding
	// restore is the last incarnation that it was told of.
	restore uint64
	// waiter is the one hook that waits. A later one replaces it.
	waiter *session
	// heard holds the last message for it from each other session, by name, and woke the last from any that woke it.
	heard map[string]link
	woke  link
}

// progress is how far hooks have come in each topic or conversation.
type progress struct {
	// Everything has been shown up to shown, and what wakes a session up to woken.
	shown, woken pushes
}

// from returns the positions after which a hook looks.
func (p progress) from(waking bool) pushes {
	if waking {
		return p.woken
	}
	return p.shown
}

// pass moves over one message, and reports whether the hook shows it.
func (p progress) pass(log string, seq uint64, wakes, waking bool) bool {
	due := wakes && seq > p.woken[log] || !wakes && !waking
	if p.woken[log] = max(p.woken[log], seq); !waking {
		p.shown[log] = seq
	}
	return due
}

func (a *attention) forget() {
	for _, p := range []*progress{&a.letters, &a.rest, &a.chat, &a.airc} {
		*p = progress{shown: pushes{}, woken: pushes{}}
	}
}

// link is a message's place in a chain of agents answering agents.
type link struct {
	hops int
	at   time.Time
}

// attentionOf needs h.mu.
func (h *Host) attentionOf(name string) *attention {
	if h.attention[name] == nil {
		h.attention[name] = &attention{heard: map[string]link{}}
		h.attention[name].forget()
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
				a, last := h.attentionOf(name), link{hops: item.Hops, at: item.SentAt}
				if a.heard[item.FromSession] = last; !bus.Braked(item.Hops) {
					a.woke = last
				}
			}
		}
		h.mu.Unlock()
	}
}

// chain sets the hops of a message to a session that has just written to this one, even if it is not posted as a reply.
// A message to any other session follows on from what last woke this one, since a loop may be a ring.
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
	a := h.attentionOf(s.name())
	for _, name := range names {
		if last := a.heard[name]; now.Sub(last.at) < bus.ChainPause {
			p.Hops = max(p.Hops, bus.NextHop(last.hops))
		}
	}
	if p.Hops == 0 && now.Sub(a.woke.at) < bus.ChainPause {
		p.Hops = bus.NextHop(a.woke.hops)
	}
}

// brakeChat marks the messages of agents that have gone on without the owner for too long. It needs h.mu.
func (h *Host) brakeChat(messages []transcript.Message) {
	for i := range messages {
		m := &messages[i]
		if m.Contact != "" {
			continue // it was marked as it was stored
		}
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
		a.forget()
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
	if h.hasBusKeys() {
		found.Items, err = s.unshownItems(replica.Letters, a.letters, want.Waking)
		if err == nil && !want.Waking {
			var rest []bus.Item
			rest, err = s.unshownItems(replica.Rest, a.rest, false)
			found.Items = append(found.Items, rest...)
		}
	}
	if err == nil && s.hello.PushChat {
		found.Messages, err = s.unshownChat(a.chat, want.Waking)
	}
	if err == nil && s.hello.PushAIRC {
		found.AIRC, err = s.unshownAIRC(a.airc, want.Waking)
	}
	if err != nil {
		return found, true, err
	}
	found.Lost, a.lost = a.lost, nil
	attended := slices.ContainsFunc(h.named(s.name()), func(other *session) bool { return !other.hello.Detached })
	return found, len(found.Items)+len(found.Messages)+len(found.AIRC)+len(found.Lost) > 0 || want.WaitSeconds == 0 || !attended, nil
}

// unshownItems returns the first page of a part of the inbox that has anything to show. It needs h.mu.
func (s *session) unshownItems(part replica.Part, p progress, waking bool) (items []bus.Item, err error) {
	for more := true; more && items == nil && err == nil; {
		var page bus.Page
		page, err = s.host.bus.PeekUnread(replica.Inbox{Session: s.name(), Part: part}, p.from(waking))
		for _, item := range page.Items {
			if p.pass(item.Topic, item.Seq, !bus.Braked(item.Hops), waking) && item.IsMail() {
				items = append(items, item)
			}
		}
		more = page.More && len(page.Items) > 0
	}
	return items, err
}

// unshownChat is unshownItems for chat, in which only the owner and contacts wake a session.
func (s *session) unshownChat(p progress, waking bool) (messages []transcript.Message, err error) {
	for more := true; more && messages == nil && err == nil; {
		var page transcript.Page
		page, err = s.host.chat.PeekUnread(s.name(), p.from(waking).conversations())
		for _, m := range page.Messages {
			wakes := m.FromOwner() || m.FromRole == transcript.ContactRole && !bus.Braked(m.Hops)
			if p.pass(m.Conversation.String(), m.Seq, wakes, waking) {
				messages = append(messages, m)
			}
		}
		more = len(page.Messages) > 0
	}
	return messages, err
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
