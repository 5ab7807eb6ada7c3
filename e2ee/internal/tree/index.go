package tree

import "math/bits"

// Index is a node's position when a tree is read from left to right (RFC 9420
// Appendix C). It does not change as the tree grows.
type Index uint32

// LeafIndex returns the position of a leaf.
func LeafIndex(leaf uint32) Index { return Index(2 * leaf) }

// RootIndex returns the position of the root above a number of leaves, a power of two.
func RootIndex(leaves uint32) Index { return Index(leaves - 1) }

// Level returns the node's height above the leaves.
func (x Index) Level() int { return bits.TrailingZeros32(^uint32(x)) }

// IsLeaf reports whether x has no children.
func (x Index) IsLeaf() bool { return x%2 == 0 }

// Left returns the left child of a parent.
func (x Index) Left() Index { return x - 1<<(x.Level()-1) }

// Right returns the right child of a parent.
func (x Index) Right() Index { return x + 1<<(x.Level()-1) }

// Sibling returns the other child of x's parent.
func (x Index) Sibling() Index { return x ^ 2<<x.Level() }

// Parent returns the node above x, which lies midway to its sibling.
func (x Index) Parent() Index { return min(x, x.Sibling()) + 1<<x.Level() }

// Covers reports whether a leaf is in the subtree that x heads.
func (x Index) Covers(leaf uint32) bool { return leaf>>x.Level() == uint32(x/2)>>x.Level() }
