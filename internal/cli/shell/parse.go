package shell

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagShape captures a flag's name. "-", "-1" and "- item" are not flags.
var flagShape = regexp.MustCompile(`^--?([A-Za-z][^=\s]*)(=|$)`)

// commandLine is the arguments, read as a call of the command at path.
type commandLine struct {
	path     commandPath
	settings []setting
	words    []string // the positional arguments
	badFlag  error    // about the first flag that is unknown or lacks its value
}

// setting is one use of a flag.
type setting struct {
	depth int // in the path, of the command that declares the flag
	name  string
	value string
}

// parse finds the command that args call. Whether a word is a command's name or
// a flag's value depends on the command, so args are read as a call of each in
// turn. A runnable command that knows every flag wins, and then the deepest.
func parse(root *cli.Command, args []string) *commandLine {
	var best *commandLine
	for path := range (commandPath{root}).tree() {
		if line := readAs(path, args); line != nil && (best == nil || line.beats(best)) {
			best = line
		}
	}
	return best
}

func (l *commandLine) beats(other *commandLine) bool {
	if l.fits() != other.fits() {
		return l.fits()
	}
	return len(l.path) > len(other.path)
}

func (l *commandLine) fits() bool { return !l.path.isGroup() && l.badFlag == nil }

// readAs returns nil unless the first words of args name the path.
func readAs(path commandPath, args []string) *commandLine {
	line := &commandLine{path: path}
	for len(args) > 0 && args[0] != "--" {
		args = line.take(args[0], args[1:])
	}
	if len(args) > 0 {
		line.words = append(line.words, args[1:]...)
	}
	for i, command := range path {
		if i > 0 {
			if len(line.words) == 0 || !command.HasName(line.words[0]) {
				return nil
			}
			line.words = line.words[1:]
		}
		if path[:i+1].isGroup() && len(line.words) > 0 && line.words[0] == flagHelp {
			line.settings = append(line.settings, setting{name: flagHelp, value: "true"})
			line.words = line.words[1:]
		}
	}
	return line
}

// take reads arg, and its value if it is a flag, and returns what is left of rest.
func (l *commandLine) take(arg string, rest []string) []string {
	shape := flagShape.FindStringSubmatch(arg)
	if shape == nil {
		l.words = append(l.words, arg)
		return rest
	}
	typed := strings.TrimSuffix(shape[0], "=")
	flag, depth := l.path.flag(shape[1])
	value := "true"
	switch {
	case flag == nil && (l.path.last().SkipFlagParsing || strings.ContainsAny(arg, " \t\n")):
		l.words = append(l.words, arg)
		return rest
	case flag == nil:
		l.reject(l.path.unknownFlag(typed))
		return rest
	case shape[2] == "=":
		value = arg[len(shape[0]):]
	case !takesValue(flag):
	case isSwitch(flag) && (len(rest) == 0 || strings.HasPrefix(rest[0], "-")):
	case len(rest) == 0:
		l.reject(l.path.misused("%s needs a value", typed))
		return rest
	default:
		value, rest = rest[0], rest[1:]
	}
	l.settings = append(l.settings, setting{depth, flag.Names()[0], value})
	return rest
}

func (l *commandLine) reject(err error) {
	if l.badFlag == nil {
		l.badFlag = err
	}
}

func takesValue(flag cli.Flag) bool {
	described, ok := flag.(cli.DocGenerationFlag)
	return ok && described.TakesValue()
}

// given returns the last value of the flag that the command at depth declares.
func (l *commandLine) given(depth int, name string) (string, bool) {
	for _, s := range slices.Backward(l.settings) {
		if s.depth == depth && s.name == name {
			return s.value, true
		}
	}
	return "", false
}

func (l *commandLine) globalOn(name string) bool {
	value, _ := l.given(0, name)
	on, err := strconv.ParseBool(value)
	return err == nil && on
}

func (l *commandLine) wantsJSON() bool {
	format, _ := l.given(0, flagOutput)
	return format == outputJSON
}

// canonical returns the arguments in the one order that urfave/cli reads: each
// flag right after the command that declares it, and the words last.
func (l *commandLine) canonical() []string {
	var args []string
	for depth, command := range l.path {
		args = append(args, command.Name)
		for _, s := range l.settings {
			if s.depth == depth && s.name != flagHelp {
				args = append(args, "--"+s.name+"="+s.value)
			}
		}
	}
	if !l.path.last().SkipFlagParsing {
		args = append(args, "--")
	}
	return append(args, l.words...)
}
