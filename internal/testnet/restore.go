package testnet

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
	"github.com/airdress/airdress/operator"
)

// Backup backs the running operator up, and returns the file.
func (n *Net) Backup() string {
	n.T.Helper()
	file := filepath.Join(Must(os.MkdirTemp(n.dir, "backup"))(n.T), "operator.backup")
	Must(n.Operator.Backup(n.Ctx(), file))(n.T)
	return file
}

// Restoration returns how to restore a file now, over whatever is there, and with no grace.
func (n *Net) Restoration(file string) operator.Restoration {
	return operator.Restoration{File: file, Now: n.Now(), Replace: func(operator.Backup) error { return nil }}
}

// TryRestore restores into the operator's data, and neither stops nor starts it.
func (n *Net) TryRestore(how operator.Restoration) (operator.Restored, error) {
	if n.Database == "" {
		return operator.Restore(n.Ctx(), n.DataDir, how)
	}
	db := n.OpenStore()
	defer func() { Check(n.T, db.Close()) }()
	return operator.RestoreShared(n.Ctx(), db, how)
}

// Restore stops the operator, restores a backup and serves it. A phone, if one is given, is the only one whose word counts.
func (n *Net) Restore(file string, phone ...protocol.ID) operator.Restored {
	n.T.Helper()
	n.StopOperator()
	how := n.Restoration(file)
	if len(phone) > 0 {
		how.Phone = phone[0]
	}
	restored := Must(n.TryRestore(how))(n.T)
	n.StartOperator()
	return restored
}

// Alerts returns the alerts that the machine's host has, one a line.
func (m *Machine) Alerts() string {
	return strings.Join(m.Host.Status(m.Net.Ctx()).Alerts, "\n")
}

// Verify ends the test unless all that the device holds passes its audit, with no alert but that of a restore.
func (m *Machine) Verify() {
	t, ctx := m.Net.T, m.Net.Ctx()
	t.Helper()
	client := Must(ipc.Dial(ctx, m.Host.Socket, ipc.Hello{SessionName: "verify", Detached: true}, nil))(t)
	defer client.Close()
	if audit := Must(ipc.Call(ctx, client, ipc.DeviceVerify, ipc.Verify{}))(t); !audit.OK {
		t.Fatalf("findings %q, alerts %q", audit.Findings, audit.Alerts)
	}
}
