package editors

import (
	"slices"
	"strings"
	"testing"
)

func TestInspect(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ editor, file, old, new, part, problem, fix string }{
		{"cursor", ".cursor/mcp.json", `"airdress":`, `"other":`, PartServer, "not set up", "airdress setup cursor"},
		{"cursor", ".cursor/mcp.json", "bin/airdress", "gone/airdress", PartServer, "cannot be run", "airdress setup cursor"},
		{"cursor", ".cursor/mcp.json", "bin/airdress", "bin/wrapper", PartServer, "does not run", "rename"},
		{"cursor", ".cursor/mcp.json", `"serve"`, `"serve", "-A", "work"`, PartHooks, "differ", "--remove"},
		{"cursor", ".cursor/mcp.json", "{", "", PartSettings, "mcp.json: line", "correct"},
		{"cursor", ".cursor/hooks.json", "bin/airdress", "gone/airdress", PartHooks, "cannot be run", "airdress setup cursor"},
		{"cursor", ".cursor/hooks.json", "hook stop", "--version", PartHooks, "no stop hook", "airdress setup cursor"},
		{"codex", ".codex/config.toml", "args", "enabled = false\nargs", PartServer, "enabled is false", "config.toml"},
		{"codex", ".codex/config.toml", "[", "features.hooks = false\n[", PartHooks, "features.hooks is false", "config.toml"},
		{"codex", ".codex/hooks.json", "{", "\ufeff{", PartHooks, "byte-order mark", "save"},
		{"gemini", ".gemini/settings.json", "{", `{"hooksConfig": {"enabled": false},`, PartHooks, "hooksConfig", "settings.json"},
		{"claude-code", ".claude/settings.json", "{", `{"disableAllHooks": true,`, PartHooks, "disableAllHooks", "settings.json"},
		{"claude-code", ".claude/settings.json", "{", "{ // mine", PartHooks, "has comments", "delete them"},
		{"claude-code", ".claude/settings.json", "{", `{"enabledPlugins": {"airdress@airdress": true},`, PartPlugin, "both", "--remove"},
	} {
		h := newHome(t, map[string]string{"bin/airdress": ""})
		h.apply(Request{Target: Target{Binary: h.path("bin/airdress")}, Names: []string{c.editor}})
		h.write(c.file, strings.Replace(h.read(c.file), c.old, c.new, 1))
		got := slices.DeleteFunc(h.Inspect(h.path("bin/airdress")), func(f Finding) bool { return f.Problem == "" })
		if len(got) != 1 || got[0].Editor != c.editor || got[0].Part != c.part || !strings.Contains(got[0].Problem, c.problem) || !strings.Contains(got[0].Fix, c.fix) {
			t.Errorf("with %q in %s: %+v", c.new, c.file, got)
		}
	}
}

func TestThePluginNeedsTheProgramOnPath(t *testing.T) {
	t.Parallel()
	h := newHome(t, map[string]string{".claude/settings.json": `{"enabledPlugins": {"airdress@airdress": true}}`})
	if got := h.Inspect(binary); len(got) != 1 || !strings.Contains(got[0].Fix, "PATH") {
		t.Errorf("without it: %+v", got)
	}
	h.write("bin/airdress", "")
	if got := h.Inspect(binary); len(got) != 1 || got[0].Problem != "" {
		t.Errorf("with it: %+v", got)
	}
}
