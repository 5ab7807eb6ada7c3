package tools

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/statefile"
)

const (
	agentBinary = "airdress-agent"
	// hostLog is in the state folder, and takes what a process that was started here reports.
	hostLog    = "host.log"
	maxHostLog = 1 << 20
)

// AgentCommand returns `airdress-agent device ARGS` for a client's device, with JSON output.
// It prefers the binary beside this one, because editors shorten PATH.
func AgentCommand(config Config, p profile.Profile, args ...string) (*exec.Cmd, error) {
	self, _ := os.Executable() // PATH is next
	binary, err := exec.LookPath(filepath.Join(filepath.Dir(self), agentBinary))
	if err != nil {
		binary, err = exec.LookPath(agentBinary)
	}
	if err != nil {
		return nil, fault.New(fault.NotFound, "%s is neither beside airdress nor on PATH", agentBinary).WithHint("install both with `make install`")
	}
	args = append(append([]string{"device"}, args...), "--output=json", "--airdress="+p.Airdress.String(), "--state-dir="+absolute(config.StateDir),
		"--operator-url="+config.Override.URL, "--ca-file="+absolute(config.Override.CAFile), "--timeout="+config.Timeout.String())
	command := exec.Command(binary, args...)
	command.Dir = "/" // a host outlives the editor's folder, and must not keep its disk busy
	return command, nil
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil && path != "" {
		return full
	}
	return path
}

// AgentFault returns the fault that airdress-agent reported last.
func AgentFault(stderr []byte) error {
	var why fault.Error
	for line := range bytes.Lines(stderr) {
		_ = json.Unmarshal(line, &why) // the other lines are its log
	}
	if why.Code == "" {
		return fault.New(fault.Internal, "%s stopped without saying why", agentBinary).WithHint("run `airdress-agent device serve -v` to see its log")
	}
	return &why
}

// spawn starts `airdress-agent device ARGS` to outlive this process, and returns its first event. It inherits none of our streams.
func spawn(ctx context.Context, config Config, p profile.Profile, args ...string) (json.RawMessage, error) {
	command, err := AgentCommand(config, p, args...)
	if err != nil {
		return nil, err
	}
	return launch(ctx, config, command)
}

// launch is spawn for an AgentCommand.
func launch(ctx context.Context, config Config, command *exec.Cmd) (json.RawMessage, error) {
	if err := statefile.PrivateDir(config.StateDir); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(filepath.Join(config.StateDir, hostLog), os.O_CREATE|os.O_RDWR|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	start, err := log.Seek(0, io.SeekEnd)
	if start > maxHostLog {
		start, err = 0, log.Truncate(0)
	}
	if err != nil {
		return nil, err
	}
	command.Stderr, command.SysProcAttr = log, &syscall.SysProcAttr{Setsid: true}
	events, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = events.Close() })
	event, err := bufio.NewReader(events).ReadBytes('\n')
	stop()
	go command.Wait() //nolint:errcheck // it is only reaped
	switch {
	case err == nil:
		return event, nil
	case ctx.Err() != nil:
		return nil, fault.New(fault.Unreachable, "%s did not start in time", agentBinary).WithHint("run `airdress doctor`")
	}
	reported, _ := io.ReadAll(io.NewSectionReader(log, start, maxHostLog)) // AgentFault copes with nothing
	return nil, AgentFault(reported)
}
