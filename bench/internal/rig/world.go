package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// The two binaries.
const (
	CLI   = "airdress"
	Agent = "airdress-agent"
)

// World is an operator, an airdress on it, and the owner's terminal phone.
type World struct {
	*Rig
	// Server runs the operator, and Owner the phone.
	Server, Owner *Machine
	URL           string
}

// Machine is a computer with a home folder of its own and no keyring.
type Machine struct {
	Name, Home string
	// Host and Socket are set by Serve.
	Host   *Process
	Socket string
	// MCPFlags is given to each `mcp serve`.
	MCPFlags []string

	rig *Rig
}

// Machine returns a new machine.
func (r *Rig) Machine(name string) (*Machine, error) {
	m := &Machine{Name: name, Home: filepath.Join(r.Home, name), rig: r}
	return m, os.Mkdir(m.Home, 0o700)
}

// NewWorld starts an operator with some further flags, and makes an airdress.
func NewWorld(ctx context.Context, r *Rig, flags ...string) (w *World, err error) {
	w = &World{Rig: r}
	if w.Server, err = r.Machine("server"); err != nil {
		return nil, err
	}
	ready, err := w.serve(ctx, "operator", flags...)
	if err != nil {
		return nil, err
	}
	w.URL = ready.Text("url")
	w.Owner, err = w.Found(ctx, "owner", ready.Text("setup_link"))
	return w, err
}

// serve starts an operator's process, and returns what it says once it is ready.
func (w *World) serve(ctx context.Context, name string, flags ...string) (Fields, error) {
	operator, err := w.Start(name, w.Server.command(ctx, CLI, append([]string{"operator", "serve", "--listen", "127.0.0.1:0"}, flags...)...))
	if err != nil {
		return nil, err
	}
	return operator.Event("ready")
}

// Found returns a machine whose phone has made an airdress from a setup link.
func (w *World) Found(ctx context.Context, name, link string) (*Machine, error) {
	owner, err := w.Machine(name)
	if err == nil {
		_, err = owner.Run(ctx, Agent, "phone", "init", "--name", name, link)
	}
	return owner, err
}

// Phone runs a command of the owner's phone.
func (w *World) Phone(ctx context.Context, args ...string) (Fields, error) {
	return w.Owner.Run(ctx, Agent, append([]string{"phone"}, args...)...)
}

// Applicant is a machine that has asked to join.
type Applicant struct {
	*Machine
	Code string

	join *Process
}

// Apply returns a new machine that is signed in and waits for approval.
func (w *World) Apply(ctx context.Context, name string) (a Applicant, err error) {
	link, err := w.Phone(ctx, "link")
	if err != nil {
		return a, err
	}
	if a.Machine, err = w.Machine(name); err != nil {
		return a, err
	}
	if _, err = a.Run(ctx, CLI, "auth", "login", link.Text("link")); err != nil {
		return a, err
	}
	if a.join, err = w.Start("join", a.command(ctx, Agent, "device", "join", "--device-label-template", name)); err != nil {
		return a, err
	}
	pending, err := a.join.Event("pending")
	a.Code = pending.Text("code")
	return a, err
}

// AwaitApproval returns once `device join` has reported approval and ended.
func (a Applicant) AwaitApproval() error {
	_, err := a.join.Event("approved")
	if err == nil {
		<-a.join.ended
	}
	return err
}

// Device returns a new approved machine whose host is running.
func (w *World) Device(ctx context.Context, name string) (*Machine, error) {
	a, err := w.Apply(ctx, name)
	if err != nil {
		return nil, err
	}
	if _, err := w.Phone(ctx, "approve", a.Code); err != nil {
		return nil, err
	}
	if err := a.AwaitApproval(); err != nil {
		return nil, err
	}
	return a.Machine, a.Serve(ctx)
}

// Pair is a world with two devices.
type Pair struct {
	*World
	Writer, Reader *Machine
}

// NewPair starts a world and its two devices.
func NewPair(ctx context.Context, r *Rig, flags ...string) (p Pair, err error) {
	if p.World, err = NewWorld(ctx, r, flags...); err == nil {
		p.Writer, err = p.Device(ctx, "writer")
	}
	if err == nil {
		p.Reader, err = p.Device(ctx, "reader")
	}
	return p, err
}

func (m *Machine) command(ctx context.Context, binary string, args ...string) *exec.Cmd {
	cmd := Command(ctx, m.Home, filepath.Join(m.rig.Bin, binary), append([]string{"-o", "json"}, args...)...)
	cmd.Env = slices.Concat(cmd.Env, []string{"AIRDRESS_KEYSTORE=file", "AIRDRESS_MCP_NO_HOST_SPAWN=1"}, m.rig.Env)
	return cmd
}

// Output runs a command to its end, and returns what it printed.
func (m *Machine) Output(ctx context.Context, binary string, args ...string) ([]byte, error) {
	var complaint bytes.Buffer
	cmd := m.command(ctx, binary, args...)
	cmd.Stderr = &complaint
	printed, err := cmd.Output()
	if err != nil {
		if bytes.Contains(complaint.Bytes(), []byte("has no command")) {
			err = ErrAbsent
		}
		return nil, fmt.Errorf("%s %s: %w: %s", binary, args[:min(len(args), 2)], err, bytes.TrimSpace(complaint.Bytes()))
	}
	return printed, nil
}

// Run is Output, decoded.
func (m *Machine) Run(ctx context.Context, binary string, args ...string) (result Fields, err error) {
	printed, err := m.Output(ctx, binary, args...)
	if err == nil {
		err = json.Unmarshal(printed, &result)
	}
	return result, err
}

// Serve starts the machine's host, and returns once it is ready.
func (m *Machine) Serve(ctx context.Context, flags ...string) (err error) {
	if m.Host, err = m.rig.Start(m.Name+"-host", m.command(ctx, Agent, append([]string{"device", "serve"}, flags...)...)); err != nil {
		return err
	}
	ready, err := m.Host.Event("ready")
	m.Socket = ready.Text("socket")
	return err
}

// StartMCP starts `mcp serve` for a session in one topic.
func (m *Machine) StartMCP(ctx context.Context, name, topic string) (*Process, error) {
	args := []string{"mcp", "serve", "--bus", "true", "--bus-topics", topic, "--session-name", name}
	return m.rig.Start(m.Name+"-mcp", m.command(ctx, CLI, append(args, m.MCPFlags...)...))
}

// Editor returns an MCP client whose session is on the bus.
func (m *Machine) Editor(ctx context.Context, name, topic string, onPush OnPush) (*Editor, error) {
	server, err := m.StartMCP(ctx, name, topic)
	if err != nil {
		return nil, err
	}
	editor, err := Initialize(ctx, server, onPush)
	if err != nil {
		return nil, err
	}
	return editor, editor.AwaitBus(ctx)
}
