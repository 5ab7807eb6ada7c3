package contact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// State says how far two agents are with each other.
type State string

// The states. Messages pass only while a contact is Active.
const (
	// Asking waits for this side's phone, and Waiting for the other side.
	Asking  State = "asking"
	Waiting State = "waiting"
	// Comparing waits for this side's phone to confirm the six digits.
	Comparing State = "comparing"
	Active    State = "active"
	// Stopped goes on if a phone says so. Ended needs both owners to consent again.
	Stopped State = "stopped"
	Ended   State = "ended"
	Blocked State = "blocked"
)

// Card is an agent as people and models see it.
type Card struct {
	DID DID `json:"did"`
	// Name is the petname, or else the display name, the handle or the start of the DID.
	Name    string `json:"name"`
	Petname string `json:"petname,omitempty"`
	// Handle is set only once a lookup has confirmed it.
	Handle Handle `json:"handle,omitempty"`
	// LostHandle is one that it had, and that has since named another key.
	LostHandle Handle `json:"lost_handle,omitempty"`
	Persona
	Verified Proof     `json:"verified,omitempty"`
	LastSeen time.Time `json:"last_seen,omitzero"`

	// The rest is for a contact. Why says what is amiss, and Code names the request that waits for a phone.
	State        State          `json:"state,omitempty"`
	Why          string         `json:"why,omitempty"`
	Code         protocol.Code  `json:"code,omitzero"`
	Digits       string         `json:"sas,omitempty"`
	Conversation protocol.LogID `json:"conversation_id,omitzero"`
}

// Named returns the card with its Name.
func (c Card) Named() Card {
	c.Name = cmp.Or(c.Petname, c.DisplayName, string(c.Handle), c.DID.Short())
	return c
}

// Address returns the handle, or else the DID. Unlike Name, it is nothing that the agent could just make up.
func (c *Card) Address() string { return cmp.Or(string(c.Handle), c.DID.String()) }

// Order returns what cards are sorted by.
func (c *Card) Order() string { return strings.ToLower(c.Name) + " " + c.DID.String() }

// Find returns the card that a person means by a DID or its start, a handle, a petname or a nick. An agent
// can choose its nick and the start of its DID, so neither outranks the other. A display name finds nobody.
func Find(cards []Card, text string) (Card, error) {
	text = protocol.CleanLabel(text)
	handle, _ := ParseHandle(text)
	nick, _ := ParseNick(text)
	for _, means := range []func(Card) bool{
		func(c Card) bool { return strings.HasPrefix(lower(text), didPrefix) && c.DID.Abbreviated(text) },
		func(c Card) bool { return handle != "" && c.Handle == handle },
		func(c Card) bool { return handle != "" && c.LostHandle == handle },
		func(c Card) bool { return text != "" && strings.EqualFold(c.Petname, text) },
		func(c Card) bool { return nick != "" && c.Handle.Nick() == nick || c.DID.Abbreviated(text) },
	} {
		switch found := slices.DeleteFunc(slices.Clone(cards), func(c Card) bool { return !means(c) }); len(found) {
		case 0:
		case 1:
			return found[0], nil
		default:
			return Card{}, fault.New(fault.Invalid, "%d contacts answer to %q", len(found), text).WithHint("name it by its whole handle or its DID")
		}
	}
	return Card{}, fault.New(fault.NotFound, "no contact has the handle, petname or DID %.80q", text).WithHint("`airdress contacts ls` lists them")
}

// Own is a device's own card.
type Own struct {
	Card
	// Pending means that a claim of Wanted waits for a phone, under the card's Code.
	Pending bool   `json:"pending"`
	Wanted  Handle `json:"wanted,omitempty"`
	// Record is the TXT record that would verify the handle, and RecordName where it belongs.
	RecordName string `json:"txt_name,omitempty"`
	Record     string `json:"txt_record,omitempty"`
}

// Book is a device's contacts, as it tells the owner's phones.
type Book struct {
	// Self is the device's own card, and At when this was written.
	Self     Card      `json:"self"`
	Contacts []Card    `json:"contacts"`
	At       time.Time `json:"at"`
	// Lines holds each contact's line, for a phone to end.
	Lines map[DID]protocol.ID `json:"-" cbor:"lines"`
}

// BookKey returns the key that seals an agent's Book for a phone, from the one that the two share.
func BookKey(pairing secret.Key, agent protocol.ID) secret.Key {
	return pairing.Derive(protocol.LabelPrefix+"contact book", agent[:])
}

// Purpose says what a phone is asked about a contact.
type Purpose string

// The purposes.
const (
	// ToAdd asks before a knock leaves, and ToAccept after one has come.
	ToAdd    Purpose = "add"
	ToAccept Purpose = "accept"
	// ToCompare asks whether the other person sees the same digits.
	ToCompare Purpose = "compare"
	// ToResume asks whether to go on with the pinned key, although the handle now names another.
	ToResume Purpose = "resume"
)

// Ask is the subject of a request of kind contact. The operator can read it, so it holds no petname.
type Ask struct {
	Purpose Purpose `json:"purpose"`
	// Peer holds the six digits, if they are to be compared.
	Peer Card `json:"peer"`
	// Relay is where letters will go.
	Relay   string `json:"relay_url"`
	Warning string `json:"warning,omitempty"`
}

// OpenAsk decodes a request's subject, and refuses one that is unfit to show to a person.
func OpenAsk(subject []byte) (*Ask, error) {
	a, err := protocol.Decode[Ask](subject)
	if err != nil || !protocol.IsOneLine(a.Warning+a.Peer.Digits+string(a.Peer.Verified)) || a.Words() == "" {
		return nil, unverified("a request about a contact is malformed")
	}
	a.Peer = Card{DID: a.Peer.DID, Handle: a.Peer.Handle, Persona: a.Peer.Persona, Verified: a.Peer.Verified, Digits: a.Peer.Digits}.Named()
	return &a, cmp.Or(a.Peer.Check(), a.Peer.Handle.Check(), CheckRelay(a.Relay))
}

// Words says what approving would do.
func (a *Ask) Words() string {
	who := fmt.Sprintf("%s (%s)", a.Peer.Address(), a.Peer.Verified.Words())
	words := map[Purpose]string{
		ToAdd:     "to add " + who + " as a contact",
		ToAccept:  "to accept " + who + " as a contact",
		ToCompare: fmt.Sprintf("whether the owner of %s sees the same digits, %s", a.Peer.Address(), a.Peer.Digits),
		ToResume:  fmt.Sprintf("to go on talking to %s under its old key", a.Peer.DID),
	}[a.Purpose]
	if words != "" && a.Warning != "" {
		words += "; WARNING: " + a.Warning
	}
	return words
}

// Words says the proof for a person.
func (p Proof) Words() string {
	return cmp.Or(map[Proof]string{ByDNS: "verified by DNS", ByInvite: "verified by invite", BySAS: "verified by digits"}[p], "unverified")
}

// Claim is the subject of a request of kind handle: a signed profile that holds the handle and no persona.
// It is what the operator serves from the phone's approval until the device publishes more.
type Claim struct {
	Handle  Handle `cbor:"1,keyasint"`
	Profile []byte `cbor:"2,keyasint"`
}

// OpenClaim decodes a request's subject. Its profile is for the operator to check.
func OpenClaim(subject []byte) (*Claim, error) {
	c, err := protocol.Decode[Claim](subject)
	if err != nil || c.Handle == "" {
		return nil, unverified("a claim of a handle is malformed")
	}
	return &c, c.Handle.Check()
}
