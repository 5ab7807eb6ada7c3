package editors

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/userfile"
)

// path leads to a setting: strings are keys, and ints are places in a list.
type path []any

func (p path) to(steps ...any) path { return append(slices.Clip(p), steps...) }

func (p path) parent() path { return p[:len(p)-1] }

// object is a setting whose keys are written in order.
type object []member

type member struct {
	key   string
	value any
}

func (o object) MarshalJSON() ([]byte, error) {
	members := make([]string, len(o))
	for i, m := range o {
		members[i] = encode(m.key, "", "") + ":" + encode(m.value, "", "")
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// encode writes a value as JSON, on one line if unit is empty.
func encode(value any, indent, unit string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, unit)
	_ = encoder.Encode(value) // strings, numbers and booleans, in lists and objects
	return strings.TrimSuffix(text.String(), "\n")
}

// syntax edits the text of one kind of file, and leaves alone every byte that it need not change.
type syntax interface {
	decode(text string) (map[string]any, error)
	// set replaces a setting, or adds it and whatever leads to it. The place after a list's end appends.
	set(text string, at path, value any) (string, error)
	// remove deletes a setting, and the lists and objects that it leaves with nothing in them.
	remove(text string, at path) (string, error)
}

// document is a file of settings. After a failed edit, err is set and further edits do nothing.
type document struct {
	*userfile.File
	syntax   syntax
	settings map[string]any
	// steps tells a person what the edits do.
	steps []string
	err   error
}

func openDocument(name string) (*document, error) {
	file, err := userfile.Read(name)
	if err != nil {
		return nil, err
	}
	d := &document{File: file, syntax: jsonSyntax{}}
	if filepath.Ext(name) == ".toml" {
		d.syntax = tomlSyntax{}
	}
	if strings.ContainsRune(d.Text, 0) {
		return nil, d.refusal("it is not UTF-8 text")
	}
	if d.settings, err = d.syntax.decode(d.Text); err != nil {
		return nil, d.refusal(err.Error())
	}
	return d, nil
}

func (d *document) refusal(why string) *fault.Error {
	return fault.New(fault.Refused, "cannot use %s: %s", d.Path, why).WithHint("correct that file, then run `airdress setup` again")
}

// get returns the setting at a path, or T's zero value if there is none of that type.
func get[T any](d *document, at path) T {
	var value any = d.settings
	for _, step := range at {
		keyed, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = nil
		if key, ok := step.(string); ok {
			value = keyed[key]
		} else if i := step.(int); i < len(list) {
			value = list[i]
		}
	}
	typed, _ := value.(T)
	return typed
}

func (d *document) set(at path, value any) {
	if d.err == nil && get[any](d, at) != value {
		d.accept(d.syntax.set(d.Text, at, value))
	}
}

// setList changes a list item by item, so that comments within it stay. It never shortens one.
func (d *document) setList(at path, items []string) {
	for i, item := range items {
		d.set(at.to(i), item)
	}
}

func (d *document) remove(at path) {
	if d.err == nil {
		d.accept(d.syntax.remove(d.Text, at))
	}
}

func (d *document) accept(text string, err error) {
	var settings map[string]any
	if err == nil {
		settings, err = d.syntax.decode(text)
	}
	if err != nil {
		d.err = d.refusal(err.Error())
		return
	}
	d.Text, d.settings = text, settings
}

// step runs edits, and notes what they were for if they changed anything.
func (d *document) step(purpose string, edits func()) {
	before := d.Text
	if edits(); d.Text != before {
		d.steps = append(d.steps, purpose)
	}
}

func splice(text string, from, to int, replacement string) string {
	return text[:from] + replacement + text[to:]
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// lineEnd returns the offset of the next line.
func lineEnd(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}
