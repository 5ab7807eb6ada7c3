package shell

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
)

// Run is one call of a command: its arguments, the global flags and the terminal.
type Run struct {
	*cli.Context

	Airdress    string
	CAFile      string
	OperatorURL string
	Timeout     time.Duration
	JSON        bool
	// Muted drops what is printed on standard output.
	Muted bool
	// Log writes to standard error, as JSON with -o json: warnings and above, or everything with -v.
	Log *slog.Logger

	level *slog.LevelVar
	input lineReader
}

// Command returns a command that runs run. argNames are its positional
// arguments: "NAME" is required, "[NAME]" optional, and the last may end in
// "..." ("TEXT...", "[TEXT...]") to take any further ones. A name such as
// "this|that" lists the words that a shell offers for it.
func Command(name, usage string, argNames []string, flags []cli.Flag, run func(*Run) error) *cli.Command {
	return &cli.Command{
		Name:      name,
		Aliases:   synonyms(name),
		Usage:     usage,
		ArgsUsage: strings.Join(argNames, " "),
		Flags:     flags,
		Action:    Action(argNames, run),
	}
}

// synonyms returns the other words that call a command with this name.
func synonyms(name string) []string {
	switch name {
	case "list":
		return []string{"ls"}
	case "ls":
		return []string{"list"}
	}
	return nil
}

// Group returns a command that only holds others. They inherit any Flags set on it.
func Group(name, usage string, commands ...*cli.Command) *cli.Command {
	return &cli.Command{Name: name, Usage: usage, Subcommands: commands}
}

// Action adapts the body of a command that runs under Main. A count of
// arguments that argNames does not allow is a usage fault.
func Action(argNames []string, run func(*Run) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		// The lineage runs from the command to the binary, and ends in a bare context.
		lineage := c.Lineage()
		lineage = lineage[:len(lineage)-1]
		var path commandPath
		for _, level := range slices.Backward(lineage) {
			path = append(path, level.Command)
		}
		if err := checkCount(path, argNames, c.Args().Slice()); err != nil {
			return err
		}
		r, err := newRun(path, c, lineage[len(lineage)-1])
		if err != nil {
			return err
		}
		return run(r)
	}
}

func checkCount(path commandPath, names, args []string) error {
	var missing []string
	for _, name := range names[min(len(args), len(names)):] {
		if !strings.HasPrefix(name, "[") {
			missing = append(missing, strings.TrimSuffix(name, "..."))
		}
	}
	if len(missing) > 0 {
		return path.misused("`%s` needs %s", path, strings.Join(missing, " and "))
	}
	openEnded := len(names) > 0 && strings.Contains(names[len(names)-1], "...")
	if len(args) > len(names) && !openEnded {
		extra := args[len(names)]
		if scheme, _, isURL := strings.Cut(extra, "://"); isURL {
			extra = scheme + "://…" // which may hold a password
		}
		return path.misused("`%s` does not take the extra argument %q", path, extra)
	}
	return nil
}

func newRun(path commandPath, c, global *cli.Context) (*Run, error) {
	format := global.String(flagOutput)
	if format != outputText && format != outputJSON {
		return nil, path.misused("--output must be text or json, not %q", format)
	}
	timeout := secondsOf(global, flagTimeout)
	if timeout == 0 {
		return nil, path.misused("--timeout must be more than zero")
	}
	level := new(slog.LevelVar)
	if level.Set(slog.LevelWarn); global.Bool(flagVerbose) {
		level.Set(slog.LevelDebug)
	}
	var logs slog.Handler = slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})
	if format == outputJSON {
		logs = slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level})
	}
	return &Run{
		Context:     c,
		Airdress:    global.String(flagAirdress),
		CAFile:      global.String(flagCAFile),
		OperatorURL: global.String(flagOperatorURL),
		Timeout:     timeout,
		JSON:        format == outputJSON,
		Log:         slog.New(logs),
		level:       level,
	}, nil
}

// LogLifecycle makes Log also say what a server does in the ordinary way, such as starting and stopping.
func (r *Run) LogLifecycle() { r.level.Set(min(r.level.Level(), slog.LevelInfo)) }

// Arg returns the positional argument at i, or "" if it was left out.
func (r *Run) Arg(i int) string { return r.Args().Get(i) }

// Ctx returns the context that SIGINT and SIGTERM cancel.
func (r *Run) Ctx() context.Context { return r.Context.Context }

// Bounded returns Ctx, limited by Timeout.
func (r *Run) Bounded() (context.Context, context.CancelFunc) {
	return context.WithTimeout(r.Ctx(), r.Timeout)
}
