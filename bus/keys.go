// Package bus holds the bus's records and rules: names, keys, and what is inside
// a sealed item. It does no I/O and reads no clock.
package bus

import (
	"maps"
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// Keys is what reading the bus takes. A value is never changed once shared.
type Keys struct {
	// Naming hides names from the operator. It never changes, so a name keeps its hash.
	Naming secret.Key `cbor:"1,keyasint,omitzero"`
	// Epochs holds the key that each epoch of the bus's group exported.
	Epochs map[protocol.Epoch]secret.Key `cbor:"2,keyasint,omitempty"`

	// hashes, if set, remembers names that were hashed under Naming.
	hashes *protocol.Memo[nameKey, protocol.ID]
}

type nameKey struct {
	purpose, topic, name string
	device               protocol.ID
}

func (k Keys) remembered(key nameKey, hash func() [32]byte) protocol.ID {
	compute := func() protocol.ID {
		sum := hash()
		return protocol.ID(sum[:len(protocol.ID{})])
	}
	if k.hashes == nil {
		return compute()
	}
	return k.hashes.Of(key, compute)
}

// With returns k together with the keys of more that it lacks. Nothing is ever replaced.
func (k Keys) With(more Keys) Keys {
	all := Keys{Naming: k.Naming, Epochs: map[protocol.Epoch]secret.Key{}, hashes: &protocol.Memo[nameKey, protocol.ID]{}}
	if all.Naming.IsZero() {
		all.Naming = more.Naming
	}
	maps.Copy(all.Epochs, more.Epochs)
	maps.Copy(all.Epochs, k.Epochs)
	maps.DeleteFunc(all.Epochs, func(_ protocol.Epoch, key secret.Key) bool { return key.IsZero() })
	return all
}

// NamingCheck tells the naming key from any other, and gives nothing of it away.
func (k Keys) NamingCheck() protocol.Hash {
	return k.Naming.MAC(protocol.Statement("naming check", nil))
}

// Topic returns the id of a topic's log.
func (k Keys) Topic(name string) protocol.LogID {
	sum := k.remembered(nameKey{purpose: "topic", name: name}, func() [32]byte { return k.Naming.MAC(protocol.Statement("topic", []byte(name))) })
	return protocol.NewLogID(protocol.TopicKind, sum[:])
}

// Session returns the id of the session with a name on a device.
func (k Keys) Session(device protocol.ID, name string) protocol.ID {
	return k.remembered(nameKey{purpose: "session", device: device, name: name}, func() [32]byte {
		return k.Naming.MAC(protocol.Statement("session", device[:]), []byte(name))
	})
}

// name hashes a name under its topic's subkey.
func (k Keys) name(topic, purpose, name string) protocol.ID {
	return k.remembered(nameKey{purpose: purpose, topic: topic, name: name}, func() [32]byte {
		return k.Naming.Derive(protocol.LabelPrefix+"topic names", []byte(topic)).MAC(protocol.Statement(purpose, []byte(name)))
	})
}

// Claim returns a claim's name as the operator sees it.
func (k Keys) Claim(topic, name string) protocol.ID { return k.name(topic, "claim", name) }

// StateKey returns a key as the operator sees it.
func (k Keys) StateKey(topic, key string) protocol.ID { return k.name(topic, "key", key) }

// sealContext ties a body to its place and author, so nobody can sign another's ciphertext as their own.
func sealContext(h *protocol.Header) []byte {
	return protocol.Statement("item", slices.Concat(h.Log[:], h.ID[:], h.Device[:]))
}

// Seal encrypts an item's body under the key of its header's epoch, which k must hold.
func (k Keys) Seal(h *protocol.Header, plaintext []byte) []byte {
	return k.Epochs[h.Epoch].Seal(plaintext, sealContext(h))
}

// Open reverses Seal. The body of an open topic's item is returned as it is.
func (k Keys) Open(h *protocol.Header, body []byte) ([]byte, error) {
	if h.Kind == protocol.KindOpen {
		return body, nil
	}
	key, held := k.Epochs[h.Epoch]
	if !held {
		return nil, fault.New(fault.Unverified, "this device has no key for the item's epoch")
	}
	plaintext, err := key.Open(body, sealContext(h))
	if err != nil {
		return nil, fault.New(fault.Unverified, "the item does not decrypt")
	}
	return plaintext, nil
}
