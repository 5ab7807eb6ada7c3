package tools

import (
	"context"
	"encoding/json"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/ipc"
)

// withoutDevice answers for a machine that is only signed in. It never advises joining where that would not help.
func (c *Client) withoutDevice(ctx context.Context, p profile.Profile, tool *Tool, arguments Arguments) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	session, err := link.OpenSignIn(ctx, p.With(c.config.Override), p.Pass)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	off := session.Status.Off
	if err := off.Require(tool.features()...); err != nil {
		return nil, err
	}
	guest := Guest{Source: session, Self: GuestSelf(p.Name, c.config.Hello.SessionName, "bus_read_open")}
	guest.Self.Off, guest.Self.Hint = off, errNeedsDevice.Hint
	closed := off.Require(protocol.AgentDevices)
	if closed != nil {
		guest.Self.Hint = fault.From(closed).Hint
	}
	result, err := guest.Call(ctx, tool, arguments)
	if closed != nil && fault.Is(err, fault.NotApproved) {
		return nil, closed
	}
	return result, err
}

// GuestSelf returns what whoami tells a caller without a device.
func GuestSelf(airdress, session string, capabilities ...string) ipc.Self {
	return ipc.Self{
		Status: ipc.Status{Airdress: airdress, Standing: roster.NotApproved}, SessionName: session, Capabilities: capabilities,
		Topics: []string{}, Claims: []bus.Claim{}, Delivery: "nothing is pushed or kept as unread; call bus_read with an open topic",
	}
}
