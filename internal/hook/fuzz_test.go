package hook_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/hook"
	. "github.com/airdress/airdress/internal/testnet"
)

// FuzzInput checks that any JSON is taken, that a BOM and CRLF change nothing, and that the answer is JSON.
func FuzzInput(f *testing.F) {
	f.Add(`{"hook_event_name":"PreToolUse","cwd":"/a","tool_input":{"file_path":"b"}}`)
	f.Add(`{"workspace_roots":["/a"],"tool_input":{"command":"*** Update File: a b\r\n*** Move to: c"}}`)
	f.Add(`{"tool_input":{"command":["ls"]}}`)
	f.Add("{")
	f.Fuzz(func(t *testing.T, input string) {
		read := func(text string) (*hook.Call, error) {
			return hook.Read(hook.Context, "", strings.NewReader(text), func(string) string { return "" })
		}
		call, err := read(input)
		if !json.Valid([]byte(input)) {
			return
		}
		Check(t, err)
		saved := Must(read("\uFEFF" + input + "\r\n"))(t)
		Same(t, saved.Paths(), call.Paths()...)
		Equal(t, saved.Dir(), call.Dir())
		Equal(t, slices.Contains(call.Paths(), ""), false)
		Equal(t, json.Valid([]byte(call.Output(input))), true)

		ask := Must(hook.Read(hook.Permission, "", strings.NewReader(input), func(string) string { return "" }))(t).Prompt(time.Minute)
		Equal(t, ask.Input == "" || ask.Omitted == 0 && json.Valid([]byte(ask.Input)) && strings.Contains(input, ask.Input), true)
	})
}
