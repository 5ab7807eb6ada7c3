package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/airdress/airdress/bench/internal/rig"
)

// step is one use of a tool.
type step struct {
	tool, variant string
	// prepare does what must come first, untimed, and returns the arguments.
	prepare func(*stage) rig.Fields
	// shows is text that the result must hold.
	shows string
}

func fixed(arguments rig.Fields) func(*stage) rig.Fields {
	return func(*stage) rig.Fields { return arguments }
}

// stage is the sessions that a step prepares with.
type stage struct {
	ctx context.Context
	// own is the session that is timed, and other is one on another device.
	own, other rig.Session
	// fresh is a name that no earlier call has used.
	fresh string
	err   error
}

// do runs a tool, unless an earlier one has failed.
func (s *stage) do(session rig.Session, tool string, arguments rig.Fields) (result rig.Fields) {
	if s.err == nil {
		s.err = session.Call(s.ctx, tool, arguments, &result)
	}
	return result
}

// The ways to each family of tools. Each way is also its session's name. The chat tools have no commands.
var (
	busWays  = []string{viaSocket, viaCLI, viaMCP}
	chatWays = []string{viaSocket, viaMCP}
)

const otherSession = "other"

// commandSession runs each tool as `airdress bus VERB`.
func commandSession(m *rig.Machine) rig.Session {
	dashed := strings.NewReplacer("_", "-").Replace
	return func(ctx context.Context, tool string, arguments []byte) ([]byte, error) {
		var given map[string]json.RawMessage
		if err := json.Unmarshal(arguments, &given); err != nil {
			return nil, err
		}
		words := []string{"bus", dashed(strings.TrimPrefix(tool, "bus_")), "--session-name", viaCLI, "--bus-topics", topic}
		for name, value := range given {
			text := string(value)
			_ = json.Unmarshal(value, &text) // a string goes without its quotes, and any other value as it is
			words = append(words, "--"+dashed(name), text)
		}
		return m.Output(ctx, rig.CLI, words...)
	}
}

// timeTools times each step through some of the ways, on the pair's writer.
func (s *scene) timeTools(ctx context.Context, pair rig.Pair, ways []string, steps []step) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	other, err := rig.Dial(ctx, pair.Reader.Socket, otherSession, topic, nil)
	if err != nil {
		return err
	}
	socket, err := rig.Dial(ctx, pair.Writer.Socket, viaSocket, topic, nil)
	if err != nil {
		return err
	}
	editor, err := pair.Writer.Editor(ctx, viaMCP, topic, nil)
	if err != nil {
		return err
	}
	defer editor.Stop()
	offered, err := editor.Tools(ctx)
	if err != nil {
		return err
	}
	sessions := map[string]rig.Session{viaSocket: socket, viaCLI: commandSession(pair.Writer), viaMCP: editor.Call}
	for i, one := range steps {
		for _, way := range ways {
			var w stopwatch
			for repeat := 0; repeat < s.repeats && w.err == nil; repeat++ {
				ctx, cancel := context.WithTimeout(ctx, rig.Patience)
				one.time(&w, offered, &stage{ctx: ctx, own: sessions[way], other: other, fresh: fmt.Sprintf("%s-%d-%d", way, i, repeat)})
				cancel()
			}
			s.noteMedian(strings.TrimSpace(one.tool+" "+one.variant), way, &w)
		}
	}
	return nil
}

// time makes one call. A tool is absent if the catalogue lacks it, or one of the step's arguments.
func (one step) time(w *stopwatch, offered rig.Catalogue, on *stage) {
	takes, known := offered[one.tool]
	if !known {
		w.err = rig.ErrAbsent
		return
	}
	arguments := one.prepare(on)
	w.err = on.err
	for name := range arguments {
		if takes[name] == nil {
			w.err = rig.ErrAbsent
		}
	}
	one.call(w, on, arguments)
}

// call times the call itself, and checks its result.
func (one step) call(w *stopwatch, on *stage, arguments rig.Fields) {
	var result json.RawMessage
	w.time(func() error { return on.own.Call(on.ctx, one.tool, arguments, &result) })
	var compact bytes.Buffer
	if w.err == nil && (json.Compact(&compact, result) != nil || !strings.Contains(compact.String(), one.shows)) {
		w.err = fmt.Errorf("the result lacks %s: %.200s", one.shows, result)
	}
}
