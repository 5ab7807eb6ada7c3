package browser

import (
	"os"
	"os/exec"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/airdress/airdress/internal/cli/agent"
	"github.com/airdress/airdress/internal/cli/client"
	"github.com/airdress/airdress/internal/testkeyring"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"airdress":       func() { os.Exit(client.Main(os.Args)) },
		"airdress-agent": func() { os.Exit(agent.Main(os.Args)) },
	})
}

// commandAt returns a command of the user with a home folder. It ends with the test.
func commandAt(t *testing.T, home string, words ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Dir, command.Stderr = home, t.Output()
	command.Env = append(testkeyring.NoService(), "HOME="+home, "PATH="+os.Getenv("PATH"),
		"AIRDRESS_KEYSTORE=file", "AIRDRESS_MCP_NO_HOST_SPAWN=1", "GORACE=atexit_sleep_ms=0")
	return command
}

// editor starts `airdress mcp serve` on a machine, and returns a function that calls one of its tools and returns the text.
func editor(t *testing.T, m *Machine, session string) func(tool string, args Args) string {
	t.Helper()
	command := commandAt(t, m.Home, "airdress", "mcp", "serve")
	command.Env = append(command.Env, "AIRDRESS_SESSION_NAME="+session)
	server := Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: command}, nil))(t)
	t.Cleanup(func() { _ = server.Close() })
	return func(tool string, args Args) string {
		t.Helper()
		result := Must(server.CallTool(m.Net.Ctx(), &mcp.CallToolParams{Name: tool, Arguments: args}))(t)
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError {
			t.Fatalf("%s: %s", tool, text)
		}
		return text
	}
}
