package userfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
)

func change(t *testing.T, path string, edit func(string) string) error {
	t.Helper()
	file := Must(Read(path))(t)
	file.Text = edit(file.Text)
	return file.Save()
}

func addLine(text string) string { return text + "new\n" }

func TestAFileKeepsItsForm(t *testing.T) {
	t.Parallel()
	for before, want := range map[string]string{
		"a\n":              "a\nnew\n",
		"a":                "a\nnew",
		"\ufeffa\r\nb\r\n": "\ufeffa\r\nb\r\nnew\r\n",
		"a\r\nb":           "a\r\nb\r\nnew",
		"a\r\nb\n":         "a\r\nb\nnew\n",
	} {
		path := filepath.Join(t.TempDir(), "file")
		Check(t, os.WriteFile(path, []byte(before), 0o600))
		Check(t, os.Chmod(path, 0o764))
		Check(t, change(t, path, addLine))
		if got, mode := string(Must(os.ReadFile(path))(t)), Must(os.Stat(path))(t).Mode(); got != want || mode != 0o764 {
			t.Errorf("%q became %q, with mode %v", before, got, mode)
		}
		if left := Must(os.ReadDir(filepath.Dir(path)))(t); len(left) != 1 {
			t.Errorf("the folder holds %v", left)
		}
	}
}

func TestLinksStay(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	link, target := filepath.Join(dir, "linked", "file"), filepath.Join(dir, "dotfiles", "file")
	Check(t, os.MkdirAll(filepath.Join(dir, "dotfiles", "editor"), 0o700))
	Check(t, os.Symlink("dotfiles/editor", filepath.Dir(link)))
	Check(t, os.Symlink("../file", link)) // to a file that does not exist yet
	for _, want := range []string{"one\n", "two\n", ""} {
		Check(t, change(t, link, func(string) string { return want }))
		Must(os.Readlink(link))(t)
		if got := string(Must(os.ReadFile(target))(t)); got != want {
			t.Errorf("the target holds %q, not %q", got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "file")
	Refused(t, change(t, path, func(text string) string {
		Check(t, os.WriteFile(path, []byte("theirs\n"), 0o600))
		return addLine(text)
	}), fault.Refused)
	Check(t, os.Chmod(path, 0o444))
	if err := change(t, path, addLine); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("a read-only file gave %v", err)
	}
	if got := string(Must(os.ReadFile(path))(t)); got != "theirs\n" {
		t.Errorf("the file holds %q", got)
	}
	Check(t, os.Symlink("loop", filepath.Join(filepath.Dir(path), "loop")))
	for _, name := range []string{"loop", "."} {
		_, err := Read(filepath.Join(filepath.Dir(path), name))
		Refused(t, err, fault.Refused)
	}
}
