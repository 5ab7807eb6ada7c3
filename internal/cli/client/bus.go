package client

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

func dashed(name string) string { return strings.ReplaceAll(name, "_", "-") }

func busCommands() *cli.Command {
	group := shell.Group("bus", "use the bus from a terminal or a script")
	group.Flags = sessionFlags()
	for _, tool := range tools.Table {
		if tool.Family() != "chat" {
			group.Subcommands = append(group.Subcommands, verb(tool))
		}
	}
	return group
}

// verb returns a tool as a command.
func verb(tool *tools.Tool) *cli.Command {
	var flags []cli.Flag
	for _, p := range tool.OwnParams() {
		flags = append(flags, &cli.StringFlag{Name: dashed(p.Name), Usage: p.Help})
	}
	return shell.Command(dashed(strings.TrimPrefix(tool.Name, "bus_")), tool.Help, nil, flags, func(r *shell.Run) (err error) {
		given := tools.Arguments{}
		for _, p := range tool.OwnParams() {
			if r.IsSet(dashed(p.Name)) && err == nil {
				given[p.Name], err = p.Typed(r.String(dashed(p.Name)))
			}
		}
		if err == nil {
			given, err = tool.Check(given)
		}
		if err != nil {
			return err
		}
		config, err := sessionConfig(r, ipc.Hello{SessionName: ipc.DefaultSession})
		if err != nil {
			return err
		}
		client := tools.NewClient(config)
		defer client.Close()
		result, err := client.Call(r.Ctx(), tool, given)
		if err != nil {
			return err
		}
		return r.Print(result, "%s", result)
	})
}
