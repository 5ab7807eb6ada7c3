package service_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/cli/agent"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/service"
	. "github.com/airdress/airdress/internal/testnet"
)

// TestMain turns the test binary into airdress-agent when it is started under that name.
func TestMain(m *testing.M) {
	if os.Args[0] == "airdress-agent" {
		os.Exit(agent.Main(os.Args))
	}
	os.Exit(m.Run())
}

// run runs airdress-agent on a machine that has no service manager.
func run(t *testing.T, m *Machine, line string) (output string, status int) {
	t.Helper()
	command := exec.Command(Must(os.Executable())(t), strings.Fields(line)...)
	command.Args[0] = "airdress-agent"
	command.Env = []string{"HOME=" + m.Home, "PATH=" + t.TempDir(), "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir()}
	out, _ := command.CombinedOutput()
	return string(out), command.ProcessState.ExitCode()
}

func TestTheServiceCommands(t *testing.T) {
	t.Parallel()
	n := New(t)
	if out, status := run(t, n.SignedIn("new"), "service install"); status != 4 {
		t.Errorf("without a device: %d, %s", status, out)
	}

	m := n.Device("laptop")
	out, _ := run(t, m, "service install -o json")
	var outcome service.Outcome
	Check(t, json.Unmarshal([]byte(out), &outcome))
	text := string(Must(os.ReadFile(outcome.File))(t))
	if !strings.Contains(text, m.Profile.Key()) || !strings.Contains(text, m.Folder.Dir) || len(outcome.ToType) == 0 {
		t.Errorf("%+v, with\n%s", outcome, text)
	}
	if out, status := run(t, m, "device status --airdress "+m.Profile.Key()); status != 0 {
		t.Errorf("the service's name for the airdress gives %s", out)
	}

	m.Stop()
	Check(t, os.RemoveAll(m.Folder.Dir))
	Check(t, os.RemoveAll(profile.Under(m.Home).SignIns))
	for _, want := range []string{"Deleted " + outcome.File, "No service is installed"} {
		if out, status := run(t, m, "service uninstall"); status != 0 || !strings.Contains(out, want) {
			t.Errorf("after signing out: %d, %s", status, out)
		}
	}
}
