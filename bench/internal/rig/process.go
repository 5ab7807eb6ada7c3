package rig

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Patience bounds a wait for something that should take moments.
const Patience = 2 * time.Minute

// Process is a running program.
type Process struct {
	Name string

	cmd    *exec.Cmd
	stdin  io.Writer
	stdout *os.File
	events *bufio.Reader
	log    string
	ended  chan struct{}
	// forks means that its children do its work.
	forks bool
}

// Command returns a program's command, with only HOME and PATH set. The end of ctx kills it and its children.
func Command(ctx context.Context, home, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// Start starts a Command whose standard output the caller will read.
func (r *Rig) Start(name string, cmd *exec.Cmd) (*Process, error) {
	// Not StdoutPipe, which loses what is unread when the process ends.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdout = theirs
	p, err := r.start(name, cmd)
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	p.stdout, p.events = stdout, bufio.NewReader(stdout)
	return p, nil
}

func (r *Rig) start(name string, cmd *exec.Cmd) (*Process, error) {
	log, err := os.CreateTemp(r.Home, "*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if cmd.Stderr = log; cmd.Stdout == nil {
		cmd.Stdout = log
	}
	p := &Process{Name: name, cmd: cmd, log: log.Name(), ended: make(chan struct{})}
	if p.stdin, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	r.processes = append(r.processes, p)
	go func() {
		_ = cmd.Wait() // whoever needs the process notices that it is gone, and shows its log
		close(p.ended)
	}()
	return p, nil
}

// Serve starts a server, and waits until it accepts connections at address.
func (r *Rig) Serve(ctx context.Context, address, program string, args ...string) error {
	p, err := r.start("server", Command(ctx, r.Home, program, args...))
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(Patience); !p.hasEnded() && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			return conn.Close()
		}
	}
	return p.explain(fmt.Errorf("%s did not listen at %s", program, address))
}

// FreeAddresses returns different loopback addresses that nothing listens on.
func FreeAddresses(n int) (addresses []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func (p *Process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Stop asks the process to end, and waits until it has.
func (p *Process) Stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // it fails only if the process has ended
	select {
	case <-p.ended:
	case <-time.After(Patience):
		_ = p.cmd.Cancel()
		<-p.ended
	}
}

// explain adds the end of the process's log to an error.
func (p *Process) explain(err error) error {
	const tail = 1000
	log, _ := os.ReadFile(p.log) // without it the error stands alone
	return fmt.Errorf("%s: %w; its log ends %q", p.Name, err, strings.TrimSpace(string(log[max(len(log)-tail, 0):])))
}

// Fields is a JSON object.
type Fields map[string]any

// Text returns a field that is a string, or "".
func (f Fields) Text(name string) string {
	text, _ := f[name].(string)
	return text
}

// Event returns the next line of standard output that reports an event.
func (p *Process) Event(name string) (Fields, error) {
	err := p.stdout.SetReadDeadline(time.Now().Add(Patience))
	for err == nil {
		var line []byte
		var fields Fields
		if line, err = p.events.ReadBytes('\n'); err == nil {
			err = json.Unmarshal(line, &fields)
		}
		if fields.Text("event") == name {
			return fields, nil
		}
	}
	return nil, p.explain(fmt.Errorf("waiting for the event %q: %w", name, err))
}
