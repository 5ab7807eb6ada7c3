// Command compare measures airdress against NATS JetStream, etcd and Redis. docs/performance.md gives the method.
package main

import (
	"context"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/airdress/airdress/bench/internal/rig"
)

// bench is what the flags ask for.
type bench struct {
	rig.Config
	tools, redis, svg string
	rows, contenders  []string
	rounds, writers   int
	duration          time.Duration
	connections       []int
}

func (b *bench) tool(name string) string { return filepath.Join(b.tools, name) }

func main() {
	b := &bench{}
	var rowNames []string
	for _, r := range rows {
		rowNames = append(rowNames, r.name)
	}
	pickedRows, contenders := rig.Choice("rows", rowNames), rig.Choice("contenders", append(slices.Clone(couriers), emptyMCP))
	connections := flag.String("connections", "1,8,64", "the `numbers` of connections to try; each contender keeps its best")
	flag.IntVar(&b.rounds, "rounds", 5, "take the median of this many rounds")
	flag.IntVar(&b.writers, "writers", 64, "this many writers make a rate")
	flag.DurationVar(&b.duration, "duration", time.Second, "the length of a rate's round; other rounds take half")
	flag.StringVar(&b.tools, "tools", ".tools/bench", "the `folder` that holds nats-server, etcd, emptymcp and e2ee.test")
	flag.StringVar(&b.redis, "redis", "redis-server", "Redis's `program`; it is left out if not found")
	flag.StringVar(&b.svg, "svg", "", "also draw the headline rows in this `file`")
	rig.Main(func(ctx context.Context, c rig.Config) error {
		b.Config, b.rows, b.contenders = c, *pickedRows, *contenders
		if b.rounds < 1 || b.writers < 1 || b.duration < 10*time.Millisecond {
			return errors.New("-rounds and -writers must be at least 1, and -duration at least 10ms")
		}
		for _, word := range strings.Split(*connections, ",") {
			n, err := strconv.Atoi(strings.TrimSpace(word))
			if err != nil || n < 1 {
				return fmt.Errorf("%q in -connections is not a number above 0", word)
			}
			b.connections = append(b.connections, min(n, b.writers))
		}
		b.connections = slices.Compact(b.connections)
		return b.run(ctx)
	})
}

func (b *bench) run(ctx context.Context) (err error) {
	r := report{setup: setup{Rounds: b.rounds, Seconds: b.duration.Seconds(), Writers: b.writers, Env: b.Env}}
	if r.setup.Hardware, err = b.Hardware(); err != nil {
		return err
	}
	if r.setup.Versions, err = b.versions(ctx); err != nil {
		return err
	}
	for _, one := range rows {
		if !slices.Contains(b.rows, one.name) {
			continue
		}
		m, err := b.measure(ctx, one)
		if err != nil {
			return err
		}
		r.rows = append(r.rows, m)
	}
	if b.JSON {
		err = r.writeJSON(os.Stdout)
	} else {
		err = r.writeTable(os.Stdout)
	}
	if err == nil && b.svg != "" {
		err = os.WriteFile(b.svg, r.chart(), 0o644) //nolint:gosec // the chart is for publishing
	}
	return err
}

const mcpLibrary = "github.com/modelcontextprotocol/go-sdk"

// versions asks the programs themselves, and refuses an empty MCP server on another library than ours.
func (b *bench) versions(ctx context.Context) (map[string]string, error) {
	versions := map[string]string{}
	for _, built := range []struct{ contender, program, module string }{
		{airdress, filepath.Join(b.Bin, rig.CLI), mcpLibrary},
		{emptyMCP, b.tool("emptymcp"), mcpLibrary},
		{jetStream, b.tool("nats-server"), "github.com/nats-io/nats-server/v2"},
		{etcd, b.tool("etcd"), "go.etcd.io/etcd/server/v3"},
	} {
		if !slices.Contains(b.contenders, built.contender) {
			continue
		}
		info, err := buildinfo.ReadFile(built.program)
		if err != nil {
			return nil, fmt.Errorf("%w; `make bench` builds it", err)
		}
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path != built.module {
				continue
			}
			if other, seen := versions[module.Path]; seen && other != module.Version {
				return nil, fmt.Errorf("%s is built on %s %s, and airdress on %s; align bench/go.mod", built.program, module.Path, module.Version, other)
			}
			versions[module.Path] = module.Version
		}
	}
	if printed, err := exec.CommandContext(ctx, b.redis, "--version").Output(); err == nil {
		_, version, _ := strings.Cut(string(printed), "v=")
		versions[redis], _, _ = strings.Cut(version, " ")
	}
	if program, err := rig.PostgresProgram("postgres"); err == nil {
		printed, _ := exec.CommandContext(ctx, program, "--version").Output() // "postgres (PostgreSQL) 15.4"
		if words := strings.Fields(string(printed)); len(words) > 2 {
			versions["postgresql"] = words[2]
		}
	}
	return versions, nil
}
