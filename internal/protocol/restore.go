package protocol

import (
	"slices"
	"time"

	"github.com/airdress/airdress/internal/fault"
)

// An operator that is restored from a backup begins a new incarnation, which is the time of the
// restore in microseconds. Every log but the roster then jumps to that position with a mark. No log
// takes a record a microsecond, so a position is never used twice, whichever backup is restored and
// how often. Tokens, versions, ids and cursors are positions, and stay below 2^53 until the year 2255.

// KindRestore is a mark. The operator alone makes one, and it fits no log as an item.
const KindRestore Kind = 32

// IncarnationAt returns the incarnation that a restore begins.
func IncarnationAt(t time.Time) uint64 { return uint64(t.UnixMicro()) }

// RestoreTime reverses IncarnationAt.
func RestoreTime(incarnation uint64) Time { return Time(incarnation / 1000) }

// FirstEpoch returns the epoch in which an incarnation finds every group, before a phone starts it.
func FirstEpoch(incarnation uint64) Epoch { return Epoch{Generation: incarnation} }

// markHeader returns the header of a mark that follows a head. A mark holds nothing else, and has no body.
func markHeader(airdress Hash, log LogID, after Head, incarnation uint64) Header {
	return Header{Airdress: airdress, Log: log, Kind: KindRestore, Epoch: FirstEpoch(incarnation), Seen: after}
}

// Restore ends the chain with an incarnation's mark, and returns the encoded record.
func (c *Chain) Restore(airdress Hash, log LogID, incarnation uint64) []byte {
	h := markHeader(airdress, log, c.Head, incarnation)
	record := c.Next(Unsigned{Header: h}.Item(), RestoreTime(incarnation))
	record.Seq = incarnation
	encoded := Encode(record)
	c.Advance(&record, encoded)
	c.Count(&h)
	return encoded
}

// Restoring returns the record's header if it is a mark, and otherwise nil.
func (r *Record) Restoring() *Header {
	h, err := r.Item.Open()
	if err != nil || h.Kind != KindRestore || h.Seen.Hash != r.Previous || h.Seen.Seq >= r.Seq {
		return nil
	}
	if plain := (Unsigned{Header: markHeader(h.Airdress, h.Log, h.Seen, r.Seq)}).Item(); plain.Hash() != r.Item.Hash() {
		return nil
	}
	return h
}

// Jump says that a log has no position between From and To.
type Jump struct {
	_        struct{} `cbor:",toarray"`
	From, To uint64
}

// noteJump never changes what a copy of the chain sees.
func (c *Chain) noteJump(to uint64) {
	if to != c.Head.Seq+1 {
		c.Jumps = append(slices.Clip(c.Jumps), Jump{From: c.Head.Seq, To: to})
	}
}

// Holds reports whether the chain has a record at a position.
func (c *Chain) Holds(seq uint64) bool {
	return seq <= c.Head.Seq && !slices.ContainsFunc(c.Jumps, func(j Jump) bool { return j.From < seq && seq < j.To })
}

// Between counts the records after one that the chain holds, up to another.
func (c *Chain) Between(after, until uint64) uint64 {
	count := until - after
	for _, j := range c.Jumps {
		if after <= j.From && j.To <= until {
			count -= j.To - j.From - 1
		}
	}
	return count
}

// RestoreGrace is how long a restored airdress waits after a phone's first word, so
// that every running device, which dials at least every five seconds, can put back its roster.
const RestoreGrace = 6 * time.Second

// ErrOnHold is the refusal of a restored airdress that a phone has yet to start again.
var ErrOnHold = fault.New(fault.PendingAdd, "the operator was restored from a backup, and waits for the owner's phones").
	WithHint("run any command on each phone, such as `airdress-agent phone devices`")

// The calls that follow a restore.
const (
	// OpPutBack gives the operator records of the roster that it has lost. Any device that they name may call it.
	OpPutBack Op[[][]byte, None] = "put_back"
	// OpConfirm is a phone's word that the operator has all of its roster.
	OpConfirm Op[Head, Awaited] = "confirm"
)

// Awaited is what a restored airdress still waits for, before it takes writes again.
type Awaited struct {
	Phones []ID `cbor:"1,keyasint,omitempty"`
	// Milliseconds is what is left of RestoreGrace.
	Milliseconds int64 `cbor:"2,keyasint,omitempty"`
}

// Sealed returns the policy as a restore leaves it. A phone may have sealed the topic after the backup.
func (p Policy) Sealed() Policy {
	p.Open, p.Attested = false, false
	return p
}
