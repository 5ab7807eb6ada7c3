package editors_test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/cli/client"
	. "github.com/airdress/airdress/internal/testnet"
)

// TestMain turns the test binary into airdress when a link of that name starts it.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "airdress" {
		os.Exit(client.Main(os.Args))
	}
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "500"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestTheSetupCommand(t *testing.T) {
	t.Parallel()
	home := Must(filepath.EvalSymlinks(t.TempDir()))(t)
	link, settings := filepath.Join(home, "airdress"), filepath.Join(home, ".codex", "config.toml")
	Check(t, os.Symlink(Must(os.Executable())(t), link))
	server := link + " mcp serve --bus true --harness codex --airdress work --state-dir " + filepath.Join(home, "state")

	for _, c := range []struct {
		line, says string
		status     int
		written    bool
	}{
		{"setup", "no editor was found", 3, false},
		{"setup Codex --dry-run -A work --state-dir state", "add the server: " + server + "\n", 0, false},
		{"setup codex", "add --yes", 7, false},
		{"setup codex -o json", `"code":"needs_confirmation"`, 7, false},
		{"setup codex --yes -o json", `"applied":true`, 0, true},
		{"setup", "Already set up: codex.", 0, true},
		{"setup --remove --dry-run -o json", `"applied":false`, 0, true},
		{"setup --remove", "remove the server", 7, true},
		{"setup --remove -y", "Done.", 0, false},
		{"setup --remove", "nothing to remove", 0, false},
		{"__complete setup codex g", "gemini\ngit\n", 0, false},
	} {
		command := exec.Command(link, strings.Fields(c.line)...)
		command.Dir, command.Env = home, []string{"HOME=" + home, "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + t.TempDir()}
		out, _ := command.CombinedOutput()
		_, err := os.Stat(settings)
		if !strings.Contains(string(out), c.says) || command.ProcessState.ExitCode() != c.status || (err == nil) != c.written ||
			json.Valid(out) != strings.Contains(c.line, "-o json") {
			t.Fatalf("airdress %s: %v, the file gives %v\n%s", c.line, command.ProcessState, err, out)
		}
	}
}
