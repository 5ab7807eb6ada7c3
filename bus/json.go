package bus

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// MaxJSONDepth keeps values within what every reader's parser takes.
const MaxJSONDepth = 32

// CheckJSON accepts one JSON value of bounded size and depth.
func CheckJSON(what string, value []byte, limit int) error {
	if err := protocol.CheckSize(what, len(value), limit); err != nil {
		return err
	}
	if err := CheckDepth(what, value); err != nil {
		return err
	}
	// A name twice and an escaped lone surrogate are within RFC 8259's grammar.
	if !utf8.Valid(value) || !jsontext.Value(value).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
		return fault.New(fault.Invalid, "%s is not valid JSON", what)
	}
	return nil
}

// CheckDepth refuses text whose brackets nest too deeply. A parser would call the deepest merely invalid.
func CheckDepth(what string, value []byte) error {
	if bytes.Count(value, []byte("{"))+bytes.Count(value, []byte("[")) <= MaxJSONDepth {
		return nil
	}
	depth, quoted := 0, false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			if depth++; depth > MaxJSONDepth {
				return fault.New(fault.TooLarge, "%s is nested more than %d levels deep", what, MaxJSONDepth).WithHint("flatten it")
			}
		}
	}
	return nil
}
