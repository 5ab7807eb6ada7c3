package leak

import (
	"strings"
	"unicode"
)

// Mask returns text without the words that are a secret by themselves, for a message that repeats what was typed.
func Mask(text string) string {
	ends := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`", r) }
	for word := range strings.FieldsFuncSeq(text, ends) {
		if found := Find(word); found != nil {
			text = strings.ReplaceAll(text, word, "["+found[0].What+"]")
		}
	}
	return text
}
