package editors

import (
	"slices"
	"time"

	"github.com/airdress/airdress/internal/protocol"
)

// Prompts is the name that sends Claude Code's permission prompts to the phones too. It is never implied.
const Prompts = "prompts"

const (
	promptingEditor = "claude-code"

	eventPermission = "permission"
	eventAnswered   = "answered"

	// permissionTimeout lets the hook end by itself.
	permissionTimeout = protocol.PromptLife + time.Minute
)

// promptHooks returns the hook that asks, and those that notice an answer at the terminal, of which the first hears nothing.
func promptHooks() []hook {
	return []hook{
		{"PermissionRequest", eventPermission, ""}, {"PostToolUse", eventAnswered, ""}, {"PostToolUseFailure", eventAnswered, ""},
		{"UserPromptSubmit", eventAnswered, ""}, {"Stop", eventAnswered, ""}, {"SessionEnd", eventAnswered, ""},
	}
}

func (w wired) forPrompts() bool { return w.event == eventPermission || w.event == eventAnswered }

// promptsIn reports whether a request concerns an editor's prompts, and whether it names nothing else of that editor.
func (r Request) promptsIn(e *editor) (named, alone bool) {
	named = e.name == promptingEditor && slices.Contains(r.Names, Prompts)
	return named, named && !slices.Contains(r.Names, e.name)
}

const promptsNote = "Any of your phones can then allow what Claude Code asks for. " +
	"Pair no browser of this account as a phone, because your agents can read its keys."
