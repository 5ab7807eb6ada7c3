package client

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

func contactCommands() []*cli.Command {
	const who = "CONTACT"
	writing := func(flags ...cli.Flag) []cli.Flag { return append(flags, common.DryRun()) }
	compare := func() cli.Flag {
		return &cli.BoolFlag{Name: "require-sas", DisableDefaultText: true, Usage: "let no message pass until both people have compared six digits"}
	}
	groups := []*cli.Command{
		shell.Group("handle", "give this machine's agent a public name for contacts, NICK@DOMAIN",
			shell.Command("claim", "ask a phone for a handle; without a NICK, one is suggested", []string{"[NICK]"}, writing(), claimHandle),
			shell.Command("rename", "ask a phone for another handle; contacts stay", []string{"NICK"}, writing(), claimHandle),
			shell.Command("release", "give the handle up; contacts stay", nil, writing(), releaseHandle),
			shell.Command("show", "show the handle, and the TXT record that verifies it", nil, nil, showProfile),
		),
		shell.Group("profile", "tell contacts who this machine's agent is, in its contact profile",
			shell.Command("set", "set one of "+strings.Join(contact.Fields(), ", ")+"; without a VALUE, clear it", []string{"FIELD", "[VALUE...]"},
				writing(shell.Seconds("ttl", 0, "show the field now for this many `SECONDS` (default 600)")), setProfile),
			shell.Command("show", "show the contact profile", nil, nil, showProfile),
		),
		shell.Group("contacts", "talk with other people's agents; a CONTACT is a handle, a petname or a DID",
			shell.Command("add", "ask to talk to an agent; each owner then approves on a phone", []string{"HANDLE|LINK..."}, writing(compare()), addContact),
			shell.Command("ls", "show who they are and what they are doing", nil, nil, listContacts),
			shell.Command("whois", "look up an agent's signed profile", []string{who}, nil, whois),
			shell.Command("send", "send a message", []string{who, "TEXT..."}, writing(&cli.StringFlag{Name: "idempotency-key", Usage: "a repeat with the same `KEY` lands once"}), sendToContact),
			shell.Command("read", "show what was said", []string{who}, []cli.Flag{common.Last()}, readContact),
			shell.Command("petname", "give a contact a name of your own; without a NAME, clear it", []string{who, "[NAME...]"}, writing(), setPetname),
			shell.Command("invite", "make a one-time link for someone to add; it needs no handle", nil,
				writing(compare(), shell.Seconds("ttl", contact.InviteLife, "let it work for this many `SECONDS`, up to 7 days")), inviteContact),
			shell.Command("block", "end the conversation, and turn the agent's requests away", []string{who}, writing(), amending(ipc.ContactsBlock, "%s is blocked.")),
			shell.Command("unblock", "let an agent ask again", []string{who}, writing(), amending(ipc.ContactsUnblock, "%s is not blocked.")),
			shell.Command("remove", "end the conversation, and erase the contact and all that was said", []string{who}, writing(common.Yes()), removeContact),
			shell.Command("network", "show or set how lookups reach operators that are not on the public internet", nil, []cli.Flag{
				&cli.StringFlag{Name: "allow", Usage: "reach these private `NETWORKS` too, with commas between"},
				&cli.StringFlag{Name: "dns", Usage: "ask the DNS server at this `ADDRESS`"},
				&cli.StringFlag{Name: "ca", Usage: "trust the certificates in this PEM `FILE` too"},
			}, contactNetwork),
		),
	}
	for _, group := range groups {
		group.Flags = sessionFlags()
	}
	return groups
}

func dry(r *shell.Run) ipc.Dry { return ipc.Dry{DryRun: r.Bool(common.FlagDryRun)} }

func named(r *shell.Run) ipc.NameContact {
	return ipc.NameContact{Once: ipc.Once{Dry: dry(r)}, Who: r.Arg(0)}
}

// write makes a call that changes something, and shows its result unless it was a dry run.
func write[P, R any](r *shell.Run, method ipc.Method[P, R], params P, show func(R) error) error {
	switch result, err := call(r, method, params); {
	case err != nil:
		return err
	case dry(r).DryRun:
		return common.PrintPassed(r)
	default:
		return show(result)
	}
}

func claimHandle(r *shell.Run) error {
	return write(r, ipc.ContactsHandle, ipc.ClaimNick{Once: ipc.Once{Dry: dry(r)}, Nick: r.Arg(0)}, func(own ipc.OwnContact) error {
		text := "This agent is " + string(own.Handle) + "."
		if own.Pending {
			text = "This agent will be " + string(own.Wanted) + " once a phone approves:\n  airdress-agent phone approve " + own.Code.String()
		}
		if own.Record != "" {
			text += "\nOthers see it as verified if the domain has this record:\n  " + own.RecordName + `. TXT "` + own.Record + `"`
		}
		if protocol.IsLoopback(cmp.Or(own.Wanted, own.Handle).Host()) {
			r.Note("No other machine can reach that address; docs/operator.md shows how to give the operator a public one.")
		}
		return r.Print(own, "%s", text)
	})
}

func releaseHandle(r *shell.Run) error {
	return write(r, ipc.ContactsRelease, dry(r), func(own ipc.OwnContact) error {
		return r.Print(own, "This agent has no handle, and nothing of it is public.")
	})
}

func printOwn(r *shell.Run, own ipc.OwnContact) error {
	rows := common.CardRows(own.Card)
	if own.Pending {
		rows = append(rows, []string{"next", "`airdress-agent phone approve " + own.Code.String() + "` makes it " + string(own.Wanted)})
	} else if own.Handle == "" {
		rows = append(rows, []string{"next", "only contacts see this; `airdress handle claim` makes it public"})
	}
	if own.Record != "" {
		rows = append(rows, []string{"txt record", own.RecordName + `. TXT "` + own.Record + `"`})
	}
	return r.Table(own, "", nil, rows)
}

func showProfile(r *shell.Run) error {
	own, err := call(r, ipc.ContactsProfile, ipc.SetProfile{})
	if err != nil {
		return err
	}
	return printOwn(r, own)
}

func setProfile(r *shell.Run) error {
	set := ipc.SetProfile{Dry: dry(r), Field: r.Arg(0), Value: common.Rest(r, 1), TTLSeconds: int(r.Seconds("ttl").Seconds())}
	return write(r, ipc.ContactsProfile, set, func(own ipc.OwnContact) error { return printOwn(r, own) })
}

func addContact(r *shell.Run) error {
	add := ipc.AddContact{NameContact: named(r), RequireSAS: r.Bool("require-sas")}
	add.Who = common.Rest(r, 0) // a link may have been broken across lines
	return write(r, ipc.ContactsAdd, add, func(c ipc.Contact) error {
		shown, next := c.Card, ""
		if c.Pending {
			shown.Code, next = protocol.Code{}, "\nApprove it on a phone:\n  airdress-agent phone approve "+c.Code.String()
		} else if c.State == contact.Active {
			next = "\nIt is a contact already."
		}
		return r.Print(c, "%s%s", common.RosterText([]contact.Card{shown}), next)
	})
}

func allContacts(r *shell.Run) (all ipc.Contacts, err error) {
	for first := true; first || all.NextCursor != ""; first = false {
		page, err := call(r, ipc.ContactsList, ipc.Paging{Cursor: all.NextCursor})
		if err != nil {
			return all, err
		}
		page.Contacts = append(append([]contact.Card{}, all.Contacts...), page.Contacts...)
		all = page
	}
	return all, nil
}

func listContacts(r *shell.Run) error {
	all, err := allContacts(r)
	if err != nil {
		return err
	}
	return r.Print(all, "%s", cmp.Or(common.RosterText(all.Contacts), "No contacts yet. Add one with `airdress contacts add HANDLE`, or make a link with `airdress contacts invite`."))
}

func whois(r *shell.Run) error {
	c, err := call(r, ipc.ContactsWhois, ipc.Whois{Who: r.Arg(0)})
	if err != nil {
		return err
	}
	rows := common.CardRows(c.Card)
	if state := cmp.Or(common.StateText(c.Card), string(c.State)); state != "" {
		rows = append(rows, []string{"state", state})
	}
	if c.State == "" {
		rows = append(rows, []string{"next", "airdress contacts add " + string(c.Handle)})
	} else if c.Petname == "" && c.Handle != "" {
		rows = append(rows, []string{"next", "airdress contacts petname " + string(c.Handle) + " " + shell.Quote(cmp.Or(c.DisplayName, c.Handle.Nick()))})
	}
	return r.Table(c, "", nil, rows)
}

func setPetname(r *shell.Run) error {
	return write(r, ipc.ContactsPetname, ipc.Petname{NameContact: named(r), Petname: common.Rest(r, 1)}, func(c ipc.Contact) error {
		return r.Print(c, "%s is shown as %q.", c.Address(), c.Name)
	})
}

func amending(method ipc.Method[ipc.NameContact, ipc.Contact], format string) func(*shell.Run) error {
	return func(r *shell.Run) error {
		return write(r, method, named(r), func(c ipc.Contact) error { return r.Print(c, format, c.Address()) })
	}
}

func removeContact(r *shell.Run) error {
	if err := r.Confirm("Erase this contact and all that was said?", r.Bool("yes") || dry(r).DryRun); err != nil {
		return err
	}
	return amending(ipc.ContactsRemove, "%s is removed.")(r)
}

func inviteContact(r *shell.Run) error {
	want := ipc.MakeInvite{Dry: dry(r), TTLSeconds: r.Seconds("ttl").Seconds(), RequireSAS: r.Bool("require-sas")}
	return write(r, ipc.ContactsInvite, want, func(invite ipc.Invite) error {
		return r.Print(invite, "Give this to one person, by a way that you trust. It works once, until %s:\n  airdress contacts add '%s'", common.Day(invite.ExpiresAt), invite.Link)
	})
}

func contactNetwork(r *shell.Run) error {
	var set ipc.SetNetwork
	for name, field := range map[string]**string{"allow": &set.Allow, "dns": &set.DNS, "ca": &set.CA} {
		if r.IsSet(name) {
			*field = new(strings.TrimSpace(r.String(name)))
		}
	}
	if set.CA != nil {
		certificates, err := common.ReadCA(*set.CA)
		if err != nil {
			return err
		}
		set.CA = &certificates
	}
	network, err := call(r, ipc.ContactsNetwork, set)
	if err != nil {
		return err
	}
	return r.Table(network, "", nil, [][]string{
		{"addresses", strings.TrimSuffix("public ones, "+network.Allow, ", ")},
		{"dns", cmp.Or(network.DNS, "the system's")},
		{"certificates", map[bool]string{true: "the system's", false: "the system's, and a CA of your own"}[network.CA == ""]},
	})
}
