package bus

import (
	"slices"

	"github.com/airdress/airdress/internal/protocol"
)

// MaxAlso bounds the further sessions that one item is for.
const MaxAlso = 128

// CardRoot returns the root of the thread in which direct messages about a card on the Board stand. It is no item's id.
func CardRoot(card uint64) protocol.ID { return ItemID(protocol.LogID{}, card, protocol.ID{}) }

// CardOf reverses CardRoot. It is 0 for the root of any other thread.
func CardOf(root protocol.ID) uint64 {
	if !InLog(root, protocol.LogID{}) {
		return 0
	}
	return SeqOf(root)
}

// IsFor reports whether the item is addressed to a session.
func (it *Item) IsFor(session Address) bool {
	return it.To == session || slices.Contains(it.Also, session)
}
