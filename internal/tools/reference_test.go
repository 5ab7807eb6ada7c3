package tools

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write docs/tools.md")

const (
	referenceFile = "../../docs/tools.md"
	regenerate    = "go test ./internal/tools -run Reference -update"
	preamble      = `# Tools

<!-- Generated from internal/tools/table.go by: ` + regenerate + ` -->

Each tool is offered over MCP, and each but ` + "`" + DeviceJoin + "`" + ` is a method of the [socket](socket.md).
[The bus](bus.md) and [teamwork](teamwork.md) show them at work. The ` + "`team_`, `contacts_` and `airc_` tools are offered only with `--tools team`, `contacts` or `airc`" + `.

- Over MCP every tool also takes ` + "`airdress`" + `, which picks one if the machine has joined several.
- On the command line an argument is a flag: ` + "`if_version` is `--if-version`" + `.
- A failure is ` + "`{code, message, hint}`" + `. An unknown argument is refused.
`
)

func reference() string {
	var page strings.Builder
	page.WriteString(preamble)
	for _, tool := range Table {
		fmt.Fprintf(&page, "\n## %s\n\n%s\n", tool.Name, tool.Help)
		if tool.Commands != "" {
			fmt.Fprintf(&page, "\nCommand: `airdress %s`.\n", tool.Commands)
		} else if tool.Family() != "chat" {
			fmt.Fprintf(&page, "\nCommand: `airdress bus %s`.", tool.Verb())
			if tool.Open {
				page.WriteString(map[bool]string{true: " Hosted assistants have it too.", false: " Sign-ins and hosted assistants have it too."}[tool.Writes])
			}
			page.WriteString("\n")
		}
		if len(tool.OwnParams()) > 0 {
			page.WriteString("\n| Argument | Type | Meaning |\n|---|---|---|\n")
		}
		for _, p := range tool.OwnParams() {
			kind := cmp.Or(strings.Join(p.Enum, " or "), map[Type]string{Any: "any JSON", Strings: "array of strings"}[p.Type], string(p.Type))
			if p.Required {
				kind += ", required"
			}
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", p.Name, kind, p.Help)
		}
	}
	return page.String()
}

func TestTheReferenceIsCurrent(t *testing.T) {
	if *update {
		if err := os.WriteFile(referenceFile, []byte(reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(referenceFile); err != nil || string(written) != reference() {
		t.Fatalf("docs/tools.md is missing or stale; write it again with: %s", regenerate)
	}
}
