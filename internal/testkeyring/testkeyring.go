// Package testkeyring gives a test a real Secret Service of its own: GNOME
// Keyring on a private bus that can start nothing else.
//
// go-keyring keeps its connection for as long as that bus lives. A test that
// calls it in its own process therefore uses one Service at a time.
package testkeyring

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/airdress/airdress/internal/testneed"
)

const (
	busVariable     = "DBUS_SESSION_BUS_ADDRESS"
	secretsName     = "org.freedesktop.secrets"
	secretsPath     = dbus.ObjectPath("/org/freedesktop/secrets")
	loginCollection = secretsPath + "/collection/login"
	password        = "test password"
	startLimit      = 20 * time.Second
)

const busConfig = `<busconfig>
  <type>session</type>
  <listen>%s</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow send_destination="*"/>
    <allow receive_sender="*"/>
    <allow own="*"/>
  </policy>
</busconfig>`

// Service is a private session bus and, unless StartBus made it, the keyring on it.
type Service struct {
	home    string
	bus     *dbus.Conn
	keyring *exec.Cmd
}

// NoService returns the environment of a machine that has no keyring. Leaving
// the variable unset would lead to the developer's own.
func NoService() []string { return []string{busVariable + "=unix:path=/nonexistent/bus"} }

// Use sets env, from Env or NoService, in this process until the test ends.
func Use(t testing.TB, env []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

// Start runs an unlocked, empty keyring until the test ends.
func Start(t testing.TB) *Service {
	t.Helper()
	s := StartBus(t)
	s.startKeyring(t, "--unlock")
	return s
}

// StartUnprepared runs a service in which no keyring was ever made, as on a
// server where nobody has logged in to a desktop.
func StartUnprepared(t testing.TB) *Service {
	t.Helper()
	s := StartBus(t)
	s.startKeyring(t)
	return s
}

// StartBus runs a session bus with no keyring service until the test ends.
func StartBus(t testing.TB) *Service {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux can a test have a keyring of its own")
	}
	home, err := os.MkdirTemp("", "keyring") // t.TempDir can be too long for a socket
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(home)) })
	s := &Service{home: home}

	config := filepath.Join(home, "bus.conf")
	must(t, os.WriteFile(config, fmt.Appendf(nil, busConfig, s.address()), 0o600))
	daemon := s.command(t, "dbus-daemon", "--nofork", "--print-address", "--config-file", config)
	printed, err := daemon.StdoutPipe()
	must(t, err)
	start(t, daemon)
	_, err = bufio.NewReader(printed).ReadString('\n') // it prints once it listens
	must(t, err)

	s.bus, err = dbus.Connect(s.address())
	must(t, err)
	t.Cleanup(func() { s.bus.Close() })
	return s
}

// Socket returns the path of the bus's socket.
func (s *Service) Socket() string { return filepath.Join(s.home, "bus") }

// Env returns the environment that leads a process to this service.
func (s *Service) Env() []string { return []string{busVariable + "=" + s.address()} }

// Lock locks the keyring.
func (s *Service) Lock(t testing.TB) {
	t.Helper()
	must(t, s.bus.Object(secretsName, secretsPath).Call("org.freedesktop.Secret.Service.Lock", 0, []dbus.ObjectPath{loginCollection}).Err)
}

// Restart ends the keyring's process and starts another, unlocked, on the same files.
func (s *Service) Restart(t testing.TB) {
	t.Helper()
	s.awaitOwnerChange(t, func() { stop(s.keyring) })
	s.startKeyring(t, "--unlock")
}

// Hang stops the keyring's process, so that calls get no answer.
func (s *Service) Hang(t testing.TB) {
	t.Helper()
	must(t, s.keyring.Process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(s.keyring.Process.Pid, nil, syscall.WUNTRACED, nil)
	must(t, err)
}

// Entries returns how many secrets the keyring holds.
func (s *Service) Entries(t testing.TB) int {
	t.Helper()
	var items []dbus.ObjectPath
	must(t, s.bus.Object(secretsName, loginCollection).StoreProperty("org.freedesktop.Secret.Collection.Items", &items))
	return len(items)
}

func (s *Service) address() string { return "unix:path=" + dbus.EscapeBusAddressValue(s.Socket()) }

func (s *Service) startKeyring(t testing.TB, flags ...string) {
	t.Helper()
	s.keyring = s.command(t, "gnome-keyring-daemon", append(flags, "--foreground", "--components=secrets")...)
	s.keyring.Stdin = strings.NewReader(password)
	s.awaitOwnerChange(t, func() { start(t, s.keyring) })
}

// awaitOwnerChange returns once cause has made the service appear on the bus or leave it.
func (s *Service) awaitOwnerChange(t testing.TB, cause func()) {
	t.Helper()
	match := []dbus.MatchOption{dbus.WithMatchMember("NameOwnerChanged"), dbus.WithMatchArg(0, secretsName)}
	must(t, s.bus.AddMatchSignal(match...))
	signals := make(chan *dbus.Signal, 1)
	s.bus.Signal(signals)
	cause()
	select {
	case <-signals:
	case <-time.After(startLimit):
		t.Fatal("the keyring service did not start or stop in time")
	}
	s.bus.RemoveSignal(signals)
	must(t, s.bus.RemoveMatchSignal(match...))
}

// command prepares a daemon that inherits nothing of the developer's session.
func (s *Service) command(t testing.TB, program string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		testneed.Missing(t, "%s is missing: install the packages dbus and gnome-keyring", program)
	}
	daemon := exec.Command(program, args...)
	daemon.Env = append(s.Env(), "HOME="+s.home, "XDG_RUNTIME_DIR="+s.home, "DBUS_SYSTEM_BUS_ADDRESS="+s.address())
	daemon.Stderr = t.Output()
	return daemon
}

func start(t testing.TB, daemon *exec.Cmd) {
	t.Helper()
	must(t, daemon.Start())
	t.Cleanup(func() { stop(daemon) })
}

// stop ends a daemon, which may have ended already.
func stop(daemon *exec.Cmd) {
	_ = daemon.Process.Kill()
	_ = daemon.Wait()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
