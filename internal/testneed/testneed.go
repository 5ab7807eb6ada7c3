// Package testneed handles tests that need something from outside the repository.
package testneed

import (
	"os"
	"testing"
)

// Missing skips the test with a reason. In CI, where nothing may be missing, it fails it.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}
