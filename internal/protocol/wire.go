package protocol

import (
	"slices"

	"github.com/airdress/airdress/internal/fault"
)

// Path is where an operator accepts its WebSocket.
const Path = "/v1/link"

// Challenge is the operator's first frame.
type Challenge struct {
	Version int  `cbor:"1,keyasint"`
	Nonce   Hash `cbor:"2,keyasint"`
	Now     Time `cbor:"3,keyasint"`
}

// Statement returns what a device signs to prove that it is on this connection.
func (c Challenge) Statement(airdress Hash) []byte {
	return Statement("connection", slices.Concat(c.Nonce[:], airdress[:]))
}

// Call is a call whose arguments are still encoded.
type Call = CallOf[Raw]

// CallOf is a frame from a client. Calls are pipelined, and take effect in order.
type CallOf[A any] struct {
	// Number is above zero, and comes back in the reply.
	Number    uint64 `cbor:"1,keyasint"`
	Op        string `cbor:"2,keyasint"`
	Arguments A      `cbor:"3,keyasint"`
}

// Frame is a frame from the operator: a reply, or a push. A reply comes after
// every record that was stored before it and that the client follows.
type Frame struct {
	Number uint64       `cbor:"1,keyasint,omitempty"`
	Result Raw          `cbor:"2,keyasint,omitempty"`
	Fault  *fault.Error `cbor:"3,keyasint,omitempty"`
	// Records are consecutive records of Log, encoded.
	Log     LogID    `cbor:"4,keyasint,omitzero"`
	Records [][]byte `cbor:"5,keyasint,omitempty"`
	// RequestsChanged says that a request was made or closed.
	RequestsChanged bool `cbor:"6,keyasint,omitempty"`
	// Kept and then Base go to a reader whose next record of Log has been pruned.
	// Kept holds some of the records that Base refers to.
	Kept [][]byte `cbor:"7,keyasint,omitempty"`
	Base *Base    `cbor:"8,keyasint,omitempty"`
}

// Base is where a pruned topic's log starts.
type Base struct {
	Snapshot []byte `cbor:"1,keyasint"`
	// Checkpoint is the record, later in the log, in which a device signed the snapshot's digest.
	Checkpoint []byte `cbor:"2,keyasint"`
}

// Feature is a switch that an operator keeps for each airdress.
type Feature string

// The features. All are on in a new airdress.
const (
	AgentDevices Feature = "agent_devices"
	AgentBus     Feature = "agent_bus"
	AgentChat    Feature = "agent_chat"
)

// AllFeatures lists the features.
func AllFeatures() []Feature { return []Feature{AgentDevices, AgentBus, AgentChat} }

// Switches is the set of features that are off.
type Switches []Feature

// Require refuses unless all the features are on.
func (off Switches) Require(features ...Feature) error {
	for _, feature := range features {
		if slices.Contains(off, feature) {
			return fault.New(fault.NotEnabled, "%s is switched off for this airdress", feature).
				WithHint("whoever runs the operator can type `airdress operator features %s=on`", feature)
		}
	}
	return nil
}
