// Package hook reads what each editor tells a hook, and writes what each wants to hear back.
package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// The events.
const (
	// Context adds unread mail to the model's context.
	Context = "context"
	// Stop keeps an agent going that has mail which concerns it.
	Stop = "stop"
	// Idle waits for such mail, and wakes the agent.
	Idle = "idle"
	// Edit refuses an edit to a path that another session has claimed.
	Edit = "edit"
	// Permission asks the phones what the editor asks at its terminal.
	Permission = "permission"
	// Answered takes off the phones what was answered there.
	Answered = "answered"
)

const (
	// MaxText is a little below what Claude Code takes from a hook.
	MaxText = 9500
	// maxInput allows for a whole file in an edit's input.
	maxInput = 256 << 20

	claudeCode = "claude-code"
	cursor     = "cursor"
	gemini     = "gemini"
)

// Call is one call of a hook.
type Call struct {
	Event      string
	Harness    string
	unattended bool
	use        toolUse
	input      struct {
		Name           string   `json:"hook_event_name"`
		Cwd            string   `json:"cwd"`
		WorkspaceRoots []string `json:"workspace_roots"`
		CursorVersion  string   `json:"cursor_version"`
		Session        string   `json:"session_id"`
		Subagent       string   `json:"agent_id"`
		Status         string   `json:"status"`
		Tool           tool     `json:"tool_input"`
	}
}

// tool is the part of a tool's input that names files. Other tools give those fields other types.
type tool struct {
	FilePath     string `json:"file_path"`
	NotebookPath string `json:"notebook_path"`
	Patch        string `json:"command"`
}

// Read reads a call. input may be nil or empty.
func Read(event, harness string, input io.Reader, getenv func(string) string) (*Call, error) {
	c := &Call{Event: event, Harness: cmp.Or(harness, claudeCode), unattended: getenv("CLAUDE_CODE_SESSION_ATTENDED") == "0"}
	if !slices.Contains([]string{Context, Stop, Idle, Edit, Permission, Answered}, event) {
		return nil, fault.New(fault.Usage, "%q is not one of context, stop, idle, edit, permission and answered", event).WithHint("run `airdress setup` again")
	}
	if input == nil {
		return c, nil
	}
	encoded, err := io.ReadAll(io.LimitReader(input, maxInput))
	if encoded = bytes.TrimSpace(bytes.TrimPrefix(encoded, []byte("\uFEFF"))); err != nil || len(encoded) == 0 {
		return c, err
	}
	if err := json.Unmarshal(encoded, &c.input); err != nil && !json.Valid(encoded) {
		return nil, fault.New(fault.Invalid, "the editor's input is not JSON: %v", err).WithHint("run this only as an editor's hook")
	}
	if c.aboutPrompts() && json.Unmarshal(encoded, &c.use) != nil {
		c.use = toolUse{} // nothing is asked about what was not understood
	}
	return c, nil
}

// Pointless reports whether the call must do nothing: Cursor runs Claude Code's hooks
// beside its own, a script would wait for an idle hook, a subagent would keep the mail
// from the agent that it is for, and a person may stop an agent.
func (c *Call) Pointless() bool {
	return c.Harness != cursor && c.input.CursorVersion != "" || c.Event == Idle && c.unattended ||
		c.Event == Context && c.input.Subagent != "" || c.pointlessPrompt() ||
		c.Event == Stop && c.Harness == cursor && cmp.Or(c.input.Status, "completed") != "completed"
}

// TakesMail reports whether the call shows a session's mail, and so is of no use without a session.
func (c *Call) TakesMail() bool { return c.Event != Edit && !c.aboutPrompts() }

// Starting reports whether the model has a new context, in which it has seen no mail.
func (c *Call) Starting() bool { return strings.EqualFold(c.input.Name, "SessionStart") }

// Thread returns the editor's own id for the agent's session, if it says.
func (c *Call) Thread() string { return c.input.Session }

// Dir returns the editor's working folder, if it says.
func (c *Call) Dir() string {
	return cmp.Or(append([]string{c.input.Cwd}, c.input.WorkspaceRoots...)...)
}

// patchPath matches the lines of Codex's patches that name a file.
var patchPath = protocol.Pattern(`(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): +(.+?)\s*$`)

// Paths returns the files that an edit would change.
func (c *Call) Paths() []string {
	paths := []string{c.input.Tool.FilePath, c.input.Tool.NotebookPath}
	for _, match := range patchPath().FindAllStringSubmatch(c.input.Tool.Patch, -1) {
		paths = append(paths, match[1])
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

type object = map[string]any

// Output returns what tells the editor of a text: as context, as a reason to go on, or as a refusal. No text needs none.
func (c *Call) Output(text string) string {
	var output object
	switch event := c.Event; {
	case text == "":
		return ""
	case c.Harness == cursor:
		output = map[string]object{
			Context: {"additional_context": text}, Stop: {"followup_message": text},
			Edit: {"permission": "deny", "user_message": text, "agent_message": text},
		}[event]
	case event == Context:
		output = object{"hookSpecificOutput": object{"hookEventName": cmp.Or(c.input.Name, "UserPromptSubmit"), "additionalContext": text}}
	case c.Harness == gemini:
		output = object{"decision": "deny", "reason": text}
	case event == Stop:
		output = object{"decision": "block", "reason": text}
	default:
		output = object{"hookSpecificOutput": object{"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": text}}
	}
	encoded, _ := json.Marshal(output) // only strings
	return string(encoded)
}
