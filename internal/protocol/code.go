package protocol

import (
	"encoding/base32"
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
)

// Crockford's alphabet leaves out the letters that people mistake for digits.
var (
	spelling  = base32.NewEncoding("0123456789ABCDEFGHJKMNPQRSTVWXYZ").WithPadding(base32.NoPadding)
	asWritten = strings.NewReplacer("O", "0", "I", "1", "L", "1", "-", "", "–", "", "_", "")
)

// Spell writes bytes for a person to compare or copy, in groups of four characters.
func Spell(raw []byte) string {
	var groups []string
	for group := range slices.Chunk([]byte(spelling.EncodeToString(raw)), 4) {
		groups = append(groups, string(group))
	}
	return strings.Join(groups, "-")
}

// Unspell reverses Spell, whatever the letter case, spaces and dashes.
func Unspell(text string) ([]byte, error) {
	return spelling.DecodeString(asWritten.Replace(strings.ToUpper(strings.Join(strings.Fields(text), ""))))
}

// Code names a request: 80 bits of a hash over the airdress and the whole
// request. Whoever asks and the phone that answers each compute it themselves.
type Code [10]byte

// RequestCode returns the code of an encoded request.
func RequestCode(airdress Hash, request []byte) Code {
	sum := Sum("request code", airdress[:], request)
	return Code(sum[:len(Code{})])
}

func (c Code) String() string { return Spell(c[:]) }

// MarshalText implements encoding.TextMarshaler.
func (c Code) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a code as a person types it.
func (c *Code) UnmarshalText(text []byte) error {
	raw, err := Unspell(string(text))
	if err != nil || fill(c[:], raw) != nil {
		return fault.New(fault.Invalid, "%.40q is not a code, which is four groups of four letters and digits", text).
			WithHint("type the whole code that the asking machine shows")
	}
	return nil
}

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (c *Code) UnmarshalBinary(raw []byte) error { return fill(c[:], raw) }
