package main

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/airdress/airdress/bench/internal/rig"
)

func TestFromRoundsToReport(t *testing.T) {
	script := map[string][]float64{airdress: {900, 100, 800}, jetStream: {200, 5000, 100}}
	var turns []string
	posts := rows[0]
	posts.round = func(_ context.Context, _ *bench, c *cell) (sample, error) {
		if turns = append(turns, c.contender); c.contender == redis {
			return sample{}, rig.ErrAbsent
		}
		return sample{value: script[c.contender][len(c.Rounds)]}, nil
	}
	m, err := (&bench{rounds: 3, contenders: []string{airdress, jetStream, redis}}).measure(t.Context(), posts)
	if want := []string{airdress, jetStream, redis, jetStream, airdress, airdress, jetStream}; err != nil || !slices.Equal(turns, want) {
		t.Fatalf("the turns were %v, not %v: %v", turns, want, err)
	}

	r := report{rows: []measured{m}}
	var line, table bytes.Buffer
	var figures map[string]any
	if err := errors.Join(r.writeJSON(&line), json.Unmarshal(line.Bytes(), &figures), r.writeTable(&table)); err != nil {
		t.Fatal(err)
	}
	if figures["posts_vs_jetstream"] != 4.0 || figures["posts_vs_redis"] != nil || bytes.Count(line.Bytes(), []byte("\n")) != 1 {
		t.Errorf("the JSON is %s", &line)
	}
	if text := strings.Join(strings.Fields(table.String()), " "); !strings.Contains(text, "jetstream 200 100 to 5000 redis absent") {
		t.Errorf("the table is %s", &table)
	}
	var chart struct {
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal(r.chart(), &chart); err != nil || len(chart.Rects) != 3 || chart.Rects[1].Width != "470.0" || chart.Rects[2].Width != "117.5" {
		t.Errorf("the chart's bars are %v: %v", chart.Rects, err)
	}
}

func TestAFailedRoundEndsTheRun(t *testing.T) {
	lost := errors.New("a write was lost")
	failing := row{contenders: stores, round: func(context.Context, *bench, *cell) (sample, error) { return sample{value: 1}, lost }}
	if _, err := (&bench{rounds: 1, contenders: stores}).measure(t.Context(), failing); !errors.Is(err, lost) {
		t.Errorf("got %v", err)
	}
}

func TestEveryRatioHasItsRow(t *testing.T) {
	for _, q := range ratios {
		if !slices.ContainsFunc(rows, func(r row) bool {
			return r.name == q.row && slices.Contains(r.contenders, q.of) && (q.over == "" || slices.Contains(r.contenders, q.over))
		}) {
			t.Errorf("no row gives %s", q.name)
		}
	}
}
