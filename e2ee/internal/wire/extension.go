package wire

import (
	"slices"

	"github.com/airdress/airdress/e2ee/internal/codec"
)

// The default extension types, which every client supports without listing them (§7.2).
const (
	ExtensionApplicationID uint16 = 1 + iota
	ExtensionRatchetTree
	ExtensionRequiredCapabilities
	ExtensionExternalPub
	ExtensionExternalSenders
)

// Extension is typed data that the enclosing structure does not interpret (§7.2).
type Extension struct {
	Type uint16
	Data []byte
}

// Extensions is a list with at most one Extension of each type (§13.4).
type Extensions []Extension

// Code implements codec.Value.
func (v *Extensions) Code(c *codec.Codec) {
	codec.Vector(c, v, codeExtension)
	types := v.Types()
	slices.Sort(types)
	c.Require(len(slices.Compact(types)) == len(*v), "two extensions of one type")
}

func codeExtension(c *codec.Codec, e *Extension) {
	codec.Uint(c, &e.Type)
	codec.Opaque(c, &e.Data)
}

// Find returns the data of the extension with the given type.
func (v *Extensions) Find(extensionType uint16) (data []byte, found bool) {
	for _, e := range *v {
		if e.Type == extensionType {
			return e.Data, true
		}
	}
	return nil, false
}

// Types returns the type of each extension.
func (v *Extensions) Types() []uint16 {
	types := make([]uint16, len(*v))
	for i, e := range *v {
		types[i] = e.Type
	}
	return types
}

// RequiredCapabilities lists what every member of a group must support (§11.1).
type RequiredCapabilities struct {
	Extensions, Proposals, Credentials []uint16
}

// Code implements codec.Value.
func (v *RequiredCapabilities) Code(c *codec.Codec) {
	codec.Vector(c, &v.Extensions, codec.Uint)
	codec.Vector(c, &v.Proposals, codec.Uint)
	codec.Vector(c, &v.Credentials, codec.Uint)
}
