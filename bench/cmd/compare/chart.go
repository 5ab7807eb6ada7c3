package main

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/airdress/airdress/bench/internal/rig"
)

var headlineRows = []string{"posts", "cas", "claims", "latency"}

var chartLabels = map[string]string{
	airdress: "airdress", airdressMCP: "airdress through MCP", jetStream: "NATS JetStream",
	onPostgres: "airdress, PostgreSQL", onReplicas: "airdress, two replicas",
	unsynced: "JetStream, no fsync", redis: "Redis", etcd: "etcd",
}

// chart draws the headline rows as bars from zero, each row to a scale of its own.
func (r report) chart() []byte {
	const width, margin, barsLeft, longestBar, line = 720, 16, 170, 470.0, 22
	var body bytes.Buffer
	y := margin
	text := func(x float64, style, words string) {
		fmt.Fprintf(&body, `<text x="%.0f" y="%d" %s>%s</text>`+"\n", x, y+13, style, html.EscapeString(words))
	}
	for _, m := range r.rows {
		most := 0.0
		for _, c := range m.cells {
			most = max(most, c.Median)
		}
		if most == 0 || !slices.Contains(headlineRows, m.name) {
			continue
		}
		heading := fmt.Sprintf("%s, %s, %d writers (more is better)", m.title, m.unit, r.setup.Writers)
		if m.unit == millis {
			heading = m.title + ", in ms (less is better)"
		}
		text(margin, `font-weight="bold"`, heading)
		for _, c := range m.cells {
			if c.Absent {
				continue
			}
			y += line
			colour, length := "#9aa4af", longestBar*c.Median/most
			if strings.HasPrefix(c.contender, airdress) {
				colour = "#0b62d6"
			}
			text(barsLeft-8, `text-anchor="end"`, chartLabels[c.contender])
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`+"\n", barsLeft, y, length, colour)
			text(barsLeft+length+6, "", rig.Number(c.Median))
		}
		y += line + margin
	}
	text(margin, `font-size="11"`, fmt.Sprintf("Medians of %d rounds. %s", r.setup.Rounds, r.setup.Hardware))
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>airdress and its peers</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, width, y+line+margin, body.Bytes())
}
