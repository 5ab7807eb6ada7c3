// Package service has the user's service manager, systemd or launchd, keep a host running.
package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/userfile"
)

// Any stands for the key of every airdress.
const Any = ""

// needsApproval is the exit status after which a restart is of no use.
var needsApproval = fault.NotApproved.ExitStatus()

// Services are those of one state folder: one for each airdress, known by its key.
type Services struct {
	OS, Home, StateDir string
	// Timeout limits each call of the service manager.
	Timeout time.Duration
}

// Outcome says what became of one service.
type Outcome struct {
	File string `json:"file"`
	// ToType holds the commands that are left to the user, and Reason says why.
	ToType []string `json:"to_type"`
	Reason string   `json:"reason,omitempty"`
}

// manager is a service manager. A file's name, less its extension, is the service's.
type manager interface {
	// place returns the folder of the services' files, and their extension.
	place() (dir, extension string)
	describe(file string, command []string) string
	// start and stop return commands to run in order. stop's run while the file exists.
	start(file string) []call
	stop(file string) []call
	// traces are the files that start's commands leave.
	traces(file string) []string
}

// call is a command for the service manager. An optional one may fail.
type call struct {
	words    []string
	optional bool
}

func (s Services) manager() manager {
	if s.OS == "darwin" {
		return launchd{home: s.Home}
	}
	return systemd{home: s.Home}
}

func (s Services) namePrefix() string {
	folder := sha256.Sum256([]byte(s.StateDir))
	return fmt.Sprintf("airdress-agent-%x-", folder[:4])
}

// Install writes the service that runs command, and starts or restarts it. A
// service manager that fails is no error: the outcome says what to type.
func (s Services) Install(ctx context.Context, key string, command []string) (Outcome, error) {
	for _, word := range command {
		if strings.ContainsFunc(word, unicode.IsControl) || !utf8.ValidString(word) {
			return Outcome{}, fault.New(fault.Invalid, "a service cannot be given %q", word).WithHint("use a path of printable characters")
		}
	}
	m := s.manager()
	dir, extension := m.place()
	file, err := userfile.Read(filepath.Join(dir, s.namePrefix()+key+extension))
	if err != nil {
		return Outcome{}, err
	}
	file.Text, file.Mode = m.describe(file.Path, command), 0o644
	if err := file.Save(); err != nil {
		return Outcome{}, err
	}
	return s.tell(ctx, file.Path, m.start(file.Path)), nil
}

// Uninstall stops and deletes the service with a key, if there is one.
func (s Services) Uninstall(ctx context.Context, key string) ([]Outcome, error) {
	m := s.manager()
	dir, extension := m.place()
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	outcomes := []Outcome{}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), s.namePrefix()+key) || filepath.Ext(entry.Name()) != extension {
			continue
		}
		file := filepath.Join(dir, entry.Name())
		outcomes = append(outcomes, s.tell(ctx, file, m.stop(file)))
		for _, path := range append(m.traces(file), file) {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	return outcomes, nil
}

// tell makes calls until one fails, and leaves that one and the rest to the user.
func (s Services) tell(ctx context.Context, file string, calls []call) Outcome {
	outcome := Outcome{File: file, ToType: []string{}}
	for _, c := range calls {
		if outcome.Reason == "" {
			if reason := s.run(ctx, c.words); !c.optional {
				outcome.Reason = reason
			}
		}
		if outcome.Reason != "" && !c.optional {
			outcome.ToType = append(outcome.ToType, shell.Join(c.words...))
		}
	}
	return outcome
}

// run returns why a command failed, or "".
func (s Services) run(ctx context.Context, words []string) string {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.WaitDelay = time.Second
	output, err := command.CombinedOutput()
	if err == nil {
		return ""
	}
	said, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	return cmp.Or(said, err.Error())
}
