package host

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/leak"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/ipc"
)

// following is why a session has its topics.
type following struct {
	mu      sync.Mutex // guards the fields below; taken before the host's lock
	chosen  []string
	granted map[string]bus.Tie
}

// subscribed returns the session's topics, if it has any yet, and the roster by which the owner's were added.
func (s *session) subscribed() ([]string, *roster.Roster) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	return s.topics, s.grantedBy
}

// subscribe returns the session's topics, whose later items are unread for it from now on: its own and the owner's.
func (s *session) subscribe(ctx context.Context) ([]string, error) {
	h := s.host
	topics, by := s.subscribed()
	if by == h.device.Roster() {
		return topics, nil
	}
	if topics == nil {
		if err := h.bus.Sync(ctx); err != nil {
			return nil, err
		}
	}
	return s.resubscribe(func(*following) error { return nil })
}

// regrant brings a session that is subscribed up to date with the owner's rules.
func (s *session) regrant(ctx context.Context) (err error) {
	if topics, _ := s.subscribed(); topics != nil {
		_, err = s.subscribe(ctx)
	}
	return err
}

// resubscribe works the session's topics out again, after a change to them.
func (s *session) resubscribe(change func(*following) error) (topics []string, err error) {
	h, f := s.host, &s.following
	f.mu.Lock()
	defer f.mu.Unlock()
	earlier, _ := s.subscribed()
	by := h.device.Roster()
	if _, err := h.device.Rules(); err != nil {
		by = nil // their key may still be on its way, so the next call looks again
	}
	if f.granted, err = h.bus.Grant(s.name()); err == nil && earlier == nil {
		f.chosen, err = h.bus.Subscribe(s.name(), s.hello.Topics)
	}
	if err == nil {
		err = change(f)
	}
	if err != nil {
		return nil, err
	}
	topics = slices.AppendSeq(append([]string{}, f.chosen...), maps.Keys(f.granted))
	slices.Sort(topics)
	topics = slices.Compact(topics)
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.topics, s.grantedBy = topics, by; earlier == nil {
		s.resumeBus()
	}
	return topics, nil
}

// follow adds a topic to the session's.
func (s *session) follow(ctx context.Context, topic string) error {
	topics, err := s.subscribe(ctx)
	if err != nil || slices.Contains(topics, topic) {
		return err
	}
	_, err = s.resubscribe(func(f *following) error {
		chosen, err := s.host.choose(topic, f.chosen)
		if err == nil {
			f.chosen = chosen
			_, err = s.host.bus.Subscribe(s.name(), []string{topic})
		}
		return err
	})
	return cmp.Or(err, s.reannounce(ctx))
}

// choose returns a session's own topics with one more, or why it cannot have that.
func (h *Host) choose(topic string, chosen []string) ([]string, error) {
	chosen, err := bus.ParseTopics(append([]string{topic}, chosen...)...)
	// The session announces its topics, so a name that the secret check refuses would keep it off the bus.
	return chosen, cmp.Or(err, h.device.Screen(leak.Check("the topic's name", topic)), h.bus.Admit(topic))
}

// leave takes a topic from every connection that has the session's name.
func (s *session) leave(ctx context.Context, topic string) error {
	h := s.host
	if err := h.bus.Leave(s.name(), topic); err != nil {
		return err
	}
	h.mu.Lock()
	namesakes := slices.DeleteFunc(h.named(s.name()), func(other *session) bool { return other.topics == nil })
	h.mu.Unlock()
	for _, other := range namesakes {
		_, err := other.resubscribe(func(f *following) error {
			f.chosen = slices.DeleteFunc(slices.Clone(f.chosen), func(chosen string) bool { return chosen == topic })
			return nil
		})
		if err != nil {
			return err
		}
	}
	return s.reannounce(ctx)
}

// reannounce tells the bus of any change to the topics of the session's name, if that is present.
func (s *session) reannounce(ctx context.Context) error {
	h := s.host
	h.mu.Lock()
	r := h.roles[s.name()]
	present := r != nil && len(r.sessions) > 0
	h.mu.Unlock()
	if !present {
		return nil
	}
	return h.announce(ctx, s.name(), r)
}

// regrantAll is regrant for every session, so that an editor gets a new topic's pushes without making a call.
func (h *Host) regrantAll(ctx context.Context) error {
	h.mu.Lock()
	sessions := slices.Collect(maps.Keys(h.sessions))
	h.mu.Unlock()
	for _, s := range sessions {
		if err := s.regrant(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) subscriptions(ctx context.Context, want ipc.Subscribe) (list ipc.Subscriptions, err error) {
	follow, followErr := bus.ParseTopics(want.Follow...)
	leave, leaveErr := bus.ParseTopics(want.Leave...)
	if err = cmp.Or(followErr, leaveErr); err == nil {
		err = s.ready(ctx)
	}
	if err == nil && dryrun.On(ctx) {
		return list, s.rehearseSubscriptions(follow, leave)
	} else if err == nil {
		_, err = s.subscribe(ctx)
	}
	for i := 0; i < len(leave) && err == nil; i++ {
		err = s.leave(ctx, leave[i])
	}
	for i := 0; i < len(follow) && err == nil; i++ {
		err = s.follow(ctx, follow[i])
	}
	if err != nil {
		return list, err
	}
	s.following.mu.Lock()
	defer s.following.mu.Unlock()
	topics, _ := s.subscribed()
	list.Subscriptions = make([]bus.Subscription, len(topics))
	for i, topic := range topics {
		list.Subscriptions[i] = bus.Subscription{Topic: topic, Tie: cmp.Or(s.following.granted[topic], bus.Chosen)}
	}
	return list, nil
}

// rehearseSubscriptions makes the checks of leave and follow, on a copy of the session's topics.
func (s *session) rehearseSubscriptions(follow, leave []string) error {
	h := s.host
	chosen, granted, err := h.bus.Following(s.name())
	s.following.mu.Lock()
	if topics, _ := s.subscribed(); topics != nil {
		chosen = s.following.chosen
	} else if len(s.hello.Topics) > 0 {
		chosen = s.hello.Topics
	}
	s.following.mu.Unlock()
	for _, topic := range leave {
		err = cmp.Or(err, h.bus.CheckLeave(topic))
	}
	chosen = slices.DeleteFunc(slices.Clone(chosen), func(topic string) bool { return slices.Contains(leave, topic) })
	for i := 0; i < len(follow) && err == nil; i++ {
		if !slices.Contains(chosen, follow[i]) && !slices.Contains(granted, follow[i]) {
			chosen, err = h.choose(follow[i], chosen)
		}
	}
	return err
}
