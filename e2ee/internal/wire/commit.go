package wire

import (
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
)

// ProposalType selects the arm of a Proposal (§12.1).
type ProposalType uint16

// The default proposal types, which every client supports without listing them (§7.2).
const (
	ProposalAdd ProposalType = 1 + iota
	ProposalUpdate
	ProposalRemove
	ProposalPSK
	ProposalReInit
	ProposalExternalInit
	ProposalGroupContextExtensions
)

// Proposal is one change to a group (§12.1). Type says which field counts.
type Proposal struct {
	Type         ProposalType
	Add          *KeyPackage
	Update       *LeafNode
	Remove       uint32
	PSK          *PreSharedKeyID
	ReInit       *ReInit
	ExternalInit []byte
	Extensions   Extensions
}

// Code implements codec.Value.
func (v *Proposal) Code(c *codec.Codec) {
	codec.Uint(c, &v.Type)
	switch v.Type {
	case ProposalAdd:
		codec.Variant(c, &v.Add)
	case ProposalUpdate:
		codec.Variant(c, &v.Update)
	case ProposalRemove:
		codec.Uint(c, &v.Remove)
	case ProposalPSK:
		codec.Variant(c, &v.PSK)
	case ProposalReInit:
		codec.Variant(c, &v.ReInit)
	case ProposalExternalInit:
		codec.Opaque(c, &v.ExternalInit)
	case ProposalGroupContextExtensions:
		v.Extensions.Code(c)
	default:
		c.Fail(refusal.Unsupported("proposal type %d", v.Type))
	}
}

// ReInit asks to replace a group with one of other parameters (§12.1.5).
type ReInit struct {
	GroupID        []byte
	Version, Suite uint16
	Extensions     Extensions
}

// Code implements codec.Value.
func (v *ReInit) Code(c *codec.Codec) {
	codec.Opaque(c, &v.GroupID)
	codec.Uint(c, &v.Version)
	codec.Uint(c, &v.Suite)
	v.Extensions.Code(c)
}

// The values of PSKType (§8.4).
const (
	PSKExternal uint8 = 1 + iota
	PSKResumption
)

// UsageApplication is the ResumptionPSKUsage that neither reinitializes nor branches a group.
const UsageApplication uint8 = 1

// PreSharedKeyID names one use of a pre-shared key (§8.4).
type PreSharedKeyID struct {
	Type    uint8
	ID      []byte // for PSKExternal
	Usage   uint8  // for PSKResumption, as are GroupID and Epoch
	GroupID []byte
	Epoch   uint64
	Nonce   []byte
}

// Code implements codec.Value.
func (v *PreSharedKeyID) Code(c *codec.Codec) {
	codec.Uint(c, &v.Type)
	switch v.Type {
	case PSKExternal:
		codec.Opaque(c, &v.ID)
	case PSKResumption:
		codec.Uint(c, &v.Usage)
		codec.Opaque(c, &v.GroupID)
		codec.Uint(c, &v.Epoch)
	default:
		c.Fail(refusal.Malformed("pre-shared key type %d", v.Type))
	}
	codec.Opaque(c, &v.Nonce)
}

// ProposalOrRef is a Proposal or, if that is nil, the hash of one sent earlier (§12.4).
type ProposalOrRef struct {
	Proposal  *Proposal
	Reference []byte
}

// Code implements codec.Value.
func (v *ProposalOrRef) Code(c *codec.Codec) {
	const byValue, byReference uint8 = 1, 2
	kind := byValue
	if v.Proposal == nil {
		kind = byReference
	}
	codec.Uint(c, &kind)
	switch kind {
	case byValue:
		codec.Variant(c, &v.Proposal)
	case byReference:
		codec.Opaque(c, &v.Reference)
	default:
		c.Fail(refusal.Malformed("ProposalOrRef type %d", kind))
	}
}

// Commit ends an epoch (§12.4).
type Commit struct {
	Proposals []ProposalOrRef
	Path      *UpdatePath
}

// Code implements codec.Value.
func (v *Commit) Code(c *codec.Codec) {
	codec.Vector(c, &v.Proposals, codec.Struct)
	codec.Optional(c, &v.Path)
}
