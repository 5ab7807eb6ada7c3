package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/airdress/airdress/bench/internal/rig"
)

// ratio is one contender's median over another's. Without a second, the row's figure is a ratio already.
type ratio struct {
	name, row, of, over, target string
}

var ratios = []ratio{
	{"posts_vs_jetstream", "posts", airdress, jetStream, "at least 4"},
	{"posts_vs_redis", "posts", airdress, redis, "aim: above 1"},
	{"posts_vs_jetstream_nosync", "posts", airdress, unsynced, ""},
	{"posts_16k_vs_jetstream", "posts_16k", airdress, jetStream, ""},
	{"posts_16k_vs_redis", "posts_16k", airdress, redis, ""},
	{"cas_vs_etcd", "cas", airdress, etcd, "at least 2"},
	{"cas_16k_vs_etcd", "cas_16k", airdress, etcd, ""},
	{"claims_vs_etcd", "claims", airdress, etcd, "at least 2"},
	{"latency_vs_etcd", "latency", airdress, etcd, "at most 1"},
	{"latency_vs_jetstream", "latency", airdress, jetStream, "aim: at most 1.5"},
	{"latency_16k_vs_etcd", "latency_16k", airdress, etcd, ""},
	{"postgres_posts_vs_sqlite", "posts", onPostgres, airdress, "at least 0.5"},
	{"postgres_posts_16k_vs_sqlite", "posts_16k", onPostgres, airdress, ""},
	{"postgres_cas_vs_sqlite", "cas", onPostgres, airdress, "at least 0.5"},
	{"postgres_claims_vs_sqlite", "claims", onPostgres, airdress, "at least 0.5"},
	{"replicas_posts_vs_sqlite", "posts", onReplicas, airdress, ""},
	{"mcp_latency_vs_socket", "latency", airdressMCP, airdress, "at most 2"},
	{"mcp_start_vs_empty", "mcp_start", airdress, emptyMCP, "at most 2"},
	{"mcp_memory_vs_empty", "mcp_memory", airdress, emptyMCP, "at most 1.5"},
	{"mls_vs_ed25519", "mls", airdress, "", "at most 1.25"},
}

// setup is how the figures were taken.
type setup struct {
	Hardware rig.Hardware      `json:"hardware"`
	Versions map[string]string `json:"versions"`
	Rounds   int               `json:"rounds"`
	Seconds  float64           `json:"round_seconds"`
	Writers  int               `json:"writers"`
	Env      []string          `json:"env,omitempty"`
}

type report struct {
	setup setup
	rows  []measured
}

// median returns 0 for what was not measured.
func (r report) median(row, contender string) float64 {
	for _, m := range r.rows {
		for _, c := range m.cells {
			if m.name == row && c.contender == contender {
				return c.Median
			}
		}
	}
	return 0
}

// value returns nil unless both sides were measured.
func (r report) value(q ratio) *float64 {
	of, over := r.median(q.row, q.of), 1.0
	if q.over != "" {
		over = r.median(q.row, q.over)
	}
	if of == 0 || over == 0 {
		return nil
	}
	return new(of / over)
}

func (r report) writeJSON(out io.Writer) error {
	figures := map[string]any{}
	for _, m := range r.rows {
		cells := map[string]any{"unit": m.unit}
		for _, c := range m.cells {
			cells[c.contender] = c
		}
		figures[m.name] = cells
	}
	line := map[string]any{"setup": r.setup, "rows": figures}
	for _, q := range ratios {
		line[q.name] = r.value(q)
	}
	return json.NewEncoder(out).Encode(line)
}

func (r report) writeTable(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	s := r.setup
	fmt.Fprintf(table, "%s\n%s\nMedians of %d rounds; rates have %d writers.\n",
		s.Hardware, pairs(s.Versions, func(version string) string { return version }), s.Rounds, s.Writers)
	for _, m := range r.rows {
		fmt.Fprintf(table, "\n%s (%s)\n\tMEDIAN\tRANGE\tCONNECTIONS\tCPU µs AN OPERATION\n", m.title, m.unit)
		for _, c := range m.cells {
			if c.Absent {
				fmt.Fprintf(table, "%s\tabsent\t\t\t\n", c.contender)
				continue
			}
			fmt.Fprintf(table, "%s\t%s\t%s to %s\t%.d\t%s\n", c.contender, rig.Number(c.Median),
				rig.Number(slices.Min(c.Rounds)), rig.Number(slices.Max(c.Rounds)), c.Connections, pairs(c.CPU, rig.Number))
		}
	}
	fmt.Fprintln(table, "\nRATIO\tOURS OVER THEIRS\tTARGET")
	for _, q := range ratios {
		if value := r.value(q); value != nil {
			fmt.Fprintf(table, "%s\t%s\t%s\n", q.name, rig.Number(*value), q.target)
		}
	}
	return table.Flush()
}

func pairs[T any](values map[string]T, write func(T) string) string {
	var written []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		written = append(written, name+" "+write(values[name]))
	}
	return strings.Join(written, ", ")
}
