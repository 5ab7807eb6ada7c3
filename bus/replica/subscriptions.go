package replica

import (
	"maps"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/vault"
)

// grants returns the owner's subscriptions for this device, but for topics that do not admit it.
func (r *Replica) grants() map[string]bus.Subscription {
	rules, _ := r.member.Rules() // those that cannot be read grant nothing
	granted := rules.Granted(r.member.ID())
	maps.DeleteFunc(granted, func(topic string, _ bus.Subscription) bool { return r.Admit(topic) != nil })
	return granted
}

// left returns the topics that a session's name would follow by default, and has left.
func (r *Replica) left(m *mailbox) ([]string, error) {
	topics, _, err := vault.Get[[]string](r.member.Vault(), vault.Left.Key(m.id[:]))
	return topics, err
}

// Grant makes later items unread for a session in the topics that the owner has it follow, and returns those.
// A name that was in use before a topic was granted misses nothing since.
func (r *Replica) Grant(session string) (ties map[string]bus.Tie, err error) {
	ties = map[string]bus.Tie{}
	if _, flaw := r.member.Rules(); flaw != nil || r.member.Roster().Rules() == nil {
		return ties, nil //nolint:nilerr // rules that cannot be read change nothing, and stop no session
	}
	granted := r.grants()
	return ties, r.withMailbox(session, func(m *mailbox, _ *vault.Batch) error {
		left, err := r.left(m)
		inUse := len(m.places) > 0
		for topic, s := range granted {
			if !s.Tie.Binds() && slices.Contains(left, topic) {
				continue
			}
			from := r.office.heads[topic]
			if inUse {
				from = min(from, s.After)
			}
			if ties[topic] = s.Tie; m.places[topic] == nil {
				m.places[topic] = &place{Read: from, Granted: true, counted: from}
				m.wake()
			}
		}
		maps.DeleteFunc(m.places, func(topic string, p *place) bool { return p.Granted && ties[topic] == "" })
		return err
	})
}

// chosen returns the topics that a session's name has followed of its own accord, or else the default.
func (r *Replica) chosen(m *mailbox) ([]string, error) {
	topics := slices.DeleteFunc(slices.Sorted(maps.Keys(m.places)), func(topic string) bool { return m.places[topic].Granted })
	if len(topics) > 0 {
		return topics[:min(len(topics), bus.MaxSubscriptions)], nil
	}
	left, err := r.left(m)
	if slices.Contains(left, bus.DefaultTopic) {
		return nil, err
	}
	return []string{bus.DefaultTopic}, err
}

// Following returns what Subscribe without topics and Grant would, and changes nothing.
func (r *Replica) Following(session string) (chosen, granted []string, err error) {
	r.office.mu.Lock()
	defer r.office.mu.Unlock()
	m, err := r.office.open(session, false)
	if err != nil {
		return nil, nil, err
	} else if m == nil {
		m = &mailbox{id: r.SessionID(session)}
	}
	left, err := r.left(m)
	for topic, s := range r.grants() {
		if s.Tie.Binds() || !slices.Contains(left, topic) {
			granted = append(granted, topic)
		}
	}
	if err == nil {
		chosen, err = r.chosen(m)
	}
	return chosen, granted, err
}

// CheckLeave refuses to leave a topic that the owner has bound the device's sessions to.
func (r *Replica) CheckLeave(topic string) error {
	if tie := r.grants()[topic].Tie; tie.Binds() {
		return fault.New(fault.Refused, "the owner has made the subscription to topic %s %s", topic, tie).
			WithHint("the owner can end it with `airdress-agent phone topic unsubscribe %s`", topic)
	}
	return nil
}

// Leave has a session's name stop following a topic, if CheckLeave allows.
func (r *Replica) Leave(session, topic string) error {
	if err := r.CheckLeave(topic); err != nil {
		return err
	}
	tie := r.grants()[topic].Tie
	return r.withMailbox(session, func(m *mailbox, b *vault.Batch) error {
		delete(m.places, topic)
		left, err := r.left(m)
		if (tie == bus.Default || topic == bus.DefaultTopic) && !slices.Contains(left, topic) {
			b.Put(vault.Left.Key(m.id[:]), append(left, topic))
		}
		return err
	})
}
