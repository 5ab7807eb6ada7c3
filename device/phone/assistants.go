package phone

import (
	"context"

	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// GrantAssistant returns a new bearer token for a hosted assistant. Any earlier one of that name stops working.
func (p *Phone) GrantAssistant(ctx context.Context, name string) (string, error) {
	key := secret.New()
	if _, err := member.Enact(ctx, p.Member, protocol.OpGrantAssistant, protocol.Assistant{Name: name, Token: protocol.TokenHash(key)}); err != nil {
		return "", err
	}
	return protocol.AssistantToken(p.Roster().Airdress(), key), nil
}
