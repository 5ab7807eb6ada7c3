package editors

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// hookCommand captures, from a hook's shell command: the user's variables, the
// program, the event, the flags that setup writes, and whatever the user added.
var hookCommand = protocol.Pattern(`(?s)^(\s*(?:\w+=` + shellWord + `\s+)*)(` + shellWord + `)\s+hook\s+(\w+)` +
	`((?:\s+(?:--harness|--airdress|-A|--state-dir)(?:=|\s+)` + shellWord + `)*)(.*)$`)

// wired is one of airdress's hooks in an editor's settings.
type wired struct {
	at                 path
	on, event, program string
	flags              []string
	before, after      string
}

func (w wired) is(h hook) bool { return w.on == h.on && w.event == h.event }

// wiredHooks lists t's hooks, in the order in which each event has them.
func (e *editor) wiredHooks(d *document, t Target) []wired {
	var found []wired
	for _, on := range slices.Sorted(maps.Keys(get[map[string]any](d, path{"hooks"}))) {
		places := elements(d, path{"hooks", on})
		if !e.flatHooks {
			groups := places
			places = nil
			for _, group := range groups {
				places = append(places, elements(d, group.to("hooks"))...)
			}
		}
		for _, at := range places {
			parts := hookCommand().FindStringSubmatch(get[string](d, at.to("command")))
			if parts == nil {
				continue
			}
			if program := splitWords(parts[2])[0]; t.owns(program) {
				found = append(found, wired{at, on, parts[3], program, splitWords(parts[4]), parts[1], parts[5]})
			}
		}
	}
	return found
}

func elements(d *document, list path) []path {
	places := make([]path, len(get[[]any](d, list)))
	for i := range places {
		places[i] = list.to(i)
	}
	return places
}

// missingHooks lists the hooks of the table that are not among those found.
func (e *editor) missingHooks(found []wired) []hook {
	return slices.DeleteFunc(slices.Clone(e.hooks), func(h hook) bool {
		return slices.ContainsFunc(found, func(w wired) bool { return w.is(h) })
	})
}

func (e *editor) hookLine(t Target, event string, flags []string) string {
	return joinWords(t.Binary, append([]string{"hook", event}, t.scoped(withDefault(flags, flagHarness, e.name))...))
}

// installHooks points the hooks that exist at t, with their other fields as the user left them, and adds the rest.
func (e *editor) installHooks(d *document, t Target) {
	found := e.wiredHooks(d, t)
	for _, w := range found {
		line := e.hookLine(t, w.event, slices.Clone(w.flags))
		if line != joinWords(w.program, append([]string{"hook", w.event}, w.flags...)) {
			d.step("update the "+w.on+" hook: "+line, func() { d.set(w.at.to("command"), w.before+line+w.after) })
		}
	}
	if version := (path{"version"}); e.flatHooks && get[any](d, version) == nil {
		d.step("set the version to 1", func() { d.set(version, 1) })
	}
	for _, h := range e.missingHooks(found) {
		line, list := e.hookLine(t, h.event, nil), path{"hooks", h.on}
		d.step("add the "+h.on+" hook: "+line, func() { d.set(list.to(len(elements(d, list))), e.hookSetting(h, line)) })
	}
}

func (e *editor) hookSetting(h hook, line string) object {
	setting := object{{"type", "command"}, {"command", line}}
	switch h.event {
	case eventIdle:
		setting = append(setting, member{"asyncRewake", true}, member{"timeout", int(IdleTimeout / e.timeUnit)})
	case eventPermission:
		setting = append(setting, member{"timeout", int(permissionTimeout / e.timeUnit)})
	default:
		setting = append(setting, member{"timeout", int(hookTimeout / e.timeUnit)})
	}
	if !e.flatHooks {
		setting = object{{"hooks", []any{setting}}}
	}
	if h.matcher != "" {
		setting = append(object{{"matcher", h.matcher}}, setting...)
	}
	return setting
}

func (e *editor) removeHooks(d *document, t Target, goes func(wired) bool) {
	for _, w := range slices.Backward(e.wiredHooks(d, t)) {
		if !goes(w) {
			continue
		}
		at := w.at
		if !e.flatHooks && len(elements(d, at.parent())) == 1 {
			at = at.parent().parent() // the group, with its matcher
		}
		d.step("remove the "+w.on+" hook that runs `hook "+w.event+"`", func() { d.remove(at) })
	}
	if e.flatHooks && d.Changed() && len(d.settings) == 1 {
		d.remove(path{"version"})
	}
}

// ignored returns a problem if the editor will not read the hooks' file, although setup can.
func (e *editor) ignored(d *document) *fault.Error {
	if e.unmarked && d.Marked() {
		return fault.New(fault.Invalid, "%s ignores %s, which starts with a byte-order mark", e.name, d.Path).WithHint("save that file as UTF-8 without one")
	}
	if !e.plainJSON || json.Valid([]byte(d.Text)) {
		return nil
	}
	return fault.New(fault.Invalid, "%s ignores %s, which has comments or trailing commas", e.name, d.Path).WithHint("delete them from that file")
}

// pluginInUse reports whether the editor gets the server and the hooks from airdress's plugin.
func (e *editor) pluginInUse(d *document) bool {
	if e.pluginKey == "" {
		return false
	}
	for name, on := range get[map[string]any](d, path{e.pluginKey}) {
		if on == true && strings.HasPrefix(name, serverName+"@") {
			return true
		}
	}
	return false
}
