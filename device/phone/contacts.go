package phone

import (
	"context"
	"fmt"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// describeSubject words a request about a handle or a contact. It returns why that cannot be done.
func describeSubject(q *roster.Request, shown *Request) (err error) {
	shown.Asks, shown.Conversation = "for something that this phone cannot read", protocol.LogID{}
	if q.Kind == roster.Handle {
		var claim *contact.Claim
		if claim, err = contact.OpenClaim(q.Subject); err == nil {
			shown.Handle, shown.Asks = claim.Handle, fmt.Sprintf("for the PUBLIC handle %s, under which anyone can read its profile and ask to be its contact", claim.Handle)
		}
	} else if ask, malformed := contact.OpenAsk(q.Subject); malformed == nil {
		shown.Contact, shown.Asks = ask, ask.Words()
	} else {
		err = malformed
	}
	if err != nil {
		shown.Obstacle = err.Error()
	}
	return err
}

// consent signs the approval of a request about a handle or a contact.
func (p *Phone) consent(ctx context.Context, q *roster.Request) error {
	if err := describeSubject(q, &Request{}); err != nil {
		return obstructed(q.Code, err)
	}
	return p.AnswerPrompt(ctx, q, true)
}

// Book is one agent's handle and contacts, as it last told this phone.
type Book struct {
	DeviceID protocol.ID `json:"device_id"`
	Label    string      `json:"label"`
	contact.Book
}

// Books returns those of the agents that have a handle or a contact, oldest device first.
func (p *Phone) Books(ctx context.Context) ([]Book, error) {
	books := []Book{}
	for _, device := range p.Roster().Devices() {
		if device.Role != roster.Agent || device.RevokedBy() != 0 {
			continue
		}
		sealed, err := member.Call(ctx, p.Member, contact.OpBook, device.ID)
		if err != nil {
			return nil, err
		} else if len(sealed) == 0 {
			continue
		}
		book := Book{DeviceID: device.ID, Label: device.Label}
		plain, err := contact.BookKey(p.Pairing(device.ID), device.ID).Open(sealed, nil)
		if err == nil {
			book.Book, err = protocol.DecodePadded[contact.Book](plain)
		}
		if err != nil {
			p.Raise(fmt.Sprintf("the list of contacts that the operator holds for %q does not open", device.Label))
			continue
		} else if book.Self.Handle == "" && len(book.Contacts) == 0 {
			continue
		}
		book.Self.Persona = book.Self.At(p.Now())
		for i := range book.Contacts {
			book.Contacts[i].Persona = book.Contacts[i].At(p.Now())
		}
		books = append(books, book)
	}
	return books, nil
}

// Disconnect has the operator end the line between one of the owner's agents and a contact, whether or not the agent is running.
func (p *Phone) Disconnect(ctx context.Context, device, who string) (contact.Card, error) {
	agent, err := p.Roster().FindAgent(device)
	if err != nil {
		return contact.Card{}, err
	}
	books, err := p.Books(ctx)
	if err != nil {
		return contact.Card{}, err
	}
	var own Book
	for _, book := range books {
		if book.DeviceID == agent.ID {
			own = book
		}
	}
	card, err := contact.Find(own.Contacts, who)
	if err != nil {
		return card, fault.From(err).WithHint("`airdress-agent phone contacts ls` lists them")
	}
	line, connected := own.Lines[card.DID]
	if !connected {
		return card, fault.New(fault.NotFound, "%q has no line to %s", agent.Label, card.Address()).WithHint("a request that waits is refused with `airdress-agent phone decline`")
	}
	_, err = member.Enact(ctx, p.Member, contact.OpHangUp, contact.HangUp{Device: agent.ID, Line: line})
	return card, err
}
