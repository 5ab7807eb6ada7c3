package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// PostgresProgram returns the path of one of PostgreSQL's programs, which Debian keeps off the PATH, or ErrAbsent.
func PostgresProgram(name string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return filepath.EvalSymlinks(path) // to the folder that has the others
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	if len(found) == 0 {
		return "", ErrAbsent
	}
	return found[len(found)-1], nil
}

// Postgres starts a new cluster with the default settings on loopback, and returns the URL of an empty database.
func (r *Rig) Postgres(ctx context.Context) (url string, err error) {
	initdb, err := PostgresProgram("initdb")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(r.Home, "postgres")
	owner, err := postgresOwner(dir)
	if err != nil {
		return "", err
	}
	command := func(program string, args ...string) *exec.Cmd {
		cmd := Command(ctx, dir, filepath.Join(filepath.Dir(initdb), program), args...)
		cmd.Dir, cmd.SysProcAttr.Credential = dir, owner
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) } // its children are in no group of ours, so it must end them
		return cmd
	}
	if output, err := command("initdb", "-D", dir, "--no-sync", "--auth=trust", "--username=bench").CombinedOutput(); err != nil {
		return "", fmt.Errorf("initdb: %w: %s", err, output)
	}
	addresses, err := FreeAddresses(1)
	if err != nil {
		return "", err
	}
	host, port, _ := strings.Cut(addresses[0], ":")
	p, err := r.start("postgres", command("postgres", "-D", dir, "-h", host, "-p", port, "-k", ""))
	if err != nil {
		return "", err
	}
	p.forks = true
	for deadline := time.Now().Add(Patience); !p.hasEnded() && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if command("pg_isready", "-h", host, "-p", port, "-U", "bench", "-d", "postgres").Run() == nil {
			return "postgres://bench@" + addresses[0] + "/postgres?sslmode=disable", nil
		}
	}
	return "", p.explain(errors.New("it did not become ready"))
}

// postgresOwner makes a cluster's folder, and returns whom to run it as if this is root, which PostgreSQL refuses to be.
func postgresOwner(dir string) (*syscall.Credential, error) {
	if err := os.Mkdir(dir, 0o700); err != nil || os.Geteuid() != 0 {
		return nil, err
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	//nolint:gosec // that user must pass through it
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(os.Chown(dir, uid, gid), os.Chmod(filepath.Dir(dir), 0o711))
}

// childrenTime returns the CPU time of a process's children. One that has just ended counts as none.
func childrenTime(pid int) (total time.Duration) {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))
	for _, word := range strings.Fields(string(children)) {
		child, _ := strconv.Atoi(word)
		used, _ := cpuTime(child)
		total += used
	}
	return total
}

// NewPostgresPair is NewPair with the operator on PostgreSQL. With apart, the reader is on a second replica.
func NewPostgresPair(ctx context.Context, r *Rig, apart bool) (p Pair, err error) {
	url, err := r.Postgres(ctx)
	if err != nil {
		return p, err
	}
	if p, err = NewPair(ctx, r, "--database", url); err != nil || !apart {
		return p, err
	}
	ready, err := p.serve(ctx, "second-replica", "--database", url)
	if err != nil {
		return p, err
	}
	p.Reader.Host.Stop()
	return p, p.Reader.Serve(ctx, "--operator-url", ready.Text("url"))
}
