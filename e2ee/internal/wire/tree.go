package wire

import (
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
)

// The values of NodeType (§7.8).
const (
	NodeTypeLeaf uint8 = 1 + iota
	NodeTypeParent
)

// ParentNode is a key shared by the members below it (§7.1).
type ParentNode struct {
	EncryptionKey  []byte
	ParentHash     []byte
	UnmergedLeaves []uint32
}

// Code implements codec.Value.
func (v *ParentNode) Code(c *codec.Codec) {
	codec.Opaque(c, &v.EncryptionKey)
	codec.Opaque(c, &v.ParentHash)
	codec.Vector(c, &v.UnmergedLeaves, codec.Uint)
}

// Node is an optional<Node> (§12.4.3.3). At most one field is set.
type Node struct {
	Leaf   *LeafNode
	Parent *ParentNode
}

// Blank reports whether the node holds nothing.
func (v *Node) Blank() bool { return v.Leaf == nil && v.Parent == nil }

// Code implements codec.Value.
func (v *Node) Code(c *codec.Codec) {
	if !codec.Present(c, !v.Blank()) {
		return
	}
	nodeType := NodeTypeLeaf
	if v.Parent != nil {
		nodeType = NodeTypeParent
	}
	codec.Uint(c, &nodeType)
	switch nodeType {
	case NodeTypeLeaf:
		codec.Variant(c, &v.Leaf)
	case NodeTypeParent:
		codec.Variant(c, &v.Parent)
	default:
		c.Fail(refusal.Malformed("node type %d", nodeType))
	}
}

// RatchetTree lists a tree's nodes from left to right, up to the last that is not blank.
type RatchetTree []Node

// Code implements codec.Value.
func (v *RatchetTree) Code(c *codec.Codec) { codec.Vector(c, v, codec.Struct) }

// HPKECiphertext is the result of EncryptWithLabel (§7.6).
type HPKECiphertext struct {
	KEMOutput, Ciphertext []byte
}

// Code implements codec.Value.
func (v *HPKECiphertext) Code(c *codec.Codec) {
	codec.Opaque(c, &v.KEMOutput)
	codec.Opaque(c, &v.Ciphertext)
}

// UpdatePathNode is a parent's new key, with its path secret encrypted to each
// node in the resolution of its copath child (§7.6).
type UpdatePathNode struct {
	EncryptionKey []byte
	PathSecrets   []HPKECiphertext
}

// Code implements codec.Value.
func (v *UpdatePathNode) Code(c *codec.Codec) {
	codec.Opaque(c, &v.EncryptionKey)
	codec.Vector(c, &v.PathSecrets, codec.Struct)
}

// UpdatePath replaces a committer's leaf and filtered direct path (§7.6).
type UpdatePath struct {
	Leaf  LeafNode
	Nodes []UpdatePathNode
}

// Code implements codec.Value.
func (v *UpdatePath) Code(c *codec.Codec) {
	v.Leaf.Code(c)
	codec.Vector(c, &v.Nodes, codec.Struct)
}
