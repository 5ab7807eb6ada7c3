// Package roster decides who belongs to an airdress and to its groups. Devices
// and the operator run the same rules. It does no I/O and reads no clock.
package roster

import (
	"crypto/ed25519"
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Roster is a verified prefix of an airdress's roster log. It never changes:
// Extend returns a new one.
type Roster struct {
	airdress    protocol.Hash
	name        string
	rootKey     ed25519.PublicKey
	recoveryKey []byte
	// hashes holds the signed content of each entry, so the chain owes nothing to the operator.
	hashes  []protocol.Hash
	devices map[protocol.ID]*Device
	phones  []protocol.ID
	// onboarding is the check value that the newest Onboard entry set.
	onboarding protocol.Hash
	rules      *SealedRules
	keyings    map[protocol.LogID]*Keying
}

// New returns the empty roster of the airdress with this fingerprint.
func New(airdress protocol.Hash) *Roster { return &Roster{airdress: airdress} }

// Fingerprint returns the name of the airdress that has this root key.
func Fingerprint(rootKey ed25519.PublicKey) protocol.Hash { return protocol.Sum("root", rootKey) }

// Airdress returns the root's fingerprint.
func (r *Roster) Airdress() protocol.Hash { return r.airdress }

// Name returns what the owner called the airdress.
func (r *Roster) Name() string { return r.name }

// RecoveryKey returns the public key to which bus keys are escrowed.
func (r *Roster) RecoveryKey() []byte { return r.recoveryKey }

// Head returns the newest entry's position and hash.
func (r *Roster) Head() protocol.Head {
	if len(r.hashes) == 0 {
		return protocol.Head{}
	}
	return protocol.Head{Seq: uint64(len(r.hashes)), Hash: r.hashes[len(r.hashes)-1]}
}

// Includes refuses a head that is not one of this roster's entries. Whoever
// named it knows a roster that the operator has not shown here.
func (r *Roster) Includes(head protocol.Head) error {
	switch {
	case head.Seq > r.Head().Seq:
		return fault.New(fault.OperatorDishonest, "the operator is withholding roster entries: it has shown %d of at least %d", r.Head().Seq, head.Seq)
	case head.Seq == 0 || r.hashes[head.Seq-1] != head.Hash:
		return fault.New(fault.OperatorDishonest, "the operator has shown two different rosters")
	}
	return nil
}

// Device returns a device that was ever admitted, or nil.
func (r *Roster) Device(id protocol.ID) *Device { return r.devices[id] }

// Label returns a device's label, or its id if the roster does not know it.
func (r *Roster) Label(id protocol.ID) string {
	if device := r.devices[id]; device != nil {
		return device.Label
	}
	return id.String()
}

// IsPhone reports whether the device was admitted as a phone, whatever its standing.
func (r *Roster) IsPhone(id protocol.ID) bool {
	device := r.devices[id]
	return device != nil && device.Role == Phone
}

// Devices returns every device that was ever admitted, oldest first.
func (r *Roster) Devices() []*Device {
	devices := make([]*Device, 0, len(r.devices))
	for _, device := range r.devices {
		devices = append(devices, device)
	}
	slices.SortFunc(devices, func(a, b *Device) int { return int(a.terms[0].entry) - int(b.terms[0].entry) })
	return devices
}

// Phones returns the phones in good standing, oldest first.
func (r *Roster) Phones(at protocol.Time) (phones []protocol.ID) {
	for _, id := range r.phones {
		if r.Standing(id, at).Good() {
			phones = append(phones, id)
		}
	}
	return phones
}

// Stopped returns the devices that an entry, which follows this roster, suspends or revokes.
func (r *Roster) Stopped(e *Entry) []protocol.ID {
	switch e.Action {
	case Revoke, Suspend:
		return []protocol.ID{e.Device}
	case Recover:
		return r.phones
	}
	return nil
}

// IsRoot reports whether an id is that of the root's key.
func (r *Roster) IsRoot(id protocol.ID) bool {
	return r.rootKey != nil && id == protocol.DeviceID(r.rootKey)
}

// Standing returns a device's state at a time.
func (r *Roster) Standing(id protocol.ID, at protocol.Time) Standing {
	return r.StandingAsOf(r.Head().Seq, id, at)
}

// StandingAsOf is Standing by the entries up to a position only.
func (r *Roster) StandingAsOf(entry uint64, id protocol.ID, at protocol.Time) Standing {
	device := r.devices[id]
	if device == nil {
		return NotApproved
	}
	return device.standing(entry, at)
}

// Author returns the device that the header names, if a record of it counts:
// the device was in good standing then, no later suspension or revocation cut
// the log off before it, and its topic admitted it. The caller checks the signature.
func (r *Roster) Author(h *protocol.Header, record *protocol.Record) (*Device, error) {
	if err := r.StandingAsOf(h.Roster.Seq, h.Device, record.At).Err(); err != nil {
		return nil, err
	}
	device := r.devices[h.Device]
	for _, s := range device.stops {
		if s.entry > h.Roster.Seq && record.Seq > s.cutoffs[h.Log] {
			return nil, device.standing(s.entry, record.At).Err()
		}
	}
	return device, r.checkRestriction(h)
}

// Vouches checks that a record was written under this roster, and signed by an Author unless it is only attested.
func (r *Roster) Vouches(h *protocol.Header, record *protocol.Record, verifier *protocol.Verifier) error {
	if err := r.Includes(h.Roster); err != nil {
		return err
	} else if h.Attested() {
		return r.checkRestriction(h)
	}
	author, err := r.Author(h, record)
	if err != nil {
		return err
	}
	return verifier.Verify(author.Key, &record.Item)
}

// Find returns the device that a person means by an id, the first six or more
// digits of one, or a label in any letter case. A revoked device answers to its
// label only when no other does.
func (r *Roster) Find(text string) (*Device, error) {
	text = protocol.CleanLabel(text)
	var present, revoked []*Device
	for _, device := range r.Devices() {
		switch {
		case device.ID.String() == strings.ToLower(text):
			return device, nil
		case !protocol.Abbreviates(text, device.ID) && !strings.EqualFold(device.Label, text):
		case device.revokedBy == 0:
			present = append(present, device)
		default:
			revoked = append(revoked, device)
		}
	}
	const hint = "`airdress chat agents` and `airdress-agent phone devices` list the ids"
	switch {
	case len(present) == 1:
		return present[0], nil
	case len(present) > 1:
		return nil, fault.New(fault.Invalid, "%d devices are called %q", len(present), text).WithHint("name it by id; %s", hint)
	case len(revoked) > 0:
		return revoked[len(revoked)-1], nil
	}
	return nil, fault.New(fault.NotFound, "no device is called %.80q", text).WithHint("%s and labels", hint)
}

// FindAgent is Find for a device that must be an agent.
func (r *Roster) FindAgent(text string) (*Device, error) {
	device, err := r.Find(text)
	if err == nil && device.Role != Agent {
		return nil, fault.New(fault.Invalid, "%q is a phone, not an agent", device.Label).WithHint("`airdress chat agents` lists the agents")
	}
	return device, err
}
