package phone

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Prompt is a permission prompt as the owner sees it. Every text is protocol.Exact.
type Prompt struct {
	Session string `json:"session"`
	Tool    string `json:"tool"`
	Dir     string `json:"dir"`
	// Input is every field of the tool's input, whole and in its order. Whoever shows it must not cut it.
	Input []roster.Fact `json:"input"`
}

// readPrompt returns what can be shown of a prompt, and an error unless this phone may allow it.
func (p *Phone) readPrompt(q *roster.Request) (*Prompt, error) {
	asked, err := p.PromptOf(q)
	if err != nil {
		return nil, err
	}
	shown := &Prompt{Session: protocol.Exact(asked.Session), Tool: protocol.Exact(asked.Tool), Dir: protocol.Exact(asked.Dir), Input: []roster.Fact{}}
	if asked.Omitted > 0 {
		return shown, fault.New(fault.TooLarge, "its input, of %d bytes, cannot be shown whole", asked.Omitted).
			WithHint("answer it at the agent's terminal, or decline it")
	}
	if shown.Input, err = fieldsOf(asked.Input); err != nil {
		return nil, err
	}
	if p.Exposed {
		return shown, fault.New(fault.Refused, "this phone has no passphrase, so an agent could use it to allow its own prompts").
			WithHint("answer on another phone or at the agent's terminal, or run `airdress-agent phone passphrase`")
	}
	return shown, nil
}

// fieldsOf returns every field of a JSON object, also one whose name another has.
func fieldsOf(object string) ([]roster.Fact, error) {
	fields, decoder := []roster.Fact{}, json.NewDecoder(strings.NewReader(object))
	_, err := decoder.Token() // the brace
	for err == nil && decoder.More() {
		var name json.Token
		var value json.RawMessage
		if name, err = decoder.Token(); err == nil {
			err = decoder.Decode(&value)
		}
		if err == nil {
			fields = append(fields, roster.Fact{Name: protocol.Exact(fmt.Sprint(name)), Value: protocol.Exact(plainly(value))})
		}
	}
	return fields, err
}

// plainly returns a JSON string as its text, and any other value as JSON.
func plainly(value json.RawMessage) string {
	const deepestIndented = 64 // indenting makes a text grow with the square of its depth
	var text string
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	var indented bytes.Buffer
	if bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) <= deepestIndented && json.Indent(&indented, value, "", "  ") == nil {
		return indented.String()
	}
	return string(value)
}

func (p *Phone) describePrompt(q member.Request, shown *Request) {
	prompt, err := p.readPrompt(q.Request)
	shown.Prompt, shown.Asks = prompt, "to use a tool that this phone cannot name"
	if prompt != nil {
		shown.Asks = fmt.Sprintf("to use %s once, for the session %s", prompt.Tool, prompt.Session)
	}
	if err != nil {
		shown.Obstacle = err.Error()
	}
}

// answerPrompt allows only what readPrompt passes. Giving its own answer again changes nothing.
func (p *Phone) answerPrompt(ctx context.Context, q member.Request, allow bool) error {
	if q.State != protocol.Open {
		if q.Answer != nil && q.Answer.Phone == p.ID() && q.Answer.Allow == allow {
			return nil
		}
		return p.Closed(q)
	}
	if _, err := p.readPrompt(q.Request); allow && err != nil {
		return obstructed(q.Code, err)
	}
	err := p.AnswerPrompt(ctx, q.Request, allow)
	if fault.Is(err, fault.AnswerConflict) {
		if now, lookup := p.Request(ctx, q.Code); lookup == nil && now.State != protocol.Open {
			return p.Closed(now)
		}
	}
	return err
}

// Closed says what became of a request that is no longer open.
func (p *Phone) Closed(q member.Request) error {
	switch {
	case q.Kind != roster.Permission:
	case q.Answer != nil && q.Answer.Phone != p.ID():
		return fault.New(fault.AnswerConflict, "request %s was answered elsewhere: %q %s it", q.Code, p.Roster().Label(q.Answer.Phone), q.Answer.State())
	case q.State == protocol.Withdrawn:
		return fault.New(fault.AnswerConflict, "request %s was answered elsewhere, or its agent has stopped waiting", q.Code)
	}
	return roster.Closed(q.Code, q.State)
}

// obstructed is the refusal to approve a request that has an Obstacle.
func obstructed(code protocol.Code, obstacle error) error {
	why := fault.From(obstacle)
	return fault.New(why.Code, "request %s cannot be approved: %s", code, why.Message).WithHint("%s", why.Hint)
}
