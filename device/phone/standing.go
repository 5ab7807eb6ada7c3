package phone

import (
	"context"
	"errors"

	"github.com/airdress/airdress/internal/fault"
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
// what the bus still holds, and no chat from meanwhile.
func (p *Phone) Resume(ctx context.Context, name string) (*roster.Device, error) {
	device, err := p.Roster().Find(name)
	if err != nil {
		return nil, err
	}
	suspended := p.Roster().Standing(device.ID, p.Now()) == roster.Suspended
	if err := p.Member.Resume(ctx, device.ID); err != nil {
		return nil, err
	}
	if standing := p.Roster().Standing(device.ID, p.Now()); !standing.Good() {
		return device, fault.New(fault.Refused, "%q is %s", device.Label, standing).WithHint("%s", fault.From(standing.Err()).Hint)
	}
	err = p.ensureOnBus(ctx, device.ID)
	// Only the command that ends the suspension does this, since the owner may have unassigned it since.
	for _, conversation := range device.Interrupted() {
		if suspended && p.InGroup(conversation, p.ID()) && !p.InGroup(conversation, device.ID) {
			err = errors.Join(err, p.add(ctx, conversation, device.ID, protocol.Code{}))
		}
	}
	return device, err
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
