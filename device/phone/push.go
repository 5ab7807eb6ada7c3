package phone

import (
	"context"

	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
)

// PushSettings returns the key with which a browser subscribes, and the endpoint that the operator has for this phone.
func (p *Phone) PushSettings(ctx context.Context) (protocol.PushSettings, error) {
	return member.Call(ctx, p.Member, protocol.OpPushSettings, protocol.None{})
}

// SetPushEndpoint has the operator push to an endpoint when a request or an agent's chat message comes. An empty one ends that.
func (p *Phone) SetPushEndpoint(ctx context.Context, endpoint string) error {
	_, err := member.Call(ctx, p.Member, protocol.OpSubscribe, endpoint)
	return err
}
