package client

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

// grace is how long a command gets between SIGTERM and SIGKILL. Both fall within a lease that is running out.
const grace = 2 * time.Second

func runCommand() *cli.Command {
	return shell.Command("run", "hold a claim for as long as a command runs: bus run --topic T --claim NAME -- COMMAND", []string{"COMMAND..."}, []cli.Flag{
		&cli.StringFlag{Name: "topic", Usage: "the claim's `TOPIC`; required"},
		&cli.StringFlag{Name: "claim", Aliases: []string{"name"}, Usage: "the claim's `NAME`; required"},
		&cli.GenericFlag{Name: "paths", Value: &list{}, Usage: "the `FILES` or folders that it covers"},
		&cli.IntFlag{Name: "ttl-seconds", Value: 60, Usage: "how many `SECONDS` the claim outlasts this machine"},
		shell.Seconds("wait-seconds", 0, "if it is taken, queue for this many `SECONDS`"),
	}, runClaimed)
}

// claimed is a claim that a command runs under.
type claimed struct {
	client *tools.Client
	grant  ipc.Grant
	term   time.Duration
}

func runClaimed(r *shell.Run) error {
	if r.String("topic") == "" || r.String("claim") == "" {
		return fault.New(fault.Usage, "`airdress bus run` needs --topic and --claim")
	}
	command := exec.Command(r.Arg(0), r.Args().Tail()...)
	if command.Err != nil {
		return fault.New(fault.Usage, "cannot run the command: %v", command.Err).WithHint("put the command and its arguments after --")
	}
	config, err := sessionConfig(r, ipc.Hello{SessionName: ipc.DefaultSession, Editor: protocol.NewID(protocol.At(time.Now()))})
	if err != nil {
		return err
	}
	holding, lose := context.WithCancel(context.Background())
	defer lose()
	own, err := ipc.ClaimName{Topic: r.String("topic"), Name: r.String("claim")}.Parse()
	if err != nil {
		return err
	}
	config.OnPush = func(method string, params json.RawMessage) {
		// The session may hold others, that the command took or that were handed to its name.
		var lost ipc.Holding
		if method == ipc.PushLost && json.Unmarshal(params, &lost) == nil && lost.ClaimName == own {
			lose()
		}
	}
	c := &claimed{client: tools.NewClient(config), term: time.Duration(r.Int("ttl-seconds")) * time.Second}
	defer c.client.Close()
	c.grant, err = tools.Run(r.Ctx(), c.client, ipc.BusClaim, map[string]any{
		"topic": own.Topic, "name": own.Name, "paths": listOf(r, "paths"),
		"ttl_seconds": r.Int("ttl-seconds"), "wait_seconds": r.Seconds("wait-seconds").Seconds(),
	})
	if err != nil {
		return err
	} else if !c.grant.Granted {
		return fault.New(fault.ClaimConflict, "%s", whyNotGranted(c.grant)).WithHint("add --wait-seconds to queue for it")
	}

	command.Env = append(os.Environ(),
		"AIRDRESS_CLAIM_TOKEN="+number(c.grant.Token), "AIRDRESS_CLAIM_NAME="+c.grant.Name, "AIRDRESS_CLAIM_TOPIC="+c.grant.Topic,
		"AIRDRESS_SESSION_NAME="+config.Hello.SessionName, editorVariable+"="+config.Hello.Editor.String(), "AIRDRESS_NAME="+config.Airdress)
	var keeping sync.WaitGroup
	keeping.Go(func() { c.client.Stay(holding) })
	keeping.Go(func() {
		c.keep(holding)
		lose()
	})
	stopped, err := supervise(holding, r, command)
	lose()
	keeping.Wait()
	if stopped {
		return fault.New(fault.FencingStale, "the claim %q was lost, so the command was stopped", c.grant.Name).WithHint("see what it left undone, then run it again")
	}
	ctx, cancel := context.WithTimeout(context.Background(), r.Timeout)
	defer cancel()
	if _, err := tools.Run(ctx, c.client, ipc.BusRelease, c.name()); fault.Is(err, fault.FencingStale) {
		r.Note("The claim had ended before the command did.")
	} else if err != nil {
		r.Note("The claim was not released, and ends with its lease: %s.", fault.From(err).Message)
	}
	return err
}

func (c *claimed) name() map[string]any {
	return map[string]any{"topic": c.grant.Topic, "name": c.grant.Name}
}

// keep renews the claim, and returns once it cannot be sure of holding it for the grace to come.
// It relies on no clock but its own: a lease lasts at least its term from when its renewal was sent.
func (c *claimed) keep(ctx context.Context) {
	// The grant's reply may have taken a while, which the first margin allows for.
	sure, pause := time.Now().Add(c.term*3/4), c.term/3
	for {
		bounded, cancel := context.WithDeadline(ctx, sure.Add(-grace))
		select {
		case <-time.After(pause):
		case <-bounded.Done():
		}
		sent := time.Now()
		_, err := tools.Run(bounded, c.client, ipc.BusRenew, c.name())
		over := bounded.Err() != nil
		cancel()
		switch pause = time.Second / 4; {
		case err == nil:
			sure, pause = sent.Add(c.term), c.term/3
		case over, fault.Is(err, fault.FencingStale):
			return
		}
	}
}

// supervise runs a command until it ends, or stops it when holding does. Its exit status is in the error.
func supervise(holding context.Context, r *shell.Run, command *exec.Cmd) (stopped bool, err error) {
	runtime.LockOSThread() // the command is tied to the thread that starts it
	defer runtime.UnlockOSThread()
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	// A group of its own lets its children be stopped too, but would cut it off from a terminal.
	command.SysProcAttr = tiedToParent(!r.Interactive())
	if err := command.Start(); err != nil {
		return false, fault.New(fault.Usage, "cannot run the command: %v", err)
	}
	target := command.Process.Pid
	if command.SysProcAttr.Setpgid {
		target = -target
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for interrupted, lost, overdue := r.Done(), holding.Done(), (<-chan time.Time)(nil); ; {
		select {
		case <-interrupted:
			interrupted, _ = nil, syscall.Kill(target, syscall.SIGTERM)
		case <-lost:
			lost, stopped, overdue, _ = nil, true, time.After(grace), syscall.Kill(target, syscall.SIGTERM)
		case <-overdue:
			_ = syscall.Kill(target, syscall.SIGKILL)
		case err := <-ended:
			if stopped && target < 0 {
				_ = syscall.Kill(target, syscall.SIGKILL)
			}
			return stopped, exitOf(err)
		}
	}
}

func exitOf(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return shell.Exit(128 + int(status.Signal()))
	}
	return shell.Exit(exit.ExitCode())
}
