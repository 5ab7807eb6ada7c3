package client

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/seat"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/internal/tools/mcpserver"
	"github.com/airdress/airdress/ipc"
)

func harnessFlag() cli.Flag {
	return &cli.StringFlag{Name: "harness", Usage: "the `PROGRAM` that runs the agent, such as claude-code"}
}

func mcpCommands() *cli.Command {
	flags := append(sessionFlags(),
		shell.Switch("bus", false, "join the bus at once, and not only with the first write"),
		shell.Switch("chat", true, "offer the chat tools"),
		shell.Switch("read-only", false, "offer no tool that writes"),
		&cli.StringFlag{Name: "tools", Usage: "offer only these `TOOLS` or groups: " + strings.Join(tools.Groups(), ", ")},
		harnessFlag(),
	)
	return shell.Group("mcp", "connect an editor",
		shell.Command("serve", "serve MCP on standard input and output", nil, flags, serveMCP),
	)
}

func serveMCP(r *shell.Run) error {
	chosen, err := tools.Choose(r.String("tools"))
	if err != nil {
		return err
	}
	withhold := func(tool *tools.Tool) error {
		var flag string
		switch {
		case slices.Contains([]string{"chat", tools.ContactsFamily, tools.AIRCFamily}, tool.Family()) && !r.On("chat"):
			flag = "--chat false"
		case r.On("read-only") && tool.Changes(nil):
			flag = "--read-only"
		case !chosen[tool]:
			flag = "--tools"
		default:
			return nil
		}
		return fault.New(fault.NotEnabled, "%s is switched off by %s", tool.Name, flag).WithHint("%s", tools.ErrReadOnly.Hint)
	}
	chat := withhold(tools.Named(string(ipc.ChatRead))) == nil
	session, err := sessionConfig(r, ipc.Hello{SessionName: ipc.DefaultSession, Join: r.On("bus"), PushBus: true, PushChat: chat})
	if err != nil {
		return err
	}
	session.Hello.PushAIRC = withhold(tools.Named(string(ipc.AIRCRead))) == nil
	session.ReadOnly, session.Harness = r.On("read-only"), protocol.CleanLabel(r.String("harness"))

	wanted := seat.Seat{Airdress: r.Airdress, Project: seat.Project(session.Dir), Harness: session.Harness, Chat: chat, AIRC: session.Hello.PushAIRC}
	if strings.TrimSpace(r.String("session-name")) != "" {
		wanted.Name = session.Hello.SessionName
	}
	taken, err := seat.Take(session.StateDir, wanted)
	if err != nil { // editors do not restart a server, so it stays up
		r.Log.Warn("hooks will not find this session", "error", err)
	}
	defer taken.Leave()
	if session.Hello.SessionName = taken.Name; session.Hello.Label == "" {
		session.Hello.Label = labelFor(wanted.Project)
	}
	return mcpserver.ServeEditor(r.Ctx(), &mcp.StdioTransport{}, mcpserver.Config{Version: shell.Version(), Withhold: withhold, OnThread: taken.Bind}, session)
}

// labelFor returns "host · repository", or nothing if that is no label: the host then uses the device's.
func labelFor(project string) string {
	host, _ := os.Hostname() // a label does without
	host, _, _ = strings.Cut(host, ".")
	if label := protocol.CleanLabel(host + " · " + filepath.Base(project)); protocol.CheckLabel("", label) == nil {
		return label
	}
	return ""
}
