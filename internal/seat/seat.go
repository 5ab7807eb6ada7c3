// Package seat gives each running editor on this machine a session name of its
// own, and lets the editor's hooks find it. A seat is a locked file, so it is
// free again the moment that its process dies.
package seat

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/airdress/airdress/internal/checkout"
	"github.com/airdress/airdress/ipc"
)

// Seat is what an editor's MCP server says of itself.
type Seat struct {
	Name     string `json:"name"`
	Airdress string `json:"airdress,omitempty"`
	// Project is the top of its worktree, or else its folder.
	Project string `json:"project"`
	Harness string `json:"harness,omitempty"`
	Chat    bool   `json:"chat"`
	Process int    `json:"process"`
	// Ancestors is its parent, and for an editor of several processes the parent's nearest ancestors too.
	Ancestors []int `json:"ancestors"`
}

// Project returns the project that a folder is in.
func Project(dir string) string { return cmp.Or(checkout.Root(dir), dir) }

const (
	lockSuffix = ".seat"
	noteSuffix = ".json"
	// helpers is how many processes of its own may stand between an editor and its MCP server.
	helpers = 2
)

// oneProcess reports whether an editor itself starts both its MCP servers and its hooks.
// Its parent is then only a terminal or a script, which other editors may share.
func oneProcess(harness string) bool {
	return slices.Contains([]string{"claude-code", "codex", "gemini", "opencode"}, harness)
}

// Take takes a seat until release is called. Without a Name it gets the first
// of its project's names that no running editor has, so a restart gets the same.
// After an error the name can still be used, though hooks will not find it.
func Take(stateDir string, s Seat) (name string, release func(), err error) {
	host, _ := os.Hostname() // it only varies the names between machines
	name, release = cmp.Or(s.Name, nameFor(host, s.Project, 0)), func() {}
	dir, err := ipc.SocketDir(stateDir)
	if err != nil {
		return name, release, err
	}
	if s.Process, s.Ancestors = os.Getpid(), ancestors(1+helpers); oneProcess(s.Harness) {
		s.Ancestors = ancestors(1)
	}
	for given, n := s.Name, 0; ; n++ {
		// Editors that were given one name share it, each in a seat of its own.
		file := given + "." + strconv.Itoa(n)
		if given == "" {
			s.Name = nameFor(host, s.Project, n)
			file = s.Name + ".0"
		}
		lock := flock.New(filepath.Join(dir, file+lockSuffix))
		if taken, err := lock.TryLock(); err != nil {
			return name, release, err
		} else if taken {
			note, err := json.Marshal(s)
			release = func() {
				_ = os.Remove(lock.Path() + noteSuffix) // one that is left behind names no running process
				_ = lock.Close()
			}
			return s.Name, release, errors.Join(err, os.WriteFile(lock.Path()+noteSuffix, note, 0o600))
		}
	}
}

// Find returns the seat of the editor whose hook this process is. Without a harness, it returns that of any
// editor that started it, however indirectly. Where one editor has several, it prefers that of dir's project.
func Find(stateDir, dir, harness string) (best Seat, found bool) {
	sockets, err := ipc.SocketDir(stateDir)
	if err != nil {
		return best, false
	}
	depth := 12
	if oneProcess(harness) {
		depth = 2 // a shell and the editor; any editor further up only started that one
	}
	own, project, least := ancestors(depth), Project(dir), 0
	for _, s := range occupied(sockets) {
		if harness != "" && s.Harness != "" && s.Harness != harness {
			continue
		}
		for theirs, pid := range s.Ancestors {
			ours := slices.Index(own, pid)
			// Beyond its parent, a shared ancestor may be just the terminal, so the project must agree too.
			if ours < 0 || theirs > 0 && s.Project != project {
				continue
			}
			distance := 2 * (ours*(1+helpers) + theirs)
			if s.Project != project {
				distance++
			}
			if !found || distance < least {
				best, found, least = s, true, distance
			}
		}
	}
	return best, found
}

// occupied returns the seats whose process is running.
func occupied(dir string) (seats []Seat) {
	entries, _ := os.ReadDir(dir) // none is none
	for _, entry := range entries {
		var s Seat
		if filepath.Ext(entry.Name()) != noteSuffix {
			continue
		}
		// It asks the kernel about the process, because trying the lock could cost a starting editor its name.
		if note, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil && json.Unmarshal(note, &s) == nil && s.running() {
			seats = append(seats, s)
		}
	}
	return seats
}

func (s Seat) running() bool { return len(s.Ancestors) > 0 && parentOf(s.Process) == s.Ancestors[0] }

// ancestors returns this process's nearest ancestors, without the system's first process unless that is its parent.
func ancestors(most int) (pids []int) {
	for pid := os.Getppid(); len(pids) < most && (pid > 1 || pid == 1 && pids == nil); pid = parentOf(pid) {
		pids = append(pids, pid)
	}
	return pids
}
