package phone

import (
	"context"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Topic is a topic as the owner sees it.
type Topic struct {
	bus.Topic
	// Subscription is bus.Default or bus.Mandatory, if every session is given it. Permanent labels the devices that are bound to it.
	Subscription bus.Tie  `json:"subscription,omitempty"`
	Permanent    []string `json:"permanent,omitempty"`
}

// Topics returns, by name, those that hold items, are followed, or are named in the owner's rules.
func (p *Phone) Topics(ctx context.Context) ([]Topic, error) {
	if err := p.Bus.Sync(ctx); err != nil {
		return nil, err
	}
	names, err := p.Bus.Topics(ctx)
	if err != nil {
		return nil, err
	}
	rules, _ := p.Rules() // the next change replaces any that cannot be read
	for _, s := range rules.Subscriptions {
		names = append(names, s.Topic)
	}
	for _, k := range p.Roster().Keyings() {
		if name, err := bus.ParseTopic(p.RestrictedTopic(k)); err == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	all := []Topic{}
	for _, name := range slices.Compact(names) {
		t, err := p.topic(name, rules)
		if err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	return all, nil
}

func (p *Phone) topic(name string, rules bus.Rules) (Topic, error) {
	policy, last, err := p.Bus.Policy(name)
	t := Topic{Topic: bus.ShowTopic(name, policy, last).RestrictedTo(p.Bus.Listed(name))}
	for _, s := range rules.Subscriptions {
		switch {
		case s.Topic != name:
		case s.Tie != bus.Permanent:
			t.Subscription = s.Tie
		case p.Roster().Standing(s.Device, p.Now()) != roster.Revoked:
			t.Permanent = append(t.Permanent, p.Roster().Label(s.Device))
		}
	}
	return t, err
}

// changeTopic reads a topic's name and those of some agents, and returns the topic as it is after a change.
func (p *Phone) changeTopic(ctx context.Context, text string, names []string, change func(topic string, agents []protocol.ID) error) (Topic, error) {
	topic, err := bus.ParseTopic(text)
	if err == nil {
		err = p.Bus.Sync(ctx)
	}
	if err != nil {
		return Topic{}, err
	}
	var agents []protocol.ID
	for _, name := range names {
		agent, err := p.Roster().FindAgent(name)
		if err != nil {
			return Topic{}, err
		} else if agent.RevokedBy() != 0 {
			return Topic{}, fault.New(fault.Refused, "%q is revoked", agent.Label).WithHint("`airdress-agent phone devices` lists the devices")
		}
		agents = append(agents, agent.ID)
	}
	slices.SortFunc(agents, func(a, b protocol.ID) int { return slices.Compare(a[:], b[:]) })
	if err := change(topic, slices.Compact(agents)); err != nil {
		return Topic{}, err
	}
	rules, _ := p.Rules()
	return p.topic(topic, rules)
}

// Restrict keeps a topic to the owner's phones and some agents, in place of any earlier list, and gives it a new key. It seals an open topic.
func (p *Phone) Restrict(ctx context.Context, topic string, agents []string) (Topic, error) {
	return p.changeTopic(ctx, topic, agents, func(topic string, listed []protocol.ID) error {
		if err := p.Member.Restrict(ctx, topic, listed, false); err != nil {
			return err
		}
		// Once the topic holds an item under the new key, nobody takes one under an older.
		return p.Bus.SetPolicy(ctx, p.writer(), topic, protocol.PolicyChange{Open: new(false)}, protocol.Code{})
	})
}

// Unrestrict lets every agent use a topic, and read all that it retains.
func (p *Phone) Unrestrict(ctx context.Context, topic string) (Topic, error) {
	return p.changeTopic(ctx, topic, nil, func(topic string, _ []protocol.ID) error { return p.Member.Restrict(ctx, topic, nil, true) })
}

// Subscribe has sessions follow a topic: those of every device, now and to come, or with bus.Permanent those of some agents.
func (p *Phone) Subscribe(ctx context.Context, topic string, tie bus.Tie, agents []string) (Topic, error) {
	if tie != bus.Default && !tie.Binds() || (tie == bus.Permanent) != (len(agents) > 0) {
		return Topic{}, fault.New(fault.Invalid, "a subscription is default or mandatory for every device, or permanent for those that are named")
	}
	return p.changeTopic(ctx, topic, agents, func(topic string, devices []protocol.ID) error {
		return p.subscribe(ctx, topic, tie, devices, false)
	})
}

// SetSubscriptions replaces all that the owner has given for a topic: bus.Default, bus.Mandatory or "" for every device, and permanent ones for some agents.
func (p *Phone) SetSubscriptions(ctx context.Context, topic string, forAll bus.Tie, permanent []string) (Topic, error) {
	return p.changeTopic(ctx, topic, permanent, func(topic string, devices []protocol.ID) error {
		return p.subscribe(ctx, topic, forAll, devices, true)
	})
}

func (p *Phone) subscribe(ctx context.Context, topic string, forAll bus.Tie, permanent []protocol.ID, replace bool) error {
	ties := map[protocol.ID]bus.Tie{}
	if forAll == bus.Default || forAll == bus.Mandatory {
		ties[protocol.ID{}] = forAll
	}
	for _, device := range permanent {
		if err := p.checkListed(topic, device); err != nil {
			return err
		}
		ties[device] = bus.Permanent
	}
	after := p.Head(p.BusKeys().Topic(topic))
	return p.ChangeRules(ctx, func(rules bus.Rules) (_ bus.Rules, err error) {
		rules = rules.Without(func(s bus.Subscription) bool {
			return replace && s.Topic == topic && ties[s.Device] == "" || p.Roster().Standing(s.Device, p.Now()) == roster.Revoked
		})
		for device, tie := range ties {
			if rules, err = rules.With(bus.Subscription{Topic: topic, Tie: tie, Device: device, After: after}); err != nil {
				break
			}
		}
		return rules, err
	})
}

// Unsubscribe ends some agents' permanent subscriptions to a topic, or with none named all that the owner has given for it.
func (p *Phone) Unsubscribe(ctx context.Context, topic string, agents []string) (Topic, error) {
	return p.changeTopic(ctx, topic, agents, func(topic string, devices []protocol.ID) error {
		return p.ChangeRules(ctx, func(rules bus.Rules) (bus.Rules, error) {
			return rules.Without(func(s bus.Subscription) bool {
				return s.Topic == topic && (devices == nil || slices.Contains(devices, s.Device))
			}), nil
		})
	})
}

// ChecksSecrets reports whether devices refuse writes that hold a secret.
func (p *Phone) ChecksSecrets() bool {
	rules, _ := p.Rules()
	return !rules.AllowSecrets
}

// CheckSecrets switches the secret check on or off, on every device.
func (p *Phone) CheckSecrets(ctx context.Context, on bool) error {
	return p.ChangeRules(ctx, func(rules bus.Rules) (bus.Rules, error) {
		rules.AllowSecrets = !on
		return rules, nil
	})
}

// ApproveFollowing is Approve for an agent's join that also subscribes it permanently to some topics.
func (p *Phone) ApproveFollowing(ctx context.Context, code protocol.Code, topics []string) (Request, error) {
	if len(topics) == 0 {
		return p.Approve(ctx, code)
	}
	q, err := p.Request(ctx, code)
	if err == nil && q.Kind != roster.Join && q.Kind != roster.Renewal {
		err = fault.New(fault.Invalid, "only an agent's join or renewal comes with subscriptions, and this request is of kind %s", q.Kind)
	}
	if err == nil {
		err = p.Bus.Sync(ctx)
	}
	for i := 0; i < len(topics) && err == nil; i++ {
		err = p.checkListed(topics[i], q.Device)
	}
	if err != nil {
		return Request{}, err
	}
	approved, err := p.Approve(ctx, code)
	for i := 0; i < len(topics) && err == nil; i++ {
		_, err = p.Subscribe(ctx, topics[i], bus.Permanent, []string{q.Device.String()})
	}
	return approved, err
}

// checkListed refuses to subscribe a device to a topic that it could not read.
func (p *Phone) checkListed(topic string, device protocol.ID) error {
	if !p.Roster().Keying(p.BusKeys().Topic(topic)).Lists(device) {
		return fault.New(fault.Restricted, "topic %s is restricted, and %q is not on its list", topic, p.Roster().Label(device))
	}
	return nil
}
