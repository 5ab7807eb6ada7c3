package editors

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/userfile"
)

const (
	bareScript = "#!/bin/sh\n"
	gitMark    = " # from `airdress setup git`"
)

var (
	gitLine      = protocol.Pattern(`(?m)^.*` + regexp.QuoteMeta(gitMark) + `\r?\n`)
	shellShebang = protocol.Pattern(`^#!.*[/ ](sh|ash|bash|dash|ksh|zsh)([ \t].*)?\n`)
)

// addGit puts one line at the top of the pre-commit hook, where no `exit` or `exec` of the user's can skip it.
func (p *Plan) addGit(request Request) error {
	p.Editors = append(p.Editors, Git)
	hooks, err := gitPath(request.Dir, "--git-path", "hooks")
	if err != nil {
		return err
	}
	file, err := userfile.Read(filepath.Join(hooks, "pre-commit"))
	if err != nil {
		return err
	}
	old := gitLine().FindString(file.Text)
	if request.Remove {
		file.Text = gitLine().ReplaceAllLiteralString(file.Text, "")
		return p.add(Git, file, bareScript, []string{"remove the check of claims"})
	}

	command := joinWords(request.Binary, request.completedFrom(splitWords(old)).scoped([]string{"bus", "check", "--staged"}))
	// A hook may be shared with people who do not have the program.
	line := fmt.Sprintf("if [ -x %s ]; then %s || exit; else echo 'airdress is missing, so no claims were checked' >&2; fi%s\n",
		shell.Quote(request.Binary), command, gitMark)
	if !file.Exists() {
		file.Mode = 0o755
	}
	if file.Text == "" {
		file.Text = bareScript
	}
	shebang := shellShebang().FindString(file.Text)
	switch {
	case file.Mode&0o100 == 0:
		return fault.New(fault.Refused, "%s is not executable, so git does not run it", file.Path).
			WithHint("switch it on with chmod +x, or move it away, then try again")
	case old != "":
		file.Text = gitLine().ReplaceAllLiteralString(file.Text, line)
	case shebang == "" && (strings.HasPrefix(file.Text, "#!") || strings.ContainsRune(file.Text, 0)):
		return fault.New(fault.Refused, "%s is not a shell script", file.Path).WithHint("make it run `%s`, and fail if that does", command)
	default: // git gives a script without a #! line to sh
		file.Text = splice(file.Text, len(shebang), len(shebang), line)
	}

	own, err := gitPath(request.Dir, "--git-common-dir")
	if err != nil {
		return err
	}
	if filepath.Dir(file.Target) != filepath.Join(own, "hooks") {
		p.Notes = append(p.Notes, file.Target+" is not in this repository's own hooks folder: other repositories or people may use it too.")
	}
	return p.add(Git, file, bareScript, []string{verb(old != "") + " the check of claims: " + command})
}

// gitPath returns a path that `git rev-parse` gives.
func gitPath(dir string, args ...string) (string, error) {
	git := exec.Command("git", append([]string{"rev-parse", "--path-format=absolute"}, args...)...)
	git.Dir = dir
	out, err := git.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		reason, _, _ := strings.Cut(strings.TrimPrefix(string(failed.Stderr), "fatal: "), "\n")
		err = errors.New(reason)
	}
	if err != nil {
		return "", fault.New(fault.NotFound, "git finds no repository here: %v", err).WithHint("run `airdress setup git` inside a repository")
	}
	found := strings.TrimSuffix(string(out), "\n")
	if !filepath.IsAbs(found) { // an older git prints the flag that it does not know
		return "", fault.New(fault.Refused, "this git is too old to say where its hooks are").WithHint("install git 2.31 or later")
	}
	return found, nil
}
