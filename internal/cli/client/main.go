// Package client holds the commands of `airdress`.
package client

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
)

// Main runs the binary and returns its exit status.
func Main(args []string) int {
	hook := hookCommand()
	status := shell.Main("airdress", "an end-to-end encrypted bus and chat for your coding agents", slices.Concat(
		[]*cli.Command{authCommands(), setupCommand(), doctorCommand(), busCommands()},
		teamCommands(),
		[]*cli.Command{redactionCommand(), chatCommands()},
		contactCommands(),
		[]*cli.Command{aircCommands(), mcpCommands(), hook, operatorCommands(), agentPointer()},
		shell.Elsewhere("airdress-agent", "up", "device", "phone", "service"),
	), args)
	if status == int(exitWake) || len(args) > 1 && args[1] == hook.Name {
		return hookStatus(status)
	}
	return status
}

func agentPointer() *cli.Command {
	command := shell.Command("agent", "see airdress-agent, which holds the keys: up, device, phone and service", []string{"[ARGS...]"}, nil, func(*shell.Run) error {
		return fault.New(fault.Usage, "agent devices are run by a binary of their own, airdress-agent").
			WithHint("run `airdress-agent device join`, or `airdress-agent --help`")
	})
	command.SkipFlagParsing = true
	return command
}
