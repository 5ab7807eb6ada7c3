package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
)

// row is one kind of work, measured for several contenders.
type row struct {
	name, title, unit string
	contenders        []string
	round             roundFunc
}

type roundFunc func(context.Context, *bench, *cell) (sample, error)

// sample is one round's figure, and the microseconds of CPU that each process spent on an operation.
type sample struct {
	value float64
	cpu   map[string]float64
}

const (
	small, large = 256, 16 << 10
	perSecond    = "per second"
	millis       = "ms"
)

var (
	brokers  = []string{airdress, onPostgres, onReplicas, jetStream, redis, etcd, unsynced}
	couriers = slices.Insert(slices.Clone(brokers), 1, airdressMCP)
	stores   = []string{airdress, onPostgres, etcd}
	servers  = []string{airdress, emptyMCP}
)

var rows = []row{
	{"posts", "Posts of 256 B", perSecond, brokers, traffic{work: posting, size: small}.round},
	{"posts_16k", "Posts of 16 KiB", perSecond, brokers, traffic{work: posting, size: large}.round},
	{"cas", "Compare-and-set of 256 B", perSecond, stores, traffic{work: setting, size: small}.round},
	{"cas_16k", "Compare-and-set of 16 KiB", perSecond, stores, traffic{work: setting, size: large}.round},
	{"claims", "Claim or release", perSecond, stores, traffic{work: claiming}.round},
	{"latency", "One writer, post to delivery, 256 B", millis, couriers, traffic{work: posting, size: small, alone: true}.round},
	{"latency_16k", "One writer, post to delivery, 16 KiB", millis, couriers, traffic{work: posting, size: large, alone: true}.round},
	{"mcp_start", "mcp serve, start to initialize answered", millis, servers, mcpRound(func(s mcpStart) float64 { return s.millis })},
	{"mcp_memory", "mcp serve, resident memory", "MB", servers, mcpRound(func(s mcpStart) float64 { return s.megabytes })},
	{"mls", "MLS protect and unprotect of 256 B", "times Ed25519 sign and verify", []string{airdress}, mlsRound},
}

// cell is one contender's figures in one row.
type cell struct {
	Median float64   `json:"median,omitempty"`
	Rounds []float64 `json:"rounds,omitempty"`
	// Connections is how many the writers shared, and Probes the rate that each number tried had reached.
	Connections int                `json:"connections,omitempty"`
	Probes      map[int]float64    `json:"probes,omitempty"`
	CPU         map[string]float64 `json:"cpu_us_per_op,omitempty"`
	// Absent means that the contender is not installed, or lacks the operation.
	Absent bool `json:"absent,omitempty"`

	contender string
	cpuRounds map[string][]float64
}

func (c *cell) add(s sample) {
	c.Rounds = append(c.Rounds, s.value)
	c.Median = load.Median(c.Rounds)
	for process, micros := range s.cpu {
		c.cpuRounds[process] = append(c.cpuRounds[process], micros)
		c.CPU[process] = load.Median(c.cpuRounds[process])
	}
}

// measured is a row and the cells of the contenders that were picked.
type measured struct {
	row
	cells []*cell
}

// measure gives each contender one turn in each round, and each round starts with the next contender.
func (b *bench) measure(ctx context.Context, r row) (measured, error) {
	m := measured{row: r}
	for _, contender := range r.contenders {
		if slices.Contains(b.contenders, contender) {
			m.cells = append(m.cells, &cell{contender: contender, CPU: map[string]float64{}, cpuRounds: map[string][]float64{}})
		}
	}
	for round := range b.rounds {
		for turn := range m.cells {
			c := m.cells[(round+turn)%len(m.cells)]
			if c.Absent {
				continue
			}
			taken, err := r.round(ctx, b, c)
			if c.Absent = errors.Is(err, rig.ErrAbsent); c.Absent {
				rig.Progress("%s: %s is absent", r.name, c.contender)
				continue
			} else if err != nil {
				return m, fmt.Errorf("%s, %s: %w", r.name, c.contender, err)
			}
			c.add(taken)
			rig.Progress("%s, round %d of %d: %s %s %s", r.name, round+1, b.rounds, c.contender, rig.Number(taken.value), r.unit)
		}
	}
	return m, nil
}
