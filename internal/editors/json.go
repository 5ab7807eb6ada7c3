package editors

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	emptyJSON  = "{}\n"
	whitespace = " \t\r\n"
)

// jsonSyntax is JSON that may have comments and trailing commas.
type jsonSyntax struct{}

// parseJSON gives a text of nothing but comments and space an empty object.
func parseJSON(text string) (string, *hujson.Value, error) {
	root, err := hujson.Parse([]byte(text))
	if err != nil {
		if filled, again := hujson.Parse([]byte(text + emptyJSON)); again == nil {
			return text + emptyJSON, &filled, nil
		}
		return "", nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if root.Value.Kind() != '{' {
		return "", nil, errors.New("it is not a JSON object")
	}
	return text, &root, nil
}

func (jsonSyntax) decode(text string) (settings map[string]any, err error) {
	_, root, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	root.Standardize()
	return settings, json.Unmarshal(root.Pack(), &settings)
}

// item is a member of an object, or an element of a list.
type item struct {
	step  any
	start int
	value *hujson.Value
	// lead is the space and comments before it.
	lead string
	// comma is the offset of the comma after it, or -1.
	comma int
}

func itemsOf(container *hujson.Value) []item {
	var items []item
	switch c := container.Value.(type) {
	case *hujson.Object:
		for i := range c.Members {
			m := &c.Members[i]
			items = append(items, item{step: m.Name.Value.(hujson.Literal).String(), start: m.Name.StartOffset, value: &m.Value, lead: string(m.Name.BeforeExtra)})
		}
	case *hujson.Array:
		for i := range c.Elements {
			e := &c.Elements[i]
			items = append(items, item{step: i, start: e.StartOffset, value: e, lead: string(e.BeforeExtra)})
		}
	}
	for i, it := range items {
		items[i].comma = -1
		if i < len(items)-1 || it.value.AfterExtra != nil {
			items[i].comma = it.value.EndOffset + len(it.value.AfterExtra)
		}
	}
	return items
}

// lastWith finds a key's last use, which is the one that editors read.
func lastWith(items []item, step any) int {
	for i, it := range slices.Backward(items) {
		if it.step == step {
			return i
		}
	}
	return -1
}

// descend follows a path as far as it exists, and returns the rest.
func descend(value *hujson.Value, at path) (*hujson.Value, path) {
	for ; len(at) > 0; at = at[1:] {
		items := itemsOf(value)
		i := lastWith(items, at[0])
		if i < 0 {
			break
		}
		value = items[i].value
	}
	return value, at
}

// nest wraps a value in the objects and lists that lead to it.
func nest(at path, value any) any {
	for _, step := range slices.Backward(at) {
		if key, ok := step.(string); ok {
			value = object{{key, value}}
		} else {
			value = []any{value}
		}
	}
	return value
}

func indentAt(text string, at int) string {
	line := text[lineStart(text, at):at]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (jsonSyntax) set(text string, at path, value any) (string, error) {
	text, root, err := parseJSON(text)
	if err != nil {
		return "", err
	}
	unit := "  "
	if top := itemsOf(root); len(top) > 0 {
		unit = cmp.Or(indentAt(text, top[0].start), unit)
	}
	found, rest := descend(root, at)
	if len(rest) == 0 || found.Value.Kind() == 'n' {
		return splice(text, found.StartOffset, found.EndOffset, encode(nest(rest, value), indentAt(text, found.StartOffset), unit)), nil
	}
	label, kind, wanted := "", hujson.Kind('['), "a list"
	if key, ok := rest[0].(string); ok {
		label, kind, wanted = encode(key, "", "")+": ", '{', "an object"
	}
	if found.Value.Kind() != kind {
		return "", fmt.Errorf("%q is not %s", at[len(at)-len(rest)-1], wanted)
	}
	return appendItem(text, found, unit, label, nest(rest[1:], value)), nil
}

// appendItem adds an item after a container's last item and comment, laid out as its neighbours are.
func appendItem(text string, container *hujson.Value, unit, label string, value any) string {
	closing := container.EndOffset - 1
	end := len(strings.TrimRight(text[:closing], whitespace))
	outer := indentAt(text, container.StartOffset)
	onOwnLine := func(indent string) string { return "\n" + indent + label + encode(value, indent, unit) }

	items := itemsOf(container)
	if len(items) == 0 {
		return splice(text, end, closing, onOwnLine(outer+unit)+"\n"+outer)
	}
	last := items[len(items)-1]
	added := " " + label + encode(value, "", "")
	if strings.TrimSpace(text[lineStart(text, last.start):last.start]) == "" {
		added = onOwnLine(indentAt(text, last.start))
	} else if strings.Contains(text[end:closing], "\n") {
		added = onOwnLine(outer + unit)
	}
	if last.comma >= 0 {
		return splice(text, end, end, added+",")
	}
	return splice(splice(text, end, end, added), last.value.EndOffset, last.value.EndOffset, ",")
}

func (s jsonSyntax) remove(text string, at path) (string, error) {
	_, root, err := parseJSON(text)
	if err != nil {
		return "", err
	}
	container, rest := descend(root, at.parent())
	items := itemsOf(container)
	i := lastWith(items, at[len(at)-1])
	if len(rest) > 0 || i < 0 {
		return text, nil
	}
	shorter := cutItem(text, items, i)
	inside, end := container.StartOffset+1, container.EndOffset-1-(len(text)-len(shorter))
	switch {
	case strings.TrimSpace(shorter[inside:end]) != "":
		return shorter, nil
	case len(at) > 1 && !hasCommentedKey(text, root, at.parent()):
		return s.remove(text, at.parent())
	}
	return splice(shorter, inside, end, ""), nil
}

// hasCommentedKey reports whether a comment stands between the key at a path and its value.
func hasCommentedKey(text string, root *hujson.Value, at path) bool {
	container, _ := descend(root, at.parent())
	items := itemsOf(container)
	it := items[lastWith(items, at[len(at)-1])]
	return strings.Contains(text[it.start:it.value.StartOffset], "/")
}

// cutItem deletes an item, one comma and the space that set it off. Comments around it stay.
func cutItem(text string, items []item, i int) string {
	gone := items[i]
	if gone.comma >= 0 {
		text = splice(text, gone.comma, gone.comma+1, "")
	}
	from, to := len(strings.TrimRight(text[:gone.start], whitespace)), gone.value.EndOffset
	// What follows on the line must not end up in a comment on the line above.
	if strings.TrimSpace(text[to:lineEnd(text, to)]) != "" && strings.Contains(gone.lead, "//") {
		from = gone.start
	}
	text = splice(text, from, to, "")
	if gone.comma < 0 && i > 0 {
		text = splice(text, items[i-1].comma, items[i-1].comma+1, "")
	}
	return text
}
