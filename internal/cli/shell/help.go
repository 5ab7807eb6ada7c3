package shell

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// help returns the page for one command, with the flags that it inherits.
func help(path commandPath) string {
	command := path.last()
	synopsis := command.ArgsUsage
	if path.isGroup() {
		synopsis = "COMMAND"
	}
	var commands, flags []string
	for _, below := range command.VisibleCommands() {
		commands = append(commands, below.Name+"\t"+below.Usage)
	}
	for _, owner := range slices.Backward(path[1:]) {
		flags = append(flags, flagLines(owner)...)
	}

	page := fmt.Sprintf("%s: %s\n", path, command.Usage)
	page += section("Usage", []string{strings.TrimSpace(fmt.Sprintf("%s [flags] %s", path, synopsis))})
	if command.Description != "" {
		page += "\n" + command.Description + "\n"
	}
	return page + section("Commands", commands) + section("Flags", flags) + section("Global flags", flagLines(path[0]))
}

func flagLines(command *cli.Command) []string {
	var lines []string
	for _, flag := range command.VisibleFlags() {
		line := flag.String()
		if names, usage, found := strings.Cut(line, "\t"); found {
			names, _, _ = strings.Cut(names, " [ ") // urfave/cli names a list's flag twice
			line = names + "\t" + usage
		}
		if isRequired(flag) {
			line += " (required)"
		}
		lines = append(lines, line)
	}
	return lines
}

func section(title string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n" + title + ":\n" + align("  "+strings.Join(lines, "\n  ")) + "\n"
}
