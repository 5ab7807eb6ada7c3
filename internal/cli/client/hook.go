package client

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/hook"
	"github.com/airdress/airdress/internal/seat"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

const (
	// hookPatience is how long a hook waits for a host or an operator, since the editor waits for the hook.
	hookPatience = 2 * time.Second
	// serverPatience is how long the idle hook, which holds nothing up, waits for its editor's MCP server.
	serverPatience = time.Minute
	// exitWake asks hookStatus to wake the editor.
	exitWake = shell.Exit(-1)
	// exitHarmless is a failure that every editor shows and goes on from.
	exitHarmless = shell.Exit(1)
)

// hookStatus returns the status with which a hook ends. 2 wakes or blocks an editor, so a mistyped flag must not end with it.
func hookStatus(status int) int {
	if status == int(exitWake) {
		return 2
	}
	return min(status, int(exitHarmless))
}

func hookCommand() *cli.Command {
	return shell.Command("hook", "what an editor's hooks run: context, stop, idle, edit, permission or answered", []string{"[EVENT]"}, append(sessionFlags(), harnessFlag(), promptWaitFlag()), func(r *shell.Run) error {
		text, err := runHook(r)
		switch {
		case fault.Is(err, fault.Unreachable, fault.NotSignedIn, fault.NotApproved, fault.NotEnabled, fault.Expired, fault.Revoked, fault.Suspended), r.Err() != nil:
			r.Log.Debug("the hook has nothing to go by", "error", err) // the tools and `airdress doctor` say why
		case err != nil:
			r.Note("airdress hook: %s; %s", fault.From(err).Message, fault.From(err).Hint)
			return exitHarmless
		case text != "" && r.Arg(0) == hook.Idle:
			r.Note("%s", text)
			return exitWake
		case text != "":
			_, err = os.Stdout.WriteString(text + "\n")
			return err
		}
		return nil
	})
}

// hookRun is one call of a hook, as the session of the editor that made it.
type hookRun struct {
	*shell.Run
	call   *hook.Call
	config tools.Config
}

func runHook(r *shell.Run) (string, error) {
	var input io.Reader = os.Stdin
	if r.Interactive() {
		input = nil
	}
	call, err := hook.Read(r.Arg(0), r.String("harness"), input, os.Getenv)
	if err != nil || call.Pointless() {
		return "", err
	}
	config, err := commandSession(r)
	if err != nil {
		return "", err
	}
	config.Timeout, config.LiteralPaths, config.NoSpawn = min(config.Timeout, hookPatience), true, true
	config.NoWait = !call.Starting() && call.Event != hook.Idle
	if dir := call.Dir(); dir != "" {
		config.Dir = dir
	}
	h := &hookRun{Run: r, call: call, config: config}
	if !h.awaitSeat() && call.TakesMail() {
		return "", nil
	}
	client := tools.NewClient(h.config)
	defer client.Close()
	if !client.HasDevice() {
		return "", nil
	}
	switch call.Event {
	case hook.Edit:
		return h.guard(client)
	case hook.Idle:
		return h.idle(client)
	case hook.Permission:
		return h.permission(client)
	case hook.Answered:
		return "", h.answered(client)
	}
	found, err := tools.Run(r.Ctx(), client, ipc.SessionNotices, map[string]any{"waking": call.Event == hook.Stop, "again": call.Starting()})
	return call.Output(tools.Digest(found, hook.MaxText)), err
}

// sit reports whether the hook has a session. One that waits needs a running editor too, so that it ends with that.
func (h *hookRun) sit() bool {
	like := seat.Seat{Thread: h.call.Thread()}
	if h.call.Event != hook.Edit { // an agent that an editor starts may edit what that has claimed, but not take its mail
		like.Harness = h.call.Harness
	}
	editor, found := sitWithEditor(h.Run, &h.config, like)
	h.config.Hello.PushChat, h.config.Hello.PushAIRC = editor.Chat, editor.AIRC
	return found && (editor.Process != 0 || h.call.Event != hook.Idle)
}

// awaitSeat is sit, which at the start of a session allows for the editor's MCP server being behind.
func (h *hookRun) awaitSeat() bool {
	patience := hookPatience
	if h.call.Event == hook.Idle {
		patience = serverPatience
	}
	for deadline := time.Now().Add(patience); !h.sit(); time.Sleep(hookPatience / 40) {
		if !h.call.Starting() || time.Now().After(deadline) || h.Err() != nil {
			return false
		}
	}
	return true
}

func (h *hookRun) guard(client *tools.Client) (string, error) {
	for _, path := range h.call.Paths() { // one at a time, since they may be in different repositories
		found, err := covering(h.Ctx(), client, []string{path})
		if err != nil {
			return "", err
		}
		if c := anothers(found.Claims); c != nil {
			return h.call.Output(tools.FrameCollision(c)), nil
		}
	}
	return "", nil
}

// idle waits for mail that concerns the session, for as long as its editor runs and no later hook has taken over.
func (h *hookRun) idle(client *tools.Client) (string, error) {
	for name := h.config.Hello.SessionName; h.sit() && h.config.Hello.SessionName == name; {
		found, err := tools.Run(h.Ctx(), client, ipc.SessionNotices, map[string]any{"waking": true, "wait_seconds": ipc.MaxWait.Seconds()})
		if text := tools.Digest(found, hook.MaxText); text != "" || found.Replaced || err != nil && !fault.Is(err, fault.Unreachable) {
			return text, err
		}
		// The host is away, or the editor has not reached it yet.
		select {
		case <-time.After(hookPatience):
		case <-h.Done():
			return "", context.Cause(h.Ctx())
		}
	}
	return "", nil
}
