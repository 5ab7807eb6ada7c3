package testneed

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// NodeScript returns the absolute path of a script in an npm project, if node and the project's packages are installed.
func NodeScript(t testing.TB, path string) string {
	t.Helper()
	script, err := filepath.Abs(path)
	if err == nil {
		_, err = os.Stat(script) // so that Go's test cache notices a change
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := exec.LookPath("node"); err != nil {
		Missing(t, "node is not installed")
	}
	if _, err := os.Stat(filepath.Join(filepath.Dir(script), "node_modules")); err != nil {
		Missing(t, "run `npm ci` in %s", filepath.Dir(script))
	}
	return script
}
