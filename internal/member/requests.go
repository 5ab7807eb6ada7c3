package member

import (
	"context"
	"time"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Request is a filed request whose form and signature this device has checked.
type Request struct {
	*roster.Request
	State protocol.RequestState
	Filed protocol.Time
}

// Requests returns the requests that a selection names. It leaves out any that does not verify.
func (m *Member) Requests(ctx context.Context, of protocol.Selection) (requests []Request, err error) {
	filed, err := Call(ctx, m, protocol.OpRequests, of)
	for _, one := range filed {
		request, err := m.Roster().OpenRequest(one.Request)
		if err != nil {
			m.config.Log.Warn("the operator listed a request that does not verify", "error", err)
			continue
		}
		requests = append(requests, Request{Request: request, State: one.State, Filed: one.Filed})
	}
	return requests, err
}

// Request returns the request whose content hashes to the code.
func (m *Member) Request(ctx context.Context, code protocol.Code) (Request, error) {
	found, err := m.Requests(ctx, protocol.Selection{Code: code})
	if err != nil {
		return Request{}, err
	}
	if len(found) != 1 || found[0].Code != code {
		return Request{}, dishonest("the operator answered code %s with another request than the one that has it", code)
	}
	return found[0], nil
}

// AskForApproval files a join under a label, or a renewal if the device is in the roster, and returns its code.
func (m *Member) AskForApproval(ctx context.Context, label, harness string, wait time.Duration) (protocol.Code, error) {
	now := m.Now()
	request := roster.Request{Kind: roster.Renewal, Nonce: protocol.NewID(now), Expires: now.Add(min(wait, protocol.RequestLife)), Device: m.id}
	if m.Roster().Device(m.id) == nil {
		card := m.card
		card.Label, card.Harness = label, harness
		if err := card.Check(); err != nil {
			return protocol.Code{}, err
		}
		offer, err := m.newKeyPackages(1)
		if err != nil {
			return protocol.Code{}, err
		}
		request.Kind, request.Card, request.KeyPackage = roster.Join, &card, offer[0]
	}
	signed := request.Sign(m.self.Airdress, m.signingKey())
	_, err := Call(ctx, m, protocol.OpAsk, signed)
	return protocol.RequestCode(m.self.Airdress, signed.Body), err
}
