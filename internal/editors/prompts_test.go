package editors

import (
	"strings"
	"testing"

	. "github.com/airdress/airdress/internal/testnet"
)

func TestPromptsGoToThePhonesOnlyOnRequest(t *testing.T) {
	t.Parallel()
	const settings = ".claude/settings.json"
	for _, before := range []string{"{}\n", `{"enabledPlugins": {"airdress@airdress": true}}` + "\n"} {
		h := newHome(t, map[string]string{settings: before})
		set := func(remove bool, names ...string) string {
			h.apply(Request{Target: Target{Binary: binary}, Names: names, Remove: remove})
			return h.read(settings)
		}
		without := set(false)
		Equal(t, strings.Contains(without, "PermissionRequest"), false)
		with := set(false, "claude-code", Prompts)
		Equal(t, strings.Count(with, "hook permission --harness claude-code"), 1)
		Equal(t, strings.Count(with, "hook answered"), len(promptHooks())-1)
		Equal(t, strings.Contains(with, "3660"), true)
		Equal(t, set(false)+set(false, Prompts), with+with)
		for _, finding := range h.Inspect(binary) {
			Equal(t, strings.Contains(finding.Problem, "both the plugin"), false)
		}
		Equal(t, set(true, Prompts), without)
	}
}
