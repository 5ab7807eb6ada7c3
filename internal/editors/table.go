// Package editors connects coding agents' editors to airdress: it adds the MCP
// server and the hooks to their settings, removes them, and reports on them.
package editors

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/airdress/airdress/internal/fault"
)

// serverName is the key of the server's entry.
const serverName = "airdress"

// The events of `airdress hook`.
const (
	eventContext = "context"
	eventStop    = "stop"
	eventIdle    = "idle"
	eventEdit    = "edit"
)

const (
	hookTimeout = 30 * time.Second
	// IdleTimeout is how long Claude Code lets `airdress hook idle` wait.
	IdleTimeout = 7 * 24 * time.Hour
)

// User is the account whose editors are looked for.
type User struct {
	Home, OS string
	Getenv   func(string) string
	LookPath func(string) (string, error)
}

// CurrentUser returns the account as this process sees it.
func CurrentUser() (User, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return User{}, fault.New(fault.Usage, "no editor's settings can be found without HOME").WithHint("set HOME")
	}
	return User{Home: home, OS: runtime.GOOS, Getenv: os.Getenv, LookPath: exec.LookPath}, nil
}

// folder returns the folder that a variable names, or else the usual one within the home folder.
func (u User) folder(variable, usual string) string {
	return cmp.Or(u.Getenv(variable), filepath.Join(u.Home, usual))
}

// editor says where one editor keeps its settings, and in what shape.
type editor struct {
	name string
	// The editor is installed if its folder exists or one of its programs is on PATH.
	folder   string
	programs []string

	// The server's entry is in one of serverFiles, under one of serverKeys. A
	// new one goes under the first key, in the first file that exists or else the last.
	serverFiles []string
	serverKeys  [][]string
	serverType  string
	// oneList is set if "command" holds the program and its arguments.
	oneList bool

	hooksFile string
	hooks     []hook
	// flatHooks is set if an event lists hooks, and not groups of them.
	flatHooks bool
	// plainJSON is set if the editor ignores a hooksFile with comments or trailing commas,
	// and unmarked if it ignores one with a byte-order mark.
	plainJSON, unmarked bool
	// timeUnit is that of a hook's timeout.
	timeUnit time.Duration
	// pluginKey names the setting in hooksFile that lists the plugins in use.
	pluginKey string
	// next is what the user has to do after a change.
	next string
}

// hook runs `airdress hook event` on one of an editor's events, for the tools that match.
type hook struct{ on, event, matcher string }

func (u User) editors() []*editor {
	config := u.folder("XDG_CONFIG_HOME", ".config")
	claude := u.folder("CLAUDE_CONFIG_DIR", ".claude")
	cursor := filepath.Join(u.Home, ".cursor")
	vscode := filepath.Join(config, "Code", "User")
	if u.OS == "darwin" {
		vscode = filepath.Join(u.Home, "Library", "Application Support", "Code", "User")
	}
	codex := u.folder("CODEX_HOME", ".codex")
	gemini := filepath.Join(u.folder("GEMINI_CLI_HOME", ""), ".gemini")
	opencode := filepath.Join(config, "opencode")
	usualKey := [][]string{{"mcpServers"}}

	return []*editor{{
		name: "claude-code", folder: claude, programs: []string{"claude"},
		serverFiles: []string{filepath.Join(u.folder("CLAUDE_CONFIG_DIR", ""), ".claude.json")}, serverKeys: usualKey, serverType: "stdio",
		hooksFile: filepath.Join(claude, "settings.json"), timeUnit: time.Second, plainJSON: true, pluginKey: "enabledPlugins",
		hooks: []hook{
			{"SessionStart", eventContext, ""}, {"SessionStart", eventIdle, ""}, {"UserPromptSubmit", eventContext, ""},
			{"PreToolUse", eventEdit, "Edit|Write|MultiEdit|NotebookEdit"}, {"PostToolUse", eventContext, ""},
			{"Stop", eventStop, ""}, {"Stop", eventIdle, ""},
		},
		next: "Start Claude Code again.",
	}, {
		name: "cursor", folder: cursor, programs: []string{"cursor", "cursor-agent"},
		serverFiles: []string{filepath.Join(cursor, "mcp.json")}, serverKeys: usualKey, serverType: "stdio",
		hooksFile: filepath.Join(cursor, "hooks.json"), timeUnit: time.Second, flatHooks: true,
		hooks: []hook{
			{"sessionStart", eventContext, ""}, {"preToolUse", eventEdit, "Write|Delete"}, {"postToolUse", eventContext, ""}, {"stop", eventStop, ""},
		},
		next: "Start Cursor again.",
	}, {
		name: "vscode", folder: vscode, programs: []string{"code"},
		serverFiles: []string{filepath.Join(vscode, "mcp.json")}, serverKeys: [][]string{{"servers"}}, serverType: "stdio",
		next: "In VS Code, run \"MCP: List Servers\" and start airdress.",
	}, {
		name: "codex", folder: codex, programs: []string{"codex"},
		serverFiles: []string{filepath.Join(codex, "config.toml")}, serverKeys: [][]string{{"mcp_servers"}},
		hooksFile: filepath.Join(codex, "hooks.json"), timeUnit: time.Second, plainJSON: true, unmarked: true,
		hooks: []hook{
			{"SessionStart", eventContext, ""}, {"UserPromptSubmit", eventContext, ""},
			{"PreToolUse", eventEdit, "apply_patch"}, {"PostToolUse", eventContext, ""}, {"Stop", eventStop, ""},
		},
		next: "Start Codex again, type /hooks and trust airdress's hooks: it skips them until you do.",
	}, {
		name: "gemini", folder: gemini, programs: []string{"gemini"},
		serverFiles: []string{filepath.Join(gemini, "settings.json")}, serverKeys: usualKey,
		hooksFile: filepath.Join(gemini, "settings.json"), timeUnit: time.Millisecond,
		hooks: []hook{
			{"SessionStart", eventContext, ""}, {"BeforeAgent", eventContext, ""},
			{"BeforeTool", eventEdit, "^(write_file|replace)$"}, {"AfterTool", eventContext, ""}, {"AfterAgent", eventStop, ""},
		},
		next: "Start Gemini CLI again, in a folder that it trusts.",
	}, {
		name: "opencode", folder: opencode, programs: []string{"opencode"},
		serverFiles: []string{filepath.Join(opencode, "opencode.jsonc"), filepath.Join(opencode, "opencode.json")},
		serverKeys:  [][]string{{"mcp"}, {"mcp", "servers"}}, serverType: "local", oneList: true,
		next: "Start OpenCode again.",
	}}
}

// Names lists the editors that can be set up.
func Names() []string {
	var names []string
	for _, e := range (User{Getenv: func(string) string { return "" }}).editors() {
		names = append(names, e.name)
	}
	return names
}

// installed returns the editors that the user has.
func (u User) installed() []*editor {
	return slices.DeleteFunc(u.editors(), func(e *editor) bool {
		return !slices.ContainsFunc(e.programs, u.canRun) && !exists(e.folder) && !slices.ContainsFunc(e.serverFiles, exists)
	})
}

// named returns the editors with these names, whether or not they seem installed.
func (u User) named(names []string) ([]*editor, error) {
	for _, name := range names {
		if !slices.Contains(Names(), name) {
			return nil, fault.New(fault.Usage, "there is no editor called %q to set up", name).
				WithHint("name one of %s, or git or prompts", strings.Join(Names(), ", "))
		}
	}
	return slices.DeleteFunc(u.editors(), func(e *editor) bool { return !slices.Contains(names, e.name) }), nil
}

func (u User) canRun(program string) bool {
	_, err := u.LookPath(program)
	return err == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
