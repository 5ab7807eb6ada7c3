package member

import (
	"context"

	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// newKeyPackages returns fresh key packages whose private keys are on disk.
func (m *Member) newKeyPackages(count int) (public [][]byte, err error) {
	b := m.config.Vault.Batch()
	b.Require(vault.Durable)
	for range count {
		keyPackage, err := e2ee.NewKeyPackage(suite, m.mls)
		if err != nil {
			return nil, err
		}
		b.Put(vault.KeyPackages.Key(keyPackage.Ref()), keyPackage.Save())
		public = append(public, keyPackage.Public())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return public, m.save(b)
}

// spendKeyPackage returns the key package that a Welcome addresses, and deletes it.
func (m *Member) spendKeyPackage(b *vault.Batch, welcome []byte) (*e2ee.KeyPackageSecrets, error) {
	refs, err := e2ee.WelcomeRefs(welcome)
	if err != nil {
		return nil, err
	}
	for _, ref := range refs {
		saved, found, err := vault.Get[[]byte](m.config.Vault, vault.KeyPackages.Key(ref))
		if err != nil {
			m.Fail(err)
			return nil, err
		}
		if found {
			b.Delete(vault.KeyPackages.Key(ref))
			return e2ee.RestoreKeyPackage(saved)
		}
	}
	return nil, unverified("a Welcome is for a key package that this device no longer has")
}

// ownerOf validates a key package, and refuses one that is not the device's.
func ownerOf(keyPackage []byte, device protocol.ID) (e2ee.Member, error) {
	leaf, err := e2ee.InspectKeyPackage(suite, keyPackage)
	if err != nil || deviceOf(leaf) != device {
		return leaf, unverified("the key package offered for device %s is not valid, or is another's", device)
	}
	return leaf, nil
}

// Restock tops up the key packages with which the device can be added to groups while it is away.
func (m *Member) Restock(ctx context.Context) error {
	count, err := Call(ctx, m, protocol.OpStock, nil)
	if err != nil || count < 0 || count > protocol.KeyPackageStock*3/4 {
		return err
	}
	fresh, err := m.newKeyPackages(protocol.KeyPackageStock - count)
	if err == nil {
		_, err = Call(ctx, m, protocol.OpStock, fresh)
	}
	return err
}
