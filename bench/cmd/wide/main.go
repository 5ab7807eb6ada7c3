// Command wide times every tool and command, small and at scale. docs/performance.md gives the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/airdress/airdress/bench/internal/rig"
)

// scenario is played once for each size, each time with a new operator.
type scenario struct {
	name string
	// counts is what the sizes count.
	counts string
	sizes  []int
	play   func(context.Context, *scene) error
}

var scenarios = []scenario{
	{"history", "items", []int{1000, 1_000_000}, history},
	{"chat", "messages", []int{100, 100_000}, chat},
	{"contacts", "messages", []int{100, 5000}, contacts},
	{"airc", "guests", []int{2, 64}, guests},
	{"devices", "devices", []int{10, 200}, devices},
	{"catchup", "items", []int{100_000}, catchUp},
	{"fleet", "devices", []int{1000}, fleet},
	{"idle", "items", []int{1000}, idle},
}

// settings is what the flags ask of every scenario.
type settings struct {
	scale   float64
	repeats int
}

// scaled returns the sizes to play. None is so small that a scenario has nothing to do.
func (s settings) scaled(sizes []int) (scaled []int) {
	for _, size := range sizes {
		scaled = append(scaled, max(int(float64(size)*s.scale), 2))
	}
	return slices.Compact(scaled)
}

// rest is how long idle processes are watched: at full scale, for two heartbeats.
func (s settings) rest() time.Duration {
	return max(time.Duration(float64(time.Minute)*min(s.scale, 1)), time.Second)
}

func main() {
	var s settings
	var names []string
	for _, one := range scenarios {
		names = append(names, one.name)
	}
	picked := rig.Choice("scenarios", names)
	flag.Float64Var(&s.scale, "scale", 1, "multiply every size by this; 0.01 makes a short run")
	flag.IntVar(&s.repeats, "repeats", 9, "take the median of this many calls")
	rig.Main(func(ctx context.Context, c rig.Config) error {
		if !(s.scale > 0) || s.repeats < 1 {
			return errors.New("-scale must be above 0, and -repeats at least 1")
		}
		return s.run(ctx, c, *picked)
	})
}

// run goes on after a failure, so that one gap does not hide the others.
func (s settings) run(ctx context.Context, c rig.Config, picked []string) error {
	hardware, err := c.Hardware()
	if err != nil {
		return err
	}
	var all sheet
	for _, one := range scenarios {
		if !slices.Contains(picked, one.name) {
			continue
		}
		var figures sheet
		for _, size := range s.scaled(one.sizes) {
			played := &scene{settings: s, scenario: one.name, size: size}
			if err := rig.With(ctx, c, func(ctx context.Context, r *rig.Rig) error {
				played.Rig = r
				return one.play(ctx, played)
			}); ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				played.note("the rest of the scenario", "", "", 0, err)
			}
			figures = append(figures, played.figures...)
		}
		if all = append(all, figures...); !c.JSON {
			if err := figures.writeTable(os.Stdout, one); err != nil {
				return err
			}
		}
	}
	if c.JSON {
		err = json.NewEncoder(os.Stdout).Encode(map[string]any{"hardware": hardware, "scale": s.scale, "repeats": s.repeats, "figures": all})
	}
	if i := slices.IndexFunc(all, func(f figure) bool { return f.Failure != "" }); i >= 0 {
		return fmt.Errorf("some figures are missing, first %s in %s: %s", all[i].What, all[i].Scenario, all[i].Failure)
	}
	return err
}
