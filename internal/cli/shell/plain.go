package shell

import (
	"strconv"
	"strings"
	"unicode"
)

var flatten = strings.NewReplacer("\n", " ", "\t", " ")

// Plain makes others' text safe for a terminal. Control characters, which start
// every escape sequence, and characters that reorder or break lines are spelled
// out as in Go source. Newlines and tabs stay, and invalid UTF-8 becomes U+FFFD.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			plain.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// OneLine is Plain with spaces for newlines and tabs, so that a name or a label
// cannot pass for a further line or column.
func OneLine(text string) string { return flatten.Replace(Plain(text)) }
