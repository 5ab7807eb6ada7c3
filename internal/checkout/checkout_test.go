package checkout_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/checkout"
	"github.com/airdress/airdress/internal/testneed"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestARepositorysSettingsRunNoCommand(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		testneed.Missing(t, "git is not installed")
	}
	dir := t.TempDir()
	ran := filepath.Join(dir, "ran")
	for _, args := range [][]string{
		{"init", "-q"}, {"config", "remote.origin.url", "."}, {"config", "remote.origin.promisor", "true"},
		{"config", "remote.origin.uploadpack", "touch " + ran + "; false"},
	} {
		Must(checkout.Git(t.Context(), dir, args...))(t)
	}
	Check(t, os.WriteFile(filepath.Join(dir, ".git", "HEAD"), []byte(strings.Repeat("a", 40)+"\n"), 0o600))

	Same(t, Must((&checkout.Finder{Dir: dir}).Resolve(t.Context(), []string{"src"}, false))(t).Paths, "src")
	if _, err := os.Stat(ran); err == nil {
		t.Fatal("git ran the repository's command")
	}
}
