package shell

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var bareWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote returns text as one word of a POSIX shell.
func Quote(text string) string {
	if bareWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Join returns words as a line for a POSIX shell.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Path expands a leading ~/, which no shell has done for a value in an editor's settings.
func Path(text string) string {
	rest, found := strings.CutPrefix(text, "~/")
	if home, err := os.UserHomeDir(); found && err == nil {
		return filepath.Join(home, rest)
	}
	return text
}

// Indent sets off every line of text but the first.
func Indent(text string) string {
	return strings.ReplaceAll(strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n", "\n    ")
}
