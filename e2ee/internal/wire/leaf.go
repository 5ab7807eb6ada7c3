// Package wire declares the structures of RFC 9420 and their encodings. It
// checks syntax only: a decoded value is neither valid nor authentic yet.
package wire

import (
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
)

// Version is the ProtocolVersion mls10.
const Version uint16 = 1

// CredentialBasic is the one CredentialType supported (§5.3).
const CredentialBasic uint16 = 1

func version(c *codec.Codec) { codec.Constant(c, Version, "protocol version") }

// LeafSource says how a leaf node came into the tree (§7.2).
type LeafSource uint8

// The values of LeafSource.
const (
	SourceKeyPackage LeafSource = 1 + iota
	SourceUpdate
	SourceCommit
)

// Capabilities lists what a client supports (§7.2).
type Capabilities struct {
	Versions, Suites, Extensions, Proposals, Credentials []uint16
}

// Code implements codec.Value.
func (v *Capabilities) Code(c *codec.Codec) {
	codec.Vector(c, &v.Versions, codec.Uint)
	codec.Vector(c, &v.Suites, codec.Uint)
	codec.Vector(c, &v.Extensions, codec.Uint)
	codec.Vector(c, &v.Proposals, codec.Uint)
	codec.Vector(c, &v.Credentials, codec.Uint)
}

// LeafNode is a member's signed entry in the tree (§7.2).
type LeafNode struct {
	EncryptionKey       []byte
	SignatureKey        []byte
	Credential          []byte // the identity in a basic credential
	Capabilities        Capabilities
	Source              LeafSource
	NotBefore, NotAfter uint64 // for SourceKeyPackage
	ParentHash          []byte // for SourceCommit
	Extensions          Extensions
	Signature           []byte
}

func (v *LeafNode) signed(c *codec.Codec) {
	codec.Opaque(c, &v.EncryptionKey)
	codec.Opaque(c, &v.SignatureKey)
	codec.Constant(c, CredentialBasic, "credential type")
	codec.Opaque(c, &v.Credential)
	v.Capabilities.Code(c)
	codec.Uint(c, &v.Source)
	switch v.Source {
	case SourceKeyPackage:
		codec.Uint(c, &v.NotBefore)
		codec.Uint(c, &v.NotAfter)
	case SourceUpdate:
	case SourceCommit:
		codec.Opaque(c, &v.ParentHash)
	default:
		c.Fail(refusal.Malformed("leaf node source %d", v.Source))
	}
	v.Extensions.Code(c)
}

// Code implements codec.Value.
func (v *LeafNode) Code(c *codec.Codec) {
	v.signed(c)
	codec.Opaque(c, &v.Signature)
}

// TBS returns the LeafNodeTBS. A key package's leaf is bound to no group or position.
func (v *LeafNode) TBS(groupID []byte, leaf uint32) []byte {
	return codec.Encode(codec.Func(func(c *codec.Codec) {
		v.signed(c)
		if v.Source != SourceKeyPackage {
			codec.Opaque(c, &groupID)
			codec.Uint(c, &leaf)
		}
	}))
}

// KeyPackage lets a client be added to a group while it is away (§10).
type KeyPackage struct {
	Suite      uint16
	InitKey    []byte
	Leaf       LeafNode
	Extensions Extensions
	Signature  []byte
}

func (v *KeyPackage) signed(c *codec.Codec) {
	version(c)
	codec.Uint(c, &v.Suite)
	codec.Opaque(c, &v.InitKey)
	v.Leaf.Code(c)
	v.Extensions.Code(c)
}

// Code implements codec.Value.
func (v *KeyPackage) Code(c *codec.Codec) {
	v.signed(c)
	codec.Opaque(c, &v.Signature)
}

// TBS returns the KeyPackageTBS.
func (v *KeyPackage) TBS() []byte { return codec.Encode(codec.Func(v.signed)) }
