package member

import (
	"github.com/airdress/airdress/internal/protocol"
)

// An operator could store a write, say that it refused it, and store the next
// try as well. So a writer looks for its earlier tries in what it has seen, and
// marks the next one Again; a reader looks in the rest. A try that comes after a
// later one is refused for its counter.

// earlierTry finds a device's item with an id among a log's records after a position. It needs m.mu.
func (m *Member) earlierTry(log protocol.LogID, device, id protocol.ID, after uint64) (found trace, err error) {
	c := m.chains[log]
	if c == nil || c.Writers[device].Seq <= after {
		return found, nil
	}
	isIt := func(t trace) bool {
		if t.device == device && t.item == id && t.seq > after {
			found = t
		}
		return found.seq != 0
	}
	for _, t := range c.recent {
		if isIt(t) {
			return found, nil
		}
	}
	if inMemory := c.Head.Seq - uint64(len(c.recent)); after < inMemory {
		if err := m.stored(log, after, func(seq uint64, s *storedEntry) bool { return seq <= inMemory && !isIt(storedTrace(s)) }); err != nil {
			m.Fail(err)
			return found, m.Err()
		}
	}
	return found, nil
}

// checkFirst refuses the content of a message that repeats one which its writer had not seen. The record
// still counts, as it did for the operator. Other items cannot land twice, since the first undoes their preconditions. It needs m.mu.
func (m *Member) checkFirst(c *chain, h *protocol.Header) error {
	if !h.Again || h.Act != nil || h.Kind != protocol.KindChat && h.Log.Kind() != protocol.TopicKind {
		return nil
	}
	if err := c.CheckRetry(h); err != nil {
		return unverified("it was tried before, too long ago to tell whether that landed")
	}
	first, err := m.earlierTry(h.Log, h.Device, h.ID, h.Seen.Seq)
	if err == nil && first.seq != 0 {
		return unverified("the operator stored one write twice, first as item %d", first.seq)
	}
	return err
}
