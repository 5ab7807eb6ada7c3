// Package seat gives each running editor on this machine a session name of its
// own, and lets the editor's hooks find it. A seat is a locked file, so it is
// free again the moment that its process dies.
package seat

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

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
	// Thread is set by an editor that runs several agents in one process, each with a server of its own.
	Thread  string `json:"thread,omitempty"`
	Chat    bool   `json:"chat"`
	AIRC    bool   `json:"airc,omitempty"`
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

// Taken is a seat that this process has. It is safe for concurrent use.
type Taken struct {
	Name string
	// lock is nil if taking it failed.
	lock *flock.Flock

	mu   sync.Mutex // guards note and its file
	note Seat
}

// Take takes a seat. Without a Name it gets the first of its project's names that no running editor
// has, so a restart gets the same. After an error the result still has a name, but hooks will not find it.
func Take(stateDir string, s Seat) (*Taken, error) {
	host, _ := os.Hostname() // it only varies the names between machines
	unseated := &Taken{Name: cmp.Or(s.Name, nameFor(host, s.Project, 0))}
	dir, err := ipc.SocketDir(stateDir)
	if err != nil {
		return unseated, err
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
		if free, err := lock.TryLock(); err != nil {
			return unseated, err
		} else if free {
			t := &Taken{Name: s.Name, lock: lock, note: s}
			return t, t.write()
		}
	}
}

func (t *Taken) write() error {
	note, _ := json.Marshal(t.note) // strings and numbers
	return os.WriteFile(t.lock.Path()+noteSuffix, note, 0o600)
}

// Bind records which of its editor's threads the seat serves.
func (t *Taken) Bind(thread string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lock == nil || t.note.Thread == thread {
		return nil
	}
	t.note.Thread = thread
	return t.write()
}

// Leave frees the seat.
func (t *Taken) Leave() {
	if t.lock != nil {
		_ = os.Remove(t.lock.Path() + noteSuffix) // one that is left behind names no running process
		_ = t.lock.Close()
	}
}

// Find returns the seat of the editor whose hook this process is. Without a Harness, it returns that of any editor
// that started it, however indirectly. Where one editor has several seats, it takes that of the Thread, or else
// of the Project, and it finds none if that leaves a choice: the wrong one would cost another session its mail.
func Find(stateDir string, like Seat) (best Seat, found bool) {
	sockets, err := ipc.SocketDir(stateDir)
	if err != nil {
		return best, false
	}
	depth := 12
	if oneProcess(like.Harness) {
		depth = 2 // a shell and the editor; any editor further up only started that one
	}
	own, least := ancestors(depth), math.MaxInt
	for _, s := range occupied(sockets) {
		switch distance, related := s.distance(like, own); {
		case !related:
		case distance < least:
			best, found, least = s, true, distance
		case distance == least && s.Name != best.Name:
			found = false
		}
	}
	if !found {
		return Seat{}, false
	}
	return best, true
}

// distance ranks a seat for a process with some ancestors.
func (s Seat) distance(like Seat, own []int) (distance int, related bool) {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	theirs := slices.IndexFunc(s.Ancestors, func(pid int) bool { return slices.Contains(own, pid) })
	// Beyond its parent, a shared ancestor may be just the terminal, so the project must agree too.
	if theirs < 0 || theirs > 0 && s.Project != like.Project || differ(s.Harness, like.Harness) || differ(s.Thread, like.Thread) {
		return 0, false
	}
	distance = 3 * (slices.Index(own, s.Ancestors[theirs])*(1+helpers) + theirs)
	switch {
	case s.Thread != "" && s.Thread == like.Thread:
		return distance, true
	case s.Project == like.Project:
		return distance + 1, true
	}
	return distance + 2, true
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
