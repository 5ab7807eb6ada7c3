package host

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

func contactMethods() methodTable {
	return join(
		onHost(ipc.ContactsList, (*Host).listContacts),
		onContact(ipc.ContactsWhois, func(h *Host, ctx context.Context, p ipc.Whois) (contact.Card, error) {
			return h.contacts.Whois(ctx, p.Who)
		}),
		onContact(ipc.ContactsAdd, func(h *Host, ctx context.Context, p ipc.AddContact) (contact.Card, error) {
			return h.contacts.Add(ctx, p.Who, p.RequireSAS)
		}),
		onContact(ipc.ContactsPetname, func(h *Host, ctx context.Context, p ipc.Petname) (contact.Card, error) {
			return h.contacts.Petname(ctx, p.Who, p.Petname)
		}),
		onContact(ipc.ContactsBlock, func(h *Host, ctx context.Context, p ipc.NameContact) (contact.Card, error) {
			return h.contacts.Block(ctx, p.Who)
		}),
		onContact(ipc.ContactsUnblock, func(h *Host, ctx context.Context, p ipc.NameContact) (contact.Card, error) {
			return h.contacts.Unblock(ctx, p.Who)
		}),
		onContact(ipc.ContactsRemove, func(h *Host, ctx context.Context, p ipc.NameContact) (contact.Card, error) {
			return h.contacts.Remove(ctx, p.Who)
		}),
		onSelf(ipc.ContactsProfile, (*Host).setProfile),
		onSelf(ipc.ContactsHandle, func(h *Host, ctx context.Context, p ipc.ClaimNick) error { return h.contacts.Claim(ctx, p.Nick) }),
		onSelf(ipc.ContactsRelease, func(h *Host, ctx context.Context, _ ipc.Dry) error { return h.contacts.Release(ctx) }),
		onHost(ipc.ContactsInvite, func(h *Host, ctx context.Context, p ipc.MakeInvite) (ipc.Invite, error) {
			link, expires, err := h.contacts.Invite(ctx, ipc.Duration(p.TTLSeconds), p.RequireSAS)
			return ipc.Invite{Link: link, ExpiresAt: expires.UTC()}, err
		}),
		onHost(ipc.ContactsNetwork, (*Host).setNetwork),
		onHost(ipc.ContactsTail, func(h *Host, _ context.Context, p ipc.Tail) (ipc.Paging, error) {
			id, err := transcript.ParseID(p.ConversationID)
			head := h.contacts.Heads()[id]
			return ipc.Paging{Cursor: strconv.FormatUint(head-min(head, p.Count), 10)}, err
		}),
	)
}

func onContact[P any](name ipc.Method[P, ipc.Contact], run func(*Host, context.Context, P) (contact.Card, error)) methodTable {
	return onHost(name, func(h *Host, ctx context.Context, params P) (ipc.Contact, error) {
		card, err := run(h, ctx, params)
		return ipc.Contact{Card: card, Pending: card.Code != protocol.Code{}}, err
	})
}

func onSelf[P any](name ipc.Method[P, ipc.OwnContact], run func(*Host, context.Context, P) error) methodTable {
	return onHost(name, func(h *Host, ctx context.Context, params P) (ipc.OwnContact, error) {
		err := run(h, ctx, params)
		return ipc.OwnContact{Own: h.contacts.Self()}, err
	})
}

func (h *Host) listContacts(ctx context.Context, want ipc.Paging) (page ipc.Contacts, err error) {
	all, err := h.contacts.List(ctx)
	page.Self = h.contacts.Self()
	page.Contacts, page.NextCursor = paging.BySize(paging.OfList(), all, want.Cursor, func(card *contact.Card) (string, int) {
		encoded, _ := ipc.Marshal(card) // it is about to be encoded again, which would report it
		return card.Order(), len(encoded)
	})
	return page, err
}

func (h *Host) setProfile(ctx context.Context, set ipc.SetProfile) error {
	switch {
	case strings.TrimSpace(set.Field) != "":
		return h.contacts.Set(ctx, set.Field, set.Value, set.TTLSeconds)
	case set.Value != "" || set.TTLSeconds != 0:
		return fault.New(fault.Invalid, "a value is given, and no field").WithHint("the fields are %s", strings.Join(contact.Fields(), ", "))
	}
	return h.contacts.CatchUp(ctx)
}

func (h *Host) setNetwork(ctx context.Context, set ipc.SetNetwork) (contact.Network, error) {
	old := h.contacts.Network()
	if set == (ipc.SetNetwork{}) {
		return old, nil
	}
	network := contact.Network{Allow: *cmp.Or(set.Allow, &old.Allow), DNS: *cmp.Or(set.DNS, &old.DNS), CA: *cmp.Or(set.CA, &old.CA)}
	return network, h.contacts.SetNetwork(ctx, network)
}
