package editors

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlSyntax sets strings, lists of them and whole tables, which is all that a server's entry needs.
type tomlSyntax struct{}

func (tomlSyntax) decode(text string) (settings map[string]any, err error) {
	err = toml.Unmarshal([]byte(text), &settings)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := located.Position()
		err = fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return settings, err
}

// span is where something is in the text: a statement (a header, or a key with its value) or a string.
type span struct {
	at        path
	from, to  int
	statement bool
}

func spanOf(at path, raw unstable.Range, statement bool) span {
	return span{at, int(raw.Offset), int(raw.Offset + raw.Length), statement}
}

func (s span) within(at path) bool { return len(s.at) >= len(at) && slices.Equal(s.at[:len(at)], at) }

// spansOf lists the statements and strings of a text that decode accepts.
func spansOf(text string) []span {
	var (
		parser unstable.Parser
		spans  []span
		table  path
	)
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			at := keyOf(table, node)
			spans = appendStrings(append(spans, spanOf(at, node.Raw, true)), at, node.Value())
		} else {
			table = keyOf(nil, node)
			spans = append(spans, spanOf(table, node.Child().Raw, true))
		}
	}
	return spans
}

func keyOf(table path, node *unstable.Node) path {
	for parts := node.Key(); parts.Next(); {
		table = table.to(string(parts.Node().Data))
	}
	return table
}

func appendStrings(spans []span, at path, value *unstable.Node) []span {
	if value.Kind == unstable.String {
		return append(spans, spanOf(at, value.Raw, false))
	}
	for i, children := 0, value.Children(); children.Next(); i++ {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			spans = appendStrings(spans, keyOf(at, child), child.Value())
		} else {
			spans = appendStrings(spans, at.to(i), child)
		}
	}
	return spans
}

// tomlValue writes a string or a list of strings. JSON's escapes are all TOML's too.
func tomlValue(value any) string {
	list, ok := value.([]string)
	if !ok {
		return encode(value, "", "")
	}
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = tomlValue(item)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (s tomlSyntax) set(text string, at path, value any) (string, error) {
	if table, ok := value.(object); ok {
		if text != "" {
			text += "\n"
		}
		text += "[" + dotted(at) + "]\n"
		for _, m := range table {
			text += m.key + " = " + tomlValue(m.value) + "\n"
		}
		if _, err := s.decode(text); err != nil {
			return "", notATable(at.parent())
		}
		return text, nil
	}
	spans := spansOf(text)
	stringAt := func(at path) int {
		return slices.IndexFunc(spans, func(s span) bool { return !s.statement && slices.Equal(s.at, at) })
	}
	if i := stringAt(at); i >= 0 {
		return splice(text, spans[i].from, spans[i].to, tomlValue(value)), nil
	}
	if place, ok := at[len(at)-1].(int); ok {
		if i := stringAt(at.parent().to(place - 1)); i >= 0 {
			return splice(text, spans[i].to, spans[i].to, ", "+tomlValue(value)), nil
		}
	}
	return "", fmt.Errorf("%s is not a string", dotted(at))
}

func (tomlSyntax) remove(text string, at path) (string, error) {
	before := text
	for _, found := range slices.Backward(spansOf(text)) {
		if found.statement && found.within(at) {
			from := lineStart(text, found.from)
			if strings.HasSuffix(text[:from], "\n\n") {
				from--
			}
			text = splice(text, from, lineEnd(text, found.to), "")
		}
	}
	if text == before {
		return "", notATable(at.parent())
	}
	return text, nil
}

func notATable(at path) error {
	return fmt.Errorf("%s is not written as tables, such as [%[1]s.NAME]", dotted(at))
}

func dotted(at path) string {
	parts := make([]string, len(at))
	for i, step := range at {
		parts[i] = fmt.Sprint(step)
	}
	return strings.Join(parts, ".")
}
