package protocol

import (
	"crypto/sha256"
	"math/bits"
	"slices"
)

// Proof leads from a leaf to its batch's Merkle root.
type Proof struct {
	// Sides has bit i set if the i-th sibling, counted from the leaf, is on the left.
	Sides uint8
	// Siblings is their hashes, joined.
	Siblings []byte
}

const maxProofDepth = 8 // log2(MaxBatch)

// merkleTree pairs the leaves level by level; an odd one out moves up unchanged.
// Leaves and nodes are hashed under different labels.
func merkleTree(leaves []Hash) (Hash, []Proof) {
	proofs := make([]Proof, len(leaves))
	size := bits.Len(uint(len(leaves)-1)) * sha256.Size
	for i, room := 0, make([]byte, len(leaves)*size); size > 0 && i < len(leaves); i++ {
		proofs[i].Siblings = room[i*size : i*size : (i+1)*size]
	}
	level := slices.Clone(leaves)
	for depth := 0; len(level) > 1; depth++ {
		for leaf := range proofs {
			if position := leaf >> depth; position^1 < len(level) {
				proofs[leaf].extend(level[position^1], position&1 == 1)
			}
		}
		for i := 0; i < len(level); i += 2 {
			if i+1 < len(level) {
				level[i] = Sum("node", level[i][:], level[i+1][:])
			}
			level[i/2] = level[i]
		}
		level = level[:(len(level)+1)/2]
	}
	return level[0], proofs
}

func (p *Proof) extend(sibling Hash, onLeft bool) {
	if onLeft {
		p.Sides |= 1 << (len(p.Siblings) / sha256.Size)
	}
	p.Siblings = append(p.Siblings, sibling[:]...)
}

// nodeCache holds the last node that was hashed at each depth, which the next item of a batch mostly shares.
type nodeCache [maxProofDepth]struct{ left, right, parent Hash }

func (c *nodeCache) parent(depth int, left, right Hash) Hash {
	last := &c[depth]
	if last.left != left || last.right != right || last.parent == (Hash{}) {
		last.left, last.right, last.parent = left, right, Sum("node", left[:], right[:])
	}
	return last.parent
}

func (p *Proof) root(node Hash, nodes *nodeCache) (Hash, bool) {
	if len(p.Siblings)%sha256.Size != 0 || len(p.Siblings) > maxProofDepth*sha256.Size {
		return Hash{}, false
	}
	sides := p.Sides
	for depth := range len(p.Siblings) / sha256.Size {
		if sibling := Hash(p.Siblings[depth*sha256.Size:]); sides&1 == 1 {
			node = nodes.parent(depth, sibling, node)
		} else {
			node = nodes.parent(depth, node, sibling)
		}
		sides >>= 1
	}
	return node, sides == 0
}
