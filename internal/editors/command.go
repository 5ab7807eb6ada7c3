package editors

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Target is what an editor is to run. An empty Airdress or StateDir keeps what its settings say.
type Target struct {
	Binary, Airdress, StateDir string
	// Groups, with spaces between, are added to the server's tools, which otherwise stay as they are.
	Groups string
}

// The spellings of the flags that setup writes; it uses the first.
var (
	flagAirdress = []string{"--airdress", "-A"}
	flagStateDir = []string{"--state-dir"}
	flagBus      = []string{"--bus"}
	flagTools    = []string{"--tools"}
	flagHarness  = []string{"--harness"}
)

// expanded matches what some editor would replace in a setting, with no way to quote it.
var expanded = protocol.Pattern(`\$[\w{]|\{(env|file):|\p{Cc}|\x{FFFD}`)

func (t Target) check() error {
	for _, text := range []string{t.Binary, t.Airdress, t.StateDir} {
		if found := expanded().FindString(text); found != "" {
			return fault.New(fault.Invalid, "editors would not read the %q in %q as it stands", found, text).WithHint("use a path or name without it")
		}
	}
	return nil
}

// owns reports whether a program is this one, perhaps from another release or folder.
func (t Target) owns(program string) bool {
	return program != "" && program == t.Binary || strings.HasPrefix(filepath.Base(program), serverName)
}

// completedFrom takes the airdress and the folder from args where t has none.
func (t Target) completedFrom(args []string) Target {
	t.Airdress = cmp.Or(t.Airdress, flagValue(args, flagAirdress))
	t.StateDir = cmp.Or(t.StateDir, flagValue(args, flagStateDir))
	return t
}

// scoped returns args with t's airdress and folder. Every other argument keeps its place.
func (t Target) scoped(args []string) []string {
	return withFlag(withFlag(slices.Clone(args), flagAirdress, t.Airdress), flagStateDir, t.StateDir)
}

// findFlag returns the index of the argument that holds the value of a flag's
// last use, or -1, and what precedes the value in that argument.
func findFlag(args, spellings []string) (at int, prefix string) {
	for i, arg := range slices.Backward(args) {
		name, _, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(spellings, name):
		case joined:
			return i, name + "="
		default:
			return i + 1, ""
		}
	}
	return -1, ""
}

func flagValue(args, spellings []string) string {
	if at, prefix := findFlag(args, spellings); at >= 0 && at < len(args) {
		return args[at][len(prefix):]
	}
	return ""
}

func withFlag(args, spellings []string, value string) []string {
	switch at, prefix := findFlag(args, spellings); {
	case value == "":
	case at < 0:
		return append(args, spellings[0], value)
	case at == len(args):
		return append(args, value)
	default:
		args[at] = prefix + value
	}
	return args
}

// withDefault is withFlag for a flag whose value the user may have chosen.
func withDefault(args, spellings []string, value string) []string {
	if at, _ := findFlag(args, spellings); at >= 0 {
		return args
	}
	return withFlag(args, spellings, value)
}

// A word of a POSIX shell is a run of pieces.
const (
	shellPiece = `'[^']*'|"[^"]*"|\\.|[^\s'"\\;&|<>]`
	shellWord  = `(?:` + shellPiece + `)+`
)

var piecePattern, wordPattern = protocol.Pattern(shellPiece), protocol.Pattern(shellWord)

// splitWords undoes joinWords. It expands nothing.
func splitWords(line string) []string {
	words := wordPattern().FindAllString(line, -1)
	for i, word := range words {
		words[i] = piecePattern().ReplaceAllStringFunc(word, func(piece string) string {
			switch piece[0] {
			case '\\':
				return piece[1:]
			case '\'', '"':
				return piece[1 : len(piece)-1]
			}
			return piece
		})
	}
	return words
}

func joinWords(program string, args []string) string {
	return shell.Join(append([]string{program}, args...)...)
}
