package shell

import (
	"os"
	"os/exec"
	"path/filepath"
)

// Executable returns the absolute path of this binary, for others to run later.
// It prefers the link by which it was started, which a package manager keeps across upgrades.
func Executable() (string, error) {
	resolved, err := os.Executable()
	if err != nil {
		return "", err
	}
	if started, err := exec.LookPath(os.Args[0]); err == nil && sameFile(started, resolved) {
		return filepath.Abs(started)
	}
	return resolved, nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
