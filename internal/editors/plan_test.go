package editors

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
)

// lived are settings as people keep them.
var lived = map[string]string{
	".claude.json":          "{\n  \"userID\": 12345678901234567890,\n  \"mcpServers\": {\n    \"x\": {\"command\": \"\\u00e9\"}\n  }\n}",
	".claude/settings.json": "{\n    \"hooks\": {\n        \"Stop\": [\n            {\"hooks\": [{\"type\": \"command\", \"command\": \"other hook stop --harness claude-code\"}]}\n        ]\n    }\n}\n",
	".cursor/mcp.json":      `{"mcpServers":{"x":{"url":"https://example.com//x"}}}`,
	".cursor/hooks.json":    "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [{ \"command\": \"./mine.sh\" }]\n  }\n}\n",
	".gemini/settings.json": "// mine\n{\n  \"ui\": {} /* a */ // b\n}\n// end",
	".codex/config.toml":    "model = 'x' # mine\nnote = '''\n[mcp_servers.airdress]\n'''\n\n[mcp_servers.x]\ncommand = \"x\"\n",

	".config/Code/User/mcp.json":      "{\n\t\"servers\": {\n\t\t// none yet\n\t},\n\t\"inputs\": [],\n}\n",
	".config/opencode/opencode.jsonc": "{\n  \"mcp\": {\n    \"x\": {\"type\": \"local\"}, // mine\n  },\n}\n",
}

func TestAddRepeatRemove(t *testing.T) {
	t.Parallel()
	windows := map[string]string{}
	for name, text := range lived {
		windows[name] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	for kind, files := range map[string]map[string]string{"none": {}, "lived": lived, "windows": windows} {
		h := newHome(t, files)
		h.write("bin/airdress", "")
		request := Request{Target: Target{Binary: h.path("bin/airdress"), Airdress: "it's"}, Names: Names()}
		before := h.files()
		if Must(h.Plan(request))(t); !maps.Equal(h.files(), before) {
			t.Fatalf("%s: planning changed files", kind)
		}
		h.apply(request)
		findings := h.Inspect(request.Binary)
		if len(findings) != 10 || slices.ContainsFunc(findings, func(f Finding) bool { return f.Problem != "" }) {
			t.Errorf("%s: %+v", kind, findings)
		}
		if again := h.apply(request); len(again.Changes) > 0 {
			t.Errorf("%s: a repeat changes %+v", kind, again.Changes)
		}
		if h.apply(removing()); !maps.Equal(h.files(), before) {
			t.Errorf("%s: after removal\n%q\nwas\n%q", kind, h.files(), before)
		}
	}
}

func TestWhatIsWritten(t *testing.T) {
	t.Parallel()
	h := newHome(t, lived)
	h.apply(adding())
	h.want(".config/Code/User/mcp.json", `{
	"servers": {
		// none yet
		"airdress": {
			"type": "stdio",
			"command": "/opt/airdress",
			"args": [
				"mcp",
				"serve",
				"--bus",
				"true",
				"--harness",
				"vscode"
			]
		}
	},
	"inputs": [],
}
`)
	h.want(".codex/config.toml", lived[".codex/config.toml"]+`
[mcp_servers.airdress]
command = "/opt/airdress"
args = ["mcp", "serve", "--bus", "true", "--harness", "codex"]
`)
	for _, c := range [][2]string{
		{".config/opencode/opencode.jsonc", `//mine"airdress":{"type":"local","command":["/opt/airdress","mcp","serve","--bus","true","--harness","opencode"]},}`},
		{".cursor/hooks.json", `"preToolUse":[{"matcher":"Write|Delete","type":"command","command":"/opt/airdresshookedit--harnesscursor","timeout":30}]`},
		{".gemini/settings.json", `"AfterAgent":[{"hooks":[{"type":"command","command":"/opt/airdresshookstop--harnessgemini","timeout":30000}]}]`},
	} {
		if got := strings.Join(strings.Fields(h.read(c[0])), ""); !strings.Contains(got, c[1]) {
			t.Errorf("%s is %s", c[0], got)
		}
	}
}

func TestTheUsersOwnChangesSurvive(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ editor, file, text string }{
		{"cursor", ".cursor/mcp.json", `{"mcpServers":{"airdress":{"env":{"A":"b"},"command":"BIN","args":["-A","NAME","mcp","serve", /* quiet */ "--bus=false","--harness","mine"]}}}`},
		{"opencode", ".config/opencode/opencode.json", `{"mcp":{"servers":{"airdress":{"command":["BIN","mcp","serve","--bus","--harness=x","--airdress=NAME"],"environment":{}}}}}`},
		{"codex", ".codex/config.toml", "[ mcp_servers . \"airdress\" ] # mine\nargs = [\n 'mcp', 'serve', '--bus', 'no', # quiet\n '--harness', 'x', '-A', \"NAME\",\n]\ncommand = \"BIN\" # here\n[mcp_servers.airdress.env]\nA = 'b'\n"},
		{"codex", ".codex/config.toml", "[mcp_servers]\nairdress = { command = \"BIN\", args = ['mcp', 'serve', '--bus=1', '--harness=x', '-A', \"NAME\"] }\n"},
		{"codex", ".codex/config.toml", "mcp_servers.airdress.command = \"BIN\"\nmcp_servers.airdress.args = ['mcp', 'serve', '--bus=1', '--harness=x', '-A', \"NAME\"]\n"},
	} {
		filled := func(program, name string) string {
			return strings.NewReplacer("BIN", program, "NAME", name).Replace(c.text)
		}
		h := newHome(t, map[string]string{c.file: filled("/old/airdress", "old")})
		h.apply(adding(c.editor))
		h.want(c.file, filled(binary, "old"))
		h.apply(Request{Target: Target{Binary: binary, Airdress: "new"}, Names: []string{c.editor}})
		h.want(c.file, filled(binary, "new"))
		h.apply(removing(c.editor))
		for name, text := range h.files() {
			if strings.Contains(text, "airdress") {
				t.Errorf("after removal, %s holds %s", name, text)
			}
		}
	}
}

func TestHooksFollowTheServer(t *testing.T) {
	t.Parallel()
	h := newHome(t, map[string]string{
		".codex/config.toml": "[mcp_servers.airdress]\ncommand = 'airdress'\nargs = ['mcp', 'serve', '--state-dir', '/my state']\n",
		".codex/hooks.json":  `{"hooks":{"Stop":[{"hooks":[{"command":"A=$B \"/o ld/airdress\" hook stop --harness codex -v 2>>~/log","timeout":5},{"command":"mine"}]}]}}`,
	})
	h.apply(adding("codex"))
	h.want(".codex/config.toml", "[mcp_servers.airdress]\ncommand = \"/opt/airdress\"\nargs = ['mcp', 'serve', '--state-dir', '/my state', \"--bus\", \"true\", \"--harness\", \"codex\"]\n")
	hooks := h.read(".codex/hooks.json")
	kept := `{"command":"A=$B /opt/airdress hook stop --harness codex --state-dir '/my state' -v 2>>~/log","timeout":5}`
	if !strings.Contains(hooks, kept) || strings.Count(hooks, "--state-dir '/my state'") != 5 {
		t.Errorf("the hooks are %s", hooks)
	}
	h.apply(removing("codex"))
	h.want(".codex/hooks.json", `{"hooks":{"Stop":[{"hooks":[{"command":"mine"}]}]}}`)
}

func TestAShellReadsAHookAsItWasMeant(t *testing.T) {
	t.Parallel()
	const program, odd = "it's \"my\" `bin`/tool", `a b;c\ $(d) 'e'`
	h := newHome(t, map[string]string{program: "#!/bin/sh\nprintf '%s|' \"$@\"\n"})
	request := Request{Target: Target{Binary: h.path(program), StateDir: odd}, Names: []string{"cursor"}}
	h.apply(request)
	command := get[string](Must(openDocument(h.path(".cursor/hooks.json")))(t), path{"hooks", "stop", 0, "command"})
	if got := string(Must(exec.Command("sh", "-c", "sh "+command).Output())(t)); got != "hook|stop|--harness|cursor|--state-dir|"+odd+"|" {
		t.Errorf("the program got %s", got)
	}
	if again := h.apply(request); len(again.Changes) > 0 {
		t.Errorf("a repeat changes %+v", again.Changes)
	}
}

func TestARefusalTouchesNothing(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{".gemini/settings.json", "{\n  \"a\": 1\n  \"b\": 2\n}", "line 3"},
		{".gemini/settings.json", "[]", "not a JSON object"},
		{".gemini/settings.json", "\xff\xfe{\x00}\x00", "not UTF-8"},
		{".gemini/settings.json", `{"mcpServers": []}`, `"mcpServers" is not an object`},
		{".gemini/settings.json", `{"hooks": {"AfterAgent": {}}}`, `"AfterAgent" is not a list`},
		{".gemini/settings.json", `{"mcpServers": {"airdress": {"url": "https://example.com"}}}`, "does not run"},
		{".gemini/settings.json", `{"mcpServers": {"airdress": {"command": "ssh", "args": ["box", "airdress", "mcp", "serve"]}}}`, "does not run"},
		{".codex/config.toml", "a = 1\nb = \n", "line 2"},
		{".codex/config.toml", "mcp_servers = { x = { command = 'x' } }\n", "not written as tables"},
	} {
		h := newHome(t, map[string]string{".claude.json": "{}", c[0]: c[1]})
		_, err := h.Plan(adding())
		Refused(t, err, fault.Refused)
		if !strings.Contains(err.Error(), c[2]) || !strings.Contains(err.Error(), c[0]) {
			t.Errorf("%q gave %q", c[1], err)
		}
		h.want(c[0], c[1])
	}

	h := newHome(t, nil)
	for code, request := range map[fault.Code]Request{
		fault.NotFound: adding(), fault.Usage: adding("emacs"),
		fault.Invalid: {Target: Target{Binary: "/$HOME/airdress"}, Names: []string{"gemini"}},
	} {
		_, err := h.Plan(request)
		Refused(t, err, code)
	}
}

func TestAnotherServerOfThatNameStays(t *testing.T) {
	t.Parallel()
	const remote = `{"mcpServers": {"airdress": {"url": "https://example.com"}}}`
	h := newHome(t, map[string]string{".cursor/mcp.json": remote})
	if plan := h.apply(removing()); len(plan.Notes) != 1 {
		t.Errorf("the notes are %q", plan.Notes)
	}
	h.want(".cursor/mcp.json", remote)
}

func TestWhereEditorsAreFound(t *testing.T) {
	t.Parallel()
	h := newHome(t, map[string]string{"bin/codex": "", "bin/claude": "", "Library/Application Support/Code/User/settings.json": ""})
	h.OS, h.env["CLAUDE_CONFIG_DIR"], h.env["CODEX_HOME"] = "darwin", h.path("work"), h.path("moved")
	var files []string
	for _, change := range h.apply(adding()).Changes {
		files = append(files, strings.TrimPrefix(change.File, h.Home+"/"))
	}
	want := []string{"work/.claude.json", "work/settings.json", "Library/Application Support/Code/User/mcp.json", "moved/config.toml", "moved/hooks.json"}
	if !slices.Equal(files, want) {
		t.Errorf("it changed %q", files)
	}
}

// The plugin finds airdress on PATH, and is otherwise what setup writes.
func TestThePluginIsWhatSetupWrites(t *testing.T) {
	t.Parallel()
	h := newHome(t, nil)
	h.apply(Request{Target: Target{Binary: "airdress"}, Names: []string{"claude-code"}})
	h.want(".claude.json", string(Must(os.ReadFile("../../plugin/.mcp.json"))(t)))
	h.want(".claude/settings.json", string(Must(os.ReadFile("../../plugin/hooks/hooks.json"))(t)))
}

func TestSetupLeavesThePluginToDoItsWork(t *testing.T) {
	t.Parallel()
	for setting, changes := range map[string]int{"true": 0, "false": 2} {
		h := newHome(t, map[string]string{".claude/settings.json": `{"enabledPlugins": {"airdress@airdress": ` + setting + `}}`})
		if plan := h.apply(adding()); len(plan.Changes) != changes {
			t.Errorf("with the plugin %s: %+v", setting, plan)
		}
	}
}
