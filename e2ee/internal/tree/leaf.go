package tree

import (
	"bytes"
	"crypto/ed25519"
	"slices"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/limit"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

const leafLabel = "LeafNodeTBS"

// SignLeaf signs a leaf node for a position in a group (§7.2).
func SignLeaf(node *wire.LeafNode, key ed25519.PrivateKey, groupID []byte, leaf uint32) {
	node.Signature = ciphersuite.Sign(key, leafLabel, node.TBS(groupID, leaf))
}

// CheckLeaf makes those checks of §7.3 that involve no other member. The
// credential and the lifetime are left to the application.
func CheckLeaf(suite *ciphersuite.Suite, node *wire.LeafNode, groupID []byte, leaf uint32) error {
	if size := len(codec.Encode(node)); size > limit.LeafBytes {
		return refusal.Limit("a leaf node of %d bytes", size)
	}
	if !ciphersuite.Verify(node.SignatureKey, leafLabel, node.TBS(groupID, leaf), node.Signature) {
		return refusal.Invalid("a leaf node's signature does not verify")
	}
	can := &node.Capabilities
	if !slices.Contains(can.Versions, wire.Version) || !slices.Contains(can.Suites, suite.ID) ||
		!slices.Contains(can.Credentials, wire.CredentialBasic) || !SupportsExtensions(node, node.Extensions.Types()) {
		return refusal.Invalid("a leaf node's capabilities omit something that it uses")
	}
	return suite.CheckPublicKey(node.EncryptionKey)
}

// CheckSuccessor validates a node that is to replace a member's (§7.3). It must
// keep the credential and the signature key, so that a leaf never changes hands.
func (t *Tree) CheckSuccessor(node *wire.LeafNode, source wire.LeafSource, groupID []byte, leaf uint32) error {
	switch old := t.Leaf(leaf); {
	case node.Source != source:
		return refusal.Invalid("leaf %d has source %d in place of %d", leaf, node.Source, source)
	case bytes.Equal(node.EncryptionKey, old.EncryptionKey):
		return refusal.Invalid("leaf %d keeps its encryption key", leaf)
	case !bytes.Equal(node.Credential, old.Credential) || !bytes.Equal(node.SignatureKey, old.SignatureKey):
		return refusal.Unsupported("leaf %d changes its credential or signature key", leaf)
	}
	return CheckLeaf(t.suite, node, groupID, leaf)
}

// SupportsExtensions reports whether a client supports every one of the extension types.
func SupportsExtensions(node *wire.LeafNode, types []uint16) bool {
	return supports(node.Capabilities.Extensions, types, wire.ExtensionExternalSenders)
}

// supports reports whether each wanted code point is listed, or is one of the
// defaults from 1 to lastDefault (§7.2).
func supports(listed, wanted []uint16, lastDefault uint16) bool {
	listed = slices.Sorted(slices.Values(listed))
	return !slices.ContainsFunc(wanted, func(point uint16) bool {
		return (point == 0 || point > lastDefault) && !holds(listed, point)
	})
}
