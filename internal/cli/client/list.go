package client

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/airdress/airdress/internal/cli/shell"
)

// list is the value of a flag that may be repeated, and may hold a JSON array or commas.
type list []string

func (l *list) String() string { return strings.Join(*l, ",") }

func (l *list) Set(text string) error {
	var many []string
	if json.Unmarshal([]byte(text), &many) != nil {
		// The commas in a file's name, or in a glob's braces, separate nothing.
		if _, err := os.Lstat(text); err == nil || strings.Contains(text, "{") {
			many = []string{text}
		} else {
			many = strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' || r == '\r' })
		}
	}
	*l = append(*l, many...)
	return nil
}

func listOf(r *shell.Run, flag string) []string { return *r.Generic(flag).(*list) }
