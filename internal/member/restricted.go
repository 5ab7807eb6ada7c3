package member

import (
	"context"
	"errors"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
)

// A restricted topic's items are sealed under the bus's key and the topic's own together. A phone hands
// the topic's key out in a roster entry, and makes a new one whenever those entitled to it change.
// Each key opens the one before, so the roster is all that a device needs to store.

// topicKey is what a device has of one keying. Its key is zero if it was not given it.
type topicKey struct {
	key secret.Key
	past
}

// past is the plaintext of roster.Restriction.Past.
type past struct {
	Topic  string     `cbor:"1,keyasint"`
	Before secret.Key `cbor:"2,keyasint,omitzero"`
}

// wrapping returns the key under which a topic's key travels between this device and another.
func (m *Member) wrapping(device protocol.ID) secret.Key {
	return m.Pairing(device).Derive(protocol.LabelPrefix+"topic key", nil)
}

// learn remembers a keying's key, if raw is the true one.
func (m *Member) learn(k *roster.Keying, raw []byte) (known topicKey) {
	key, err := secret.FromBytes(raw)
	if err != nil {
		return known
	}
	plain, sealErr := key.Open(k.Past, k.Log[:])
	told, err := protocol.DecodePadded[past](plain)
	if errors.Join(sealErr, err) == nil {
		known = topicKey{key: key, past: told}
		m.topicKeys.Store(k, known)
	}
	return known
}

// topicKey finds a keying's key in what the device was handed, then or since.
func (m *Member) topicKey(wanted *roster.Keying) (found topicKey) {
	if known, ok := m.topicKeys.Load(wanted); ok {
		return known.(topicKey)
	}
	var told secret.Key // by the nearest later keying whose key the device has
	for k := m.Roster().Keying(wanted.Log); k != nil && k.Entry >= wanted.Entry; k = k.Before {
		if known, ok := m.topicKeys.Load(k); ok {
			found = known.(topicKey)
		} else if k.Admits(m.id) {
			raw, _ := m.wrapping(k.Phone).Open(k.Keys[m.id], k.Log[:])
			found = m.learn(k, raw)
		} else if found = (topicKey{}); !told.IsZero() {
			found = m.learn(k, told.Reveal())
		}
		if !found.key.IsZero() {
			told = found.Before
		}
	}
	return found
}

// keysFor returns the keys of a topic's item, unless it is restricted to others.
func (m *Member) keysFor(h *protocol.Header) (_ bus.Keys, held bool) {
	k := m.Roster().KeyingOf(h)
	if k == nil || h.Kind == protocol.KindOpen {
		return m.BusKeys(), true
	}
	own := m.topicKey(k).key
	if own.IsZero() {
		return bus.Keys{}, false
	}
	return m.BusKeys().Restricted(h.Epoch, own), true
}

// openItem returns the plaintext of a topic's item, or nil if it is restricted to others.
func (m *Member) openItem(h *protocol.Header, body []byte) ([]byte, error) {
	keys, held := m.keysFor(h)
	if !held {
		return nil, nil
	}
	plain, err := keys.Open(h, body)
	if err == nil && len(plain) == 0 {
		err = unverified("the item is empty")
	}
	return plain, err
}

// sealItem reverses openItem.
func (m *Member) sealItem(h *protocol.Header, plain []byte) ([]byte, error) {
	keys, held := m.keysFor(h)
	if !held {
		return nil, roster.ErrRestricted
	}
	return keys.Seal(h, plain), nil
}

// Withheld reports whether a topic's entry counts, and is for other devices to read.
func (e *Entry) Withheld() bool { return e.Problem == "" && e.Plain == nil }

// Admitted reports whether the device may use a topic.
func (m *Member) Admitted(log protocol.LogID) bool { return m.Roster().Keying(log).Admits(m.id) }

// RestrictedTopic returns the name of a keying's topic, or "" if the device was never given its key.
func (m *Member) RestrictedTopic(k *roster.Keying) string { return m.topicKey(k).Topic }

// Restrict keeps a topic to the phones and some agents, or with everyone set lets all agents in again. It is for a phone that is on the bus.
func (m *Member) Restrict(ctx context.Context, topic string, listed []protocol.ID, everyone bool) error {
	to := roster.Restriction{Log: m.BusKeys().Topic(topic), Listed: listed, Everyone: everyone}
	return m.amend(ctx, protocol.Code{}, func() (roster.Entry, error) {
		known := m.Roster()
		k := known.Keying(to.Log)
		if k == nil && everyone || k != nil && k.Everyone == everyone && slices.Equal(k.Listed, listed) && !known.Outdated(k, m.Now()) {
			return roster.Entry{}, errNeedless
		}
		told := past{Topic: topic}
		if k != nil {
			if told.Before = m.topicKey(k).key; told.Before.IsZero() {
				return roster.Entry{}, errNoTopicKey
			}
		}
		return m.keyAfresh(to, told)
	})
}

var errNoTopicKey = fault.New(fault.Restricted, "this phone has not been given the restricted topic's key").
	WithHint("any command on the phone that approved this one gives it; so does `airdress-agent phone recover`")

// keyAfresh returns the entry that gives a topic a new key. It needs m.mu.
func (m *Member) keyAfresh(to roster.Restriction, told past) (_ roster.Entry, err error) {
	known, key := m.Roster(), secret.New()
	to.Past, to.Keys = key.Seal(protocol.EncodePadded(told), to.Log[:]), map[protocol.ID][]byte{}
	for _, device := range known.Entitled(&to, m.Now()) {
		to.Keys[device] = m.wrapping(device).Seal(key.Reveal(), to.Log[:])
	}
	to.Escrow, err = known.Escrow(key.Reveal())
	return roster.Entry{Action: roster.Restrict, Restriction: &to}, err
}

// rekey gives each outdated topic a new key, on a phone. last returns the key that the new one follows, and false to leave the topic to another phone.
func (m *Member) rekey(ctx context.Context, last func(*roster.Keying) (topicKey, bool)) (err error) {
	due := func(log protocol.LogID) (*roster.Keying, topicKey, bool) {
		known := m.Roster()
		if k := known.Keying(log); known.IsPhone(m.id) && m.Standing().Good() && known.Outdated(k, m.Now()) {
			before, held := last(k)
			return k, before, held
		}
		return nil, topicKey{}, false
	}
	for _, k := range m.Roster().Keyings() {
		if _, _, is := due(k.Log); !is {
			continue
		}
		err = errors.Join(err, m.amend(ctx, protocol.Code{}, func() (roster.Entry, error) {
			newest, before, is := due(k.Log)
			if !is {
				return roster.Entry{}, errNeedless
			}
			return m.keyAfresh(newest.Restriction, past{Topic: before.Topic, Before: before.key})
		}))
	}
	return err
}

// rekeyTopics shuts out of restricted topics whoever has lost their standing, and lets in whoever has gained it.
func (m *Member) rekeyTopics(ctx context.Context) error {
	return m.rekey(ctx, func(k *roster.Keying) (topicKey, bool) {
		last := m.topicKey(k)
		return last, !last.key.IsZero()
	})
}

// amendStanding is amend for an entry that changes a device's standing, which counts even if the topics' keys must wait.
func (m *Member) amendStanding(ctx context.Context, answers protocol.Code, build func() (roster.Entry, error)) error {
	if err := m.amend(ctx, answers, build); err != nil {
		return err
	}
	if err := m.rekeyTopics(ctx); err != nil {
		m.Log().Warn("restricted topics will get new keys with a phone's next command", "error", err)
	}
	return nil
}

// recoverTopics gives a recovered phone the restricted topics. A stolen phone may have left false escrows, so it goes on from the newest true one.
func (m *Member) recoverTopics(ctx context.Context, root roster.Root) error {
	return m.rekey(ctx, func(k *roster.Keying) (last topicKey, _ bool) {
		for ; k != nil && last.key.IsZero(); k = k.Before {
			raw, _ := root.OpenEscrow(k.Escrow)
			last = m.learn(k, raw)
		}
		return last, true
	})
}
