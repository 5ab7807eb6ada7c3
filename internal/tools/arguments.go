package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

// Arguments is a call's arguments, each of its parameter's type.
type Arguments map[string]json.RawMessage

// Text returns a string argument, or "".
func (a Arguments) Text(name string) (text string) {
	_ = json.Unmarshal(a[name], &text) // absent means empty
	return text
}

// Set sets an argument.
func (a Arguments) Set(name string, value any) {
	a[name] = encode(value)
}

// Parse reads a call's arguments. Models often send a number, a boolean, an
// array or an object as a string, so each is converted by its parameter's type first.
func (t *Tool) Parse(encoded json.RawMessage) (Arguments, error) {
	var given Arguments
	if len(encoded) > 0 && json.Unmarshal(encoded, &given) != nil {
		return nil, unparsed("an argument", string(encoded), fault.New(fault.Invalid, "the arguments of %s must be one JSON object", t.Name))
	}
	return t.Check(given)
}

// unparsed returns why text was not taken as JSON: its depth, or else the other fault.
func unparsed(what, text string, other error) error {
	return cmp.Or(bus.CheckDepth(what, []byte(text)), other)
}

// Check is Parse for arguments that are split already.
func (t *Tool) Check(given Arguments) (Arguments, error) {
	params, checked := t.AllParams(), Arguments{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(params, func(p Param) bool { return p.Name == name }) {
			names := make([]string, len(params))
			for i, p := range params {
				names[i] = p.Name
			}
			return nil, fault.New(fault.Invalid, "%s has no argument %.80q", t.Name, name).WithHint("it takes %s", strings.Join(names, ", "))
		}
	}
	for _, p := range params {
		value := given[p.Name]
		if value == nil || p.Type != Any && (string(value) == "null" || !p.Required && string(value) == `""`) {
			if p.Required {
				return nil, fault.New(fault.Invalid, "%s needs the argument %s", t.Name, p.Name).WithHint("%s: %s", p.Name, p.Help)
			}
			continue
		}
		var ok bool
		if !utf8.Valid(value) {
			return nil, fault.New(fault.Invalid, "%s is not UTF-8 text", p.Name)
		}
		if checked[p.Name], ok = p.convert(value); !ok {
			return nil, unparsed(p.Name, given.Text(p.Name), fault.New(fault.Invalid, "%s must be %s, and is %.60s", p.Name, p.expects(), string(value)))
		}
	}
	return checked, nil
}

func (p Param) expects() string {
	if p.Enum != nil {
		return "one of " + strings.Join(p.Enum, ", ")
	}
	return map[Type]string{
		String: "text", Integer: "a whole number, not below 0", Number: "a number, not below 0", Boolean: "true or false", Object: "a JSON object", Strings: "a list of texts",
	}[p.Type]
}

// convert returns a value as the parameter's type, if it has one meaning as such.
func (p Param) convert(value json.RawMessage) (json.RawMessage, bool) {
	quoted := value[0] == '"'
	if p.Type == Any || p.Type == String && quoted && p.Enum == nil {
		return value, true
	}
	text := string(value)
	if quoted {
		_ = json.Unmarshal(value, &text) // it came from a JSON parser
		text = strings.TrimSpace(text)
	}
	switch p.Type {
	case String:
		if p.Enum != nil {
			text = strings.ToLower(text)
			return encode(text), slices.Contains(p.Enum, text)
		}
		return encode(text), !bytes.ContainsAny(value[:1], "{[")
	case Integer, Number:
		number, err := strconv.ParseFloat(text, 64)
		exact := number >= 0 && number < 1<<53 && (p.Type == Number || number == math.Trunc(number))
		return strconv.AppendFloat(nil, number, 'f', -1, 64), err == nil && exact
	case Boolean:
		on, known := protocol.ParseSwitch(text)
		return encode(on), known
	case Object:
		return json.RawMessage(text), strings.HasPrefix(text, "{") && json.Valid([]byte(text))
	default:
		var list []string
		if json.Unmarshal([]byte(text), &list) == nil {
			return encode(list), true
		}
		return encode([]string{text}), quoted && !strings.HasPrefix(text, `["`)
	}
}

func encode(plain any) json.RawMessage {
	encoded, _ := ipc.Marshal(plain) // callers pass plain values
	return encoded
}

// Typed returns an argument that was typed on a command line. Where any JSON value will do, text that is not JSON is a string.
func (p Param) Typed(text string) (json.RawMessage, error) {
	switch trimmed := strings.TrimSpace(text); {
	case !utf8.ValidString(text):
		return nil, fault.New(fault.Invalid, "%s is not UTF-8 text", p.Name)
	case p.Type != Any:
	case json.Valid([]byte(trimmed)):
		return json.RawMessage(trimmed), nil
	case strings.IndexAny(trimmed, `{["`) == 0:
		return nil, unparsed(p.Name, trimmed,
			fault.New(fault.Invalid, "%s starts like JSON, but is not valid JSON", p.Name).WithHint("put it in single quotes, so that the shell leaves it whole"))
	}
	return encode(text), nil
}
