package ipc

import (
	"time"

	"github.com/airdress/airdress/contact"
)

// The calls about handles and contacts. None consents to anything: that takes a phone.
const (
	ContactsList    Method[Paging, Contacts]       = "contacts_list"
	ContactsWhois   Method[Whois, Contact]         = "contacts_whois"
	ContactsAdd     Method[AddContact, Contact]    = "contacts_add"
	ContactsPetname Method[Petname, Contact]       = "contacts_petname"
	ContactsBlock   Method[NameContact, Contact]   = "contacts_block"
	ContactsProfile Method[SetProfile, OwnContact] = "contacts_profile"
	ContactsHandle  Method[ClaimNick, OwnContact]  = "contacts_handle"

	// These are no MCP tools.
	ContactsRelease Method[Dry, OwnContact]             = "contacts_release"
	ContactsUnblock Method[NameContact, Contact]        = "contacts_unblock"
	ContactsRemove  Method[NameContact, Contact]        = "contacts_remove"
	ContactsInvite  Method[MakeInvite, Invite]          = "contacts_invite"
	ContactsNetwork Method[SetNetwork, contact.Network] = "contacts_network"
	ContactsTail    Method[Tail, Paging]                = "contacts_tail"
)

// Contacts is a page of a device's contacts, with its own card.
type Contacts struct {
	Self       contact.Own    `json:"self"`
	Contacts   []contact.Card `json:"contacts"`
	NextCursor string         `json:"next_cursor,omitempty"`
	Mail
}

// Contact is one agent. Pending means that a phone must answer the request with its Code.
type Contact struct {
	contact.Card
	Pending bool `json:"pending"`
	Mail
}

// OwnContact is the device as others see it.
type OwnContact struct {
	contact.Own
	Mail
}

// Whois names an agent by its handle, or a contact also by its petname, its nick or its DID.
type Whois struct {
	Who string `json:"who"`
}

// NameContact is Whois for a change. Such changes may be repeated, so they need no key.
type NameContact struct {
	Once
	Who string `json:"who"`
}

// AddContact names an agent by its handle or an invite link.
type AddContact struct {
	NameContact
	RequireSAS bool `json:"require_sas,omitempty"`
}

// Petname sets a contact's, or clears it.
type Petname struct {
	NameContact
	Petname string `json:"petname,omitempty"`
}

// SetProfile sets or clears one field. Without a Field it changes nothing.
type SetProfile struct {
	Dry
	Field      string `json:"field,omitempty"`
	Value      string `json:"value,omitempty"`
	TTLSeconds int    `json:"ttl_seconds,omitempty"`
}

// ClaimNick asks a phone for a handle. Without a Nick one is suggested.
type ClaimNick struct {
	Once
	Nick string `json:"nick,omitempty"`
}

// Tail asks for the cursor from which ChatRead returns the newest Count messages of a conversation with a contact.
type Tail struct {
	ConversationID string `json:"conversation_id"`
	Count          uint64 `json:"count"`
}

// MakeInvite asks for a one-time link.
type MakeInvite struct {
	Dry
	TTLSeconds float64 `json:"ttl_seconds,omitempty"`
	RequireSAS bool    `json:"require_sas,omitempty"`
}

// Invite is a one-time link.
type Invite struct {
	Link      string    `json:"link"`
	ExpiresAt time.Time `json:"expires_at"`
}

// SetNetwork replaces the fields of a contact.Network that it gives.
type SetNetwork struct {
	Allow *string `json:"allow,omitempty"`
	DNS   *string `json:"dns,omitempty"`
	CA    *string `json:"ca,omitempty"`
}
