package operator

import (
	"cmp"
	"math"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// triable is guarded for a call that also has a trial, so run must heed call.trial.
func triable[A, R any](op protocol.Op[A, R], guard func(call) error, run func(call, A) (R, error)) opTable {
	return join(guarded(op, guard, run), guarded(op.Trial(), guard, func(c call, arguments A) (protocol.None, error) {
		c.trial = true
		_, err := run(c, arguments)
		return protocol.None{}, err
	}))
}

// rehearse judges a device's write as if it came now, under the roster's head and the group's epoch.
func (c call) rehearse(write protocol.Rehearsal) (repeats bool, err error) {
	if write.Request {
		return false, cmp.Or(c.Off.Require(protocol.AgentDevices), c.checkRoomToAsk())
	}
	if err := goodDevice(c); err != nil {
		return false, err
	}
	h, err := protocol.Decode[protocol.Header](write.Header)
	if err != nil || !h.Fits() || write.Size > protocol.MaxBody {
		return false, fault.New(fault.Invalid, "that is no write that can be rehearsed")
	}
	group, err := c.log(protocol.GroupLog(h.Log))
	if err != nil {
		return false, err
	}
	h.Device, h.Counter, h.Roster, h.Epoch = c.device, math.MaxUint64, c.roster.Head(), group.Group.Epoch
	// The header is all that decides a topic's item, a message and a conversation's first commit. Of others it tells only part.
	if h.Log.Kind() != protocol.TopicKind && h.Kind != protocol.KindChat && len(h.Members) == 0 {
		_, unfit := c.granting(&h, func(*store.Request) bool { return true })
		return false, cmp.Or(c.checkHold(&h), c.Off.Require(c.featuresFor(&h)...), unfit)
	}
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
