package protocol

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/airdress/airdress/internal/fault"
)

// CleanLabel returns a name that a person typed, with its white space made regular.
func CleanLabel(text string) string { return strings.Join(strings.Fields(text), " ") }

// Abbreviates reports whether text is an id, or six or more of its first digits, in any letter case.
func Abbreviates(text string, id fmt.Stringer) bool {
	const shortest = 6
	return len(text) >= shortest && strings.HasPrefix(id.String(), strings.ToLower(text))
}

// IsOneLine reports whether text is UTF-8 with nothing in it that steers a display.
func IsOneLine(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, steers)
}

func steers(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// CheckLabel accepts one short line.
func CheckLabel(what, label string) error {
	switch {
	case label == "":
		return fault.New(fault.Invalid, "%s is empty", what)
	case len(label) > MaxLabel:
		return fault.New(fault.Invalid, "%s is %d bytes long, and the limit is %d", what, len(label), MaxLabel)
	case !IsOneLine(label):
		return fault.New(fault.Invalid, "%s holds control characters or is not UTF-8", what)
	}
	return nil
}

// CheckContent accepts the text of a message.
func CheckContent(what, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return fault.New(fault.Invalid, "%s is empty", what)
	case !utf8.ValidString(text):
		return fault.New(fault.Invalid, "%s is not UTF-8 text", what)
	}
	return CheckSize(what, len(text), MaxContent)
}

// ParseSwitch reads true/false, 1/0, yes/no or on/off in any letter case.
func ParseSwitch(text string) (on, known bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "1", "yes", "on":
		return true, true
	case "false", "0", "no", "off":
		return false, true
	}
	return false, false
}

// Printable makes others' text safe for a terminal. Control characters, which start
// every escape sequence, and characters that reorder or break lines are spelled
// out as in Go source. Newlines and tabs stay, and invalid UTF-8 becomes U+FFFD.
func Printable(text string) string {
	var plain strings.Builder
	plain.Grow(len(text))
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && steers(r) {
			plain.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// PrintableJSON is Printable for compact JSON, whose value it keeps. Encoders let DEL and the C1 controls through.
func PrintableJSON(encoded []byte) string {
	var plain strings.Builder
	plain.Grow(len(encoded))
	for _, r := range string(encoded) {
		if r > '~' && steers(r) {
			fmt.Fprintf(&plain, `\u%04x`, r)
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// BearerToken returns the token in the value of an Authorization header, if its scheme is Bearer.
func BearerToken(authorization string) (token string, ok bool) {
	scheme, token, _ := strings.Cut(strings.TrimSpace(authorization), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return "", false
	}
	return strings.TrimSpace(token), true
}
