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
	Suspend
	Resume
	// Recover is signed by the root. It admits a phone, whatever the limit on devices, and revokes every other.
	Recover
	// Onboard sets or clears the string that an agent's join must carry. It concerns no device.
	Onboard
)

// Entry is the body of a roster item. Its header's Roster field names the entry before.
type Entry struct {
	Action Action `cbor:"1,keyasint"`
	// At is the signer's time.
	At protocol.Time `cbor:"2,keyasint"`
	// Card is the device that Genesis, Admit or Recover admits.
	Card *Card `cbor:"3,keyasint,omitempty"`
	// Device is the device that any other action concerns.
	Device protocol.ID `cbor:"4,keyasint,omitzero"`
	// Cutoffs holds, for each log, the last position at which a revoked or suspended device's items count.
	Cutoffs map[protocol.LogID]uint64 `cbor:"5,keyasint,omitempty"`

	Name        string            `cbor:"6,keyasint,omitempty"`
	RootKey     ed25519.PublicKey `cbor:"7,keyasint,omitempty"`
	RecoveryKey []byte            `cbor:"8,keyasint,omitempty"`
	// Conversations is those that a suspended device was in, so that resuming it can bring it back.
	Conversations []protocol.LogID `cbor:"9,keyasint,omitempty"`
	// Onboarding is the keyed hash of the string that Onboard requires, or zero for none.
	Onboarding protocol.Hash `cbor:"10,keyasint,omitzero"`
	// Restriction is for Restrict, and Rules for Rule.
	Restriction *Restriction `cbor:"11,keyasint,omitempty"`
	Rules       *SealedRules `cbor:"12,keyasint,omitempty"`
}

func (e *Entry) admits() bool { return e.Action == Genesis || e.Action == Admit || e.Action == Recover }

// Subject returns the device that the entry concerns.
func (e *Entry) Subject() protocol.ID {
	if e.admits() {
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

	next := r.successor(item.Hash())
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
	if err := next.apply(&entry, h.Device); err != nil {
		return nil, nil, err
	}
	return next, &entry, nil
}

// Allows refuses an entry as Extend would, before it is signed.
func (r *Roster) Allows(entry *Entry, signer protocol.ID) error {
	if _, err := r.signerKey(signer, entry); err != nil {
		return err
	}
	return r.successor(protocol.Hash{}).apply(entry, signer)
}

// successor returns a copy that ends in one more entry, which is yet to be applied.
func (r *Roster) successor(entry protocol.Hash) *Roster {
	next := *r
	next.hashes = append(slices.Clip(r.hashes), entry)
	next.devices = make(map[protocol.ID]*Device, len(r.devices)+1)
	maps.Copy(next.devices, r.devices)
	return &next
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
// phone in good standing, or an agent that is revoking itself.
func (r *Roster) signerKey(signer protocol.ID, e *Entry) (ed25519.PublicKey, error) {
	if r.IsRoot(signer) {
		return r.rootKey, nil
	}
	device := r.devices[signer]
	switch standing := r.Standing(signer, e.At); {
	case !standing.Good() && standing != Expired:
		return nil, standing.Err()
	case device.Role == Phone, e.Action == Revoke && e.Device == signer:
		return device.Key, nil
	}
	return nil, fault.New(fault.Refused, "only a phone may change the roster")
}

// apply changes a roster that nobody else has seen yet.
func (r *Roster) apply(e *Entry, signer protocol.ID) error {
	switch e.Action {
	case Onboard:
		r.onboarding = e.Onboarding
		return nil
	case Restrict, Rule:
		return r.decree(e, signer)
	}
	device, err := r.subjectOf(e)
	if err != nil {
		return err
	}
	position := r.Head().Seq
	if e.Action == Recover {
		if !r.IsRoot(signer) || device.Role != Phone {
			return fault.New(fault.Refused, "only the recovery code recovers, and only a phone")
		}
		for _, id := range r.phones {
			r.devices[id] = new(r.devices[id].stopped(stop{entry: position, cutoffs: e.Cutoffs}, true))
		}
	}
	switch e.Action {
	case Revoke, Suspend:
		device = device.stopped(stop{
			entry: position, own: e.Action == Revoke && signer == device.ID, cutoffs: e.Cutoffs, conversations: e.Conversations,
		}, e.Action == Revoke)
	default:
		if e.Action != Recover && r.countGood(e.At, device.ID) >= protocol.MaxDevices {
			return fault.New(fault.LimitReached, "the airdress has its limit of %d devices", protocol.MaxDevices).
				WithHint("revoke one with `airdress-agent phone revoke DEVICE`")
		}
		if e.Action == Resume {
			device.stops = slices.Clone(device.stops)
			device.stops[len(device.stops)-1].resumed = position
			break
		}
		granted := term{entry: position}
		if device.Role == Agent {
			granted.expires = max(1, e.At.Add(protocol.ApprovalTerm))
		} else if e.Action != Renew {
			r.phones = append(slices.Clip(r.phones), device.ID)
		}
		device.terms = append(slices.Clip(device.terms), granted)
	}
	r.devices[device.ID] = &device
	return nil
}

// subjectOf returns a copy of the device that an entry concerns, if its standing allows the action.
func (r *Roster) subjectOf(e *Entry) (Device, error) {
	if e.admits() {
		if err := e.Card.Check(); err != nil {
			return Device{}, err
		}
		if id := e.Card.ID(); r.devices[id] == nil && !r.IsRoot(id) {
			return Device{Card: *e.Card, ID: id}, nil
		}
		return Device{}, fault.New(fault.Refused, "that key is in the roster already, and a key is admitted only once")
	}
	known, standing := r.devices[e.Device], r.Standing(e.Device, e.At)
	switch {
	case e.Action < Genesis || e.Action > Resume:
		return Device{}, fault.New(fault.VersionMismatch, "the roster holds an entry of a newer release")
	case standing == NotApproved, standing == Revoked && (e.Action != Revoke || !known.Left()), standing == Suspended && e.Action != Revoke && e.Action != Resume:
		return Device{}, standing.Err()
	case e.Action == Resume && standing != Suspended:
		return Device{}, fault.New(fault.Refused, "%q is not suspended", known.Label)
	}
	return *known, nil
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
