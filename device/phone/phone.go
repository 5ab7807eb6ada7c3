// Package phone is the owner's device. It alone approves, revokes, and adds agents to conversations.
package phone

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
)

// Phone is safe for concurrent use.
type Phone struct {
	*member.Member
	Bus  *replica.Replica
	Chat *chat.Chat
	// Heard gets a signal when chat messages have come.
	Heard chan struct{}
	// Posted gets a signal when items have come on the bus.
	Posted chan struct{}
	// Exposed is set, before any use, if every program of the user can open this phone. It then allows no prompt.
	Exposed bool
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// Launch starts a member as a phone, whatever its standing, and does not wait for the operator.
func Launch(m *member.Member) (_ *Phone, err error) {
	p := &Phone{Member: m, Heard: make(chan struct{}, 1), Posted: make(chan struct{}, 1)}
	p.Chat = chat.Attach(m, func([]transcript.Message) { signal(p.Heard) })
	if p.Bus, err = replica.Attach(m, func([]bus.Item) { signal(p.Posted) }); err != nil {
		return nil, err
	}
	m.Start()
	return p, nil
}

// connect is Launch that waits until the phone has caught up.
func connect(ctx context.Context, m *member.Member) (*Phone, error) {
	p, err := Launch(m)
	if err == nil {
		_, err = m.Sync(ctx)
	}
	return p, err
}

// Start connects a member as a phone, and does what its groups were waiting for.
func Start(ctx context.Context, m *member.Member) (*Phone, error) {
	p, err := connect(ctx, m)
	if err != nil {
		return nil, err
	}
	if err := m.Standing().Err(); fault.Is(err, fault.Revoked) {
		return nil, fault.From(err).WithHint("use another phone, such as the web app, or replace them all with `airdress-agent phone recover`")
	} else if err != nil {
		return nil, err
	}
	// A group that cannot be mended must not keep the owner from revoking a device.
	if err := m.Tend(ctx); err != nil && !errors.Is(err, context.Canceled) {
		m.Log().Warn("tending the groups failed", "error", err)
	}
	return p, nil
}

// writer is the phone as a session on the bus.
func (p *Phone) writer() replica.Writer { return replica.Writer{Name: "owner", Label: p.Card().Label} }

// Link returns a one-time link that signs a machine in.
func (p *Phone) Link(ctx context.Context) (string, error) {
	invitation := protocol.Invitation{Secret: secret.New()}
	if _, err := member.Call(ctx, p.Member, protocol.OpOfferSignIn, protocol.TokenHash(invitation.Secret)); err != nil {
		return "", err
	}
	known := p.Roster()
	invitation.Airdress, invitation.Roster = known.Airdress(), known.Head()
	var err error
	invitation.Operator, err = protocol.ParseOperatorURL(p.Endpoint().URL)
	return invitation.Link(protocol.ForSignIn), err
}

// LinkInApp returns what a camera should open to bring a link to the web app at an address, if one is given.
func LinkInApp(link, app string) (string, error) {
	if app == "" {
		return link, nil
	}
	address, err := protocol.ParseOperatorURL(app)
	if err != nil {
		return "", fault.New(fault.Invalid, "the app's address is not a plain https URL").WithHint("write it like https://phone.example.org")
	} else if strings.HasPrefix(link, address+"/") {
		return link, nil
	}
	return address + "/#pair=" + url.QueryEscape(link), nil
}

// Devices returns every device that was ever admitted, oldest first.
func (p *Phone) Devices(ctx context.Context) ([]roster.Summary, error) {
	online, err := member.Call(ctx, p.Member, protocol.OpOnline, protocol.None{})
	return p.Roster().Summaries(p.Now(), online), err
}

// rekey takes out of a group those who must go. It is only a head start:
// whoever encrypts next does the same first.
func (p *Phone) rekey(ctx context.Context, log protocol.LogID) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := p.Commit(ctx, log, member.Change{}); err != nil && !errors.Is(err, context.Canceled) {
		p.Log().Warn("the group's keys will be replaced with its next message", "error", err)
	}
}
