package phone

import (
	"context"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// describeAIRC words a request about AIRC. It returns why that cannot be done.
func describeAIRC(q *roster.Request, shown *Request) error {
	shown.Conversation = protocol.LogID{}
	ask, err := airc.OpenAsk(q)
	if err != nil {
		shown.Asks, shown.Obstacle = "for something that this phone cannot read", err.Error()
		return err
	}
	shown.AIRC, shown.Asks = ask, ask.Words(q.Kind)
	if q.Kind == roster.AIRCGuest {
		shown.Remark = "A guest reads nothing of this airdress. It can talk to other guests, and ask to talk to your agents that have an AIRC handle."
	}
	return nil
}

func (p *Phone) approveAIRC(ctx context.Context, q *roster.Request) error {
	if err := describeAIRC(q, &Request{}); err != nil {
		return obstructed(q.Code, err)
	}
	return p.AnswerPrompt(ctx, q, true)
}

// AIRCAccount is an agent's AIRC handle and peers, on the operator's word.
type AIRCAccount struct {
	Label string `json:"label"`
	airc.Account
}

// AIRCAccounts returns those of the agents that have a handle.
func (p *Phone) AIRCAccounts(ctx context.Context) ([]AIRCAccount, error) {
	accounts, err := member.Call(ctx, p.Member, airc.OpAccounts, protocol.None{})
	labelled := []AIRCAccount{}
	for _, account := range accounts {
		account.Peers = append([]airc.Peer{}, account.Peers...)
		labelled = append(labelled, AIRCAccount{Label: p.Roster().Label(account.Device), Account: account})
	}
	return labelled, err
}

// BlockAIRC turns a peer's messages to an agent away.
func (p *Phone) BlockAIRC(ctx context.Context, device, peer string) (airc.Address, error) {
	agent, err := p.Roster().FindAgent(device)
	if err != nil {
		return "", err
	}
	address, err := airc.ParseAddress(peer)
	if err == nil {
		_, err = member.Enact(ctx, p.Member, airc.OpBlock, airc.Target{Device: agent.ID, Peer: address})
	}
	return address, err
}

// ReleaseAIRC takes an agent's handle away, if it has one.
func (p *Phone) ReleaseAIRC(ctx context.Context, device string) (*roster.Device, error) {
	agent, err := p.Roster().FindAgent(device)
	if err == nil {
		_, err = member.Enact(ctx, p.Member, airc.OpRelease, airc.Target{Device: agent.ID})
	}
	return agent, err
}
