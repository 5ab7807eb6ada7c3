package link

import (
	"slices"
	"strings"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// familiar is the refusals that a client could have worded itself.
var familiar = func() []error {
	all := []error{bus.ErrStale, bus.ErrSealed, protocol.ErrOnHold, airc.ErrNotServed, roster.NotApproved.Err(), roster.Expired.Err(), roster.Suspended.Err(), roster.Revoked.Err()}
	for _, feature := range protocol.AllFeatures() {
		all = append(all, protocol.Switches{feature}.Require(feature))
	}
	return all
}()

// Relayed returns an operator's refusal as it may be shown. Its words reach
// people and models, so any unfamiliar ones are cut short and quoted, and the hint is our own.
func Relayed(refusal *fault.Error) *fault.Error {
	const longest = 240
	if slices.ContainsFunc(familiar, func(own error) bool { return *fault.From(own) == *refusal }) {
		return refusal
	}
	code, said := refusal.Code, refusal.Message
	if code == fault.OperatorDishonest {
		return fault.New(code, "the operator says that it has lost records which this device holds").
			WithHint("its data folder may be an old copy; serve the newest one, or use `airdress operator restore`")
	}
	if !code.Known() {
		code = fault.Refused
	}
	relayed := fault.New(code, "")
	if refusal.Hint != "" && refusal.Hint != relayed.Hint {
		said += "; " + refusal.Hint
	}
	relayed = fault.New(code, "the operator says %q", strings.ToValidUTF8(strings.ReplaceAll(said[:min(len(said), longest)], `"`, "'"), ""))
	if code == fault.Refused {
		return relayed.WithHint("`airdress doctor` checks this machine and the operator")
	}
	return relayed
}
