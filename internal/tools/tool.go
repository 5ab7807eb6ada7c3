// Package tools is the one table of tools, from which come the MCP catalogue,
// the `airdress bus` commands and their reference, and the client that runs them.
package tools

import (
	"slices"
	"strings"

	"github.com/airdress/airdress/internal/protocol"
)

// Type is a parameter's JSON type.
type Type string

// The types. Each is flat, because some editors refuse unions.
const (
	String  Type = "string"
	Integer Type = "integer"
	Number  Type = "number"
	Boolean Type = "boolean"
	Object  Type = "object"
	// Strings is an array of strings.
	Strings Type = "array"
	// Any is any JSON value.
	Any Type = ""
)

// Param is one argument of a tool.
type Param struct {
	Name     string
	Type     Type
	Help     string
	Required bool
	Enum     []string
}

// Flag returns the parameter's name on the command line.
func (p Param) Flag() string { return strings.ReplaceAll(p.Name, "_", "-") }

func (p Param) required() Param {
	p.Required = true
	return p
}

// Tool is one tool. Its name is also its method on the device's socket.
type Tool struct {
	Name   string
	Help   string
	Params []Param
	// Writes tools change something that others see. They take an idempotency key.
	Writes bool
	// Quotes tools return what others wrote.
	Quotes bool
	// Asks tools file a request with the owner's phone, if they are given more than they require.
	Asks bool
	// Open tools work without a device too, on open topics.
	Open bool
	// Commands names the commands of a tool for teamwork, contacts or AIRC, which has none under `airdress bus`.
	Commands string
}

// Changes reports whether a call would change anything that others see.
func (t *Tool) Changes(arguments Arguments) bool {
	given := func(p Param) bool { return !p.Required && arguments[p.Name] != nil }
	return t.Writes || t.Asks && (t.Name == DeviceJoin || slices.ContainsFunc(t.Params, given))
}

// Family returns "bus", "chat", "team", "contacts", "airc", or "" for a tool of none.
func (t *Tool) Family() string {
	if t.Commands != "" && !strings.HasPrefix(t.Name, ContactsFamily) && !strings.HasPrefix(t.Name, AIRCFamily) {
		return "team"
	}
	if family, _, found := strings.Cut(t.Name, "_"); found {
		return family
	}
	return ""
}

// Verb returns the tool's name under `airdress bus`.
func (t *Tool) Verb() string { return strings.ReplaceAll(strings.TrimPrefix(t.Name, "bus_"), "_", "-") }

// features returns the switches that the tool needs.
func (t *Tool) features() []protocol.Feature {
	bus, chat := []protocol.Feature{protocol.AgentBus}, []protocol.Feature{protocol.AgentChat}
	return map[string][]protocol.Feature{"bus": bus, "team": bus, "chat": chat, ContactsFamily: chat, AIRCFamily: chat}[t.Family()]
}

// The arguments that are not any one tool's own.
const (
	paramAirdress = "airdress"
	paramKey      = "idempotency_key"
	paramPaths    = "paths"
	// ParamDryRun is taken by every tool that can change something.
	ParamDryRun = "dry_run"
)

var dryRun = Param{Name: ParamDryRun, Type: Boolean, Help: "Check only; write nothing."}

// OwnParams returns the tool's parameters, without the airdress.
func (t *Tool) OwnParams() []Param {
	params := slices.Clip(t.Params)
	if t.Writes {
		params = append(params, Param{Name: paramKey, Type: String, Help: "A repeat with the same key lands once."})
	}
	if t.Writes || t.Asks {
		params = append(params, dryRun)
	}
	return params
}

// AllParams returns every parameter that the tool takes.
func (t *Tool) AllParams() []Param {
	return append(slices.Clip(t.OwnParams()), Param{Name: paramAirdress, Type: String, Help: "Only if several are joined."})
}

// Schema returns the JSON Schema of the tool's arguments.
func (t *Tool) Schema() map[string]any {
	properties, required := map[string]any{}, []string{}
	for _, p := range t.AllParams() {
		property := map[string]any{"description": p.Help}
		if p.Type != Any {
			property["type"] = p.Type
		}
		if p.Type == Strings {
			property["items"] = map[string]any{"type": String}
		}
		if p.Enum != nil {
			property["enum"] = p.Enum
		}
		if properties[p.Name] = property; p.Required {
			required = append(required, p.Name)
		}
	}
	return map[string]any{"type": Object, "properties": properties, "required": required}
}

// Named returns the tool with a name, or nil.
func Named(name string) *Tool {
	for _, tool := range slices.Concat(Table, unlisted) {
		if tool.Name == name {
			return tool
		}
	}
	return nil
}
