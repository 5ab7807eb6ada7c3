package editors

import (
	"cmp"
	"slices"

	"github.com/airdress/airdress/internal/fault"
)

// The parts of an editor's settings.
const (
	PartServer = "server"
	PartHooks  = "hooks"
	// PartPlugin stands for both, where the plugin provides them.
	PartPlugin = "plugin"
	// PartSettings stands for both, where a file cannot be read.
	PartSettings = "settings"
)

// Finding is the state of one part of one editor's settings.
type Finding struct {
	Editor string `json:"editor"`
	Part   string `json:"part"`
	// File is empty for PartSettings, whose Problem names it.
	File string `json:"file,omitempty"`
	// Problem and Fix are empty if the part is in order.
	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
}

// Inspect reports on every installed editor: whether its server and its hooks
// are there, switched on, and run a program that exists. binary is the path of
// the running airdress. Inspect changes nothing and runs nothing.
func (u User) Inspect(binary string) []Finding {
	var findings []Finding
	for _, e := range u.installed() {
		report := func(part, file string, problem *fault.Error) {
			finding := Finding{Editor: e.name, Part: part, File: file}
			if problem != nil {
				finding.Problem, finding.Fix = problem.Message, problem.Hint
			}
			findings = append(findings, finding)
		}
		t := Target{Binary: binary}
		switch s, err := e.readSettings(); {
		case err != nil:
			report(PartSettings, "", fault.From(err))
		case e.pluginInUse(s.hooks):
			report(PartPlugin, s.hooks.Path, u.pluginProblem(e, s, t))
		default:
			report(PartServer, s.server.Path, u.serverProblem(e, s.server, t))
			if s.hooks != nil {
				report(PartHooks, s.hooks.Path, u.hooksProblem(e, s, t))
			}
		}
	}
	return findings
}

// problem returns one that setup puts right.
func (e *editor) problem(format string, args ...any) *fault.Error {
	return fault.New(fault.NotFound, format, args...).WithHint("run `airdress setup %s`", e.name)
}

func (u User) serverProblem(e *editor, s *entry, t Target) *fault.Error {
	switch foreign := s.foreign(t); {
	case !s.found:
		return e.problem("the server is not set up")
	case foreign != nil:
		return foreign
	case !u.canRun(s.program):
		return e.problem("the server's program, %s, cannot be run", s.program)
	}
	return cmp.Or(switchedOff(s.document, s.at.to("enabled"), false), switchedOff(s.document, s.at.to("disabled"), true))
}

func (u User) hooksProblem(e *editor, s settings, t Target) *fault.Error {
	found := e.wiredHooks(s.hooks, t)
	if len(found) == 0 {
		return e.problem("the hooks are not set up")
	}
	if missing := e.missingHooks(found); len(missing) > 0 {
		return e.problem("no %s hook runs `airdress hook %s`", missing[0].on, missing[0].event)
	}
	server := t.completedFrom(s.server.args)
	for _, w := range found {
		if !u.canRun(w.program) {
			return e.problem("the %s hook's program, %s, cannot be run", w.on, w.program)
		}
		if s.server.program != "" && t.completedFrom(w.flags) != server {
			return e.problem("the %s hook and the server differ in their airdress or state folder", w.on).
				WithHint("run `airdress setup %s --remove`, then set it up again", e.name)
		}
	}
	return e.hooksSwitchedOff(s)
}

func (u User) pluginProblem(e *editor, s settings, t Target) *fault.Error {
	switch {
	case t.owns(s.server.program) || len(slices.DeleteFunc(e.wiredHooks(s.hooks, t), wired.forPrompts)) > 0:
		return e.problem("both the plugin and the settings start airdress").WithHint("run `airdress setup %s --remove`", e.name)
	case !u.canRun(serverName):
		return e.problem("the plugin runs airdress from PATH, where there is none").WithHint("add the folder of %s to PATH", t.Binary)
	}
	return e.hooksSwitchedOff(s)
}

// hooksSwitchedOff knows the main switches of Claude Code, Gemini CLI and Codex.
func (e *editor) hooksSwitchedOff(s settings) *fault.Error {
	return cmp.Or(
		e.ignored(s.hooks),
		switchedOff(s.hooks, path{"disableAllHooks"}, true),
		switchedOff(s.hooks, path{"hooksConfig", "enabled"}, false),
		switchedOff(s.server.document, path{"features", "hooks"}, false),
	)
}

func switchedOff(d *document, at path, off bool) *fault.Error {
	if get[any](d, at) != off {
		return nil
	}
	return fault.New(fault.NotEnabled, "%s is %t", dotted(at), off).WithHint("delete that setting from %s", d.Path)
}
