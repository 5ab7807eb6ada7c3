package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/airdress/airdress/bench/internal/rig"
)

// figure is one measurement, or the reason that there is none.
type figure struct {
	Scenario string   `json:"scenario"`
	Size     int      `json:"size"`
	What     string   `json:"what"`
	Via      string   `json:"via,omitempty"`
	Value    *float64 `json:"value,omitempty"`
	Unit     string   `json:"unit,omitempty"`
	Absent   bool     `json:"absent,omitempty"`
	Failure  string   `json:"failure,omitempty"`
}

func (f figure) String() string {
	switch {
	case f.Value != nil:
		return rig.Number(*f.Value) + " " + f.Unit
	case f.Absent:
		return "absent"
	case f.Failure != "":
		return "FAILED"
	}
	return ""
}

type sheet []figure

// writeTable gives each size a column, and shows how much each figure grew from the first to the last.
func (s sheet) writeTable(out io.Writer, of scenario) error {
	type line struct{ what, via string }
	var lines []line
	var sizes []int
	cells := map[line]map[int]figure{}
	for _, f := range s {
		l := line{f.What, f.Via}
		if cells[l] == nil {
			lines, cells[l] = append(lines, l), map[int]figure{}
		}
		cells[l][f.Size], sizes = f, append(sizes, f.Size)
	}
	sizes = slices.Compact(sizes)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\tVIA\t", strings.ToUpper(of.name))
	for _, size := range sizes {
		fmt.Fprintf(table, "%d %s\t", size, of.counts)
	}
	for _, l := range lines {
		fmt.Fprintf(table, "\n%s\t%s\t", l.what, l.via)
		for _, size := range sizes {
			fmt.Fprintf(table, "%s\t", cells[l][size])
		}
		if first, last := cells[l][sizes[0]].Value, cells[l][sizes[len(sizes)-1]].Value; len(sizes) > 1 && first != nil && last != nil {
			fmt.Fprintf(table, "x%.1f", *last / *first)
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}
