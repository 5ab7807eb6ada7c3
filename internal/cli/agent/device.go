package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/device/host"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/ipc"
)

func deviceCommands() *cli.Command {
	group := shell.Group("device", "make this machine a device, and run it",
		common.Writing("join", "ask a phone to approve this machine, or to renew it", nil, append(joinFlags(), waitFlag()), onMachine(join)),
		shell.Command("profile", "show the join profile: what the device told the phones of itself", nil, nil, onMachine(deviceProfile)),
		shell.Command("status", "show the device's standing", nil, nil, onMachine(status)),
		shell.Command("serve", "run the host that this machine's editors share", nil, []cli.Flag{
			&cli.BoolFlag{Name: "spawned", DisableDefaultText: true, Usage: "as an editor starts it: end at once if another host runs"},
		}, onMachine(serve)),
		shell.Command("verify", "check again every signature, chain and verdict that the device holds", nil, nil, onMachine(verify)),
		shell.Command("leave", "sign the device out, and delete its keys and history", nil, nil, onMachine(leave)),
	)
	group.Flags = []cli.Flag{common.StateDir(), keystoreFlag(), common.Yes()}
	return group
}

func status(r *shell.Run, m *machine) error {
	s := ipc.Status{Airdress: m.profile.Name, Standing: roster.NotApproved}
	if m.folder.Has(m.profile) {
		var err error
		if s, err = call(r.Ctx(), m, ipc.DeviceStatus, ipc.None{}); err != nil {
			return err
		}
	}
	if folders, err := common.Folders(r); err == nil {
		terminal, found, _ := profile.Lookup(folders.Phone, m.profile.Airdress) // a phone whose profile cannot be read does not open
		s.PhoneExposed = found && !hasPassphrase(folders.Phone) && !slices.Contains(s.RevokedPhones, terminal.Device)
	}
	rows := [][]string{{"airdress", s.Airdress}, {"standing", string(s.Standing)}}
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, []string{name, value})
		}
	}
	if s.Label != "" {
		add("device", fmt.Sprintf("%s (%s)", s.Label, s.DeviceID))
	}
	add("harness", s.Harness)
	add("expires", common.Day(s.ExpiresAt))
	add("keys", s.KeysWhere)
	add("unconfirmed", s.Unconfirmed)
	for _, feature := range s.Off {
		add("switched off", string(feature))
	}
	for _, alert := range s.Alerts {
		add("alert", alert)
	}
	if err := s.Standing.Err(); err != nil {
		add("next", fault.From(err).Hint)
	}
	return r.Table(s, "", nil, rows)
}

func verify(r *shell.Run, m *machine) error {
	v, err := call(r.Ctx(), m, ipc.DeviceVerify, ipc.Verify{})
	if err != nil {
		return err
	}
	lines := []string{fmt.Sprintf("Checked %d records in %d logs.", v.Records, v.Logs)}
	if v.Unconfirmed != "" {
		lines = append(lines, "They may not be the newest: "+v.Unconfirmed+".")
	}
	for _, alert := range v.Alerts {
		lines = append(lines, "alert: "+shell.OneLine(alert))
	}
	for _, finding := range v.Findings {
		lines = append(lines, "finding: "+shell.OneLine(finding))
	}
	if err := r.Print(v, "%s", strings.Join(lines, "\n")); err != nil || v.OK {
		return err
	}
	return fault.New(fault.Unverified, "the device has %d findings and %d alerts", len(v.Findings), len(v.Alerts)).WithHint("docs/security.md says what each means")
}

func serve(r *shell.Run, m *machine) error {
	// A host shares its machine with editors and compilers, and idle threads cost it more than they bring.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)/2))
	}
	h, err := m.takeUp(r)
	if h == nil {
		return err
	}
	defer h.Close()
	// An expired device serves on, so that its host can ask for renewal.
	if standing := h.Standing(r.Ctx()); standing == roster.NotApproved || standing == roster.Revoked {
		return standing.Err()
	}
	if err := r.Event("ready", map[string]any{"socket": h.Socket}, "The host of %q is ready at %s", m.profile.Name, h.Socket); err != nil {
		return err
	}
	return m.keepServing(r, h)
}

// takeUp starts the host. One that an editor spawned does not stand by: it returns nil if another serves.
func (m *machine) takeUp(r *shell.Run) (*host.Host, error) {
	if m.host.Spawned = r.Bool("spawned"); !m.host.Spawned {
		return m.standBy(r)
	}
	signal.Ignore(syscall.SIGPIPE) // the editor reads only the first event
	m.askToRetire(r.Ctx())
	if err := m.connect(r.Ctx()); err != nil {
		return nil, err
	} else if m.own == nil {
		return nil, r.Event("running", nil, "Another host is running.")
	}
	h := m.own
	m.own = nil
	m.close()
	return h, nil
}

// keepServing returns when the process is told to stop, the host has been replaced, or the device has left.
func (m *machine) keepServing(r *shell.Run, h *host.Host) error {
	defer common.Headroom()()
	select {
	case <-r.Done():
		return nil
	case <-h.Retired():
		return nil
	case <-h.Done():
	}
	if h.Close(); m.folder.Has(m.profile) {
		return h.Err()
	}
	return r.Event("left", nil, "The device has left %q.", m.profile.Name)
}

func leave(r *shell.Run, m *machine) error {
	if !m.folder.Has(m.profile) {
		return fault.New(fault.NotApproved, "this machine has no device in %q", m.profile.Name).WithHint("there is nothing to delete")
	}
	if r.Interactive() {
		if err := r.Confirm(fmt.Sprintf("Delete this device's keys and history in %q?", m.profile.Name), r.Bool("yes")); err != nil {
			return err
		}
	}
	left, err := call(r.Ctx(), m, ipc.DeviceLeave, ipc.Leave{})
	if fault.Is(err, fault.KeyMissing) {
		left, err = m.eraseUnreadable(r.Ctx(), err)
	}
	if err != nil {
		return err
	}
	lines := []string{"The device's keys and history are deleted."}
	if left.WasCopy {
		lines = append(lines, "This was a copy. The device stays approved for the other, so revoke it only if that one is gone or is not yours.")
	} else if !left.SignedOut {
		lines = append(lines, fmt.Sprintf("It could not be signed out (%s), so revoke it on a phone:", cmp.Or(left.Reason, "no reason given")),
			"  airdress-agent phone revoke "+left.DeviceID.String()+m.onPhone)
	}
	return r.Print(left, "%s", strings.Join(lines, "\n"))
}

// eraseUnreadable deletes a vault whose key is gone.
func (m *machine) eraseUnreadable(ctx context.Context, why error) (ipc.Left, error) {
	lock, err := m.folder.TryLock(m.profile)
	if lock == nil {
		return ipc.Left{}, errors.Join(why, err)
	}
	defer lock.Release()
	return ipc.Left{DeviceID: m.profile.Device, Reason: fault.From(why).Message}, lock.Erase(ctx)
}
