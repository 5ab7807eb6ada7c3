package tools

import (
	"maps"
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/ipc"
)

// groups holds the starts of the names of each group's tools. Teamwork, contacts and AIRC need the rest, so their groups add to the default.
var groups = map[string][]string{
	"all": {""}, "team": {"bus_", "chat_", "inbox", "team_"}, ContactsFamily: {"bus_", "chat_", "inbox", "contacts_"},
	AIRCFamily: {"bus_", "chat_", "inbox", "airc_"},
	"default":  {"bus_", "chat_", "inbox"}, "bus": {"bus_"}, "chat": {"chat_"}, "state": {"bus_state_"},
	"claims":   {"bus_claim", "bus_renew", "bus_release", "bus_handoff"},
	"messages": {"bus_sessions", "bus_topics", "bus_read", "bus_wait", "bus_search", "bus_thread", "bus_post", "bus_reply", "bus_ack"},
}

// Groups returns the names of the groups of tools.
func Groups() []string { return slices.Sorted(maps.Keys(groups)) }

// Choose returns the tools that a list of tools and groups names, and whoami. An empty list means the default.
func Choose(list string) (map[*Tool]bool, error) {
	words := strings.Fields(strings.NewReplacer(",", " ", ";", " ", "-", "_").Replace(strings.ToLower(list)))
	if len(words) == 0 {
		words = []string{"default"}
	}
	chosen := map[*Tool]bool{Named(string(ipc.Whoami)): true}
	for _, word := range words {
		known := false
		for _, tool := range Table {
			if tool.Name == word || slices.ContainsFunc(groups[word], func(start string) bool { return strings.HasPrefix(tool.Name, start) }) {
				chosen[tool], known = true, true
			}
		}
		if !known {
			return nil, fault.New(fault.Usage, "--tools knows no tool or group %.80q", word).
				WithHint("name tools as docs/tools.md does, or the groups %s", strings.Join(Groups(), ", "))
		}
	}
	return chosen, nil
}
