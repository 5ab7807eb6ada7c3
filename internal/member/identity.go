package member

import (
	"crypto/ecdh"
	"crypto/ed25519"

	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/vault"
)

// identity is the vault row from which all of a device's long-lived keys follow.
type identity struct {
	Airdress protocol.Hash `cbor:"1,keyasint"`
	// Pin is the roster head that came in the sign-in link.
	Pin  protocol.Head `cbor:"2,keyasint,omitzero"`
	Seed secret.Key    `cbor:"3,keyasint"`
	Run  uint64        `cbor:"4,keyasint"`
	// Label and Harness are what the device last asked to be known as.
	Role    roster.Role `cbor:"5,keyasint"`
	Label   string      `cbor:"6,keyasint"`
	Harness string      `cbor:"7,keyasint,omitempty"`
	// Lineage is what the next hello shows, and Follows what the operator last accepted. They are equal once it has accepted this one.
	Lineage protocol.Lineage `cbor:"8,keyasint"`
	Follows protocol.Lineage `cbor:"9,keyasint"`
	// inherited means that Lineage is an earlier run's, so a copy made since holds it too.
	inherited bool
}

// Applicant says what a device that is not approved yet wants to be.
type Applicant struct {
	Airdress       protocol.Hash
	Pin            protocol.Head
	Role           roster.Role
	Label, Harness string
}

// Enrol gives a vault its device keys, unless it has them, and returns the device's card.
func Enrol(v *vault.Vault, as Applicant) (roster.Card, error) {
	self, found, err := vault.Get[identity](v, vault.Identity.Key(nil))
	if err != nil {
		return roster.Card{}, err
	}
	if !found {
		self = identity{Airdress: as.Airdress, Pin: as.Pin, Role: as.Role, Seed: secret.New()}
	}
	self.Label, self.Harness = as.Label, as.Harness
	card := self.card()
	if err := card.Check(); err != nil {
		return card, err
	}
	return card, self.save(v)
}

// beginRun moves to the next run. A lineage that the operator may have seen without our knowing is shown again.
func (i *identity) beginRun(now protocol.Time) {
	i.Run++
	if i.inherited = !i.accepted(); !i.inherited {
		i.step(now)
	}
}

func (i *identity) accepted() bool { return i.Lineage == i.Follows }

// accept notes that the operator knows the lineage. An inherited one is then followed by one of this run's own.
func (i *identity) accept(now protocol.Time) {
	if i.Follows = i.Lineage; i.inherited {
		i.step(now)
	}
}

func (i *identity) step(now protocol.Time) {
	i.Lineage, i.inherited = protocol.Lineage{Number: i.Follows.Number + 1, Mark: protocol.NewID(now)}, false
}

func (i identity) put(b *vault.Batch) {
	b.Put(vault.Identity.Key(nil), i)
	b.Require(vault.Durable)
}

func (i identity) save(v *vault.Vault) error {
	b := v.Batch()
	i.put(b)
	return b.Commit()
}

func (i identity) derive(purpose string) secret.Key {
	return i.Seed.Derive(protocol.LabelPrefix+"device "+purpose, nil)
}

func (i identity) signingKey() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(i.derive("signing").Reveal())
}

func (i identity) card() roster.Card {
	boxKey, _ := ecdh.X25519().NewPrivateKey(i.derive("box").Reveal()) // any 32 bytes will do
	return roster.Card{
		Role: i.Role, Label: i.Label, Harness: i.Harness,
		Key: i.signingKey().Public().(ed25519.PublicKey), BoxKey: boxKey.PublicKey().Bytes(),
	}
}

// credential is what a device's MLS leaf says. It names the root, so that a group can span airdresses.
type credential struct {
	Root   protocol.Hash `cbor:"1,keyasint"`
	Device protocol.ID   `cbor:"2,keyasint"`
}

func (i identity) mls(device protocol.ID) e2ee.Identity {
	return e2ee.NewIdentity(protocol.Encode(credential{Root: i.Airdress, Device: device}), i.derive("signing"))
}
