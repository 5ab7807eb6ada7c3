package protocol

import (
	"fmt"
	"strings"
	"unicode"
)

// Exact returns a text for a person who must decide on it. Every character that would not be seen as
// itself is spelled ⟨U+200B⟩, and so is that bracket, so no two texts are spelled alike. Newlines and tabs stay.
func Exact(text string) string {
	const opens = '⟨'
	var shown strings.Builder
	shown.Grow(len(text))
	for _, r := range text {
		if r == '\n' || r == '\t' || r != opens && visible(r) {
			shown.WriteRune(r)
		} else {
			fmt.Fprintf(&shown, "%c%U⟩", opens, r)
		}
	}
	return shown.String()
}

func visible(r rune) bool {
	const blankBraille = '\u2800'
	return unicode.IsPrint(r) &&
		(r <= unicode.MaxLatin1 || r != blankBraille && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector))
}
