package wire

import "github.com/airdress/airdress/e2ee/internal/codec"

// GroupContext is what the members of an epoch agree on (§8.1).
type GroupContext struct {
	Suite                   uint16
	GroupID                 []byte
	Epoch                   uint64
	TreeHash                []byte
	ConfirmedTranscriptHash []byte
	Extensions              Extensions
}

// Code implements codec.Value.
func (v *GroupContext) Code(c *codec.Codec) {
	version(c)
	codec.Uint(c, &v.Suite)
	codec.Opaque(c, &v.GroupID)
	codec.Uint(c, &v.Epoch)
	codec.Opaque(c, &v.TreeHash)
	codec.Opaque(c, &v.ConfirmedTranscriptHash)
	v.Extensions.Code(c)
}

// GroupInfo is a member's signed description of an epoch, for newcomers (§12.4.3).
type GroupInfo struct {
	Context         GroupContext
	Extensions      Extensions
	ConfirmationTag []byte
	Signer          uint32
	Signature       []byte
}

func (v *GroupInfo) signed(c *codec.Codec) {
	v.Context.Code(c)
	v.Extensions.Code(c)
	codec.Opaque(c, &v.ConfirmationTag)
	codec.Uint(c, &v.Signer)
}

// Code implements codec.Value.
func (v *GroupInfo) Code(c *codec.Codec) {
	v.signed(c)
	codec.Opaque(c, &v.Signature)
}

// TBS returns the GroupInfoTBS.
func (v *GroupInfo) TBS() []byte { return codec.Encode(codec.Func(v.signed)) }

// GroupSecrets is what a Welcome tells one newcomer (§12.4.3.1).
type GroupSecrets struct {
	JoinerSecret []byte
	PathSecret   []byte // nil if the commit had no path
	PSKs         []PreSharedKeyID
}

// Code implements codec.Value.
func (v *GroupSecrets) Code(c *codec.Codec) {
	codec.Opaque(c, &v.JoinerSecret)
	if codec.Present(c, v.PathSecret != nil) {
		codec.Opaque(c, &v.PathSecret)
	}
	codec.Vector(c, &v.PSKs, codec.Struct)
}

// EncryptedGroupSecrets is GroupSecrets for the holder of one key package.
type EncryptedGroupSecrets struct {
	KeyPackageRef []byte
	Secrets       HPKECiphertext
}

// Code implements codec.Value.
func (v *EncryptedGroupSecrets) Code(c *codec.Codec) {
	codec.Opaque(c, &v.KeyPackageRef)
	v.Secrets.Code(c)
}

// Welcome admits the members that one commit added (§12.4.3.1).
type Welcome struct {
	Suite              uint16
	Secrets            []EncryptedGroupSecrets
	EncryptedGroupInfo []byte
}

// Code implements codec.Value.
func (v *Welcome) Code(c *codec.Codec) {
	codec.Uint(c, &v.Suite)
	codec.Vector(c, &v.Secrets, codec.Struct)
	codec.Opaque(c, &v.EncryptedGroupInfo)
}
