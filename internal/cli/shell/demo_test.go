package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/fault"
)

// TestMain turns the test binary into a demonstration binary when demo starts it.
func TestMain(m *testing.M) {
	if os.Getenv("SHELL_DEMO") != "" {
		os.Exit(Main("demo", "shows the shell", demoCommands(), os.Args))
	}
	os.Exit(m.Run())
}

func demo(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env = []string{"SHELL_DEMO=1", "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir()}
	return cmd
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func demoCommands() []*cli.Command {
	yes := &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}}
	chat := Group("chat", "talk",
		Command("send", "send text", []string{"CONVERSATION", "TEXT..."}, []cli.Flag{&cli.StringFlag{Name: "title"}, yes},
			func(r *Run) error {
				return r.Print(map[string]any{"text": r.Arg(1)}, "%q title=%s yes=%t dir=%s", r.Args().Slice(), r.String("title"), r.Bool("yes"), r.String("dir"))
			}),
		Command("leave", "leave one", []string{"CONVERSATION", "[DEVICE]"}, []cli.Flag{&cli.BoolFlag{Name: "title"}},
			func(r *Run) error { return r.Print(nil, "%s/%s %t", r.Arg(0), r.Arg(1), r.Bool("title")) }),
	)
	chat.Flags = []cli.Flag{&cli.StringFlag{Name: "dir", Usage: "the group's folder"}}
	elsewhere := Command("elsewhere", "", []string{"[ARGS...]"}, nil, func(r *Run) error { return r.Print(nil, "%q", r.Args().Slice()) })
	elsewhere.SkipFlagParsing = true

	return []*cli.Command{
		chat, elsewhere,
		Command("globals", "", nil, nil, func(r *Run) error {
			return r.Print(nil, "%s|%s|%s|%v", r.Airdress, r.CAFile, r.OperatorURL, r.Timeout)
		}),
		Command("serve", "", nil, []cli.Flag{Switch("bus", false, ""), Switch("chat", true, ""), Seconds("wait", time.Minute, "")},
			func(r *Run) error { return r.Print(nil, "%t %t %v", r.On("bus"), r.On("chat"), r.Seconds("wait")) }),
		Command("init", "", nil, []cli.Flag{&cli.StringFlag{Name: "name", Required: true, EnvVars: []string{"DEMO_NAME"}}, &cli.IntFlag{Name: "version"}},
			func(r *Run) error { return r.Print(nil, "%s %d", r.String("name"), r.Int("version")) }),
		Command("table", "", []string{"[CELL...]"}, nil, func(r *Run) error {
			var rows [][]string
			for _, cell := range r.Args().Slice() {
				rows = append(rows, []string{cell, "ok", ""})
			}
			return r.Table(map[string]int{"rows": len(rows)}, "nothing here", []string{"NAME", "STATE", "NOTE"}, rows)
		}),
		Command("say", "", []string{"TEXT"}, nil, func(r *Run) error {
			r.Note("note %s", r.Arg(0))
			return r.Event("said", map[string]any{"text": r.Arg(0)}, "said %s", r.Arg(0))
		}),
		Command("log", "", nil, nil, func(r *Run) error {
			r.Log.Debug("detail")
			r.Log.Warn("trouble")
			return nil
		}),
		Command("flood", "", nil, nil, flood),
		Command("fail", "", []string{"CODE", "[TEXT]"}, nil, func(r *Run) error {
			return fmt.Errorf("wrapped: %w", fault.New(fault.Code(r.Arg(0)), "no%s", r.Arg(1)).WithHint("try <this>"))
		}),
		Command("crash", "", nil, nil, func(*Run) error { return cli.Exit("broke", 42) }),
		Command("abandon", "", nil, nil, func(*Run) error { return context.Canceled }),
		Command("stall", "", nil, nil, func(r *Run) error {
			ctx, cancel := r.Bounded()
			defer cancel()
			<-ctx.Done()
			return ctx.Err()
		}),
		Command("confirm", "", nil, []cli.Flag{yes}, func(r *Run) error {
			if err := r.Confirm("Delete\x1b it?", r.Bool("yes")); err != nil {
				return err
			}
			return echoLines(r)
		}),
		Command("secret", "", nil, nil, func(r *Run) error {
			text, err := r.Secret("Passphrase:")
			if err != nil {
				return err
			}
			return r.Print(nil, "%d bytes", len(text))
		}),
		Command("lines", "", nil, nil, echoLines),
	}
}

func echoLines(r *Run) error {
	for {
		line, err := r.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := r.Print(nil, "<%s>", line); err != nil {
			return err
		}
	}
}

const floodEvents = 16

// flood's events are each larger than a pipe's buffer.
func flood(r *Run) error {
	fields := map[string]any{"text": strings.Repeat("x", 100<<10)}
	errs := make([]error, floodEvents)
	var writers sync.WaitGroup
	for i := range errs {
		writers.Go(func() { errs[i] = r.Event("flood", fields, "") })
	}
	writers.Wait()
	return errors.Join(errs...)
}
