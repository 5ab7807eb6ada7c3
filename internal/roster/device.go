package roster

import (
	"crypto/ed25519"
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Role says what a device may do.
type Role string

// The roles.
const (
	Phone Role = "phone"
	Agent Role = "agent"
)

// Standing is a device's state at some time.
type Standing string

// The standings.
const (
	NotApproved Standing = "not_approved"
	Approved    Standing = "approved"
	RenewalDue  Standing = "renewal_due"
	Expired     Standing = "expired"
	Suspended   Standing = "suspended"
	Revoked     Standing = "revoked"
)

// Good reports whether a device of this standing may read and write.
func (s Standing) Good() bool { return s == Approved || s == RenewalDue }

// Err returns why a device of this standing is refused, or nil.
func (s Standing) Err() error {
	switch s {
	case Approved, RenewalDue:
		return nil
	case Expired:
		return fault.New(fault.Expired, "the device's approval has expired")
	case Suspended:
		return fault.New(fault.Suspended, "the device is suspended")
	case Revoked:
		return fault.New(fault.Revoked, "the device has been revoked")
	default:
		return fault.New(fault.NotApproved, "no phone has approved the device")
	}
}

// Card is what a device says of itself, and a phone vouches for.
type Card struct {
	Role Role              `cbor:"1,keyasint"`
	Key  ed25519.PublicKey `cbor:"2,keyasint"`
	// BoxKey is the X25519 key for what only this device may open.
	BoxKey  []byte `cbor:"3,keyasint"`
	Label   string `cbor:"4,keyasint"`
	Harness string `cbor:"5,keyasint,omitempty"`
}

// ID returns the device's id, which follows from its key.
func (c *Card) ID() protocol.ID { return protocol.DeviceID(c.Key) }

// Check refuses a card that is malformed or unfit to show to a person.
func (c *Card) Check() error {
	const boxKeySize = 32
	if c == nil || (c.Role != Phone && c.Role != Agent) || len(c.Key) != ed25519.PublicKeySize || len(c.BoxKey) != boxKeySize {
		return fault.New(fault.Unverified, "a device's role or keys are malformed")
	}
	return CheckNames(c.Label, c.Harness)
}

// CheckNames refuses a device's label, or its harness if it has one.
func CheckNames(label, harness string) error {
	if harness != "" {
		if err := protocol.CheckLabel("the harness", harness); err != nil {
			return err
		}
	}
	return protocol.CheckLabel("the device's label", label)
}

// Device is a device's whole history in the roster. It is never changed once in a Roster.
type Device struct {
	Card
	ID protocol.ID

	// terms has one element for the admission and one for each renewal.
	terms     []term
	revokedBy uint64
	// stops has one element for each suspension and revocation.
	stops []stop
}

type stop struct {
	entry uint64
	// own means that the device revoked itself, so a phone may still set cutoffs of its own.
	own     bool
	cutoffs map[protocol.LogID]uint64
	// resumed is the entry that ended a suspension.
	resumed       uint64
	conversations []protocol.LogID
}

// stopped returns the device after a suspension, or a revocation if it is for good.
func (d *Device) stopped(s stop, forGood bool) Device {
	after := *d
	if after.stops = append(slices.Clip(d.stops), s); forGood && d.revokedBy == 0 {
		after.revokedBy = s.entry
	}
	return after
}

func (d *Device) lastStop() stop {
	if len(d.stops) == 0 {
		return stop{}
	}
	return d.stops[len(d.stops)-1]
}

// Left reports whether the device revoked itself, and no phone has done so since.
func (d *Device) Left() bool { return d.lastStop().own }

// Interrupted returns the conversations that the device was in when it was last suspended.
func (d *Device) Interrupted() []protocol.LogID { return d.lastStop().conversations }

type term struct {
	entry uint64
	// expires is zero for a phone, whose approval lasts until it is revoked.
	expires protocol.Time
}

// Expires returns when the device's approval ends, or zero if it does not.
func (d *Device) Expires() protocol.Time { return d.terms[len(d.terms)-1].expires }

// RevokedBy returns the position of the entry that revoked the device, or zero.
func (d *Device) RevokedBy() uint64 { return d.revokedBy }

// standing returns the device's state at a time, by the entries up to asOf.
func (d *Device) standing(asOf uint64, at protocol.Time) Standing {
	if d.revokedBy != 0 && d.revokedBy <= asOf {
		return Revoked
	}
	if slices.ContainsFunc(d.stops, func(s stop) bool { return s.entry <= asOf && (s.resumed == 0 || s.resumed > asOf) }) {
		return Suspended
	}
	for _, t := range slices.Backward(d.terms) {
		switch {
		case t.entry > asOf:
		case t.expires == 0 || at < t.expires.Add(-protocol.RenewalWindow):
			return Approved
		case at < t.expires:
			return RenewalDue
		default:
			return Expired
		}
	}
	return NotApproved
}
