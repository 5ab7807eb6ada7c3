package codec

import (
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/airdress/airdress/e2ee/internal/limit"
	"github.com/airdress/airdress/e2ee/internal/refusal"
)

func TestDecodingIsStrict(t *testing.T) {
	opaque := func(c *Codec) { Opaque(c, new([]byte)) }
	vector := func(c *Codec) { Vector(c, new([]uint16), Uint) }
	table := func(c *Codec) { Map(c, new(map[uint8]uint8), Uint) }
	tooMany := hex.EncodeToString(AppendLength(nil, 2*limit.VectorItems+2)) + strings.Repeat("0000", limit.VectorItems+1)
	for name, c := range map[string]struct {
		value Func
		input string
		want  error
	}{
		"an empty vector":         {opaque, "00", nil},
		"no input":                {opaque, "", refusal.ErrMalformed},
		"trailing bytes":          {opaque, "0000", refusal.ErrMalformed},
		"a two-byte length of 1":  {opaque, "400107", refusal.ErrMalformed},
		"a four-byte length of 1": {opaque, "8000000107", refusal.ErrMalformed},
		"the reserved prefix":     {opaque, "c000000000000000", refusal.ErrMalformed},
		"a length beyond the end": {opaque, "bfffffff00", refusal.ErrMalformed},
		"half an item":            {vector, "03000100", refusal.ErrMalformed},
		"too many items":          {vector, tooMany, refusal.ErrLimit},
		"a presence octet of 2":   {func(c *Codec) { Present(c, false) }, "02", refusal.ErrMalformed},
		"keys in order":           {table, "0400090109", nil},
		"keys out of order":       {table, "0401090009", refusal.ErrMalformed},
		"a key twice":             {table, "0400090009", refusal.ErrMalformed},
	} {
		input, err := hex.DecodeString(c.input)
		if err != nil {
			t.Fatal(err)
		}
		if err := Decode(input, c.value); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
