package protocol

import "github.com/airdress/airdress/internal/fault"

// Record is an item as the operator placed it in a log.
type Record struct {
	Seq uint64
	// Previous is the hash of the record before, so a log can be checked from any known point.
	Previous Hash
	// At is the operator's time. It never falls within a log.
	At   Time
	Item Item
}

// RecordHash returns the chain's hash after an encoded record.
func RecordHash(record []byte) Hash { return Sum("record", record) }

// Chain is what must be remembered of a log to check its next record. The
// operator and every reader keep one, by the same rules.
type Chain struct {
	Head Head `cbor:"1,keyasint"`
	At   Time `cbor:"2,keyasint"`
	// Epoch is the newest that an item of this log was sealed in.
	Epoch Epoch `cbor:"3,keyasint"`
	// Writers holds each device's last item that counted.
	Writers map[ID]Mark `cbor:"4,keyasint,omitempty"`
	// Jumps has one element for each restore.
	Jumps []Jump `cbor:"5,keyasint,omitempty"`
	// Roster is the newest entry that an item of a topic has named. So none can come under a restriction that was replaced.
	Roster uint64 `cbor:"6,keyasint,omitempty"`
}

// Mark is a device's counter, and where in the log the item that bore it stands.
type Mark struct {
	_       struct{} `cbor:",toarray"`
	Counter uint64
	Seq     uint64
}

// Next returns the record that puts item at the end of the log.
func (c *Chain) Next(item Item, now Time) Record {
	return Record{Seq: c.Head.Seq + 1, Previous: c.Head.Hash, At: max(now, c.At), Item: item}
}

// Continues reports whether record is the next one.
func (c *Chain) Continues(record *Record) bool {
	return (record.Seq == c.Head.Seq+1 || record.Seq > c.Head.Seq && record.Restoring() != nil) && record.Previous == c.Head.Hash && record.At >= c.At
}

// Advance moves the head to a record, given also as it was encoded.
func (c *Chain) Advance(record *Record, encoded []byte) {
	c.noteJump(record.Seq)
	c.Head, c.At = Head{Seq: record.Seq, Hash: RecordHash(encoded)}, record.At
}

// Outlasts reports whether the chain is further on than an earlier one, and refuses all that Fresh refuses there.
func (c *Chain) Outlasts(earlier *Chain) bool {
	for device, mark := range earlier.Writers {
		if c.Writers[device].Counter < mark.Counter {
			return false
		}
	}
	return c.Head.Seq > earlier.Head.Seq && c.At >= earlier.At && c.Epoch.Compare(earlier.Epoch) >= 0 && c.Roster >= earlier.Roster
}

// Fresh refuses an item that is replayed, out of its writer's order, or made
// in an older epoch or under an older roster than one before it.
func (c *Chain) Fresh(h *Header) error {
	if last, wrote := c.Writers[h.Device]; wrote && h.Counter <= last.Counter {
		return fault.New(fault.CounterStale, "the log already holds this item, or a later one from its device")
	}
	if h.Epoch.Compare(c.Epoch) < 0 {
		return fault.New(fault.EpochStale, "the item is sealed under keys that have been replaced")
	}
	if h.Roster.Seq < c.Roster {
		return fault.New(fault.RosterStale, "the item was written under an older roster than one before it")
	}
	return nil
}

// CheckRetry refuses a further try from a writer so far behind that readers would have to search long for an earlier one.
func (c *Chain) CheckRetry(h *Header) error {
	if h.Again && c.Writers[h.Device].Seq > h.Seen.Seq && c.Head.Seq-h.Seen.Seq > MaxRetryLag {
		return fault.New(fault.EpochStale, "the writer must catch up before it tries again")
	}
	return nil
}

// CheckSuccessor refuses an item whose writer has not seen all that it wrote here before a
// counter, the first of its connection. So no write and its retry both land, though no id is remembered.
func (c *Chain) CheckSuccessor(h *Header, firstCounter uint64) error {
	if last := c.Writers[h.Device]; last.Counter < firstCounter && last.Seq > h.Seen.Seq {
		return fault.New(fault.EpochStale, "the writer must catch up with what its last connection wrote")
	}
	return nil
}

// Count notes that the item at the head was accepted.
func (c *Chain) Count(h *Header) {
	c.Epoch = h.Epoch
	if h.Device == (ID{}) {
		return
	}
	if h.Log.Kind() == TopicKind {
		c.Roster = h.Roster.Seq
	}
	if c.Writers == nil {
		c.Writers = map[ID]Mark{}
	}
	c.Writers[h.Device] = Mark{Counter: h.Counter, Seq: c.Head.Seq}
}

// Fits reports whether the item's kind belongs in its log, and its fields to its kind.
func (h *Header) Fits() bool {
	const lastEpoch = 1 << 53
	conversation := h.Log.Kind() == ConversationKind
	if h.Log.Kind() != TopicKind && (h.Act != nil || h.Fence != nil) || h.Resumes != nil && *h.Resumes > lastEpoch ||
		h.Kind != KindCommit && (h.Resumes != nil || len(h.Members)+len(h.Added) > 0) {
		return false
	}
	switch h.Kind {
	case KindEntry:
		return h.Log == RosterLog && h.Epoch == Epoch{}
	case KindCommit, KindRejoin:
		return conversation || h.Log == BusGroupLog
	case KindUnassign, KindChat:
		return conversation
	case KindSealed, KindOpen:
		return h.Log.Kind() == TopicKind
	}
	return false
}

// GroupLog returns the log of the group whose keys protect the items of log.
func GroupLog(log LogID) LogID {
	if log.Kind() == TopicKind {
		return BusGroupLog
	}
	return log
}
