package phone

import (
	"context"
	"errors"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// The three ways into a roster, wherever a phone keeps its vault: founding, approval and recovery.

// Founding is what a new airdress takes.
type Founding struct {
	Invitation protocol.Invitation
	// Name is the airdress's, and Label its first phone's.
	Name, Label string
}

// Check refuses names that the roster would.
func (f Founding) Check() error {
	return errors.Join(protocol.CheckLabel("the airdress's name", f.Name), protocol.CheckLabel("the phone's label", f.Label))
}

// Create spends the setup link on the root's airdress, with first as its phone.
func (f Founding) Create(ctx context.Context, endpoint link.Endpoint, root roster.Root, first *member.Member) error {
	create := protocol.Create{Secret: f.Invitation.Secret, Genesis: root.Genesis(f.Name, first.Card(), first.Now())}
	if err := link.Once(ctx, endpoint, protocol.OpCreate, create); !fault.Is(err, fault.Unreachable) {
		return err
	}
	return link.Once(ctx, endpoint, protocol.OpCreate, create) // only the answer may have been lost
}

// AskToJoin asks the airdress's phones to approve this one, and returns the code to compare.
func (p *Phone) AskToJoin(ctx context.Context, wait time.Duration) (protocol.Code, error) {
	code, err := p.AskForApproval(ctx, p.Card().Label, p.Card().Harness, wait+time.Minute)
	if err != nil {
		return code, err
	}
	return code, p.Restock(ctx)
}

// OpenAsRoot connects with the recovery code, and changes nothing.
func OpenAsRoot(ctx context.Context, endpoint link.Endpoint, root roster.Root) (*link.SignIn, error) {
	session, err := link.OpenAsRoot(ctx, endpoint, root)
	if fault.Is(err, fault.NotSignedIn) {
		return nil, fault.New(fault.NotFound, "the operator at %s serves no airdress that has this recovery code", endpoint.URL).
			WithHint("check the code for a slip, and the operator's address")
	}
	return session, err
}

// Recover admits a member on the root's signature, revokes every other phone, and takes the bus's keys from their escrow.
// After a failure the member is of no use, and the next recovery revokes it.
func Recover(ctx context.Context, session *link.SignIn, root roster.Root, m *member.Member) (*Phone, error) {
	if err := admitAsRoot(ctx, session, root, m.Card(), m.Now()); err != nil {
		return nil, err
	}
	p, err := connect(ctx, m)
	if err != nil {
		return nil, err
	}
	return p, m.RecoverBus(ctx, root)
}

func admitAsRoot(ctx context.Context, session *link.SignIn, root roster.Root, card roster.Card, now protocol.Time) error {
	cutoffs, err := link.Call(ctx, session.Conn, protocol.OpHaltPhones, protocol.None{})
	if err != nil {
		return err
	}
	for {
		head := session.Roster().Head()
		entry := root.Sign(head, roster.Entry{Action: roster.Recover, At: now, Card: &card, Cutoffs: cutoffs})
		verdicts, err := link.Call(ctx, session.Conn, protocol.OpAppend, []protocol.Item{entry})
		switch {
		case err != nil, session.Roster().Device(card.ID()) != nil:
			return err
		case len(verdicts) != 1 || verdicts[0].Fault == nil:
			return fault.New(fault.OperatorDishonest, "the operator acknowledged an entry that is not in the roster")
		case session.Roster().Head() == head:
			return link.Relayed(verdicts[0].Fault)
		}
	}
}
