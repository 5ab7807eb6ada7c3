package client

import (
	"cmp"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/seat"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

// sessionFlags are those of every command that is a session.
func sessionFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "session-name", EnvVars: []string{"AIRDRESS_SESSION_NAME"}, Usage: "the session's `NAME`, to which its mail belongs"},
		&cli.StringFlag{Name: "bus-topics", Usage: "follow these `TOPICS`, with commas between (default: as last time, or general)"},
		&cli.StringFlag{Name: "bus-label", Usage: "describe the session to others with this `LABEL`"},
		common.StateDir(),
	}
}

// sessionConfig reads sessionFlags. usual holds the name and label of a session that gives none.
func sessionConfig(r *shell.Run, usual ipc.Hello) (tools.Config, error) {
	folders, err := common.Folders(r)
	if err != nil {
		return tools.Config{}, err
	}
	hello := usual
	if hello.SessionName, err = bus.ParseSession(cmp.Or(strings.TrimSpace(r.String("session-name")), usual.SessionName)); err != nil {
		return tools.Config{}, err
	}
	if hello.Topics, err = bus.ParseTopics(r.String("bus-topics")); err != nil {
		return tools.Config{}, err
	}
	if label := protocol.CleanLabel(r.String("bus-label")); label != "" {
		hello.Label, err = label, protocol.CheckLabel("the session's label", label)
	}
	setting := strings.TrimSpace(os.Getenv("AIRDRESS_MCP_NO_HOST_SPAWN"))
	noSpawn, known := protocol.ParseSwitch(setting)
	noSpawn = noSpawn || !known && setting != ""
	here, _ := os.Getwd() // only relative paths need it
	return tools.Config{
		Dir: here, StateDir: folders.Agent, SignIns: folders.SignIns, Airdress: r.Airdress, Override: common.Override(r),
		NoSpawn: noSpawn, Release: shell.Version(), Hello: hello, Timeout: r.Timeout, Log: r.Log,
	}, err
}

// sitWithEditor makes a session that names none that of the editor which started this process, if one did.
// A session that has a name but no such editor gets a seat without a Process.
func sitWithEditor(r *shell.Run, config *tools.Config, like seat.Seat) (editor seat.Seat, found bool) {
	like.Project, like.Thread = seat.Project(config.Dir), cmp.Or(like.Thread, os.Getenv("CODEX_THREAD_ID"))
	editor, found = seat.Find(config.StateDir, like)
	if strings.TrimSpace(r.String("session-name")) != "" && editor.Name != config.Hello.SessionName {
		return seat.Seat{Name: config.Hello.SessionName, Chat: true}, true
	}
	if found {
		config.Hello.SessionName, config.Airdress = editor.Name, cmp.Or(config.Airdress, editor.Airdress)
	}
	return editor, found
}
