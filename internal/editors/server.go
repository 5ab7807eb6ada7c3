package editors

import (
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
)

// entry is the server's place in an editor's settings, and what is there.
type entry struct {
	*document
	editor *editor
	at     path
	found  bool
	// program is empty unless the entry runs `mcp serve`.
	program string
	args    []string
}

// findEntry returns the entry that exists, or else the place for a new one.
func (e *editor) findEntry(files documents) (*entry, error) {
	var vacant *entry
	for _, name := range e.serverFiles {
		d, err := files.open(name)
		if err != nil {
			return nil, err
		}
		for i, keys := range e.serverKeys {
			place := &entry{document: d, editor: e}
			for _, key := range append(slices.Clip(keys), serverName) {
				place.at = place.at.to(key)
			}
			if place.read(); place.found {
				return place, nil
			}
			if i == 0 && (vacant == nil || !vacant.Exists()) {
				vacant = place
			}
		}
	}
	return vacant, nil
}

func (s *entry) read() {
	s.found = get[any](s.document, s.at) != nil
	command := get[[]any](s.document, s.at.to("command"))
	if !s.editor.oneList {
		command = append([]any{get[any](s.document, s.at.to("command"))}, get[[]any](s.document, s.at.to("args"))...)
	}
	var words []string
	for _, item := range command {
		word, ok := item.(string)
		if !ok {
			return
		}
		words = append(words, word)
	}
	if slices.Contains(words, "mcp") && slices.Contains(words, "serve") {
		s.program, s.args = words[0], words[1:]
	}
}

// foreign returns a refusal if the entry is a wrapper, a remote server or anything else that is not t's.
func (s *entry) foreign(t Target) *fault.Error {
	if !s.found || t.owns(s.program) {
		return nil
	}
	return s.refusal("its server called airdress does not run `airdress mcp serve` directly").
		WithHint("rename or delete that entry, then run `airdress setup %s` again", s.editor.name)
}

// install adds the entry, or points it at t and keeps all else that it says.
func (s *entry) install(t Target) {
	args := []string{"mcp", "serve"}
	if s.found {
		args = slices.Clone(s.args)
	}
	args = t.scoped(withDefault(withDefault(args, flagBus, "true"), flagHarness, s.editor.name))
	for group := range strings.FieldsSeq(t.Groups) {
		if tools := flagValue(args, flagTools); !strings.Contains(tools, group) {
			args = withFlag(args, flagTools, strings.TrimPrefix(tools+","+group, ","))
		}
	}
	whole := append([]string{t.Binary}, args...)

	s.step(verb(s.found)+" the server: "+joinWords(t.Binary, args), func() {
		var fields object
		if s.editor.serverType != "" {
			fields = object{{"type", s.editor.serverType}}
		}
		switch {
		case s.found && s.editor.oneList:
			s.setList(s.at.to("command"), whole)
		case s.found:
			s.set(s.at.to("command"), t.Binary)
			s.setList(s.at.to("args"), args)
		case s.editor.oneList:
			s.set(s.at, append(fields, member{"command", whole}))
		default:
			s.set(s.at, append(fields, member{"command", t.Binary}, member{"args", args}))
		}
	})
}

func verb(found bool) string {
	if found {
		return "update"
	}
	return "add"
}
