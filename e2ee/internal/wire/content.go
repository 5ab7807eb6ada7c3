package wire

import (
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
)

// ContentType selects what a message carries (§6).
type ContentType uint8

// The values of ContentType.
const (
	ContentApplication ContentType = 1 + iota
	ContentProposal
	ContentCommit
)

// senderMember is the one SenderType supported: nobody outside a group may propose or commit.
const senderMember uint8 = 1

// Content is an AuthenticatedContent from a member: its wire format, its
// FramedContent and its FramedContentAuthData (§6, §6.1).
type Content struct {
	Format Format

	GroupID           []byte
	Epoch             uint64
	Sender            uint32
	AuthenticatedData []byte
	Type              ContentType
	Application       []byte
	Proposal          *Proposal
	Commit            *Commit

	Signature       []byte
	ConfirmationTag []byte // for ContentCommit
}

func (v *Content) framed(c *codec.Codec) {
	codec.Opaque(c, &v.GroupID)
	codec.Uint(c, &v.Epoch)
	codec.Constant(c, senderMember, "sender type")
	codec.Uint(c, &v.Sender)
	codec.Opaque(c, &v.AuthenticatedData)
	codec.Uint(c, &v.Type)
	v.body(c)
}

func (v *Content) body(c *codec.Codec) {
	switch v.Type {
	case ContentApplication:
		codec.Opaque(c, &v.Application)
	case ContentProposal:
		codec.Variant(c, &v.Proposal)
	case ContentCommit:
		codec.Variant(c, &v.Commit)
	default:
		c.Fail(refusal.Malformed("content type %d", v.Type))
	}
}

func (v *Content) auth(c *codec.Codec) {
	codec.Opaque(c, &v.Signature)
	if v.Type == ContentCommit {
		codec.Opaque(c, &v.ConfirmationTag)
	}
}

// Code implements codec.Value.
func (v *Content) Code(c *codec.Codec) {
	codec.Uint(c, &v.Format)
	v.framed(c)
	v.auth(c)
}

// Private codes the PrivateMessageContent (§6.3.1). To decode it, set Type first.
func (v *Content) Private(c *codec.Codec) {
	v.body(c)
	v.auth(c)
	codec.Padding(c)
}

// TBS returns the FramedContentTBS, which the sender signs (§6.1).
func (v *Content) TBS(context *GroupContext) []byte {
	return codec.Encode(codec.Func(func(c *codec.Codec) {
		version(c)
		codec.Uint(c, &v.Format)
		v.framed(c)
		context.Code(c)
	}))
}

// TBM returns the AuthenticatedContentTBM, which the membership tag covers (§6.2).
func (v *Content) TBM(context *GroupContext) []byte {
	return append(v.TBS(context), codec.Encode(codec.Func(v.auth))...)
}

// TranscriptInput returns the ConfirmedTranscriptHashInput of a commit (§8.2).
func (v *Content) TranscriptInput() []byte {
	return codec.Encode(codec.Func(func(c *codec.Codec) {
		codec.Uint(c, &v.Format)
		v.framed(c)
		codec.Opaque(c, &v.Signature)
	}))
}
