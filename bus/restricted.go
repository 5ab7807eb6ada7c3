package bus

import (
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// Restricted is the visibility of a topic that only listed devices can read.
const Restricted = "restricted"

// Restricted returns the keys for one epoch of a restricted topic. Opening its items takes both the epoch's key and the topic's own.
func (k Keys) Restricted(epoch protocol.Epoch, topic secret.Key) Keys {
	common, held := k.Epochs[epoch]
	if !held {
		return Keys{}
	}
	both := common.MAC(protocol.Statement("restricted items", topic.Reveal())) // HKDF-Extract, with the epoch's key as its salt
	key, _ := secret.FromBytes(both[:])                                        // it has the right length
	return Keys{Epochs: map[protocol.Epoch]secret.Key{epoch: key}}
}

// RestrictedTo returns the topic as one that is kept to the agents with some labels, unless that is nil.
func (t Topic) RestrictedTo(listed []string) Topic {
	if listed != nil {
		t.Visibility, t.Devices = Restricted, &listed
	}
	return t
}
