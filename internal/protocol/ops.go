package protocol

import (
	"crypto/ed25519"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/secret"
)

// Op is the name of a call, typed by its arguments and its result.
type Op[Arguments, Result any] string

// None is the arguments or result of a call that has none.
type None struct{}

// The calls that open a connection. Each may be repeated with the same effect.
const (
	// OpHello says who is calling, and admits the calls below.
	OpHello Op[Hello, Status] = "hello"
	// OpCreate spends a setup link on a new airdress.
	OpCreate Op[Create, None] = "create"
	// OpSignIn spends a sign-in link on a token.
	OpSignIn Op[SignIn, None] = "sign_in"
)

// The calls of a sign-in, which a device may make too.
const (
	// OpSync changes nothing. Its reply shows that the caller has every record up to now.
	OpSync Op[None, Status] = "sync"
	// OpFollow starts the push of every log that the caller may read.
	OpFollow Op[Follow, Status] = "follow"
	// OpOnline returns the run of each connected device.
	OpOnline Op[None, map[ID]uint64] = "online"
	// OpAsk files a request for a phone to answer.
	OpAsk Op[SignedRequest, None] = "ask"
	// OpRequests returns the requests that a Selection names.
	OpRequests Op[Selection, []FiledRequest] = "requests"
	// OpWithdraw closes a request that the caller filed.
	OpWithdraw Op[Code, None] = "withdraw"
	// OpAssignments returns the assignments that a Selection names, oldest first.
	OpAssignments Op[Selection, []Assignment] = "assignments"
	// OpUnassign ends the assignments that a Selection names, and returns their devices.
	OpUnassign Op[Selection, []ID] = "unassign"
	// OpSignOut ends the caller's sign-in.
	OpSignOut Op[None, None] = "sign_out"
)

// The calls of a device in good standing.
const (
	// OpAppend appends items that the caller signed. Each is accepted or refused by itself.
	OpAppend Op[[]Item, []Verdict] = "append"
	// OpTakeKeyPackage removes one of a device's key packages and returns it. An agent gets only a phone's.
	OpTakeKeyPackage Op[ID, []byte] = "take_key_package"
	// OpStock adds to the caller's key packages, and returns how many the operator holds.
	OpStock Op[[][]byte, int] = "stock"
)

// The calls of a phone.
const (
	// OpOfferSignIn registers the TokenHash of a sign-in link's secret.
	OpOfferSignIn Op[Hash, None] = "offer_sign_in"
	// OpDecline closes a request.
	OpDecline Op[Code, None] = "decline"
	// OpHalt cuts a device off, ahead of its suspension or revocation, and returns
	// the position of its last item in each log.
	OpHalt Op[ID, map[LogID]uint64] = "halt"
)

// OpHaltPhones is the root's call. It is OpHalt for every phone.
const OpHaltPhones Op[None, map[LogID]uint64] = "halt_phones"

// TokenHash is all that the operator stores of a token or a link's secret.
func TokenHash(token secret.Key) Hash { return Sum("token", token.Reveal()) }

// Hello holds a sign-in's token, a device's proof, or both while the device waits for approval.
type Hello struct {
	Airdress  Hash              `cbor:"1,keyasint"`
	Token     secret.Key        `cbor:"2,keyasint,omitzero"`
	Key       ed25519.PublicKey `cbor:"3,keyasint,omitempty"`
	Signature []byte            `cbor:"4,keyasint,omitempty"`
	Run       uint64            `cbor:"5,keyasint,omitempty"`
	// Process is random, and the same for each connection of one run.
	Process ID `cbor:"6,keyasint,omitzero"`
	// Lineage is this run's, and Follows the last one that the operator accepted before.
	Lineage Lineage `cbor:"7,keyasint"`
	Follows Lineage `cbor:"8,keyasint"`
}

// Lineage marks one step in the life of a state folder. Two copies of a folder take different ones.
type Lineage struct {
	_      struct{} `cbor:",toarray"`
	Number uint64
	Mark   ID
}

// Status is the state of an airdress at its operator.
type Status struct {
	Now Time     `cbor:"1,keyasint"`
	Off Switches `cbor:"2,keyasint,omitempty"`
	// Incarnation rises when the operator is restored from a backup.
	Incarnation uint64 `cbor:"3,keyasint"`
	// BackedUp is when that backup was made, and Roster the roster's head. Only a restored operator's answer to a hello has them.
	BackedUp Time `cbor:"20,keyasint,omitempty"`
	Roster   Head `cbor:"21,keyasint,omitzero"`
}

// Create holds a setup link's secret and the roster's first entry.
type Create struct {
	Secret  secret.Key `cbor:"1,keyasint"`
	Genesis Item       `cbor:"2,keyasint"`
}

// SignIn holds a sign-in link's secret and the TokenHash of the token that replaces it.
type SignIn struct {
	Airdress Hash       `cbor:"1,keyasint"`
	Secret   secret.Key `cbor:"2,keyasint"`
	Token    Hash       `cbor:"3,keyasint"`
}

// Follow says how much of each log the caller has. Logs left out come whole.
type Follow struct {
	After  map[LogID]uint64 `cbor:"1,keyasint,omitempty"`
	Topics bool             `cbor:"2,keyasint,omitempty"`
}

// Verdict is where an item was appended, now or by an earlier try, or why it was not.
type Verdict struct {
	Seq   uint64       `cbor:"1,keyasint,omitempty"`
	Fault *fault.Error `cbor:"2,keyasint,omitempty"`
}

// Selection narrows a list; a zero field selects everything. Requests that are
// closed are listed only when a Code or a Device is given.
type Selection struct {
	Code         Code  `cbor:"1,keyasint,omitzero"`
	Device       ID    `cbor:"2,keyasint,omitzero"`
	Conversation LogID `cbor:"3,keyasint,omitzero"`
}

// SignedRequest is an encoded request, with its device's signature if it is a device's own.
type SignedRequest struct {
	Body      []byte `cbor:"1,keyasint"`
	Signature []byte `cbor:"2,keyasint,omitempty"`
}

// RequestState says what became of a request.
type RequestState string

// The states of a request. It leaves Open once.
const (
	Open      RequestState = "open"
	Approved  RequestState = "approved"
	Declined  RequestState = "declined"
	Withdrawn RequestState = "withdrawn"
	Lapsed    RequestState = "expired"
)

// FiledRequest is a request as the operator holds it.
type FiledRequest struct {
	Request SignedRequest `cbor:"1,keyasint"`
	State   RequestState  `cbor:"2,keyasint"`
	Filed   Time          `cbor:"3,keyasint"`
	// Answer is a phone's signed answer to a permission prompt.
	Answer *Answer `cbor:"4,keyasint,omitempty"`
}

// AssignmentState says how far an agent is in a conversation.
type AssignmentState string

// The states of an assignment.
const (
	PendingAdd AssignmentState = "pending_add"
	Active     AssignmentState = "active"
	Ended      AssignmentState = "ended"
)

// Assignment is one agent's time in one conversation, named by the code of its request.
type Assignment struct {
	ID           Code            `cbor:"1,keyasint"`
	Conversation LogID           `cbor:"2,keyasint"`
	Device       ID              `cbor:"3,keyasint"`
	State        AssignmentState `cbor:"4,keyasint"`
}
