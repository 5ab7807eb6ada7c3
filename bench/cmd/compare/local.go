package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
	"github.com/airdress/airdress/e2ee"
)

// startsPerRound is how often a round starts an MCP server.
const startsPerRound = 9

// mcpStart is what an MCP server's start cost.
type mcpStart struct{ millis, megabytes float64 }

// mcpRound returns a row's round that starts MCP servers, and takes the median of one of their costs.
func mcpRound(cost func(mcpStart) float64) roundFunc {
	return func(ctx context.Context, b *bench, c *cell) (taken sample, err error) {
		err = rig.With(ctx, b.Config, func(ctx context.Context, r *rig.Rig) error {
			launch, err := b.mcpLauncher(ctx, r, c.contender)
			if err != nil {
				return err
			}
			var costs []float64
			for range startsPerRound {
				start, err := startMCP(ctx, launch, c.contender == airdress)
				if err != nil {
					return err
				}
				costs = append(costs, cost(start))
			}
			taken.value = load.Median(costs)
			return nil
		})
		return taken, err
	}
}

func (b *bench) mcpLauncher(ctx context.Context, r *rig.Rig, contender string) (func() (*rig.Process, error), error) {
	if contender == emptyMCP {
		return func() (*rig.Process, error) { return r.Start(emptyMCP, rig.Command(ctx, r.Home, b.tool("emptymcp"))) }, nil
	}
	world, err := rig.NewWorld(ctx, r)
	if err != nil {
		return nil, err
	}
	device, err := world.Device(ctx, "device")
	return func() (*rig.Process, error) { return device.StartMCP(ctx, "editor", "bench") }, err
}

// startMCP times a server up to its answer to initialize, and reads its memory once it is ready for work.
func startMCP(ctx context.Context, launch func() (*rig.Process, error), onBus bool) (cost mcpStart, err error) {
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	began := time.Now()
	server, err := launch()
	if err != nil {
		return cost, err
	}
	defer server.Stop()
	editor, err := rig.Initialize(ctx, server, nil)
	cost.millis = load.Millis(time.Since(began))
	if err == nil {
		_, err = editor.Tools(ctx)
	}
	if err == nil && onBus {
		err = editor.AwaitBus(ctx)
	}
	if err == nil {
		cost.megabytes, err = server.Resident()
	}
	return cost, err
}

// mlsRound runs package e2ee's own benchmark, in which MLS and Ed25519 take turns.
func mlsRound(ctx context.Context, b *bench, _ *cell) (sample, error) {
	printed, err := exec.CommandContext(ctx, b.tool("e2ee.test"), "-test.run=^$", "-test.benchtime="+(b.duration/2).String(),
		fmt.Sprintf("-test.bench=^BenchmarkMessage$/^%#04x$", uint16(e2ee.SuiteHybrid))).CombinedOutput()
	if err != nil {
		return sample{}, fmt.Errorf("%w: %s", err, printed)
	}
	ratio, err := metric(string(printed), "x-Ed25519")
	if err != nil {
		return sample{}, err
	}
	nanos, err := metric(string(printed), "ns/op")
	return sample{value: ratio, cpu: map[string]float64{"e2ee": nanos / 1000}}, err
}

// metric returns the number that stands before a unit in a Go benchmark's output.
func metric(printed, unit string) (float64, error) {
	words := strings.Fields(printed)
	i := slices.Index(words, unit)
	if i < 1 {
		return 0, fmt.Errorf("the benchmark reported no %s: %s", unit, printed)
	}
	return strconv.ParseFloat(words[i-1], 64)
}
