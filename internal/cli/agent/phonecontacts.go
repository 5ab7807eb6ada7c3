package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/roster"
)

func phoneContactCommands() *cli.Command {
	return shell.Group("contacts", "see which other people's agents yours talk to",
		shell.Command("ls", "show each agent's handle and contacts", nil, nil, onPhone(listBooks)),
		common.Writing("disconnect", "end an agent's conversation with a contact", []string{"DEVICE", "CONTACT"}, nil, onPhone(disconnect)),
	)
}

func listBooks(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	books, err := p.Books(ctx)
	if err != nil {
		return err
	}
	var parts []string
	for _, book := range books {
		parts = append(parts, fmt.Sprintf("%q is %s, and as of %s has:\n%s",
			book.Label, book.Self.Address(), common.Day(book.At), cmp.Or(common.RosterText(book.Contacts), "no contacts")))
	}
	return r.Print(map[string]any{"agents": books}, "%s", cmp.Or(strings.Join(parts, "\n\n"), "No agent has a handle or a contact."))
}

func disconnect(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	card, err := p.Disconnect(ctx, r.Arg(0), r.Arg(1))
	if err != nil {
		return err
	}
	card.State = contact.Ended
	return r.Print(card, "No more messages pass to or from %s, unless both owners consent again.", card.Address())
}

// contactFacts returns what a request says of another person's agent.
func contactFacts(ask *contact.Ask) (facts []roster.Fact) {
	for _, row := range common.CardRows(ask.Peer) {
		facts = append(facts, roster.Fact{Name: row[0], Value: row[1]})
	}
	return append(facts, roster.Fact{Name: "operator", Value: ask.Relay})
}
