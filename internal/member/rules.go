package member

import (
	"context"
	"reflect"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// rulesHeader stands for the owner's rules where the bus's keys expect an item's header.
func rulesHeader(epoch protocol.Epoch) *protocol.Header {
	return &protocol.Header{Log: protocol.RosterLog, Epoch: epoch}
}

// Rules returns the owner's rules. With an error, as before the device is on the bus, they are the defaults.
func (m *Member) Rules() (bus.Rules, error) {
	sealed := m.Roster().Rules()
	if sealed == nil {
		return bus.Rules{}, nil
	}
	plain, err := m.BusKeys().Open(rulesHeader(sealed.Epoch), sealed.Body)
	if err != nil {
		return bus.Rules{}, unverified("the owner's rules cannot be read: %v", err)
	}
	rules, err := protocol.DecodePadded[bus.Rules](plain)
	if err != nil || rules.Check() != nil {
		return bus.Rules{}, unverified("the owner's rules are malformed")
	}
	return rules, nil
}

// Screen returns the secret check's refusal of a write, unless the owner has switched the check off.
func (m *Member) Screen(refusal error) error {
	if refusal == nil {
		return nil
	}
	if rules, _ := m.Rules(); rules.AllowSecrets {
		return nil
	}
	return refusal
}

// ChangeRules enters new rules in the roster, on a phone. change runs under the member's lock, for each try.
// Rules that this phone cannot read are replaced, or nobody could ever change them again.
func (m *Member) ChangeRules(ctx context.Context, change func(bus.Rules) (bus.Rules, error)) error {
	// They are sealed, so whoever must go goes first.
	if err := m.Commit(ctx, protocol.BusGroupLog, Change{}); dryrun.Refusal(err) != nil {
		return err
	}
	return m.amend(ctx, protocol.Code{}, func() (roster.Entry, error) {
		g := m.groups[protocol.BusGroupLog]
		if !g.Keyed || m.unsettled(g) && !dryrun.On(ctx) {
			return roster.Entry{}, fault.New(fault.EpochStale, "the bus's keys are being replaced")
		}
		before, flaw := m.Rules()
		after, err := change(before)
		if flaw == nil && err == nil && reflect.DeepEqual(before, after) {
			err = errNeedless
		}
		sealed := &roster.SealedRules{Epoch: g.Epoch, Body: m.BusKeys().Seal(rulesHeader(g.Epoch), protocol.EncodePadded(after))}
		return roster.Entry{Action: roster.Rule, Rules: sealed}, err
	})
}
