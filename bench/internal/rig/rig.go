// Package rig runs the real binaries and their peers as separate processes, and reads what they cost.
package rig

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Config says where the binaries are and where data goes.
type Config struct {
	Bin, Dir string
	// Env is added to the environment of airdress's processes.
	Env []string
	// JSON asks for one line of JSON in place of tables.
	JSON bool
}

// Main parses the flags, runs a benchmark until it ends or is interrupted, and exits.
func Main(run func(context.Context, Config) error) {
	var c Config
	flag.StringVar(&c.Bin, "bin", "bin", "the `folder` that holds airdress and airdress-agent")
	flag.StringVar(&c.Dir, "dir", "/var/tmp", "the `folder` under which all data goes; it should be on a real disk")
	flag.BoolVar(&c.JSON, "json", false, "print one line of JSON")
	flag.Func("env", "set `NAME=VALUE` for airdress's processes; may be repeated", func(pair string) error {
		c.Env = append(c.Env, pair)
		return nil
	})
	flag.Parse()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // dying of a closed output would leave the servers running
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	var err error
	switch {
	case runtime.GOOS != "linux":
		err = errors.New("the benchmarks read CPU time and memory from Linux, and run nowhere else")
	case flag.NArg() > 0:
		err = fmt.Errorf("%q is not a flag; -h lists them", flag.Arg(0))
	default:
		if c.Dir, err = filepath.Abs(c.Dir); err == nil {
			err = run(ctx, c)
		}
	}
	stop()
	if err != nil {
		Progress("error: %v", err)
		os.Exit(1)
	}
}

// Progress prints a line on standard error.
func Progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// Choice defines a flag that picks from names, with commas between. All are picked by default.
func Choice(name string, names []string) *[]string {
	picked := slices.Clone(names)
	all := strings.Join(names, ",")
	flag.Func(name, "run only these `names` of "+all, func(list string) error {
		picked = strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " ")))
		if len(picked) == 0 || slices.ContainsFunc(picked, func(one string) bool { return !slices.Contains(names, one) }) {
			return fmt.Errorf("choose from %s", all)
		}
		return nil
	})
	return &picked
}

// Rig is a new folder and the processes that keep their data in it. It is not for concurrent use.
type Rig struct {
	Config
	// Home is the folder.
	Home string

	processes []*Process
}

// With runs work on a new rig. Afterwards its context has ended, its processes are dead and its folder is gone.
func With(ctx context.Context, c Config, work func(context.Context, *Rig) error) (err error) {
	r := &Rig{Config: c}
	if r.Home, err = os.MkdirTemp(c.Dir, "bench"); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		for _, p := range r.processes {
			<-p.ended
		}
		err = errors.Join(err, os.RemoveAll(r.Home))
	}()
	return work(ctx, r)
}

// Running returns the processes that have not ended.
func (r *Rig) Running() []*Process {
	return slices.DeleteFunc(slices.Clone(r.processes), (*Process).hasEnded)
}

// Client is the name under which Spent reports this process.
const Client = "client"

// Spent runs work, and returns the CPU time that each running process, and this one, used meanwhile.
func (r *Rig) Spent(work func() error) (map[string]time.Duration, error) {
	pids, forks := map[string]int{Client: os.Getpid()}, map[string]bool{}
	for _, p := range r.Running() {
		pids[p.Name], forks[p.Name] = p.cmd.Process.Pid, p.forks
	}
	spent := map[string]time.Duration{}
	read := func() error {
		for name, pid := range pids {
			used, err := cpuTime(pid)
			if err != nil {
				return fmt.Errorf("reading the CPU time of %s: %w", name, err)
			}
			if forks[name] {
				used += childrenTime(pid)
			}
			spent[name] = used - spent[name]
		}
		return nil
	}
	for _, step := range []func() error{read, work, read} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return spent, nil
}

// Number writes a figure with three significant digits, or whole if it has more.
func Number(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%#.3g", value)
}
