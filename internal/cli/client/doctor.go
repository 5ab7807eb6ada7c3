package client

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/editors"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/hook"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

func doctorCommand() *cli.Command {
	return shell.Command("doctor", "check everything from the sign-in to the editors, and say how to mend it", nil, []cli.Flag{sessionFlags()[0], common.StateDir()}, doctor)
}

// finding is the outcome of one check.
type finding struct {
	Name string `json:"name"`
	// Status is ok, warn or fail.
	Status string     `json:"status"`
	Detail string     `json:"detail"`
	Code   fault.Code `json:"code,omitempty"`
	Fix    string     `json:"fix,omitempty"`
}

// examination is a run of the doctor. A check that an earlier failure makes pointless is left out.
type examination struct {
	*shell.Run
	config   tools.Config
	profile  profile.Profile
	findings []finding
	failure  error
	// session is the one whose inbox is counted.
	session string
	counts  *team.Counts
}

// note records a check, and reports whether it passed.
func (e *examination) note(name string, err error, format string, args ...any) bool {
	f := finding{Name: name, Status: "ok", Detail: fmt.Sprintf(format, args...)}
	if err != nil {
		why := fault.From(err)
		f, e.failure = finding{Name: name, Status: "fail", Detail: why.Message, Code: why.Code, Fix: why.Hint}, cmp.Or(e.failure, err)
	}
	e.findings = append(e.findings, f)
	return err == nil
}

func (e *examination) warn(name, detail, fix string) {
	e.findings = append(e.findings, finding{Name: name, Status: "warn", Detail: detail, Fix: fix})
}

func doctor(r *shell.Run) (err error) {
	e := &examination{Run: r}
	if e.config, err = sessionConfig(r, ipc.Hello{SessionName: ipc.DefaultSession}); err != nil {
		return err
	}
	e.session, e.config.Hello.SessionName = e.config.Hello.SessionName, "doctor"
	e.profile, err = profile.Select(r.Airdress, e.config.SignIns, e.config.StateDir)
	if err != nil {
		e.note("sign-in", err, "")
	} else {
		reached := e.checkOperator()
		if status, working := e.checkDevice(); working && e.checkHost() && reached {
			e.checkInbox()
			e.checkDelivery(status)
		}
	}
	e.checkEditors()

	var rows [][]string
	for i := range e.findings {
		f := &e.findings[i]
		f.Fix = shell.Aim(f.Fix, r.Airdress, "airdress doctor")
		if rows = append(rows, []string{f.Status, f.Name, f.Detail}); f.Fix != "" {
			rows = append(rows, []string{"", "", "fix: " + f.Fix})
		}
	}
	if err := r.Table(map[string]any{"ok": e.failure == nil, "checks": e.findings, "counts": e.counts}, "", nil, rows); err != nil || e.failure == nil {
		return err
	}
	return shell.Exit(fault.From(e.failure).Code.ExitStatus())
}

func (e *examination) checkOperator() (reached bool) {
	ctx, cancel := e.Bounded()
	defer cancel()
	endpoint := e.profile.With(e.config.Override)
	conn, err := link.Dial(ctx, endpoint, func(*protocol.Frame) error { return nil })
	if !e.note("operator", err, "%s answers", endpoint.URL) {
		return false
	}
	conn.Close()
	now := protocol.At(time.Now())
	reached = e.note("clock", protocol.CheckClocks(now, conn.Challenge.Now), "within %v of the operator's", now.Sub(conn.Challenge.Now).Abs().Truncate(time.Second)+time.Second)
	if e.profile.Token.IsZero() {
		e.warn("sign-in", "this machine is signed out, so `airdress chat` will not work", fault.New(fault.NotSignedIn, "").Hint)
		return reached
	}
	session, err := link.OpenSignIn(ctx, endpoint, e.profile.Pass)
	if e.note("sign-in", err, "signed in to %q", e.profile.Name) {
		defer session.Close()
		reached = e.note("features", session.Status.Off.Require(protocol.AllFeatures()...), "all are on") && reached
	}
	return reached
}

// askAgent runs airdress-agent, which alone can open the keyring, and decodes what it prints.
func (e *examination) askAgent(into any, args ...string) error {
	command, err := tools.AgentCommand(e.config, e.profile, args...)
	if err != nil {
		return err
	}
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return tools.AgentFault(exit.Stderr)
	}
	return cmp.Or(err, json.Unmarshal(output, into))
}

func (e *examination) checkDevice() (status ipc.Status, working bool) {
	var agent struct{ Version string }
	if err := e.askAgent(&agent, "--version"); err != nil {
		return status, e.note("versions", err, "")
	} else if agent.Version != shell.Version() {
		e.warn("versions", fmt.Sprintf("airdress is %s and airdress-agent is %s", shell.Version(), agent.Version), "install both from one release")
	} else {
		e.note("versions", nil, "both binaries are %s", agent.Version)
	}
	err := e.askAgent(&status, "status")
	if err != nil || status.KeysWhere != "" {
		if !e.note("keyring", err, "the device's key is in %s", status.KeysWhere) {
			return status, false
		}
	}
	if status.PhoneExposed && status.Standing != roster.NotApproved {
		e.warn("phone", "the terminal phone has no passphrase, so this user's agents could approve devices", "run `airdress-agent phone passphrase`")
	}
	for _, alert := range status.Alerts {
		e.warn("alert", alert, "see docs/security.md")
	}
	if status.Standing == roster.RenewalDue {
		e.warn("standing", "the approval ends on "+common.Day(status.ExpiresAt), "approve the renewal that `airdress-agent phone requests` lists")
		return status, true
	}
	return status, e.note("standing", status.Standing.Err(), "%q is approved until %s", status.Label, common.Day(status.ExpiresAt))
}

func (e *examination) checkHost() bool {
	client := tools.NewClient(e.config)
	defer client.Close()
	host, err := client.Host(e.Ctx())
	if err == nil && host.Release != shell.Version() {
		e.warn("host", fmt.Sprintf("the running host is %s, and airdress is %s", host.Release, shell.Version()), "install the newer release everywhere, and restart any `airdress-agent up`, `device serve` or service")
		return true
	}
	return e.note("host", err, "it is running")
}

// checkDelivery sends a direct message through the operator to a second session, and looks for its push and for its hook's output.
func (e *examination) checkDelivery(status ipc.Status) {
	const echo = "doctor-echo"
	text, pushed := "airdress doctor "+rand.Text(), make(chan struct{}, 1)
	config := e.config
	config.Hello = ipc.Hello{SessionName: echo, Join: true, PushBus: true, Topics: []string{echo}}
	config.OnPush = func(_ string, params json.RawMessage) {
		if bytes.Contains(params, []byte(text)) && len(pushed) == 0 {
			pushed <- struct{}{}
		}
	}
	sender, receiver := tools.NewClient(e.config), tools.NewClient(config)
	defer sender.Close()
	defer receiver.Close()
	_, err := tools.Run(e.Ctx(), receiver, ipc.BusRead, nil)
	began := time.Now()
	if err == nil {
		_, err = tools.Run(e.Ctx(), sender, ipc.BusPost, map[string]any{"to_session": echo + "@" + status.DeviceID.String(), "content": text})
	}
	if err == nil {
		select {
		case <-pushed:
		case <-time.After(e.Timeout):
			err = fault.New(fault.Unreachable, "a message was stored, but not pushed").WithHint("restart the host")
		}
	}
	if !e.note("round trip", err, "a sealed message went to the operator and back in %v", time.Since(began).Round(100*time.Microsecond)) {
		return
	}
	binary, err := shell.Executable()
	var output []byte
	if err == nil {
		output, err = exec.CommandContext(e.Ctx(), binary, "hook", hook.Context, "--session-name", echo, "--state-dir", e.config.StateDir, "-A", e.profile.Airdress.String()).Output()
	}
	if err != nil || !bytes.Contains(output, []byte(text)) {
		err = fault.New(fault.Internal, "the context hook did not show an unread message").WithHint("run `airdress hook context --session-name %s -v`", echo)
	}
	_, reading := tools.Run(e.Ctx(), receiver, ipc.BusRead, nil)
	e.note("hook", cmp.Or(err, reading), "it showed that message as unread")
}

// checkEditors only warns, because the owner may want an editor left out.
func (e *examination) checkEditors() {
	user, userErr := editors.CurrentUser()
	binary, err := shell.Executable()
	if err = cmp.Or(userErr, err); err != nil {
		e.note("editors", err, "")
		return
	}
	findings := user.Inspect(binary)
	for _, f := range findings {
		if name := f.Editor + " " + f.Part; f.Problem != "" {
			e.warn(name, f.Problem, f.Fix)
		} else {
			e.note(name, nil, "set up in %s", f.File)
		}
	}
	if len(findings) == 0 {
		e.warn("editors", "none of "+strings.Join(editors.Names(), ", ")+" is installed", "give your editor the MCP server `airdress mcp serve --bus true`")
	}
}
