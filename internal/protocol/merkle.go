package protocol

import (
	"crypto/sha256"
	"math/bits"
	"slices"
)

// Proof leads from a leaf to its batch's Merkle root.
type Proof struct {
	_ struct{} `cbor:",toarray"`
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

func (p *Proof) root(node Hash) (Hash, bool) {
	if len(p.Siblings)%sha256.Size != 0 || len(p.Siblings) > maxProofDepth*sha256.Size {
		return Hash{}, false
	}
	sides := p.Sides
	for sibling := range slices.Chunk(p.Siblings, sha256.Size) {
		if sides&1 == 1 {
			node = Sum("node", sibling, node[:])
		} else {
			node = Sum("node", node[:], sibling)
		}
		sides >>= 1
	}
	return node, sides == 0
}
