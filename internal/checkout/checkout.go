// Package checkout turns paths on this machine into paths of a repository, which mean the same in every clone and worktree.
package checkout

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

// Root returns the top of the git worktree that holds a path, or "".
func Root(path string) string {
	for ; ; path = filepath.Dir(path) {
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil {
			return path
		}
		if path == filepath.Dir(path) {
			return ""
		}
	}
}

// Git runs git in a folder, and returns its output.
func Git(ctx context.Context, dir string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "git", args...)
	// A repository's own settings could otherwise have git run any command, to fetch an object that it lacks.
	command.Dir, command.Env = dir, append(os.Environ(), "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1")
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		reason, _, _ := strings.Cut(strings.TrimSpace(string(exit.Stderr)), "\n")
		err = errors.New(cmp.Or(reason, exit.String()))
	}
	if err != nil {
		return "", fault.New(fault.Refused, "git cannot read %s: %v", dir, err).WithHint("check that git is on PATH and works there")
	}
	return strings.TrimSuffix(string(output), "\n"), nil
}

// remoteForm takes the host and the path from each way of writing a remote, and drops any password.
// Only a URL has a port: in host:42/app, 42 is a folder.
var remoteForm = protocol.Pattern(`^(?:\w[\w+]*://(?:[^/]*@)?([^:/]+)(?::\d+/|[:/]+)|(?:[^@/]*@)?([^:/]+)[:/]+)(.+?)(?:\.git)?/*$`)

// remoteName returns a remote's host and path, or "" if it has none.
func remoteName(remote string) string {
	parts := remoteForm().FindStringSubmatch(remote)
	if parts == nil {
		return ""
	}
	return parts[1] + parts[2] + "/" + parts[3]
}

// identities names a repository by its first commit, and by its origin, which is all that a shallow clone shares with others.
// A shallow clone of a folder takes that folder's names, through at most so many more such clones.
func identities(ctx context.Context, root string, hops int) (names []string, err error) {
	shallow, err := Git(ctx, root, "rev-parse", "--is-shallow-repository")
	if err != nil {
		return nil, err
	}
	// These two fail where there is no commit yet, or no origin.
	if first, _ := Git(ctx, root, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"); first != "" && shallow != "true" {
		names = append(names, first)
	}
	origin, _ := Git(ctx, root, "config", "--get", "remote.origin.url")
	folder := strings.TrimPrefix(origin, "file://")
	local := filepath.IsAbs(folder) || strings.HasPrefix(folder, ".")
	if name := remoteName(strings.ToLower(origin)); name != "" && !local {
		names = append(names, protocol.Sum("origin", []byte(name)).String())
	} else if local && shallow == "true" && hops > 0 {
		names, _ = identities(ctx, within(root, folder), hops-1) // the folder may be gone
	}
	return names, ctx.Err()
}

// Finder resolves paths, and remembers each repository's identities. It is safe for concurrent use.
type Finder struct {
	// Dir is where relative paths start.
	Dir   string
	known sync.Map
}

// withoutLinks resolves the symbolic links in the part of a path that exists.
func withoutLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return cmp.Or(resolved, path)
	}
	return filepath.Join(withoutLinks(filepath.Dir(path)), filepath.Base(path))
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (f *Finder) absolute(path string, literal bool) string {
	// A name that exists is no glob, though it may look like one: app/[id].
	if _, err := os.Lstat(within(f.Dir, path)); err != nil && !literal {
		path = bus.CleanPath(path)
	}
	return withoutLinks(within(f.Dir, path))
}

// Split sorts paths by their repository. A submodule is one of its own, and a link belongs to its target's.
func (f *Finder) Split(paths []string, literal bool) map[string][]string {
	byRoot := map[string][]string{}
	for _, path := range paths {
		root := Root(f.absolute(path, literal))
		byRoot[root] = append(byRoot[root], path)
	}
	return byRoot
}

// Resolve returns paths of one repository. Outside any, they are relative to Dir where they can be.
// Unless they are literal, a glob counts as its fixed folder.
func (f *Finder) Resolve(ctx context.Context, paths []string, literal bool) (resolved ipc.Paths, err error) {
	resolved.Literal = true
	var roots []string
	for _, given := range paths {
		if strings.TrimSpace(given) == "" {
			return resolved, fault.New(fault.Invalid, "one of the paths is empty").WithHint("write . for the whole folder")
		}
		path := f.absolute(given, literal)
		root := Root(path)
		if relative, err := filepath.Rel(cmp.Or(root, withoutLinks(f.Dir)), path); err == nil && filepath.IsLocal(relative) {
			path = relative
		}
		roots, resolved.Paths = append(roots, root), append(resolved.Paths, filepath.ToSlash(path))
	}
	switch roots = slices.Compact(roots); {
	case len(roots) > 1:
		err = fault.New(fault.Invalid, "the paths are not all in one repository").WithHint("make one claim for each repository")
	case len(roots) == 1 && roots[0] != "":
		resolved.Repository, err = f.identities(ctx, roots[0])
	}
	return resolved, err
}

func (f *Finder) identities(ctx context.Context, root string) ([]string, error) {
	if known, ok := f.known.Load(root); ok {
		return known.([]string), nil
	}
	const hops = 3
	names, err := identities(ctx, root, hops)
	if err == nil && len(names) > 0 {
		f.known.Store(root, names)
	}
	return names, err
}
