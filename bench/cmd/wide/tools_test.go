package main

import (
	"context"
	"errors"
	"testing"

	"github.com/airdress/airdress/bench/internal/rig"
)

func TestAStepIsTimedOnlyIfItWorks(t *testing.T) {
	offered := rig.Catalogue{"bus_post": {"topic": rig.Fields{}}}
	session := func(context.Context, string, []byte) ([]byte, error) { return []byte(`{"seq": 7}`), nil }
	for name, c := range map[string]struct {
		step           step
		absent, failed bool
	}{
		"working":          {step: step{"bus_post", "", fixed(rig.Fields{"topic": topic}), `"seq":7`}},
		"wrong result":     {step: step{"bus_post", "", fixed(rig.Fields{"topic": topic}), `"seq":8`}, failed: true},
		"unknown tool":     {step: step{"bus_wait", "", fixed(nil), ""}, absent: true},
		"unknown argument": {step: step{"bus_post", "", fixed(rig.Fields{"to_session": "x"}), ""}, absent: true},
	} {
		var w stopwatch
		var s scene
		c.step.time(&w, offered, &stage{ctx: t.Context(), own: session})
		s.noteMedian(name, viaSocket, &w)
		f := s.figures[0]
		if f.Absent != c.absent || (f.Failure != "") != c.failed || (f.Value != nil) == (c.absent || c.failed) {
			t.Errorf("%s gave %#v", name, f)
		}
	}
}

func TestAFailedPreparationIsNotTimed(t *testing.T) {
	refused := errors.New("refused")
	var w stopwatch
	step{tool: "bus_ack", prepare: func(s *stage) rig.Fields { return s.do(s.other, "bus_post", nil) }}.time(&w, rig.Catalogue{"bus_ack": nil},
		&stage{ctx: t.Context(), other: func(context.Context, string, []byte) ([]byte, error) { return nil, refused }})
	if !errors.Is(w.err, refused) || len(w.times) > 0 {
		t.Errorf("got %+v", w)
	}
}
