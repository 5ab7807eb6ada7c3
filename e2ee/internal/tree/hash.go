package tree

import (
	"bytes"
	"slices"

	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// Hash returns the tree hash of the subtree that x heads (§7.8).
func (t *Tree) Hash(x Index) []byte {
	if t.hashes[x] == nil {
		t.hashes[x] = t.computeHash(x, nil)
	}
	return t.hashes[x]
}

// hashWithout returns the tree hash that x had before some leaves, in
// increasing order, were added (§7.9).
func (t *Tree) hashWithout(x Index, leaves []uint32) []byte {
	if leaves = under(x, leaves); len(leaves) == 0 {
		return t.Hash(x)
	}
	return t.computeHash(x, leaves)
}

// computeHash hashes the TreeHashInput of x, as if the given leaves under it were blank.
func (t *Tree) computeHash(x Index, blanked []uint32) []byte {
	node := t.nodes[x]
	if x.IsLeaf() {
		if len(blanked) > 0 {
			node.Leaf = nil
		}
		return t.hashOf(func(c *codec.Codec) {
			codec.Uint(c, new(wire.NodeTypeLeaf))
			codec.Uint(c, new(uint32(x/2)))
			codec.Optional(c, &node.Leaf)
		})
	}
	if node.Parent != nil && len(blanked) > 0 {
		parent := *node.Parent
		parent.UnmergedLeaves = slices.DeleteFunc(slices.Clone(parent.UnmergedLeaves), func(leaf uint32) bool {
			return holds(blanked, leaf)
		})
		node.Parent = &parent
	}
	return t.hashOf(func(c *codec.Codec) {
		codec.Uint(c, new(wire.NodeTypeParent))
		codec.Optional(c, &node.Parent)
		codec.Opaque(c, new(t.hashWithout(x.Left(), blanked)))
		codec.Opaque(c, new(t.hashWithout(x.Right(), blanked)))
	})
}

// parentHash returns the parent hash of the node above a copath child (§7.9).
func (t *Tree) parentHash(copath Index) []byte {
	parent := t.nodes[copath.Parent()].Parent
	return t.hashOf(func(c *codec.Codec) {
		codec.Opaque(c, &parent.EncryptionKey)
		codec.Opaque(c, &parent.ParentHash)
		codec.Opaque(c, new(t.hashWithout(copath, parent.UnmergedLeaves)))
	})
}

func (t *Tree) hashOf(input codec.Func) []byte { return t.suite.Hash(codec.Encode(input)) }

// checkParentHashes verifies, top down, that a member set every parent node (§7.9.2).
func (t *Tree) checkParentHashes() error {
	for x := range t.parents() {
		if t.vouchesForParent(x.Left()) == t.vouchesForParent(x.Right()) {
			return refusal.Invalid("node %d is not parent-hash valid", x)
		}
	}
	return nil
}

// vouchesForParent reports whether the resolution of child consists of its
// parent's unmerged leaves and one more node, which carries the parent's hash.
func (t *Tree) vouchesForParent(child Index) bool {
	unmerged := under(child, t.nodes[child.Parent()].Parent.UnmergedLeaves)
	// checkShape has shown that every one of those leaves is in the resolution.
	merged := without(t.Resolution(child), unmerged)
	if len(merged) != 1 {
		return false
	}
	want := t.parentHash(child.Sibling())
	node := t.nodes[merged[0]]
	if node.Leaf != nil {
		return bytes.Equal(node.Leaf.ParentHash, want)
	}
	return bytes.Equal(node.Parent.ParentHash, want)
}

// under returns those of the leaves, in increasing order, that x covers.
func under(x Index, leaves []uint32) []uint32 {
	first := uint32(x/2) >> x.Level() << x.Level()
	from, _ := slices.BinarySearch(leaves, first)
	to, _ := slices.BinarySearch(leaves, first+1<<x.Level())
	return leaves[from:to]
}

// without deletes some leaves, in increasing order, from a resolution.
func without(resolution []Index, leaves []uint32) []Index {
	return slices.DeleteFunc(resolution, func(x Index) bool { return x.IsLeaf() && holds(leaves, uint32(x/2)) })
}

func holds[T codec.Unsigned](sorted []T, value T) bool {
	_, found := slices.BinarySearch(sorted, value)
	return found
}
