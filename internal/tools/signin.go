package tools

import (
	"context"
	"encoding/json"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/ipc"
)

// withoutDevice answers for a machine that is only signed in. It never advises joining where that would not help.
func (c *Client) withoutDevice(ctx context.Context, p profile.Profile, tool *Tool) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	session, err := link.OpenSignIn(ctx, p.With(c.config.Override), p.Pass)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if err = session.Status.Off.Require(append(tool.features(), protocol.AgentDevices)...); err == nil {
		err = fault.New(fault.NotApproved, "this machine is signed in, but only an approved device has the keys for that")
	}
	if tool.Name != string(ipc.Whoami) {
		return nil, err
	}
	return ipc.Marshal(ipc.Self{
		Status:      ipc.Status{Airdress: p.Name, Standing: roster.NotApproved, Off: session.Status.Off},
		SessionName: c.config.Hello.SessionName, Topics: []string{}, Capabilities: []string{},
		Delivery: "no messages arrive without a device", Hint: fault.From(err).Hint,
	})
}
