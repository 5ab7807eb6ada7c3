package shell

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"github.com/xrash/smetrics"

	"github.com/airdress/airdress/internal/fault"
)

// check returns a usage fault if the line calls no command, or calls it with
// the wrong flags. The flags' values and the words are judged later.
func (l *commandLine) check() error {
	if err := cmp.Or(l.unknownCommand(), l.badFlag); err != nil {
		return err
	}
	if l.path.isGroup() {
		return fault.New(fault.Usage, "`%s` needs a command", l.path).
			WithHint("add one of %s, or see `%s --help`", strings.Join(l.path.commandNames(), ", "), l.path)
	}
	for depth, command := range l.path {
		for _, flag := range command.Flags {
			name := flag.Names()[0]
			if _, given := l.given(depth, name); !given && isRequired(flag) && !inEnvironment(flag) {
				return l.path.misused("`%s` needs --%s", l.path, name)
			}
		}
	}
	return nil
}

func (l *commandLine) unknownCommand() error {
	if !l.path.isGroup() || len(l.words) == 0 {
		return nil
	}
	mistake := l.path.misused("`%s` has no command %q", l.path, l.words[0])
	if name, ok := nearest(l.words[0], l.path.commandNames()); ok {
		return mistake.WithHint("did you mean `%s %s`?", l.path, name)
	}
	// After an unknown flag, the word may be that flag's value.
	return cmp.Or[error](l.badFlag, mistake)
}

// Elsewhere returns hidden commands, which only say that their names belong to another binary.
func Elsewhere(binary string, names ...string) []*cli.Command {
	commands := make([]*cli.Command, len(names))
	for i, name := range names {
		commands[i] = Command(name, "a command of "+binary, []string{"[ARGS...]"}, nil, func(*Run) error {
			return fault.New(fault.Usage, "`%s` is a command of %s", name, binary).WithHint("see `%s %s --help`", binary, name)
		})
		commands[i].Hidden, commands[i].SkipFlagParsing = true, true
	}
	return commands
}

func (p commandPath) unknownFlag(typed string) error {
	var names []string
	for _, command := range slices.Backward(p) {
		for _, flag := range command.VisibleFlags() {
			names = append(names, flag.Names()[0])
		}
	}
	mistake := p.misused("`%s` has no flag %s", p, typed)
	if name, ok := nearest(strings.TrimLeft(typed, "-"), names); ok {
		return mistake.WithHint("did you mean --%s?", name)
	}
	return mistake
}

func (p commandPath) commandNames() []string {
	var names []string
	for _, command := range p.last().VisibleCommands() {
		names = append(names, command.Name)
	}
	return names
}

// nearest returns the name whose first word is typed, or else the one most like it, if any is like it at all.
func nearest(typed string, names []string) (best string, ok bool) {
	likeness := 0.8 // of 1; below it, suggestions are noise
	for _, name := range names {
		if strings.HasPrefix(name, typed+"-") {
			return name, true
		}
		if score := smetrics.JaroWinkler(strings.ToLower(typed), name, 0.7, 4); score > likeness {
			best, likeness = name, score
		}
	}
	return best, best != ""
}

func isRequired(flag cli.Flag) bool {
	required, ok := flag.(cli.RequiredFlag)
	return ok && required.IsRequired()
}

func inEnvironment(flag cli.Flag) bool {
	described, ok := flag.(cli.DocGenerationFlag)
	return ok && slices.ContainsFunc(described.GetEnvVars(), func(name string) bool { return os.Getenv(name) != "" })
}
