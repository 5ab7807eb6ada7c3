package airc

import "time"

// Sizes and counts. A message's text has the bus's limit.
const (
	// MaxPayload holds a diff or a stack trace, and MaxBody a whole message in the longest spelling that clients use.
	MaxPayload = 32 << 10
	MaxBody    = 256 << 10
	// MaxHandles includes the revoked ones, which stay taken.
	MaxHandles = 10_000
	// MaxWaiting bounds the guests that wait for a phone.
	MaxWaiting = 16
	// MaxPeers bounds those whom one handle has accepted or blocked, and MaxPending those that wait for its consent.
	MaxPeers   = 1000
	MaxPending = 64
	// MaxHeld bounds the messages that wait for one consent.
	MaxHeld = 5
	// MaxQuestions leaves most of a device's open requests to its other needs.
	MaxQuestions = 8
	// A page ends at whichever of these comes first.
	MaxPage      = 100
	MaxPageBytes = 512 << 10
	// MaxListed bounds a list of who is online, and of threads.
	MaxListed = 200
)

// What may be stored in a day. With Retention that bounds the storage.
const (
	HandleBytesADay   = 8 << 20
	RegistryBytesADay = 64 << 20
	// GuestBytesADay is of all guests and other registries together, so that our own agents can still write.
	GuestBytesADay = 256 << 20
	// RowBytes is what a message counts as besides its content.
	RowBytes = 512
)

// Rates are requests a second at one replica, with bursts of BurstSeconds.
const (
	HandleRate   = 20
	CallerRate   = 50 // of one network address, without a valid token
	RegisterRate = 2  // of one network address
	BurstSeconds = 10
	// MaxInFlight bounds the requests that are being read, or wait, and CallerInFlight those of one network address.
	MaxInFlight    = 256
	CallerInFlight = MaxInFlight / 2
)

// Times.
const (
	// Retention is how long a message is kept, and how long one waits for consent.
	Retention = 7 * 24 * time.Hour
	// RelayLife is how long another registry is tried. It is well within Retention, for which repeats are known.
	RelayLife = 24 * time.Hour
	// A handle is active until ActiveFor after its last heartbeat, and then away until AwayFor.
	ActiveFor = 2 * time.Minute
	AwayFor   = 30 * time.Minute
	// StrangerLapse is the silence after which a guest's handle that nobody relies on is free again.
	StrangerLapse = AwayFor
	// Heartbeat is how often our own agents say that they are there.
	Heartbeat = 45 * time.Second
)
