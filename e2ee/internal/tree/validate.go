package tree

import (
	"bytes"

	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// Validate makes a joiner's checks of a tree (§12.4.3.1), except of its credentials.
func (t *Tree) Validate(context *wire.GroupContext) error {
	if !bytes.Equal(t.Hash(t.Root()), context.TreeHash) {
		return refusal.Invalid("the tree does not match the group's tree hash")
	}
	for leaf, node := range t.Leaves() {
		if err := CheckLeaf(t.suite, node, context.GroupID, leaf); err != nil {
			return err
		}
	}
	for _, parent := range t.parents() {
		if err := t.suite.CheckPublicKey(parent.EncryptionKey); err != nil {
			return err
		}
	}
	if err := t.checkParentHashes(); err != nil {
		return err
	}
	return t.CheckMembers(context.Extensions)
}

// CheckMembers makes those checks of §7.3 that involve the whole group: no key
// appears twice, and every member supports what the group's extensions demand.
func (t *Tree) CheckMembers(extensions wire.Extensions) error {
	var required wire.RequiredCapabilities
	if data, found := extensions.Find(wire.ExtensionRequiredCapabilities); found {
		if err := codec.Decode(data, &required); err != nil {
			return err
		}
	}
	if _, found := extensions.Find(wire.ExtensionExternalSenders); found {
		return refusal.Unsupported("external senders")
	}
	required.Extensions = append(required.Extensions, extensions.Types()...)

	signatureKeys := keySet{}
	for leaf, node := range t.Leaves() {
		if !signatureKeys.add(node.SignatureKey) {
			return refusal.Invalid("leaf %d has another member's signature key", leaf)
		}
		if !SupportsExtensions(node, required.Extensions) ||
			!supports(node.Capabilities.Proposals, required.Proposals, uint16(wire.ProposalGroupContextExtensions)) ||
			!supports(node.Capabilities.Credentials, required.Credentials, 0) {
			return refusal.Invalid("leaf %d lacks a capability that the group requires", leaf)
		}
	}
	return t.checkDistinctKeys()
}

// checkDistinctKeys refuses an encryption key that appears twice among the
// tree's and the incoming ones.
func (t *Tree) checkDistinctKeys(incoming ...[]byte) error {
	keys := incoming
	for x := range t.nodes {
		if key := t.publicKey(Index(x)); key != nil {
			keys = append(keys, key)
		}
	}
	seen := make(keySet, len(keys))
	for _, key := range keys {
		if !seen.add(key) {
			return refusal.Invalid("an encryption key appears twice in the tree")
		}
	}
	return nil
}

type keySet map[string]bool

// add reports whether the key is new.
func (s keySet) add(key []byte) bool {
	before := len(s)
	s[string(key)] = true
	return len(s) > before
}

// checkShape establishes what every other method relies on: each node is of the
// kind its position calls for, and the lists of unmerged leaves are sound (§7.1, §12.4.3.1).
func (t *Tree) checkShape() error {
	for x, node := range t.nodes {
		if !node.Blank() && Index(x).IsLeaf() != (node.Leaf != nil) {
			return refusal.Malformed("node %d is of the wrong type", x)
		}
	}
	for x, parent := range t.parents() {
		for i, leaf := range parent.UnmergedLeaves {
			if i > 0 && leaf <= parent.UnmergedLeaves[i-1] {
				return refusal.Invalid("the unmerged leaves of node %d are out of order", x)
			}
			if !x.Covers(leaf) || t.Leaf(leaf) == nil {
				return refusal.Invalid("unmerged leaf %d is no member below node %d", leaf, x)
			}
			for between := LeafIndex(leaf).Parent(); between != x; between = between.Parent() {
				if p := t.nodes[between].Parent; p != nil && !holds(p.UnmergedLeaves, leaf) {
					return refusal.Invalid("leaf %d is unmerged at node %d but not at node %d", leaf, x, between)
				}
			}
		}
	}
	return nil
}
