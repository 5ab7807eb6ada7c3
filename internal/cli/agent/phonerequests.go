package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/roster"
)

func requests(ctx context.Context, r *shell.Run, p *phone.Phone) error {
	open, err := p.OpenRequests(ctx)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, q := range open {
		rows = append(rows, []string{q.Code.String(), string(q.Kind), q.Label, q.Harness, q.Asks})
	}
	err = r.Table(map[string]any{"requests": open}, "No request is waiting.", []string{"CODE", "KIND", "DEVICE", "HARNESS", "ASKS"}, rows)
	for _, q := range open {
		if text := particulars(q); err == nil && !r.JSON && text != "" {
			err = r.Print(nil, "\n%s, from %q:%s", q.Code, q.Label, text)
		}
	}
	return err
}

// particulars returns all that a request encloses, on lines that each start with a newline.
func particulars(q phone.Request) string {
	text := factLines(q.Profile.Facts())
	if q.Prompt != nil {
		text = factLines([]roster.Fact{{Name: "tool", Value: q.Prompt.Tool}, {Name: "in", Value: q.Prompt.Dir}})
		if len(q.Prompt.Input) > 0 {
			text += "\n  Its whole input:" + factLines(q.Prompt.Input)
		}
	}
	if q.Contact != nil {
		text = factLines(contactFacts(q.Contact))
	}
	if q.AIRC != nil && q.AIRC.Note != "" {
		text = factLines([]roster.Fact{{Name: "the guest says", Value: q.AIRC.Note}})
	}
	if q.Remark != "" {
		text += "\n  " + shell.OneLine(q.Remark)
	}
	if q.Obstacle != "" {
		text += "\n  It cannot be approved here: " + shell.OneLine(q.Obstacle) + "."
	}
	return text
}

// factLines puts a bar before each line of what an agent wrote, and two before each further line of
// one value, so that none can pass for ours or for another value's. It measures a long value, whose start may scroll away.
func factLines(facts []roster.Fact) string {
	const short = 200
	var text strings.Builder
	for _, f := range facts {
		if strings.Contains(f.Value, "\n") || len(f.Value) > short {
			fmt.Fprintf(&text, "\n  | %s:%s\n  | (%d characters)", shell.OneLine(f.Name), strings.ReplaceAll("\n"+f.Value, "\n", "\n  |   | "), utf8.RuneCountInString(f.Value))
		} else {
			fmt.Fprintf(&text, "\n  | %s: %s", shell.OneLine(f.Name), f.Value)
		}
	}
	return text.String()
}

// announcement is how `phone watch` shows a new request.
func announcement(q phone.Request) string {
	asks, more := fmt.Sprintf("%q asks %s.", q.Label, q.Asks), " "
	if text := particulars(q); text != "" {
		more = text + "\n"
	}
	switch {
	case q.Obstacle != "":
		return fmt.Sprintf("%s%sTo refuse it: /decline %s", asks, more, q.Code)
	case q.Kind == roster.Contact, q.Kind == roster.AIRCConsent:
		return fmt.Sprintf("%s%sIf so: /approve %s", asks, more, q.Code)
	case q.Kind == roster.Permission:
		return fmt.Sprintf("%s%sTo allow just that: /approve %s", asks, more, q.Code)
	}
	return fmt.Sprintf("%s%sIf that machine shows the same code: /approve %s", asks, more, q.Code)
}

// requestFields returns a request as `phone requests` gives it in JSON, for an event.
func requestFields(q phone.Request) (fields map[string]any) {
	encoded, _ := json.Marshal(q) // plain values
	_ = json.Unmarshal(encoded, &fields)
	return fields
}
