package client

import (
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/internal/tools/mcpserver"
	"github.com/airdress/airdress/ipc"
)

func mcpCommands() *cli.Command {
	flags := append(sessionFlags(),
		shell.Switch("bus", false, "join the bus at once, and not only with the first write"),
		shell.Switch("chat", true, "offer the chat tools"),
		shell.Switch("read-only", false, "offer no tool that writes"),
		&cli.StringFlag{Name: "harness", Usage: "the `PROGRAM` that runs the agent, such as claude-code"},
	)
	return shell.Group("mcp", "connect an editor",
		shell.Command("serve", "serve MCP on standard input and output", nil, flags, serveMCP),
	)
}

func serveMCP(r *shell.Run) error {
	here, _ := os.Getwd() // without one the session is just called "session"
	session, err := sessionConfig(r, ipc.Hello{
		SessionName: bus.SessionNameFrom(filepath.Base(here)), Join: r.On("bus"), PushBus: true, PushChat: r.On("chat"),
	})
	if err != nil {
		return err
	}
	withhold := func(tool *tools.Tool) error {
		flag := "--read-only"
		if tool.Family() == "chat" && !r.On("chat") {
			flag = "--chat false"
		} else if !tool.Writes || !r.On("read-only") {
			return nil
		}
		return fault.New(fault.NotEnabled, "%s is switched off by %s", tool.Name, flag).
			WithHint("the owner can remove that flag from the editor's MCP settings")
	}
	return mcpserver.ServeEditor(r.Ctx(), &mcp.StdioTransport{}, mcpserver.Config{Version: shell.Version(), Withhold: withhold}, session)
}
