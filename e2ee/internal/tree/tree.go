// Package tree is the ratchet tree of RFC 9420 §4 and §7: its public state, its
// validation, and TreeKEM on top of it.
package tree

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/limit"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// Tree is a perfect binary tree of public keys. Clones share their nodes, so a
// node is replaced and never modified. A method that fails may leave the tree
// half changed: change a clone.
type Tree struct {
	suite  *ciphersuite.Suite
	nodes  []wire.Node
	hashes [][]byte // each node's tree hash, or nil if it has to be computed
}

// New returns a tree with one member.
func New(suite *ciphersuite.Suite, creator *wire.LeafNode) *Tree {
	return &Tree{suite: suite, nodes: []wire.Node{{Leaf: creator}}, hashes: make([][]byte, 1)}
}

// Decode reads a ratchet_tree extension (§12.4.3.3) and checks the tree's shape.
// Only Validate checks its contents.
func Decode(suite *ciphersuite.Suite, data []byte) (*Tree, error) {
	var nodes wire.RatchetTree
	if err := codec.Decode(data, &nodes); err != nil {
		return nil, err
	}
	if len(nodes) == 0 || nodes[len(nodes)-1].Blank() {
		return nil, refusal.Malformed("the tree does not end with a node")
	}
	t := &Tree{suite: suite, nodes: nodes}
	if err := t.extend(1 << bits.Len(uint(len(nodes)/2))); err != nil {
		return nil, err
	}
	if err := t.checkShape(); err != nil {
		return nil, err
	}
	return t, nil
}

// Encode reverses Decode.
func (t *Tree) Encode() []byte {
	nodes := wire.RatchetTree(t.nodes)
	for nodes[len(nodes)-1].Blank() {
		nodes = nodes[:len(nodes)-1]
	}
	return codec.Encode(&nodes)
}

// Clone returns a tree that can be changed without changing t.
func (t *Tree) Clone() *Tree {
	return &Tree{suite: t.suite, nodes: slices.Clone(t.nodes), hashes: slices.Clone(t.hashes)}
}

// Width returns the number of leaves, blank ones included.
func (t *Tree) Width() uint32 { return uint32(len(t.nodes)+1) / 2 }

// Root returns the position of the root.
func (t *Tree) Root() Index { return RootIndex(t.Width()) }

// Leaf returns a member's node, or nil if the leaf is blank or beyond the tree.
func (t *Tree) Leaf(leaf uint32) *wire.LeafNode {
	if leaf >= t.Width() {
		return nil
	}
	return t.nodes[LeafIndex(leaf)].Leaf
}

// Leaves yields the members from left to right.
func (t *Tree) Leaves() iter.Seq2[uint32, *wire.LeafNode] {
	return func(yield func(uint32, *wire.LeafNode) bool) {
		for leaf := range t.Width() {
			if node := t.Leaf(leaf); node != nil && !yield(leaf, node) {
				return
			}
		}
	}
}

// parents yields the parent nodes that are not blank.
func (t *Tree) parents() iter.Seq2[Index, *wire.ParentNode] {
	return func(yield func(Index, *wire.ParentNode) bool) {
		for x, node := range t.nodes {
			if node.Parent != nil && !yield(Index(x), node.Parent) {
				return
			}
		}
	}
}

// publicKey returns a node's encryption key, or nil if it is blank or beyond the tree.
func (t *Tree) publicKey(x Index) []byte {
	switch {
	case x >= Index(len(t.nodes)) || t.nodes[x].Blank():
		return nil
	case x.IsLeaf():
		return t.nodes[x].Leaf.EncryptionKey
	default:
		return t.nodes[x].Parent.EncryptionKey
	}
}

// directPath yields the ancestors of x, from its parent to the root (§4.1.2).
func (t *Tree) directPath(x Index) iter.Seq[Index] {
	return func(yield func(Index) bool) {
		for at := x; at != t.Root() && yield(at.Parent()); {
			at = at.Parent()
		}
	}
}

// Resolution returns the fewest nodes whose keys reach every member below x (§4.1.1).
func (t *Tree) Resolution(x Index) []Index { return t.appendResolution(nil, x) }

func (t *Tree) appendResolution(out []Index, x Index) []Index {
	switch node := t.nodes[x]; {
	case node.Leaf != nil:
		out = append(out, x)
	case node.Parent != nil:
		out = append(out, x)
		for _, leaf := range node.Parent.UnmergedLeaves {
			out = append(out, LeafIndex(leaf))
		}
	case !x.IsLeaf():
		out = t.appendResolution(t.appendResolution(out, x.Left()), x.Right())
	}
	return out
}

// Add puts a member in the leftmost blank leaf, which it returns (§12.1.1).
func (t *Tree) Add(node *wire.LeafNode) (uint32, error) {
	var leaf uint32
	for t.Leaf(leaf) != nil {
		leaf++
	}
	if leaf == t.Width() {
		if err := t.extend(2 * leaf); err != nil {
			return 0, err
		}
	}
	t.set(LeafIndex(leaf), wire.Node{Leaf: node})
	for x := range t.directPath(LeafIndex(leaf)) {
		if old := t.nodes[x].Parent; old != nil {
			parent := *old
			at, _ := slices.BinarySearch(old.UnmergedLeaves, leaf)
			parent.UnmergedLeaves = slices.Insert(slices.Clone(old.UnmergedLeaves), at, leaf)
			t.set(x, wire.Node{Parent: &parent})
		}
	}
	return leaf, nil
}

// Update replaces a member's node and blanks the nodes above it (§12.1.2).
func (t *Tree) Update(leaf uint32, node *wire.LeafNode) {
	t.set(LeafIndex(leaf), wire.Node{Leaf: node})
	for x := range t.directPath(LeafIndex(leaf)) {
		t.set(x, wire.Node{})
	}
}

// Remove blanks a member that is not the last, and truncates the tree (§12.1.3).
func (t *Tree) Remove(leaf uint32) {
	t.Update(leaf, nil)
	last := t.Width() - 1
	for t.Leaf(last) == nil {
		last--
	}
	size := 2<<bits.Len32(last) - 1
	t.nodes, t.hashes = t.nodes[:size], t.hashes[:size]
}

// extend adds blank nodes on the right until the tree has width leaves (§7.7).
func (t *Tree) extend(width uint32) error {
	if width > limit.Members {
		return refusal.Limit("a group of more than %d members", limit.Members)
	}
	size := int(2*width - 1)
	t.nodes = append(t.nodes, make([]wire.Node, size-len(t.nodes))...)
	t.hashes = append(t.hashes, make([][]byte, size-len(t.hashes))...)
	return nil
}

// set replaces a node and forgets the tree hashes that covered it.
func (t *Tree) set(x Index, node wire.Node) {
	t.nodes[x], t.hashes[x] = node, nil
	for above := range t.directPath(x) {
		t.hashes[above] = nil
	}
}
