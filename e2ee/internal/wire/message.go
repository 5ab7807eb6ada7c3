package wire

import (
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/limit"
	"github.com/airdress/airdress/e2ee/internal/refusal"
)

// Format is a WireFormat: it selects the arm of a Message (§6).
type Format uint16

// The values of Format.
const (
	FormatPublic Format = 1 + iota
	FormatPrivate
	FormatWelcome
	FormatGroupInfo
	FormatKeyPackage
)

// Message is an MLSMessage (§6). Format says which field is set.
type Message struct {
	Format     Format
	Public     *PublicMessage
	Private    *PrivateMessage
	Welcome    *Welcome
	GroupInfo  *GroupInfo
	KeyPackage *KeyPackage
}

// Code implements codec.Value.
func (v *Message) Code(c *codec.Codec) {
	version(c)
	codec.Uint(c, &v.Format)
	switch v.Format {
	case FormatPublic:
		codec.Variant(c, &v.Public)
	case FormatPrivate:
		codec.Variant(c, &v.Private)
	case FormatWelcome:
		codec.Variant(c, &v.Welcome)
	case FormatGroupInfo:
		codec.Variant(c, &v.GroupInfo)
	case FormatKeyPackage:
		codec.Variant(c, &v.KeyPackage)
	default:
		c.Fail(refusal.Unsupported("wire format %d", v.Format))
	}
}

// Parse decodes an MLSMessage of the wanted format.
func Parse(data []byte, want Format) (*Message, error) {
	if len(data) > limit.MessageBytes {
		return nil, refusal.Limit("a message of %d bytes", len(data))
	}
	var m Message
	if err := codec.Decode(data, &m); err != nil {
		return nil, err
	}
	if m.Format != want {
		return nil, refusal.Unsupported("wire format %d in place of %d", m.Format, want)
	}
	return &m, nil
}

// PublicMessage is signed content in the clear (§6.2).
type PublicMessage struct {
	Content       Content
	MembershipTag []byte
}

// Code implements codec.Value.
func (v *PublicMessage) Code(c *codec.Codec) {
	if c.Decoding() {
		v.Content.Format = FormatPublic
	}
	v.Content.framed(c)
	v.Content.auth(c)
	codec.Opaque(c, &v.MembershipTag)
}

// PrivateMessage is signed content, encrypted along with its sender (§6.3).
type PrivateMessage struct {
	GroupID             []byte
	Epoch               uint64
	Type                ContentType
	AuthenticatedData   []byte
	EncryptedSenderData []byte
	Ciphertext          []byte
}

func (v *PrivateMessage) senderDataAAD(c *codec.Codec) {
	codec.Opaque(c, &v.GroupID)
	codec.Uint(c, &v.Epoch)
	codec.Uint(c, &v.Type)
}

func (v *PrivateMessage) contentAAD(c *codec.Codec) {
	v.senderDataAAD(c)
	codec.Opaque(c, &v.AuthenticatedData)
}

// Code implements codec.Value.
func (v *PrivateMessage) Code(c *codec.Codec) {
	v.contentAAD(c)
	codec.Opaque(c, &v.EncryptedSenderData)
	codec.Opaque(c, &v.Ciphertext)
}

// SenderDataAAD returns what the sender data's encryption authenticates (§6.3.2).
func (v *PrivateMessage) SenderDataAAD() []byte { return codec.Encode(codec.Func(v.senderDataAAD)) }

// ContentAAD returns the PrivateContentAAD (§6.3.1).
func (v *PrivateMessage) ContentAAD() []byte { return codec.Encode(codec.Func(v.contentAAD)) }

// ReuseGuardSize is the length of SenderData.ReuseGuard.
const ReuseGuardSize = 4

// SenderData names the key of a PrivateMessage (§6.3.2).
type SenderData struct {
	Leaf, Generation uint32
	ReuseGuard       []byte
}

// Code implements codec.Value.
func (v *SenderData) Code(c *codec.Codec) {
	codec.Uint(c, &v.Leaf)
	codec.Uint(c, &v.Generation)
	codec.Fixed(c, &v.ReuseGuard, ReuseGuardSize)
}
