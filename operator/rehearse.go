package operator

import (
	"cmp"
	"math"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// rehearse judges a device's write as if it came now, under the roster's head and the group's epoch.
func (c call) rehearse(write protocol.Rehearsal) (repeats bool, err error) {
	if write.Request {
		return false, cmp.Or(c.Off.Require(protocol.AgentDevices), c.checkRoomToAsk())
	}
	h, err := protocol.Decode[protocol.Header](write.Header)
	starts := h.Kind == protocol.KindCommit && h.Log.Kind() == protocol.ConversationKind
	if err != nil || h.Kind != protocol.KindSealed && h.Kind != protocol.KindOpen && h.Kind != protocol.KindChat && !starts || !h.Fits() || write.Size > protocol.MaxBody {
		return false, fault.New(fault.Invalid, "only a write to a topic or a conversation can be rehearsed")
	}
	group, err := c.log(protocol.GroupLog(h.Log))
	if err != nil {
		return false, err
	}
	h.Device, h.Counter, h.Roster, h.Epoch = c.device, math.MaxUint64, c.roster.Head(), group.Group.Epoch
	return c.wouldAppend(&h, protocol.Item{Body: make([]byte, write.Size)})
}

// wouldAppend is append that changes nothing. It reports whether the item would get an earlier one's answer.
func (s *space) wouldAppend(h *protocol.Header, item protocol.Item) (repeats bool, err error) {
	if h.Remembered() {
		switch earlier, err := s.q.Recall(s.Key, h.ID); {
		case err != nil:
			return false, err
		case earlier != nil && earlier.Digest != h.Digest:
			return false, errOtherContent
		case earlier != nil:
			return true, nil
		}
	}
	log, err := s.log(h.Log)
	if err == nil {
		_, err = s.decide(log, h, item)
	}
	return false, err
}

var errOtherContent = fault.New(fault.IdempotencyConflict, "that idempotency key was used before, for other content")
