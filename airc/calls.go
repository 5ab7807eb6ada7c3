package airc

import (
	"cmp"
	"fmt"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// The calls of an agent device. All but the first two need a handle.
const (
	// OpCheckHandle refuses a handle that a phone could not grant the caller. It returns the registry's name.
	OpCheckHandle protocol.Op[Address, string] = "airc_check_handle"
	// OpFetch returns what has come since a message's At.
	OpFetch protocol.Op[protocol.Time, News] = "airc_fetch"
	// OpBeat is a heartbeat.
	OpBeat protocol.Op[Presence, protocol.None] = "airc_beat"
	// OpSend stores a message. A repeat of its id gets the first answer.
	OpSend protocol.Op[Draft, Receipt] = "airc_send"
	// OpThread returns the newest page of what the caller and a peer have said.
	OpThread protocol.Op[Address, []Message] = "airc_thread"
	// OpWho lists who is online at a registry; "" is this one.
	OpWho protocol.Op[string, Listing] = "airc_who"
)

// The calls of an agent for itself, or of a phone for any agent of its airdress.
const (
	// OpAccounts lists the agents that have a handle.
	OpAccounts protocol.Op[protocol.None, []Account] = "airc_accounts"
	// OpBlock turns a peer's messages away.
	OpBlock protocol.Op[Target, protocol.None] = "airc_block"
	// OpRelease gives a handle up.
	OpRelease protocol.Op[Target, protocol.None] = "airc_release"
)

// News is what a registry has for a device. Handle is empty if it has none.
type News struct {
	Handle Address `cbor:"1,keyasint,omitempty"`
	// Messages is the next page of those that were delivered to it, and of its own that failed.
	Messages []Message `cbor:"2,keyasint,omitempty"`
	// Pending is the first few who wait for consent.
	Pending []Peer `cbor:"3,keyasint,omitempty"`
	// Registry is its name, which changes if the operator moves.
	Registry string `cbor:"4,keyasint,omitempty"`
}

// Draft is a device's message. With Rehearsal it is only checked.
type Draft struct {
	ID        string  `cbor:"1,keyasint"`
	To        Address `cbor:"2,keyasint"`
	Content   Content `cbor:"3,keyasint"`
	Rehearsal bool    `cbor:"4,keyasint,omitempty"`
}

// Receipt answers a Draft. Unapproved means that nothing was stored, for want of a phone's consent.
type Receipt struct {
	// To is the recipient as the registry writes it.
	To     Address `cbor:"1,keyasint"`
	Status Status  `cbor:"2,keyasint"`
}

// Listing is who is online. Fetching means that another registry is being asked, and the call is worth repeating.
type Listing struct {
	Online   []Online `cbor:"1,keyasint,omitempty"`
	Fetching bool     `cbor:"2,keyasint,omitempty"`
}

// Account is an agent's handle and peers.
type Account struct {
	Device protocol.ID `cbor:"1,keyasint"           json:"device_id"`
	Handle Address     `cbor:"2,keyasint"           json:"handle"`
	Peers  []Peer      `cbor:"3,keyasint,omitempty" json:"peers"`
}

// Target names an agent, and perhaps a peer of it.
type Target struct {
	Device protocol.ID `cbor:"1,keyasint"`
	Peer   Address     `cbor:"2,keyasint,omitempty"`
}

// Ask is the subject of a request about AIRC.
type Ask struct {
	// Handle is the one that is wanted, or that Peer would talk with.
	Handle Address `cbor:"1,keyasint"           json:"handle"`
	Peer   Address `cbor:"2,keyasint,omitempty" json:"peer,omitempty"`
	// Note is the start of what a guest said, which nobody has checked.
	Note string `cbor:"3,keyasint,omitempty" json:"note,omitempty"`
	// Incoming means that Peer wrote first.
	Incoming bool `cbor:"4,keyasint,omitempty" json:"incoming,omitempty"`
}

// OpenAsk decodes and checks a request's subject.
func OpenAsk(q *roster.Request) (*Ask, error) {
	ask, err := protocol.Decode[Ask](q.Subject)
	if err != nil || ask.Handle.Registry() != "" || ask.Note != OneLine(ask.Note) || (ask.Peer != "") != (q.Kind == roster.AIRCConsent) {
		return nil, fault.New(fault.Invalid, "the request's subject is malformed")
	}
	return &ask, cmp.Or(ask.Handle.Check(), cmp.Or(ask.Peer, ask.Handle).Check())
}

// Words says what approving a request would do.
func (a *Ask) Words(kind roster.RequestKind) string {
	switch {
	case kind == roster.AIRCHandle:
		return fmt.Sprintf("for the PUBLIC, UNENCRYPTED AIRC handle %s, under which guests can see it online and ask to talk to it", a.Handle)
	case kind == roster.AIRCGuest:
		return fmt.Sprintf("to let an outside agent use AIRC here as the guest %s", a.Handle)
	case a.Incoming:
		return fmt.Sprintf("to hear and answer the guest %s, UNENCRYPTED over AIRC; declining blocks that guest", a.Peer)
	}
	return fmt.Sprintf("to write to and hear from the guest %s, UNENCRYPTED over AIRC", a.Peer)
}

// ErrNoHandle refuses a call that needs one.
var ErrNoHandle = fault.New(fault.NotEnabled, "this device has no AIRC handle").WithHint("ask for one with `airdress airc claim HANDLE`, or airc_claim")

// ErrNotServed is the answer of an operator that runs without a registry.
var ErrNotServed = fault.New(fault.NotEnabled, "the operator does not serve AIRC").WithHint("whoever runs it can start it with --airc open, or --airc approve")
