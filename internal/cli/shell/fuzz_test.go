package shell

import (
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

// FuzzArguments checks that the form handed to urfave/cli means what was typed, and that words after -- stay words.
func FuzzArguments(f *testing.F) {
	for _, seed := range []string{"chat|--dir|d|send|-y|c|--title=a=b|- item", "--title|chat|chat|leave|c", "serve|--bus|--wait|3", "help|chat", "say|--|--help", "--nope"} {
		f.Add(seed)
	}
	root := &cli.Command{Name: "demo", Flags: globalFlags(), Subcommands: demoCommands()}
	f.Fuzz(func(t *testing.T, typed string) {
		args := strings.Split(typed, "|")
		if quoted := parse(root, append([]string{"table", "--"}, args...)); !slices.Equal(quoted.words, args) || quoted.settings != nil {
			t.Fatalf("after -- it reads %+v", quoted)
		}
		line := parse(root, args)
		if !line.fits() || line.path.last().SkipFlagParsing {
			return
		}
		again := parse(root, line.canonical()[1:])
		if !slices.Equal(again.canonical(), line.canonical()) || !slices.Equal(again.words, line.words) {
			t.Fatalf("%q is read as %q", line.canonical(), again.canonical())
		}
	})
}
