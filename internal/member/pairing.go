package member

import (
	"golang.org/x/crypto/nacl/box"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
)

// Pairing is a bus.Pairing for the devices of the roster.
func (m *Member) Pairing(device protocol.ID) secret.Key {
	if known, ok := m.pairings.Load(device); ok {
		return known.(secret.Key)
	}
	var shared [secret.Size]byte
	box.Precompute(&shared, (*[secret.Size]byte)(m.Roster().Device(device).BoxKey), (*[secret.Size]byte)(m.self.derive("box").Reveal()))
	key, _ := secret.FromBytes(shared[:]) // it has the right length
	m.pairings.Store(device, key)
	return key
}
