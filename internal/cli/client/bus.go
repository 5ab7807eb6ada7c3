package client

import (
	"io"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

func busCommands() *cli.Command {
	group := shell.Group("bus", "use the bus from a terminal or a script")
	group.Flags = sessionFlags()
	for _, tool := range tools.Table {
		if tool.Family() != "chat" && tool.Commands == "" {
			group.Subcommands = append(group.Subcommands, verb(tool))
		}
	}
	group.Subcommands = append(group.Subcommands, tailCommand(), runCommand(), checkCommand())
	return group
}

// editorVariable lets the commands under `bus run` use its claim.
const editorVariable = "AIRDRESS_EDITOR_ID"

// commandSession returns the session of a command that ends at once. Its claims last their TTL.
func commandSession(r *shell.Run) (tools.Config, error) {
	hello := ipc.Hello{SessionName: ipc.DefaultSession, Detached: true}
	_ = hello.Editor.UnmarshalText([]byte(os.Getenv(editorVariable))) // it is zero anywhere else
	return sessionConfig(r, hello)
}

// verb returns a tool as a command.
func verb(tool *tools.Tool) *cli.Command {
	var flags []cli.Flag
	for _, p := range tool.OwnParams() {
		flags = append(flags, flagOf(p))
	}
	summary, _, _ := strings.Cut(tool.Help, ". ")
	summary = strings.ToLower(summary[:1]) + strings.TrimSuffix(summary[1:], ".")
	return shell.Command(tool.Verb(), summary, nil, flags, func(r *shell.Run) error {
		arguments, err := argumentsOf(r, tool)
		if err != nil {
			return err
		}
		config, err := commandSession(r)
		if err != nil {
			return err
		}
		client := tools.NewClient(config)
		defer client.Close()
		result, err := client.Call(r.Ctx(), tool, arguments)
		if err != nil {
			return err
		}
		return printResult(r, tool, result)
	})
}

func flagOf(p tools.Param) cli.Flag {
	usage := p.Help
	if p.Required {
		usage += " Required."
	}
	switch p.Type {
	case tools.Strings:
		return &cli.GenericFlag{Name: p.Flag(), Usage: usage + " Repeat it, or put commas between.", Value: &list{}}
	case tools.Boolean:
		return shell.Switch(p.Flag(), p.Name != tools.ParamDryRun, usage)
	}
	return &cli.StringFlag{Name: p.Flag(), Usage: usage}
}

func argumentsOf(r *shell.Run, tool *tools.Tool) (_ tools.Arguments, err error) {
	given := tools.Arguments{}
	for _, p := range tool.OwnParams() {
		switch text := r.String(p.Flag()); {
		case !r.IsSet(p.Flag()):
		case p.Type == tools.Strings:
			given.Set(p.Name, listOf(r, p.Flag()))
		case text == "-" && (p.Name == "content" || p.Type == tools.Any || p.Type == tools.Object):
			given[p.Name], err = fromInput(p)
		default:
			given[p.Name], err = p.Typed(text)
		}
		if err != nil {
			return nil, err
		}
	}
	return tool.Check(given)
}

func fromInput(p tools.Param) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(os.Stdin, ipc.MaxCall))
	if err == nil && len(text) == ipc.MaxCall {
		err = protocol.CheckSize("the start of standard input", len(text), protocol.MaxValue)
	}
	if err != nil {
		return nil, err
	}
	return p.Typed(strings.TrimRight(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n"))
}
