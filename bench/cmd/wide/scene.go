package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
)

// The ways to a tool.
const (
	viaSocket = "socket"
	viaCLI    = "cli"
	viaMCP    = "mcp"
)

const (
	topic    = "bench"
	bodySize = 256
	fillers  = 64
)

// scene is a scenario at one size.
type scene struct {
	*rig.Rig
	settings
	scenario string
	size     int
	figures  sheet
}

// note records a figure, unless err says why there is none.
func (s *scene) note(what, via, unit string, value float64, err error) {
	f := figure{Scenario: s.scenario, Size: s.size, What: what, Via: via, Absent: errors.Is(err, rig.ErrAbsent)}
	if err == nil {
		f.Value, f.Unit = &value, unit
	} else if !f.Absent {
		f.Failure = err.Error()
	}
	s.figures = append(s.figures, f)
	rig.Progress("%s %d: %s: %s", s.scenario, s.size, strings.TrimSpace(what+" "+via), strings.TrimSpace(f.String()+" "+f.Failure))
}

// stopwatch gathers the times of one kind of call, until one fails.
type stopwatch struct {
	times []time.Duration
	err   error
}

func (w *stopwatch) time(call func() error) {
	if w.err == nil {
		start := time.Now()
		w.err = call()
		w.times = append(w.times, time.Since(start))
	}
}

// noteMedian records what a stopwatch has gathered.
func (s *scene) noteMedian(what, via string, w *stopwatch) {
	var median time.Duration
	if w.err == nil {
		median = load.Median(w.times)
	}
	s.note(what, via, "ms", load.Millis(median), w.err)
}

// once times one call, and returns its error.
func (s *scene) once(what, via string, call func() error) error {
	var w stopwatch
	w.time(call)
	s.noteMedian(what, via, &w)
	return w.err
}

// command times commands by turns, so that one can undo another. Words in capitals stand for values.
func (s *scene) command(ctx context.Context, m *rig.Machine, values map[string]string, lines ...string) {
	watches := make([]stopwatch, len(lines))
	for range s.repeats {
		for i, line := range lines {
			watches[i].time(func() error { return runLine(ctx, m, line, values) })
		}
	}
	for i, line := range lines {
		s.noteMedian(line, viaCLI, &watches[i])
	}
}

func runLine(ctx context.Context, m *rig.Machine, line string, values map[string]string) error {
	words := strings.Fields(line)
	for i, word := range words {
		if value, ok := values[word]; ok {
			words[i] = value
		}
	}
	_, err := m.Output(ctx, words[0], words[1:]...)
	return err
}

// notePeaks records the peak memory of each running process.
func (s *scene) notePeaks(when string) {
	for _, p := range s.Running() {
		peak, err := p.PeakResident()
		s.note(fmt.Sprintf("%s, peak memory %s", p.Name, when), "", "MB", peak, err)
	}
}

// noteIdle records the CPU that each running process uses while nothing happens.
func (s *scene) noteIdle(ctx context.Context) error {
	pause := func(d time.Duration) error {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	if err := pause(s.rest() / 10); err != nil {
		return err
	}
	spent, err := s.Spent(func() error { return pause(s.rest()) })
	for _, p := range s.Running() {
		s.note(p.Name+", idle CPU", "", "ms a minute", load.Millis(spent[p.Name])/s.rest().Minutes(), err)
	}
	return nil
}

// fill makes the scene's size in writes, with many writers, and returns once ledger has them all.
func (s *scene) fill(ctx context.Context, ledger *load.Ledger, newWriter func() load.Write) error {
	rig.Progress("%s %d: writing the history", s.scenario, s.size)
	writes := make([]load.Write, fillers)
	for i := range writes {
		writes[i] = newWriter()
	}
	result, err := load.New(ledger, writes...).Flood(ctx, load.Times(s.size))
	if err == nil {
		s.note("writing the history", viaSocket, "a second", result.PerSecond(), nil)
	}
	return err
}

// fillTopic is fill with posts from one machine, which a session on another, or the same, receives.
func (s *scene) fillTopic(ctx context.Context, from, to *rig.Machine) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ledger := load.NewLedger(fillers, bodySize)
	if _, err := rig.Dial(ctx, to.Socket, "witness", topic, ledger.Arrived); err != nil {
		return err
	}
	session, err := rig.Dial(ctx, from.Socket, "filler", topic, nil)
	if err != nil {
		return err
	}
	return s.fill(ctx, ledger, func() load.Write { return session.Poster(topic) })
}

// restart times a host's start, alone and up to its first session's first answer.
func (s *scene) restart(ctx context.Context, m *rig.Machine) error {
	var ready, answering stopwatch
	for range s.repeats {
		m.Host.Stop()
		answering.time(func() error {
			if ready.time(func() error { return m.Serve(ctx) }); ready.err != nil {
				return ready.err
			}
			_, err := rig.Dial(ctx, m.Socket, "early", topic, nil)
			return err
		})
	}
	s.noteMedian("host start to ready", "", &ready)
	s.noteMedian("host start to a session on the bus", viaSocket, &answering)
	return answering.err
}
