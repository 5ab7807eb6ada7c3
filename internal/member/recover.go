package member

import (
	"context"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// RecoverBus gives a phone that the root has admitted the bus's keys, from the
// escrow in each commit, and starts the bus's group afresh with every device that it can add.
func (m *Member) RecoverBus(ctx context.Context, root roster.Root) error {
	if _, err := m.Sync(ctx); err != nil {
		return err
	}
	// Nobody can check an escrow before it is opened, so a phone's word goes before an agent's.
	byPhone := map[bool]bus.Keys{}
	err := m.stored(protocol.BusGroupLog, 0, func(_ uint64, s *storedEntry) bool {
		record, _ := protocol.Decode[protocol.Record](s.Record) // it was decoded when it was stored
		if h, err := record.Item.Open(); err == nil && !s.Void && h.Kind == protocol.KindCommit {
			phone := m.Roster().IsPhone(h.Device)
			byPhone[phone] = byPhone[phone].With(escrowed(root, h, record.Item.Body))
		}
		return true
	})
	if err != nil || m.Head(protocol.BusGroupLog) == 0 {
		return err // a bus that was never started is started by Tend
	}
	keys := byPhone[true].With(byPhone[false])
	if byPhone[true].Naming.IsZero() {
		return dishonest("the operator shows no commit whose escrow the recovery code opens")
	}
	m.mu.Lock()
	b := m.config.Vault.Batch()
	m.addBusKeys(b, keys)
	err = m.save(b)
	m.mu.Unlock()
	if err != nil {
		return err
	}

	if err := m.recoverTopics(ctx, root); err != nil {
		return err
	}
	offers, err := m.takeOffers(ctx)
	if err != nil {
		return err
	}
	return m.Commit(ctx, protocol.BusGroupLog, Change{restart: true, offers: offers})
}

// takeOffers returns a key package of each other device in good standing. One that has none left asks to be added when it next connects.
func (m *Member) takeOffers(ctx context.Context) (map[protocol.ID][]byte, error) {
	offers := map[protocol.ID][]byte{}
	for _, device := range m.Roster().Devices() {
		if device.ID == m.id || !m.Roster().Standing(device.ID, m.Now()).Good() {
			continue
		}
		if keyPackage, err := Call(ctx, m, protocol.OpTakeKeyPackage, device.ID); err == nil {
			if _, flaw := ownerOf(keyPackage, device.ID); flaw == nil {
				offers[device.ID] = keyPackage
			}
		} else if !fault.Is(err, fault.NotFound) {
			return nil, err
		}
	}
	return offers, nil
}

// escrowed returns the keys that a commit may speak for: those of its own epoch and earlier ones. A flawed escrow has none.
func escrowed(root roster.Root, h *protocol.Header, body []byte) bus.Keys {
	commit, _ := protocol.Decode[protocol.Commit](body)
	plain, _ := root.OpenEscrow(commit.Escrow)
	keys, _ := protocol.Decode[bus.Keys](plain)
	for epoch := range keys.Epochs {
		if epoch.Compare(h.NextEpoch()) > 0 {
			return bus.Keys{}
		}
	}
	return keys
}
