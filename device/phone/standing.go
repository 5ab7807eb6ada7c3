package phone

import (
	"context"
	"slices"

	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Revoke ends a device for good, and replaces the keys of each group that it shared with this phone.
func (p *Phone) Revoke(ctx context.Context, name string) (*roster.Device, error) {
	return p.stop(ctx, name, p.Member.Revoke)
}

// Suspend is Revoke until Resume.
func (p *Phone) Suspend(ctx context.Context, name string) (*roster.Device, error) {
	return p.stop(ctx, name, p.Member.Suspend)
}

func (p *Phone) stop(ctx context.Context, name string, enter func(context.Context, protocol.ID) error) (*roster.Device, error) {
	device, err := p.Roster().Find(name)
	if err != nil {
		return nil, err
	}
	if device.ID == p.ID() {
		return nil, fault.New(fault.Refused, "a phone does not stop itself, so that an airdress is never left without one").
			WithHint("do it from another phone")
	}
	if err := enter(ctx, device.ID); err != nil {
		return nil, err
	}
	p.rekey(ctx, protocol.BusGroupLog)
	for _, conversation := range p.Conversations() {
		if conversation.Active {
			p.rekey(ctx, conversation.ID)
		}
	}
	return device, nil
}

// Resume ends a suspension, and puts the device back on the bus and in its conversations. It reads
// what the bus still holds, and no chat from meanwhile. Resuming again finishes what was left undone.
func (p *Phone) Resume(ctx context.Context, name string) (*roster.Device, error) {
	device, err := p.Roster().Find(name)
	if err != nil {
		return nil, err
	}
	suspended := p.Roster().Standing(device.ID, p.Now()) == roster.Suspended
	// A dry run goes on only where the roster would stay as it is.
	if err := p.Member.Resume(ctx, device.ID); suspended && err != nil || dryrun.Refusal(err) != nil {
		return nil, err
	}
	if standing := p.Roster().Standing(device.ID, p.Now()); !standing.Good() {
		return device, fault.New(fault.Refused, "%q is %s", device.Label, standing).WithHint("%s", fault.From(standing.Err()).Hint)
	}
	if err := p.ensureOnBus(ctx, device.ID); err != nil {
		return device, err
	}
	for _, conversation := range device.Interrupted() {
		if !p.InGroup(conversation, p.ID()) || p.InGroup(conversation, device.ID) {
			continue
		}
		// If the suspension ended earlier, the owner may have unassigned it since.
		owed := suspended
		if !owed {
			owed, err = p.leftBySuspension(conversation, device.ID)
		}
		if owed && err == nil {
			err = p.add(ctx, conversation, device.ID, protocol.Code{})
		}
		if fault.Is(err, fault.NotFound) {
			return device, fault.New(fault.NotFound, "%q is resumed, but has too few key packages with the operator for all its conversations", device.Label).
				WithHint("once its host runs, resume it again")
		} else if err != nil {
			return device, err
		}
	}
	return device, nil
}

// leftBySuspension reports whether this phone saw a suspension take a device out of a conversation, and nothing bring it back.
func (p *Phone) leftBySuspension(conversation protocol.LogID, device protocol.ID) (left bool, err error) {
	held := false
	err = p.Read(conversation, 0, func(e *member.Entry) bool {
		switch h := e.Header; {
		case h == nil:
		case h.Kind == protocol.KindUnassign && h.Subject == device:
			held, left = false, false
		case h.Kind == protocol.KindCommit && slices.Contains(h.Members, device):
			held, left = true, false
		case h.Kind == protocol.KindCommit && held:
			held, left = false, p.Roster().StandingAsOf(h.Roster.Seq, device, e.At) == roster.Suspended
		}
		return true
	})
	return left, err
}

// ensureOnBus adds a device to the bus unless it is there. One that has no key package left asks to be added when it next connects.
func (p *Phone) ensureOnBus(ctx context.Context, device protocol.ID) error {
	if p.InGroup(protocol.BusGroupLog, device) {
		return nil
	}
	if err := p.add(ctx, protocol.BusGroupLog, device, protocol.Code{}); !fault.Is(err, fault.NotFound) {
		return err
	}
	return nil
}
