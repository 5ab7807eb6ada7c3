package editors

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/airdress/airdress/internal/testnet"
)

const binary = "/opt/airdress"

// home is a user's home folder, on a machine with nothing on PATH.
type home struct {
	User
	t   *testing.T
	env map[string]string
}

func newHome(t *testing.T, files map[string]string) *home {
	t.Helper()
	h := &home{t: t, env: map[string]string{}}
	h.User = User{Home: Must(filepath.EvalSymlinks(t.TempDir()))(t), OS: "linux", Getenv: func(name string) string { return h.env[name] }}
	h.LookPath = func(program string) (string, error) {
		if !filepath.IsAbs(program) {
			program = h.path("bin/" + program)
		}
		return exec.LookPath(program)
	}
	for name, text := range files {
		h.write(name, text)
	}
	return h
}

func (h *home) path(name string) string { return filepath.Join(h.Home, name) }

func (h *home) write(name, text string) {
	h.t.Helper()
	Check(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o700))
	Check(h.t, os.WriteFile(h.path(name), []byte(text), 0o700))
}

func (h *home) read(name string) string { return string(Must(os.ReadFile(h.path(name)))(h.t)) }

func (h *home) files() map[string]string {
	files := map[string]string{}
	Check(h.t, filepath.WalkDir(h.Home, func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, h.Home+"/"); err == nil && !entry.IsDir() {
			files[name] = h.read(name)
		}
		return err
	}))
	return files
}

func (h *home) apply(request Request) *Plan {
	h.t.Helper()
	plan := Must(h.Plan(request))(h.t)
	Check(h.t, plan.Apply())
	return plan
}

func (h *home) want(name, want string) {
	h.t.Helper()
	if got := h.read(name); got != want {
		h.t.Errorf("%s holds\n%s\nand not\n%s", name, got, want)
	}
}

func adding(names ...string) Request { return Request{Target: Target{Binary: binary}, Names: names} }

func removing(names ...string) Request {
	return Request{Target: Target{Binary: binary}, Names: names, Remove: true}
}
