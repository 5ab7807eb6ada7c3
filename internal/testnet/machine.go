package testnet

import (
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/host"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

// Machine is a computer with a home folder of its own, signed in.
type Machine struct {
	Net     *Net
	Name    string
	Home    string
	Folder  device.Folder
	Profile profile.Profile
	// Host is nil while none runs.
	Host *host.Host
}

// SignedIn returns a machine that has no device.
func (n *Net) SignedIn(name string) *Machine {
	n.T.Helper()
	m := &Machine{Net: n, Name: name, Home: filepath.Join(n.dir, name)}
	folders := profile.Under(m.Home)
	m.Folder = n.Folder(folders.Agent, name)
	m.Folder.SignIns = folders.SignIns
	m.Profile = Must(profile.SignIn(n.Ctx(), folders.SignIns, Must(n.Phone.Link(n.Ctx()))(n.T), link.Endpoint{}))(n.T)
	n.T.Cleanup(m.Stop)
	return m
}

// Device returns an approved machine whose host is running.
func (n *Net) Device(name string) *Machine {
	n.T.Helper()
	m := n.SignedIn(name)
	code := m.Ask()
	Must(n.Phone.Approve(n.Ctx(), code))(n.T)
	Must(m.Host.Await(n.Ctx(), ipc.AwaitAnswer{Code: code, WaitSeconds: Patience.Seconds()}))(n.T)
	return m
}

// Ask starts the host if none runs, and asks to join or to be renewed.
func (m *Machine) Ask() protocol.Code {
	m.Net.T.Helper()
	if m.Host == nil {
		m.Start()
	}
	return Must(m.Host.Join(m.Net.Ctx(), ipc.Join{Label: m.Name, WaitSeconds: Patience.Seconds()}))(m.Net.T).Code
}

// Lock takes the vault's lock, and returns it with what opens the vault or makes a new one.
func (m *Machine) Lock() (*device.Lock, device.Opening) {
	t, ctx := m.Net.T, m.Net.Ctx()
	t.Helper()
	how := device.Opening{Secret: Must(m.Folder.NewSecret(ctx))(t)}
	if !m.Folder.Has(m.Profile) {
		how.Applicant = &member.Applicant{Airdress: m.Profile.Airdress, Pin: m.Profile.Roster, Role: roster.Agent, Label: m.Name}
	}
	return Must(m.Folder.Lock(ctx, m.Profile))(t), how
}

// Start starts the host.
func (m *Machine) Start() {
	m.Net.T.Helper()
	lock, how := m.Lock()
	m.Host = Must(host.Start(m.Net.Ctx(), lock, how))(m.Net.T)
}

// Stop stops the host, if one runs.
func (m *Machine) Stop() {
	if m.Host != nil {
		m.Host.Close()
		m.Host = nil
	}
}

// Session is an editor's session. It runs tools as an editor does, and reconnects.
type Session struct {
	*tools.Client
	net *Net
	// Pushes holds the notifications that have come.
	Pushes chan Push
}

// Push is one notification from a host.
type Push struct {
	Method string
	Params json.RawMessage
}

// Args is a tool's arguments.
type Args map[string]any

// Editor returns a session that is on the bus in some topics.
func (m *Machine) Editor(name string, topics ...string) *Session {
	m.Net.T.Helper()
	s := m.Session(ipc.Hello{SessionName: name, Topics: topics, Join: true, PushBus: true, PushChat: true}, Patience)
	Must(Call(s, ipc.Whoami, nil))(m.Net.T)
	return s
}

// Session returns a session that connects with its first call.
func (m *Machine) Session(hello ipc.Hello, timeout time.Duration) *Session {
	s := &Session{net: m.Net, Pushes: make(chan Push, 1<<12)}
	s.Client = tools.NewClient(tools.Config{
		StateDir: m.Folder.Dir, SignIns: m.Folder.SignIns, Hello: hello, Timeout: timeout, Dir: m.Home, NoSpawn: true, Log: m.Net.Log(hello.SessionName),
		OnPush: func(method string, params json.RawMessage) {
			select {
			case s.Pushes <- Push{method, params}:
			default:
			}
		},
	})
	m.Net.T.Cleanup(s.Close)
	return s
}

// Call runs the tool that has a method's name.
func Call[P, R any](s *Session, method ipc.Method[P, R], args Args) (result R, err error) {
	return tools.Run(s.net.Ctx(), s.Client, method, args)
}

// NextPush waits for the session's next notification of one method.
func NextPush[T any](t testing.TB, s *Session, method string) (params T) {
	t.Helper()
	for timeout := time.After(Patience); ; {
		select {
		case push := <-s.Pushes:
			if push.Method == method {
				Check(t, json.Unmarshal(push.Params, &params))
				return params
			}
		case <-timeout:
			t.Fatalf("no %s was pushed", method)
		}
	}
}
