package hook

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

// subagentWait is short because Claude Code shows a background subagent's prompt only once its hooks have ended.
const subagentWait = time.Minute

// toolUse is a tool's name and its whole input. Only the events about prompts decode it.
type toolUse struct {
	Name  string          `json:"tool_name"`
	Input json.RawMessage `json:"tool_input"`
}

func (c *Call) aboutPrompts() bool { return c.Event == Permission || c.Event == Answered }

// pointlessPrompt reports whether a prompt stays where it is: another editor would hold its own
// dialog back, a script would wait, and a question or a plan needs more of an answer than yes.
func (c *Call) pointlessPrompt() bool {
	return c.aboutPrompts() && (c.Harness != claudeCode || c.unattended) ||
		c.Event == Permission && (c.input.Name != "PermissionRequest" || slices.Contains([]string{"", "AskUserQuestion", "ExitPlanMode"}, c.use.Name))
}

// Asker names the agent, and its use of a tool if the event is about one. The prompt has no id, so the use is known by its content.
func (c *Call) Asker() ipc.Asker {
	asker := ipc.Asker{Agent: c.input.Session + "/" + c.input.Subagent}
	if c.use.Name != "" {
		var input any
		_ = json.Unmarshal(c.use.Input, &input) // without one, the name must do
		canonical, _ := json.Marshal([]any{c.use.Name, input})
		sum := sha256.Sum256(canonical)
		asker.Call = hex.EncodeToString(sum[:])
	}
	return asker
}

// Prompt returns what the phones are asked. An input that cannot go whole does not go at all.
func (c *Call) Prompt(wait time.Duration) ipc.AskPermission {
	if c.input.Subagent != "" {
		wait = min(wait, subagentWait)
	}
	ask := ipc.AskPermission{Asker: c.Asker(), Tool: c.use.Name, Dir: c.Dir(), Input: string(c.use.Input), WaitSeconds: wait.Seconds()}
	if len(ask.Input) > protocol.MaxPrompt || !utf8.ValidString(ask.Input) || !strings.HasPrefix(ask.Input, "{") {
		ask.Input, ask.Omitted = "", len(ask.Input)
	}
	return ask
}

// Decide returns what tells the editor of a phone's decision. Without one it is empty, and the editor's own prompt stands.
func Decide(decision ipc.Decision) string {
	decided := object{"behavior": decision}
	if decision == ipc.Deny {
		decided["message"] = "The owner declined this on their phone."
	} else if decision != ipc.Allow {
		return ""
	}
	encoded, _ := json.Marshal(object{"hookSpecificOutput": object{"hookEventName": "PermissionRequest", "decision": decided}}) // only strings
	return string(encoded)
}
