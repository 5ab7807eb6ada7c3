package systest

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/hook"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

const (
	allowed = `{"hookSpecificOutput":{"decision":{"behavior":"allow"},"hookEventName":"PermissionRequest"}}` + "\n"
	denied  = `{"hookSpecificOutput":{"decision":{"behavior":"deny","message":"The owner declined this on their phone."},"hookEventName":"PermissionRequest"}}` + "\n"
)

// toolEvent is a hook's input as Claude Code's reference gives it.
func toolEvent(event, tool, input string) string {
	return `{"session_id":"s1","cwd":"/","permission_mode":"default","hook_event_name":"` + event + `","tool_name":"` + tool + `","tool_input":` + input + `}`
}

// prompt starts a permission hook, and returns once the phone lists what it asks.
func (h *hooked) prompt(tool, input string) (phone.Request, <-chan ending) {
	h.t.Helper()
	ended, before := make(chan ending, 1), len(Must(h.Net.Phone.OpenRequests(h.Net.Ctx()))(h.t))
	h.begin(ended, toolEvent("PermissionRequest", tool, input), h.words(hook.Permission)...)
	return h.Net.AwaitRequests(before + 1)[before], ended
}

func TestAPhoneAnswersEachPromptByItself(t *testing.T) {
	t.Parallel()
	n := New(t)
	h := hookedAt(t, n.Device("studio"), "claude-code")
	build, built := h.prompt("Bash", `{"command":"make quokka\u200b\r\nrm x","timeout":5}`)
	wipe, wiped := h.prompt("Bash", `{"command":"rm -r wombat"}`)
	Equal(t, string(Must(json.Marshal(build.Prompt))(t)),
		`{"session":"`+h.session+`","tool":"Bash","dir":"/","input":[{"name":"command","value":"make quokka⟨U+200B⟩⟨U+000D⟩\nrm x"},{"name":"timeout","value":"5"}]}`)
	Equal(t, n.OperatorHolds("quokka") || n.OperatorHolds("Bash"), false)

	Must(n.Phone.Decline(n.Ctx(), wipe.Code))(t)
	Equal(t, <-wiped, ending{stdout: denied})
	Refused(t, Failure(n.Phone.Approve(n.Ctx(), wipe.Code)), fault.AnswerConflict)
	Equal(t, len(built), 0)

	n.StopOperator()
	n.StartOperator()
	for range 2 {
		Must(n.Phone.Approve(n.Ctx(), build.Code))(t)
	}
	Equal(t, <-built, ending{stdout: allowed})
}

func TestWithoutAnAnswerTheTerminalsPromptStands(t *testing.T) {
	t.Parallel()
	n := New(t)
	h := hookedAt(t, n.Device("studio"), "claude-code")
	ask := func(input string, flags ...string) ending {
		return h.run(input, append(h.words(hook.Permission), flags...)...)
	}
	Equal(t, ask(toolEvent("PermissionRequest", "Bash", `{}`), "--wait", "0.2"), ending{})
	Equal(t, ask(toolEvent("PermissionRequest", "AskUserQuestion", `{}`)), ending{})
	Equal(t, ask(toolEvent("PreToolUse", "Bash", `{}`)), ending{})
	n.AwaitRequests(0)

	first, firstEnded := h.prompt("Bash", `{"command":"ls","description":"List"}`)
	_, secondEnded := h.prompt("Bash", `{"command":"pwd"}`)
	Equal(t, h.run(toolEvent("PostToolUse", "Bash", `{"description": "List", "command": "ls"}`), h.words(hook.Answered)...), ending{})
	Equal(t, <-firstEnded, ending{})
	says(t, Failure(n.Phone.Approve(n.Ctx(), first.Code)).Error(), "answered elsewhere")
	h.hook(hook.Answered, Args{"session_id": "another", "hook_event_name": "Stop"})
	n.AwaitRequests(1)
	h.hook(hook.Answered, Args{"session_id": "s1", "hook_event_name": "UserPromptSubmit"})
	Equal(t, <-secondEnded, ending{})

	late, lateEnded := h.prompt("Bash", `{"command":"date"}`)
	n.Advance(protocol.PromptLife + time.Second)
	says(t, Failure(n.Phone.Approve(n.Ctx(), late.Code)).Error(), "has expired")
	h.Stop()
	Equal(t, <-lateEnded, ending{})
}

func TestWhatAPhoneCannotShowWholeItCannotAllow(t *testing.T) {
	t.Parallel()
	n := New(t)
	h := hookedAt(t, n.Device("studio"), "claude-code")
	content := strings.Repeat("x", protocol.MaxPrompt-len(`{"content":""}`))
	largest, _ := h.prompt("Write", `{"content":"`+content+`"}`)
	Equal(t, largest.Prompt.Input[0].Value+largest.Obstacle, content)

	tooLarge, ended := h.prompt("Write", `{"content":"x`+content+`"}`)
	Equal(t, len(tooLarge.Prompt.Input), 0)
	says(t, tooLarge.Obstacle, "24577 bytes, cannot be shown")
	Refused(t, Failure(n.Phone.Approve(n.Ctx(), tooLarge.Code)), fault.TooLarge)
	Must(n.Phone.Decline(n.Ctx(), tooLarge.Code))(t)
	Equal(t, <-ended, ending{stdout: denied})
}

func TestAPromptEndsWithItsHook(t *testing.T) {
	t.Parallel()
	n := New(t)
	s := n.Device("studio").Editor("builder")
	failed := make(chan error, 1)
	go func() { failed <- Failure(Call(s, ipc.PermissionAsk, Args{"tool": "Bash", "input": "{}"})) }()
	n.AwaitRequests(1)
	s.Close()
	n.AwaitRequests(0)
	Equal(t, <-failed != nil, true)
}
