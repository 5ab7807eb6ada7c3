package protocol

import (
	"regexp"
	"sync"
)

// Pattern compiles a regular expression on first use, so that no command's start pays for it.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
