package e2ee

import (
	"bytes"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/tree"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

const keyPackageLabel = "KeyPackageTBS"

// KeyPackageSecrets is a key package (§10) with its private keys. Use it for one
// Join and then erase it: with the Welcome, it opens the whole first epoch.
type KeyPackageSecrets struct{ hidden[keyPackage] }

type keyPackage struct {
	suite            *ciphersuite.Suite
	public           wire.KeyPackage
	initKey, leafKey []byte
}

// NewKeyPackage returns a fresh key package. Its lifetime is unlimited, and this
// package reads nobody's: the caller's CredentialCheck decides what is still valid.
func NewKeyPackage(suite Suite, id Identity) (*KeyPackageSecrets, error) {
	primitives, err := suite.primitives()
	if err != nil {
		return nil, err
	}
	signer, err := id.signer()
	if err != nil {
		return nil, err
	}
	leaf, leafKey, err := signer.newLeaf(primitives)
	if err != nil {
		return nil, err
	}
	k := &keyPackage{suite: primitives, public: wire.KeyPackage{Suite: primitives.ID, Leaf: *leaf}, leafKey: leafKey}
	k.initKey, k.public.InitKey = primitives.GenerateKeyPair()
	k.public.Signature = ciphersuite.Sign(signer.key, keyPackageLabel, k.public.TBS())
	return &KeyPackageSecrets{hide(k)}, nil
}

// Public returns the key package as an MLSMessage.
func (k *KeyPackageSecrets) Public() []byte {
	return codec.Encode(&wire.Message{Format: wire.FormatKeyPackage, KeyPackage: &k.reveal().public})
}

// Ref returns the hash by which a Welcome addresses the key package (§5.2).
func (k *KeyPackageSecrets) Ref() []byte { return keyPackageRef(k.reveal().suite, &k.reveal().public) }

func keyPackageRef(suite *ciphersuite.Suite, kp *wire.KeyPackage) []byte {
	return suite.RefHash("MLS 1.0 KeyPackage Reference", codec.Encode(kp))
}

// InspectKeyPackage validates a key package (§10.1) and returns whom it would
// add, with Leaf 0. Checking the credential is left to the caller.
func InspectKeyPackage(suite Suite, public []byte) (Member, error) {
	primitives, err := suite.primitives()
	if err != nil {
		return Member{}, err
	}
	message, err := wire.Parse(public, wire.FormatKeyPackage)
	if err != nil {
		return Member{}, err
	}
	if err := checkKeyPackage(primitives, message.KeyPackage); err != nil {
		return Member{}, err
	}
	return memberAt(0, &message.KeyPackage.Leaf), nil
}

func checkKeyPackage(suite *ciphersuite.Suite, kp *wire.KeyPackage) error {
	switch {
	case kp.Suite != suite.ID:
		return refusal.Invalid("a key package for cipher suite %#04x, not %#04x", kp.Suite, suite.ID)
	case kp.Leaf.Source != wire.SourceKeyPackage:
		return refusal.Invalid("a key package's leaf has source %d", kp.Leaf.Source)
	case bytes.Equal(kp.InitKey, kp.Leaf.EncryptionKey):
		return refusal.Invalid("a key package's init key is also its leaf's key")
	case !ciphersuite.Verify(kp.Leaf.SignatureKey, keyPackageLabel, kp.TBS(), kp.Signature):
		return refusal.Invalid("a key package's signature does not verify")
	}
	if err := suite.CheckPublicKey(kp.InitKey); err != nil {
		return err
	}
	return tree.CheckLeaf(suite, &kp.Leaf, nil, 0)
}
