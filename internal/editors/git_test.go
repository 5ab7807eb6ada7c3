package editors

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/testneed"
	. "github.com/airdress/airdress/internal/testnet"
)

const (
	usualHook = ".git/hooks/pre-commit"
	checker   = "my bin/airdress"
)

// newRepository makes a home a repository, whose stand-in for airdress fails while a file called claimed exists.
// Its callers run alone, since they change the environment.
func newRepository(t *testing.T) (*home, Request) {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		testneed.Missing(t, "git is not installed")
	}
	for _, setting := range os.Environ() { // as when the tests run from a hook
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "GIT_") {
			t.Setenv(name, "")
			Check(t, os.Unsetenv(name))
		}
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	h := newHome(t, map[string]string{checker: "#!/bin/sh\necho \"ran $*\"; [ ! -e claimed ]\n", "below/file": ""})
	Must(h.git("init"))(t)
	return h, Request{Target: Target{Binary: h.path(checker)}, Names: []string{Git}, Dir: h.path("below")}
}

func (h *home) git(args ...string) (string, error) {
	out, err := exec.Command("git", append([]string{"-C", h.Home, "-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...).CombinedOutput()
	return string(out), err
}

func (h *home) wantCommit(succeeds bool, says string) {
	h.t.Helper()
	if out, err := h.git("commit", "-q", "--allow-empty", "-m", "x"); (err == nil) != succeeds || out != says {
		h.t.Errorf("the commit gave %v and %q, not %q", err, out, says)
	}
}

func TestTheGitHookGuardsCommits(t *testing.T) {
	h, request := newRepository(t)
	request.Airdress = "work"
	h.apply(request)
	request.Airdress = ""
	if again := h.apply(request); len(again.Changes)+len(again.Notes) > 0 {
		t.Errorf("a repeat gives %+v", again)
	}
	h.wantCommit(true, "ran bus check --staged --airdress work\n")
	h.write("claimed", "")
	h.wantCommit(false, "ran bus check --staged --airdress work\n")
	Check(t, os.Remove(request.Binary))
	h.wantCommit(true, "airdress is missing, so no claims were checked\n")

	request.Remove = true
	if h.apply(request); exists(h.path(usualHook)) {
		t.Errorf("the hook is left: %s", h.read(usualHook))
	}
}

func TestTheUsersGitHookStillRuns(t *testing.T) {
	for _, script := range []string{"#!/usr/bin/env sh\nexec echo mine", "echo mine; exit 0\n"} {
		h, request := newRepository(t)
		Must(h.git("config", "core.hooksPath", "shared"))(t)
		h.write("shared/pre-commit", script)
		if plan := h.apply(request); len(plan.Notes) != 1 {
			t.Errorf("the notes are %q", plan.Notes)
		}
		h.wantCommit(true, "ran bus check --staged\nmine\n")
		request.Remove = true
		h.apply(request)
		h.want("shared/pre-commit", script)
	}
}

func TestGitHooksThatAreRefused(t *testing.T) {
	h, request := newRepository(t)
	for script, mode := range map[string]os.FileMode{"#!/usr/bin/env python3\n": 0o700, "\x7fELF\x00": 0o700, "#!/bin/sh\nexit 1\n": 0o600} {
		h.write(usualHook, script)
		Check(t, os.Chmod(h.path(usualHook), mode))
		_, err := h.Plan(request)
		Refused(t, err, fault.Refused)
	}
	request.Dir = t.TempDir()
	_, err := h.Plan(request)
	Refused(t, err, fault.NotFound)
}

func TestGitIsNeverImplied(t *testing.T) {
	h, request := newRepository(t)
	h.write("bin/codex", "")
	request.Names = nil
	if plan := h.apply(request); len(plan.Changes) == 0 || exists(h.path(usualHook)) {
		t.Errorf("the plan is %+v", plan)
	}
}
