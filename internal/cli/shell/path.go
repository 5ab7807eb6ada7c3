package shell

import (
	"iter"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/fault"
)

// commandPath leads from the binary, through groups, to one command.
type commandPath []*cli.Command

func (p commandPath) last() *cli.Command { return p[len(p)-1] }

func (p commandPath) isGroup() bool { return p.last().Action == nil }

// String is the command as it is typed.
func (p commandPath) String() string {
	names := make([]string, len(p))
	for i, command := range p {
		names[i] = command.Name
	}
	return strings.Join(names, " ")
}

// tree yields p and the path of every command below it.
func (p commandPath) tree() iter.Seq[commandPath] {
	return func(yield func(commandPath) bool) {
		if !yield(p) {
			return
		}
		for _, command := range p.last().Subcommands {
			for below := range append(slices.Clip(p), command).tree() {
				if !yield(below) {
					return
				}
			}
		}
	}
}

// flag finds a flag by any of its names, and the depth of the command that
// declares it. A command's flag hides its group's.
func (p commandPath) flag(name string) (flag cli.Flag, depth int) {
	for depth, command := range slices.Backward(p) {
		for _, flag := range command.Flags {
			if slices.Contains(flag.Names(), name) {
				return flag, depth
			}
		}
	}
	return nil, 0
}

// misused returns a usage fault whose hint leads to this command's help.
func (p commandPath) misused(format string, args ...any) *fault.Error {
	return fault.New(fault.Usage, format, args...).WithHint("see `%s --help`", p)
}
