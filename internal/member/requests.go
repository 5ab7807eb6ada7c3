package member

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Request is a filed request whose form and signature this device has checked.
type Request struct {
	*roster.Request
	State protocol.RequestState
	Filed protocol.Time
	// Answer is as the operator gave it. It counts for nothing until roster.CheckAnswer has passed it.
	Answer *protocol.Answer
}

// Requests returns the requests that a selection names. It leaves out any that does not verify.
func (m *Member) Requests(ctx context.Context, of protocol.Selection) (requests []Request, err error) {
	filed, err := Call(ctx, m, protocol.OpRequests, of)
	if err != nil {
		return nil, err
	}
	for _, one := range filed {
		request, err := m.Roster().OpenRequest(one.Request)
		if err != nil {
			m.config.Log.Warn("the operator listed a request that does not verify", "error", err)
			continue
		}
		requests = append(requests, Request{Request: request, State: one.State, Filed: one.Filed, Answer: one.Answer})
	}
	return m.pinCodes(requests)
}

// Request returns the request whose content hashes to the code.
func (m *Member) Request(ctx context.Context, code protocol.Code) (Request, error) {
	if code == (protocol.Code{}) { // which would select them all
		return Request{}, fault.New(fault.NotFound, "no request has the code %s", code).WithHint("`airdress-agent phone requests` lists them")
	}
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
	return m.Apply(ctx, label, harness, "", wait)
}

// Apply is AskForApproval with an onboarding string. Either encloses the device's profile, and replaces its open request.
func (m *Member) Apply(ctx context.Context, label, harness, onboarding string, wait time.Duration) (protocol.Code, error) {
	now := m.Now()
	request := roster.Request{Kind: roster.Renewal, Nonce: protocol.NewID(now), Expires: now.Add(min(wait, protocol.RequestLife)), Device: m.id}
	if m.Roster().Device(m.id) == nil {
		card := m.card
		card.Label, card.Harness = label, harness
		if request.Kind, request.Card, request.Onboarded = roster.Join, &card, onboarding != ""; card.Role == roster.Phone {
			request.Kind = roster.PhoneJoin
		}
		if err := cmp.Or(card.Check(), m.Roster().CheckOnboarding(&request)); err != nil {
			return protocol.Code{}, err
		}
	}
	if dryrun.On(ctx) {
		return protocol.Code{}, m.rehearseRequest(ctx)
	}
	if request.Kind.Admits() {
		offer, err := m.newKeyPackages(1)
		if err != nil {
			return protocol.Code{}, err
		}
		request.KeyPackage = offer[0]
	}
	if err := m.encloseApplication(&request, onboarding); err != nil {
		return protocol.Code{}, err
	}
	return m.ask(ctx, request)
}

// nameHeader stands for a request where the bus's keys expect an item's header.
func nameHeader(q *roster.Request) *protocol.Header {
	return &protocol.Header{Log: q.Topic.Log, ID: q.Nonce, Device: q.Device, Epoch: q.Topic.Epoch}
}

// AskForPolicy files a request to change a topic's rules, and returns its code.
func (m *Member) AskForPolicy(ctx context.Context, topic string, change protocol.PolicyChange) (protocol.Code, error) {
	if dryrun.On(ctx) {
		return protocol.Code{}, cmp.Or(m.Standing().Err(), m.rehearseRequest(ctx))
	}
	// The name is sealed, so whoever must go goes first.
	if err := m.Commit(ctx, protocol.BusGroupLog, Change{}); err != nil {
		return protocol.Code{}, err
	}
	now := m.Now()
	request := roster.Request{Kind: roster.PolicyChange, Nonce: protocol.NewID(now), Expires: now.Add(protocol.RequestLife), Device: m.id}
	m.mu.Lock()
	g, err := m.usable(protocol.BusGroupLog)
	if err == nil {
		request.Topic = &roster.TopicChange{Log: m.BusKeys().Topic(topic), Change: change, Epoch: g.Epoch}
		request.Topic.Name = m.BusKeys().Seal(nameHeader(&request), protocol.EncodePadded(topic))
	}
	m.mu.Unlock()
	if err != nil {
		return protocol.Code{}, roster.NotMember(protocol.BusGroupLog)
	}
	return m.ask(ctx, request)
}

// TopicOf returns the name of the topic whose rules a request wants changed.
func (m *Member) TopicOf(q *roster.Request) (string, error) {
	plain, err := m.BusKeys().Open(nameHeader(q), q.Topic.Name)
	if err != nil {
		return "", err
	}
	text, _ := protocol.DecodePadded[string](plain)
	if name, err := bus.ParseTopic(text); err == nil && m.BusKeys().Topic(name) == q.Topic.Log {
		return name, nil
	}
	return "", unverified("a request names another topic than it would change")
}

func (m *Member) ask(ctx context.Context, request roster.Request) (protocol.Code, error) {
	signed := request.Sign(m.self.Airdress, m.signingKey())
	_, err := Call(ctx, m, protocol.OpAsk, signed)
	return protocol.RequestCode(m.self.Airdress, signed.Body), err
}

// ErrHandedOver is the cause with which to end a wait that another process will take up, so that its request stays open.
var ErrHandedOver = errors.New("another process takes over")

// withdraw tries briefly to close one of the device's requests, also if ctx has ended.
func (m *Member) withdraw(ctx context.Context, code protocol.Code) {
	const lastWords = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	_, _ = Call(ctx, m, protocol.OpWithdraw, code) // one that stays open runs out
}

// AwaitApproval waits for a phone's answer to the device's own request. If none comes in time, or ctx ends, it withdraws the request.
func (m *Member) AwaitApproval(ctx context.Context, code protocol.Code, wait time.Duration) error {
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	err := m.Await(waiting, func() (bool, error) { return m.answered(waiting, code) })
	if err == nil || waiting.Err() == nil || errors.Is(context.Cause(ctx), ErrHandedOver) {
		return err
	}
	// The answer to a withdrawal comes after any approval that beat it.
	if m.withdraw(ctx, code); m.Standing() == roster.Approved {
		return nil
	}
	return fault.New(fault.Unreachable, "no phone answered within %v, so the request is withdrawn", wait).WithHint("join again, with a longer --wait")
}

// answered trusts the roster for an approval, and the operator only for a refusal.
func (m *Member) answered(ctx context.Context, code protocol.Code) (bool, error) {
	q, err := m.Request(ctx, code)
	switch {
	case m.Standing() == roster.Approved:
		return true, nil
	case err != nil:
		return false, err
	case q.State == protocol.Declined:
		return false, fault.New(fault.Declined, "a phone declined the request")
	case q.State != protocol.Open:
		return false, roster.Closed(code, q.State)
	}
	return false, nil
}
