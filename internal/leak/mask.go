package leak

import (
	"strings"
	"unicode"

	"github.com/airdress/airdress/internal/fault"
)

// echo is how many bytes of a secret in a row count as repeating it.
const echo = 12

// Withhold returns a failure without secrets, for whoever typed the call that failed. A message may
// cut an argument short or change its case, so what it repeats of a secret in typed is left out too.
func Withhold(err error, typed string) *fault.Error {
	why := *fault.From(err)
	why.Message, why.Hint = Mask(why.Message), Mask(why.Hint)
	if why.Code != fault.SecretDetected && Find(typed) != nil {
		why.Message, why.Hint = maskEchoes(why.Message, typed), maskEchoes(why.Hint, typed)
	}
	return &why
}

// Mask returns text without the words that are a secret by themselves.
func Mask(text string) string {
	ends := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`", r) }
	for word := range strings.FieldsFuncSeq(text, ends) {
		if found := Find(word); found != nil {
			text = strings.ReplaceAll(text, word, "["+found[0].What+"]")
		}
	}
	return text
}

// maskEchoes returns text without what it has in common with the values in typed that hold a secret. Double quotes part the values.
func maskEchoes(text, typed string) string {
	folded, repeats := fold(text), map[string]string{}
	for i := 0; i+echo <= len(text); i++ {
		repeats[folded[i:i+echo]] = ""
	}
	for value := range strings.SplitSeq(typed, `"`) {
		found := Find(value)
		if found == nil {
			continue
		}
		for value = fold(value); len(value) >= echo; value = value[1:] {
			if _, shown := repeats[value[:echo]]; shown {
				repeats[value[:echo]] = found[0].What
			}
		}
	}
	var masked strings.Builder
	for i, hiddenUntil := 0, 0; i < len(text); i++ {
		if what := repeats[folded[i:min(i+echo, len(text))]]; what != "" {
			if i >= hiddenUntil {
				masked.WriteString("[" + what + "]")
			}
			hiddenUntil = i + echo
		} else if i >= hiddenUntil {
			masked.WriteByte(text[i])
		}
	}
	return strings.ToValidUTF8(masked.String(), "")
}

// fold lowers ASCII letters only, so that every byte keeps its place.
func fold(text string) string {
	folded := []byte(text)
	for i, b := range folded {
		if 'A' <= b && b <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}
