package roster

import (
	"crypto/ed25519"
	"maps"
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Action says what an entry does.
type Action uint8

// The actions. An entry with any other is refused, and so is all that follows it.
const (
	// Genesis is the first entry, signed by the root. It admits the first phone.
	Genesis Action = 1 + iota
	Admit
	Renew
	Revoke
)

// Entry is the body of a roster item. Its header's Roster field names the entry before.
type Entry struct {
	Action Action `cbor:"1,keyasint"`
	// At is the signer's time.
	At protocol.Time `cbor:"2,keyasint"`
	// Card is the device that Genesis or Admit admits.
	Card *Card `cbor:"3,keyasint,omitempty"`
	// Device is the device to Renew or Revoke.
	Device protocol.ID `cbor:"4,keyasint,omitzero"`
	// Cutoffs holds, for each log, the last position at which a revoked device's items count.
	Cutoffs map[protocol.LogID]uint64 `cbor:"5,keyasint,omitempty"`

	Name        string            `cbor:"6,keyasint,omitempty"`
	RootKey     ed25519.PublicKey `cbor:"7,keyasint,omitempty"`
	RecoveryKey []byte            `cbor:"8,keyasint,omitempty"`
}

// Subject returns the device that the entry concerns.
func (e *Entry) Subject() protocol.ID {
	if e.Action == Genesis || e.Action == Admit {
		return e.Card.ID()
	}
	return e.Device
}

func refuse(format string, args ...any) error { return fault.New(fault.Unverified, format, args...) }

// Extend verifies the next entry and returns the roster after it.
func (r *Roster) Extend(item *protocol.Item) (*Roster, *Entry, error) {
	h, err := item.Open()
	if err != nil {
		return nil, nil, err
	}
	if h.Airdress != r.airdress || h.Kind != protocol.KindEntry || !h.Fits() {
		return nil, nil, refuse("the item is no entry of this airdress's roster")
	}
	if h.Roster != r.Head() {
		return nil, nil, fault.New(fault.RosterStale, "the entry does not follow the roster's newest")
	}
	entry, err := protocol.Decode[Entry](item.Body)
	if err != nil {
		return nil, nil, refuse("a roster entry is malformed: %v", err)
	}

	next := *r
	next.hashes = append(slices.Clip(r.hashes), item.Hash())
	next.devices = make(map[protocol.ID]*Device, len(r.devices)+1)
	maps.Copy(next.devices, r.devices)
	if (entry.Action == Genesis) != (len(r.hashes) == 0) {
		return nil, nil, refuse("a roster starts with one genesis entry")
	}
	if entry.Action == Genesis {
		if err := next.found(&entry); err != nil {
			return nil, nil, err
		}
	}
	key, err := next.signerKey(h.Device, &entry)
	if err != nil {
		return nil, nil, err
	}
	if err := new(protocol.Verifier).Verify(key, item); err != nil {
		return nil, nil, err
	}
	if err := next.apply(&entry); err != nil {
		return nil, nil, err
	}
	return &next, &entry, nil
}

func (r *Roster) found(e *Entry) error {
	if Fingerprint(e.RootKey) != r.airdress {
		return refuse("the roster belongs to another root key")
	}
	if e.Card == nil || e.Card.Role != Phone || len(e.RecoveryKey) == 0 {
		return refuse("a roster's first entry must hold a phone and a recovery key")
	}
	r.name, r.rootKey, r.recoveryKey = e.Name, e.RootKey, e.RecoveryKey
	return protocol.CheckLabel("the airdress's name", e.Name)
}

// signerKey returns the key of a signer that may make this entry: the root, a
// phone that is not revoked, or an agent that is revoking itself.
func (r *Roster) signerKey(signer protocol.ID, e *Entry) (ed25519.PublicKey, error) {
	if signer == protocol.DeviceID(r.rootKey) {
		return r.rootKey, nil
	}
	device := r.devices[signer]
	switch {
	case device == nil:
		return nil, NotApproved.Err()
	case device.revokedBy != 0:
		return nil, Revoked.Err()
	case device.Role == Phone, e.Action == Revoke && e.Device == signer:
		return device.Key, nil
	}
	return nil, fault.New(fault.Refused, "only a phone may change the roster")
}

// apply changes a roster that nobody else has seen yet.
func (r *Roster) apply(e *Entry) error {
	position := r.Head().Seq
	var device Device
	switch e.Action {
	case Genesis, Admit:
		if err := e.Card.Check(); err != nil {
			return err
		}
		device = Device{Card: *e.Card, ID: e.Card.ID()}
		if r.devices[device.ID] != nil || device.ID == protocol.DeviceID(r.rootKey) {
			return fault.New(fault.Refused, "that key is in the roster already, and a key is admitted only once")
		}
	case Renew, Revoke:
		known := r.devices[e.Device]
		if known == nil || known.revokedBy != 0 {
			return r.Standing(e.Device, e.At).Err()
		}
		device = *known
	default:
		return fault.New(fault.VersionMismatch, "the roster holds an entry of a newer release")
	}

	if e.Action == Revoke {
		device.revokedBy, device.cutoffs = position, e.Cutoffs
	} else {
		if r.countGood(e.At, device.ID) >= protocol.MaxDevices {
			return fault.New(fault.LimitReached, "the airdress has its limit of %d devices", protocol.MaxDevices).
				WithHint("revoke one with `airdress-agent phone revoke DEVICE`")
		}
		granted := term{entry: position}
		if device.Role == Agent {
			granted.expires = max(1, e.At.Add(protocol.ApprovalTerm))
		}
		device.terms = append(slices.Clip(device.terms), granted)
	}
	r.devices[device.ID] = &device
	return nil
}

func (r *Roster) countGood(at protocol.Time, except protocol.ID) (count int) {
	for id := range r.devices {
		if id != except && r.Standing(id, at).Good() {
			count++
		}
	}
	return count
}

// ExtendAll verifies encoded records of the roster log, in order.
func (r *Roster) ExtendAll(records [][]byte) (*Roster, error) {
	for _, encoded := range records {
		record, err := protocol.Decode[protocol.Record](encoded)
		if err == nil {
			r, _, err = r.Extend(&record.Item)
		}
		if err != nil {
			return nil, Forged(err)
		}
	}
	return r, nil
}

// Forged explains an entry that Extend refused, although the operator served it.
func Forged(err error) error {
	if fault.Is(err, fault.VersionMismatch) {
		return err
	}
	return fault.New(fault.OperatorDishonest, "the operator served a roster entry that does not verify: %v", err)
}
