package service

import (
	"bufio"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
)

// withManager leaves nothing on PATH but a stand-in for the service manager, which
// logs its arguments and then runs script. calls returns and clears the log.
func withManager(t *testing.T, system, script string) (s Services, calls func() string) {
	t.Helper()
	home := t.TempDir()
	t.Setenv("PATH", home)
	t.Setenv("HOME", home)
	for _, name := range []string{"systemctl", "launchctl"} {
		Check(t, os.WriteFile(filepath.Join(home, name), []byte("#!/bin/sh\necho \"$*\" >>~/calls\n"+script), 0o700))
	}
	return Services{OS: system, Home: home, StateDir: "/state", Timeout: time.Minute}, func() string {
		defer os.Remove(filepath.Join(home, "calls"))
		return string(Must(os.ReadFile(filepath.Join(home, "calls")))(t))
	}
}

func TestInstallAndUninstall(t *testing.T) {
	for system, want := range map[string][3]string{
		"linux":  {".config/systemd/user/NAME.service", "--user daemon-reload\n--user enable NAME.service\n--user restart NAME.service\n", "--user stop NAME.service\n"},
		"darwin": {"Library/LaunchAgents/NAME.plist", "bootout DOMAIN/NAME\nbootstrap DOMAIN FILE\n", "bootout DOMAIN/NAME\n"},
	} {
		s, calls := withManager(t, system, `[ "$1" != bootout ] || [ -e ~/loaded ] && : >~/loaded`)
		outcome := Must(s.Install(t.Context(), "aa", []string{"/bin/agent"}))(t)
		fill := strings.NewReplacer("NAME", label(outcome.File), "DOMAIN", domain(), "FILE", outcome.File).Replace
		if got := calls(); outcome.File != filepath.Join(s.Home, fill(want[0])) || got != fill(want[1]) || len(outcome.ToType) > 0 {
			t.Errorf("%s: %+v after\n%s", system, outcome, got)
		}

		elsewhere := s
		elsewhere.StateDir = "/other"
		Must(elsewhere.Install(t.Context(), "aa", []string{"/bin/agent"}))(t)
		Must(s.Install(t.Context(), "bb", []string{"/bin/agent"}))(t)
		calls()
		removed := Must(s.Uninstall(t.Context(), "aa"))(t)
		if got := calls(); len(removed) != 1 || removed[0].File != outcome.File || got != fill(want[2]) {
			t.Errorf("%s: %+v after\n%s", system, removed, got)
		}
		if rest, left := Must(s.Uninstall(t.Context(), Any))(t), Must(os.ReadDir(filepath.Dir(outcome.File)))(t); len(rest) != 1 || len(left) != 1 {
			t.Errorf("%s: removing %+v left %v", system, rest, left)
		}
	}
}

func TestAManagerThatFails(t *testing.T) {
	s, _ := withManager(t, "linux", "echo 'no bus' >&2; exit 1")
	outcome := Must(s.Install(t.Context(), "aa", []string{"/bin/agent"}))(t)
	if outcome.Reason != "no bus" || len(outcome.ToType) != 3 || outcome.ToType[0] != "systemctl --user daemon-reload" {
		t.Errorf("%+v", outcome)
	}
	enabled := filepath.Join(filepath.Dir(outcome.File), "default.target.wants", filepath.Base(outcome.File))
	Check(t, os.Mkdir(filepath.Dir(enabled), 0o700))
	Check(t, os.Symlink(outcome.File, enabled))
	removed := Must(s.Uninstall(t.Context(), "aa"))(t)
	if _, err := os.Lstat(enabled); err == nil || len(removed[0].ToType) != 1 {
		t.Errorf("%+v, and the link gives %v", removed, err)
	}
	_, err := s.Install(t.Context(), "aa", []string{"/bin/agent", "a\nExecStart=b"})
	Refused(t, err, fault.Invalid)
}

func TestTheUnit(t *testing.T) {
	t.Parallel()
	for program, want := range map[string]string{
		"/my 100%/agent": `":/my 100%%/agent" "$A \"b\" \\n;"`,
		"/it's/agent":    `":/bin/sh" "-c" "exec \"$@\"" "sh" "/it's/agent" "$A \"b\" \\n;"`,
	} {
		unit := systemd{}.describe("", []string{program, `$A "b" \n;`})
		if !strings.Contains(unit, "\nExecStart="+want+"\n") || !strings.Contains(unit, "\nRestartPreventExitStatus=4\n") {
			t.Errorf("the unit is\n%s", unit)
		}
	}
}

// agentCommand returns what launchd would run for a shell script.
func agentCommand(t *testing.T, script string, args ...string) *exec.Cmd {
	t.Helper()
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	text := launchd{home: "/a&b"}.describe("x.plist", slices.Concat([]string{"/bin/sh", "-c", script, "sh"}, args))
	Check(t, xml.Unmarshal([]byte(text), &plist))
	return exec.CommandContext(t.Context(), plist.Arguments[0], plist.Arguments[1:]...)
}

func TestTheAgentSucceedsWhenARestartIsOfNoUse(t *testing.T) {
	t.Parallel()
	const odd = `<a> & "b" 'c' $d`
	for status, want := range map[string]int{"0": 0, "4": 0, "3": 3, "1": 1} {
		command := agentCommand(t, `printf %s "$1"; exit `+status, odd)
		if out, _ := command.Output(); string(out) != odd || command.ProcessState.ExitCode() != want {
			t.Errorf("after %s: %q, %v", status, out, command.ProcessState)
		}
	}
}

func TestTheAgentPassesOnTheSignalToStop(t *testing.T) {
	t.Parallel()
	command := agentCommand(t, `trap 'echo stopped; exit' TERM; echo ready; while kill -0 $PPID; do sleep 0.05; done`)
	lines := bufio.NewScanner(Must(command.StdoutPipe())(t))
	Check(t, command.Start())
	lines.Scan()
	Check(t, command.Process.Signal(syscall.SIGTERM))
	if lines.Scan(); lines.Text() != "stopped" {
		t.Errorf("the host said %q", lines.Text())
	}
	Check(t, command.Wait())
}
