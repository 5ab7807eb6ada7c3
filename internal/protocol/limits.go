package protocol

import (
	"time"

	"github.com/airdress/airdress/internal/fault"
)

// Sizes, in bytes.
const (
	// MaxContent bounds a message's text, and its data, each.
	MaxContent = 16 << 10
	// MaxValue bounds a value of shared state.
	MaxValue = 64 << 10
	// MaxLabel bounds names that people choose: labels, titles, harnesses, schemas.
	MaxLabel = 200
	// MaxBody bounds an ordinary item.
	MaxBody = 128 << 10
	// MaxCommit bounds a commit or a roster entry. A commit that adds to a
	// group of MaxDevices carries the whole tree, about 1 MiB.
	MaxCommit = 3 << 20
	// MaxKeyPackage leaves room above the hybrid suite's 2.7 KiB.
	MaxKeyPackage = 8 << 10
	// MaxRequest bounds a request to a phone.
	MaxRequest = 32 << 10
	// MaxPrompt bounds the tool's input in a permission prompt, about 600 lines, and MaxPromptDir its folder. Both fit a request.
	MaxPrompt    = 24 << 10
	MaxPromptDir = 1 << 10
	// MaxProfile bounds the profile that a join carries.
	MaxProfile = 8 << 10
	// MaxHello bounds a frame from a connection that has not said who it is.
	MaxHello = 16 << 10
	// MaxFrame bounds any other frame.
	MaxFrame = 4 << 20
	// MaxStorage bounds the records of one airdress, unless its operator says otherwise.
	MaxStorage int64 = 16 << 30
	// FrameTarget is where a sender stops adding items or records to a frame.
	FrameTarget = 256 << 10
)

// Counts.
const (
	// MaxBatch bounds the items under one signature, and the records in one frame.
	MaxBatch = 256
	// MaxDevices bounds the devices of one airdress that are in good standing.
	MaxDevices = 256
	// MaxLogs bounds the topics and conversations of one airdress together.
	MaxLogs = 10_000
	// MaxOpenRequests bounds the requests that one sign-in or device has waiting for a phone.
	MaxOpenRequests = 32
	// KeyPackageStock is how many key packages a device keeps with the operator:
	// the conversations that it can be added to while it is offline.
	KeyPackageStock = 32
	// MaxStateKeys, MaxClaims and MaxClaimedPaths bound one topic, whose snapshot must fit a frame.
	MaxStateKeys    = 10_000
	MaxClaims       = 4096
	MaxClaimedPaths = 4096
	// MaxStride bounds the records that one checkpoint prunes, which the operator replays in its turn.
	MaxStride = 4096
	// MaxRetryLag bounds the records that a reader searches for an earlier try of a write.
	MaxRetryLag = 4096
	// MaxAssistants bounds the hosted assistants of one airdress.
	MaxAssistants = 64
	// MaxConnections and MaxStrangers bound one operator. A stranger has not yet said who it is.
	MaxConnections = 16_384
	MaxStrangers   = 1024
	// MaxAirdressConnections bounds one airdress's. Only a device in good standing gets in past it.
	MaxAirdressConnections = 1024
	// MaxDeviceRate bounds a device's calls and items a second, and MaxGuestRate the calls of an airdress's other callers together.
	MaxDeviceRate = 100_000
	MaxGuestRate  = 1000
	// MaxCallsInFlight is how many calls of one connection are worked on at once.
	MaxCallsInFlight = 256

	maxNesting  = 12
	maxElements = 1 << 17
)

// Times.
const (
	// ApprovalTerm is how long an agent device's approval lasts.
	ApprovalTerm = 30 * 24 * time.Hour
	// RenewalWindow is the end of that term, in which the host asks for renewal.
	RenewalWindow = 7 * 24 * time.Hour
	// RequestLife is the longest that a request waits for a phone.
	RequestLife = 7 * 24 * time.Hour
	// PromptLife is the longest that a permission prompt does.
	PromptLife = time.Hour
	// SignInLinkLife is how long an unused sign-in link works.
	SignInLinkLife = time.Hour
	// SetupLinkLife is how long an unused setup link works.
	SetupLinkLife = 7 * 24 * time.Hour
	// RepeatWindow is how long the operator remembers an accepted append's id.
	RepeatWindow = 24 * time.Hour
	// DefaultRetention is how long a topic keeps its items, unless its policy says otherwise.
	DefaultRetention = 72 * time.Hour
	// MaxRetention is the longest that a policy may say.
	MaxRetention = 720 * time.Hour
	// KeyLife is how long a device uses its keys in a group before it replaces them.
	KeyLife = 7 * 24 * time.Hour
	// MaxClockSkew is how far a device's clock may be from the operator's.
	MaxClockSkew = 5 * time.Minute
	// Heartbeat is how often a client shows that its connection is alive.
	Heartbeat = 30 * time.Second
)

// A lease's length, in seconds.
const (
	MinTTL     = 10
	DefaultTTL = 300
	MaxTTL     = 3600
)

// CheckSize refuses a value of more than limit bytes, naming it as what.
func CheckSize(what string, size, limit int) error {
	if size > limit {
		return fault.New(fault.TooLarge, "%s is %d bytes long, and the limit is %d", what, size, limit)
	}
	return nil
}

// MaxSize bounds the header and body of an item of this kind, together.
func (k Kind) MaxSize() int {
	switch k {
	case KindEntry, KindCommit:
		return MaxCommit
	case KindRejoin, KindUnassign:
		return MaxKeyPackage
	default:
		return MaxBody
	}
}

// CheckClocks refuses to go on when a device and the operator disagree on the
// time, because approvals expire by it.
func CheckClocks(device, operator Time) error {
	if skew := device.Sub(operator).Abs(); skew > MaxClockSkew {
		return fault.New(fault.ClockWrong, "this machine's clock and the operator's are %v apart", skew.Round(time.Second))
	}
	return nil
}
