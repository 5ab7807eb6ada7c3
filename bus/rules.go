package bus

import (
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Rules is what the owner has laid down for every device. The zero Rules is the default. A value is never changed once shared.
type Rules struct {
	// AllowSecrets switches the secret check off.
	AllowSecrets  bool           `cbor:"1,keyasint,omitempty"`
	Subscriptions []Subscription `cbor:"2,keyasint,omitempty"`
}

// Tie says why a session follows a topic.
type Tie string

// The ties.
const (
	// Chosen topics are those that a session asked for.
	Chosen Tie = "chosen"
	// Default topics are followed by every session that has not left them.
	Default Tie = "default"
	// Mandatory topics are followed by every session, and Permanent ones by every session of one device.
	Mandatory Tie = "mandatory"
	Permanent Tie = "permanent"
)

// Binds reports whether a session cannot leave.
func (t Tie) Binds() bool { return t == Mandatory || t == Permanent }

// Subscription is a topic that the owner has sessions follow.
type Subscription struct {
	Topic string `cbor:"1,keyasint" json:"topic"`
	Tie   Tie    `cbor:"2,keyasint" json:"kind"`
	// Device is whose sessions a Permanent one is for.
	Device protocol.ID `cbor:"3,keyasint,omitzero" json:"device_id,omitzero"`
	// After is where the topic ended when it was granted.
	After uint64 `cbor:"4,keyasint,omitempty" json:"-"`
}

// maxGranted leaves every session room for topics of its own choice.
const maxGranted = MaxSubscriptions / 2

// Granted returns a device's subscriptions by topic, the more binding where two apply.
func (r *Rules) Granted(device protocol.ID) map[string]Subscription {
	granted := map[string]Subscription{}
	for _, s := range r.Subscriptions {
		if (s.Tie != Permanent || s.Device == device) && !granted[s.Topic].Tie.Binds() {
			granted[s.Topic] = s
		}
	}
	return granted
}

// Without returns the rules less some subscriptions.
func (r Rules) Without(ended func(Subscription) bool) Rules {
	r.Subscriptions = slices.DeleteFunc(slices.Clone(r.Subscriptions), ended)
	return r
}

// With returns the rules with a subscription, in place of any for the same topic and devices.
func (r Rules) With(s Subscription) (Rules, error) {
	r = r.Without(func(old Subscription) bool {
		same := old.Topic == s.Topic && old.Device == s.Device
		if same {
			s.After = old.After
		}
		return same
	})
	r.Subscriptions = append(r.Subscriptions, s)
	// What is for every device counts for each that has more.
	counts := map[protocol.ID]int{}
	for _, one := range r.Subscriptions {
		counts[one.Device]++
	}
	for device, count := range counts {
		if device != (protocol.ID{}) {
			count += counts[protocol.ID{}]
		}
		if count > maxGranted {
			return r, fault.New(fault.LimitReached, "a device has its limit of %d subscriptions from the owner", maxGranted)
		}
	}
	return r, nil
}

// Check refuses rules that no phone of this release would have made.
func (r *Rules) Check() error {
	if slices.ContainsFunc(r.Subscriptions, func(s Subscription) bool { return !isTopic(s.Topic) || s.Tie != Default && !s.Tie.Binds() }) {
		return fault.New(fault.Invalid, "a subscription is malformed")
	}
	return nil
}
