// Package shell is the command-line plumbing that both binaries share: flags in
// any position, text or JSON results, prompts, errors and exit statuses.
package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/leak"
)

const exitInterrupted = 130

// Main runs one binary and returns its exit status; args is os.Args. The first
// SIGINT or SIGTERM cancels the command's context, and a second ends the process.
func Main(name, usage string, commands []*cli.Command, args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := &cli.Command{Name: name, Usage: usage, Flags: globalFlags(), Subcommands: append(slices.Clip(commands), completionCommand(name))}
	line := parse(root, args[1:])
	var err error
	if len(args) > 1 && args[1] == completeWord {
		err = complete(root, args[2:])
	} else {
		err = execute(ctx, line)
	}
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[Exit](err); ok {
		return int(status)
	}
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		return exitInterrupted
	}
	failure := fault.From(err)
	airdress, _ := line.given(0, flagAirdress)
	// A failure may repeat what was typed, and standard error often ends in a log.
	aimed := failure.WithHint("%s", Aim(failure.Hint, airdress, line.path.String()))
	report(leak.Withhold(aimed, strings.Join(args[1:], `"`)), line)
	return failure.Code.ExitStatus()
}

// release is set by the Makefile.
var release string

// Version is the release of this binary, as make or else the Go toolchain recorded it.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func execute(ctx context.Context, line *commandLine) error {
	root := line.path[0]
	if line.globalOn(flagVersion) {
		run := Run{JSON: line.wantsJSON()}
		return run.Print(map[string]string{"name": root.Name, "version": Version()}, "%s %s", root.Name, Version())
	}
	if line.globalOn(flagHelp) && line.unknownCommand() == nil {
		return write(os.Stdout, help(line.path))
	}
	if err := line.check(); err != nil {
		return err
	}

	// urfave/cli would print help beside its errors, and exit by itself.
	onUsageError := func(_ *cli.Context, err error, _ bool) error {
		return line.path.misused("%s", strings.Replace(err.Error(), " for flag -", " for --", 1))
	}
	for _, command := range line.path {
		command.HideHelp, command.OnUsageError = true, onUsageError
	}
	app := &cli.App{
		Name:           root.Name,
		Flags:          root.Flags,
		Commands:       root.Subcommands,
		HideHelp:       true,
		OnUsageError:   onUsageError,
		ExitErrHandler: func(*cli.Context, error) {},
	}
	return app.RunContext(ctx, line.canonical())
}

// report writes a failure to standard error, where a failed write has no remedy.
func report(failure *fault.Error, line *commandLine) {
	if line.wantsJSON() {
		_ = writeJSON(os.Stderr, failure)
		return
	}
	label := "error:"
	if term.IsTerminal(int(os.Stderr.Fd())) && !line.globalOn(flagNoColor) && os.Getenv("NO_COLOR") == "" {
		label = "\x1b[31merror:\x1b[0m"
	}
	text := fmt.Sprintf("%s %s\n", label, Plain(failure.Message))
	if failure.Hint != "" {
		text += fmt.Sprintf("hint: %s\n", Plain(failure.Hint))
	}
	_ = write(os.Stderr, text)
}
