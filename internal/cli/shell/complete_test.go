package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/testneed"
)

func TestCompletionInBash(t *testing.T) {
	t.Parallel()
	bash, err := exec.LookPath("bash")
	if err != nil {
		testneed.Missing(t, "bash is not installed")
	}
	self, dir := demo(t), t.TempDir()
	must(t, os.Symlink(self.Path, filepath.Join(dir, "demo")))
	// It calls the function that the script registers, as bash does at a tab.
	const script = `eval "$(demo completion bash)"; COMP_WORDS=(demo "$@"); COMP_CWORD=$#
spec=($(complete -p demo)); "${spec[${#spec[@]}-2]}" demo; echo "${COMPREPLY[*]}"`

	for typed, want := range map[string]string{
		"c":                      "chat crash confirm completion",
		"chat ":                  "send leave",
		"-A chat chat --dir x s": "send",
		"chat send --ti":         "--title --timeout",
		"chat send c --d":        "--dir",
		"init --vers":            "--version",
		"chat send ":             "",
		"chat nonsense ":         "",
		"chat --dir ":            "",
		"chat send -- --":        "",
		"serve --bus ":           "true false",
		"-o j":                   "json",
		"--output = j":           "json",
		"--output =":             "text json",
		"--output = json ch":     "chat",
		"serve --chat=f":         "--chat=false",
		"--nothing ch":           "chat",
		"completion ":            "bash fish zsh",
		"completion zsh ":        "",
		"elsewhere --":           "",
	} {
		cmd := exec.Command(bash, append([]string{"-c", script, "bash"}, strings.Split(typed, " ")...)...)
		cmd.Env = append(self.Environ(), "PATH="+dir)
		if got, err := cmd.CombinedOutput(); err != nil || string(got) != want+"\n" {
			t.Errorf("after %q: %q, %v", typed, got, err)
		}
	}
}

func TestCompletionForAnUnknownShell(t *testing.T) {
	t.Parallel()
	wantOutcome(t, "completion csh", "", outcome{stderr: "error: there is no completion for \"csh\"\nhint: name one of bash, fish, zsh\n", status: 2})
}
