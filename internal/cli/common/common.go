// Package common holds what the commands of both binaries do alike.
package common

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/tools/mcpserver"
	"github.com/airdress/airdress/operator"
	"github.com/airdress/airdress/operator/registry"
	"github.com/airdress/airdress/operator/store"
)

// Yes is the flag that answers a command's questions.
func Yes() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, DisableDefaultText: true, Usage: "answer yes to every question"}
}

// Last is the flag that keeps a command to the end of a conversation.
func Last() cli.Flag {
	return &cli.UintFlag{Name: "last", DefaultText: "all", Usage: "only the newest `COUNT`"}
}

// StateDir is the flag that moves the device's folder.
func StateDir() cli.Flag {
	return &cli.StringFlag{Name: "state-dir", Usage: "the device's `FOLDER` (default ~/.local/state/airdress/agent)"}
}

// PhoneDir is the flag that moves the terminal phone's folder.
func PhoneDir() cli.Flag {
	return &cli.StringFlag{Name: "phone-dir", Usage: "the terminal phone's `FOLDER` (default ~/.local/state/airdress/phone)"}
}

// Folders returns the folders, as --state-dir, --phone-dir and --data-dir move them where a command has those.
func Folders(r *shell.Run) (profile.Folders, error) {
	folders, err := profile.Defaults()
	folders.Agent = cmp.Or(shell.Path(r.String("state-dir")), folders.Agent)
	folders.Phone = cmp.Or(shell.Path(r.String("phone-dir")), folders.Phone)
	folders.Operator = cmp.Or(shell.Path(r.String("data-dir")), folders.Operator)
	return folders, err
}

// Override returns what the command line says of the operator's address.
func Override(r *shell.Run) link.Endpoint {
	return link.Endpoint{URL: r.OperatorURL, CAFile: shell.Path(r.CAFile)}
}

// OperatorFlags are those of a command that runs an operator.
func OperatorFlags() []cli.Flag {
	return append(slices.Concat(addressFlags(), outboundFlags(), aircFlags()),
		&cli.Uint64Flag{Name: "storage-limit", Value: uint64(protocol.MaxStorage >> 20), Usage: "store at most this many `MIB` for each airdress"},
	)
}

// DataDir is the flag that moves the operator's folder.
func DataDir() cli.Flag {
	return &cli.StringFlag{Name: "data-dir", Usage: "the operator's `FOLDER` (default ~/.local/state/airdress/operator)"}
}

// StartOperator starts an operator as OperatorFlags say, on a data folder or else on a database, which it takes over. The caller stops it.
func StartOperator(r *shell.Run, dataDir string, database *store.Store) (*operator.Operator, *operator.Listener, error) {
	var listener *operator.Listener
	outbound, err := outboundFrom(r)
	airc, aircErr := registry.ParseConfig(r.String("airc"), r.String("airc-peers"))
	if err = cmp.Or(err, aircErr); err == nil {
		listener, err = listen(r)
	}
	if err != nil {
		if database != nil {
			err = errors.Join(err, database.Close())
		}
		return nil, nil, err
	}
	o, err := operator.Open(r.Ctx(), operator.Config{
		DataDir: dataDir, Database: database, Log: r.Log, Now: time.Now, Outbound: outbound, AIRC: airc,
		Limits: operator.Limits{StorageBytes: int64(min(r.Uint64("storage-limit"), math.MaxInt32)) << 20},
	})
	if err != nil {
		return nil, nil, errors.Join(err, listener.Close())
	}
	o.Handle(protocol.AssistantPath, mcpserver.ForAssistants(o, shell.Version()))
	if err := o.Serve(listener); err != nil {
		return nil, nil, errors.Join(err, listener.Close(), o.Close())
	}
	if err := listener.AwaitCertificate(r.Ctx()); err != nil {
		return nil, nil, errors.Join(err, o.Close())
	}
	return o, listener, nil
}

func listen(r *shell.Run) (*operator.Listener, error) {
	if r.Uint64("storage-limit") == 0 {
		return nil, fault.New(fault.Usage, "--storage-limit is 0, which would hold nothing").WithHint("give it in MiB, from 1 up")
	}
	return operator.Listen(r.Ctx(), address(r))
}

// PrintDevices prints devices under a key, or as a table.
func PrintDevices(r *shell.Run, key, empty string, devices []roster.Summary) error {
	var rows [][]string
	for _, d := range devices {
		rows = append(rows, []string{
			Short(d.ID), d.Label, string(d.Role), d.Harness, string(d.Standing), Day(d.ExpiresAt), map[bool]string{true: "online"}[d.Online],
		})
	}
	return r.Table(map[string]any{key: devices}, empty, []string{"ID", "LABEL", "ROLE", "HARNESS", "STANDING", "EXPIRES", ""}, rows)
}

// Short returns as much of an id as a person needs to type.
func Short(id protocol.ID) string { return id.String()[:12] }

// Day writes a time for a person, or nothing for none.
func Day(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format("2006-01-02 15:04")
}

// PrintUnassigned reports the end of some assignments.
func PrintUnassigned(r *shell.Run, known *roster.Roster, ended []protocol.ID) error {
	var rows [][]string
	for _, device := range ended {
		rows = append(rows, []string{"unassigned", known.Label(device)})
	}
	return r.Table(map[string]any{"unassigned": append([]protocol.ID{}, ended...)}, "No such agent was assigned.", nil, rows)
}
