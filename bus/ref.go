package bus

import (
	"bytes"
	"encoding/binary"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// An item's id, as sessions see it, says where the item is, so that finding one needs no index:
// five bytes of its log's id, seven of its position, and four of its header's id.
const (
	logPart = 5
	seqPart = 7
)

// ItemID returns the id of the item that has a header's id and stands at seq in a log.
func ItemID(log protocol.LogID, seq uint64, header protocol.ID) protocol.ID {
	id := header
	copy(id[:logPart], log[1:])
	copy(id[logPart:], binary.BigEndian.AppendUint64(nil, seq)[8-seqPart:])
	return id
}

// InLog reports whether an item's id points into a log.
func InLog(id protocol.ID, log protocol.LogID) bool {
	return bytes.Equal(id[:logPart], log[1:1+logPart])
}

// SeqOf returns the position that an item's id points to.
func SeqOf(id protocol.ID) (seq uint64) {
	for _, b := range id[logPart : logPart+seqPart] {
		seq = seq<<8 | uint64(b)
	}
	return seq
}

// NoSuchItem is the fault for an id that leads to nothing.
func NoSuchItem(id protocol.ID) error {
	return fault.New(fault.NotFound, "there is no message %s, or it has passed its topic's retention", id).
		WithHint("use the id of an item that bus_read returned")
}
