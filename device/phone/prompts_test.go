package phone

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// FuzzPromptInput checks that whatever a JSON parser finds in a prompt's input, the owner is shown.
func FuzzPromptInput(f *testing.F) {
	f.Add(`{"command":"ls","command":"rm -r \u202e.","timeout":5}`)
	f.Add(`{"edits":[{"old":"}","new":null}],"":""}`)
	f.Add(`{}`)
	f.Fuzz(func(t *testing.T, input string) {
		var parsed map[string]json.RawMessage
		if (&roster.Prompt{Session: "api", Tool: "Bash", Input: input}).Check() != nil || json.Unmarshal([]byte(input), &parsed) != nil {
			return
		}
		shown, err := fieldsOf(input)
		if err != nil {
			t.Fatal(err)
		}
		for name, value := range parsed {
			if !slices.Contains(shown, roster.Fact{Name: protocol.Exact(name), Value: protocol.Exact(plainly(value))}) {
				t.Fatalf("%q is not among %q", name, shown)
			}
		}
	})
}
