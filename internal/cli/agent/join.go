package agent

import (
	"cmp"
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/ipc"
)

const (
	defaultWait     = 10 * time.Minute
	defaultTemplate = "Agent on {host}"
)

func waitFlag() cli.Flag {
	return shell.Seconds("wait", defaultWait, "wait this many `SECONDS` for the answer")
}

func joinFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "harness", Usage: "the `PROGRAM` that runs the agent, such as claude-code"},
		&cli.StringFlag{Name: "device-label-template", Value: defaultTemplate, Usage: "the device's `LABEL`; {host} is this machine's name"},
	}, applicationFlags()...)
}

// joinRequest returns the request that joinFlags describe.
func joinRequest(r *shell.Run, wait time.Duration) (ipc.Join, error) {
	a := applicationFrom(r)
	request := ipc.Join{
		Label:   cmp.Or(labelFrom(r.String("device-label-template")), labelFrom(defaultTemplate)),
		Harness: protocol.CleanLabel(r.String("harness")), WaitSeconds: wait.Seconds(), Profile: a.Profile, Onboarding: a.Onboarding,
	}
	return request, cmp.Or(roster.CheckNames(request.Label, request.Harness), a.Check())
}

// apply makes the machine an applicant if it has no device.
func (m *machine) apply(request ipc.Join) {
	if m.profile.Device == (protocol.ID{}) || !m.folder.Has(m.profile) {
		m.applicant = &member.Applicant{
			Airdress: m.profile.Airdress, Pin: m.profile.Roster, Role: roster.Agent, Label: request.Label, Harness: request.Harness,
		}
	}
}

func join(r *shell.Run, m *machine) error {
	request, err := joinRequest(r, r.Seconds("wait"))
	if err != nil {
		return err
	}
	if m.apply(request); r.Bool(common.FlagDryRun) {
		return rehearseJoin(r, m, request)
	}
	joining, err := call(r.Ctx(), m, ipc.DeviceJoin, request)
	var s ipc.Status
	switch {
	case err != nil:
	case joining.Kind == "":
		s, err = call(r.Ctx(), m, ipc.DeviceStatus, ipc.None{})
	default:
		err = r.Event("pending", map[string]any{"code": joining.Code, "kind": joining.Kind},
			"Approve this code on a phone, after comparing it with the one shown there:\n  airdress-agent phone approve %s%s", joining.Code, m.onPhone)
		if err == nil {
			deadline := time.Now().Add(r.Seconds("wait"))
			stop := r.Spin(func() string {
				return "Waiting for a phone; " + max(0, time.Until(deadline)).Round(time.Second).String() + " left"
			})
			s, err = call(r.Ctx(), m, ipc.DeviceAwait, ipc.AwaitAnswer{Code: joining.Code, WaitSeconds: request.WaitSeconds})
			stop()
		}
	}
	if err != nil {
		// Keys that no phone approved are of no use, and the next join makes new ones.
		// A request that another join has replaced leaves them to that one.
		if m.client != nil && !fault.Is(err, fault.AnswerConflict) && (m.applicant != nil || joining.Kind == roster.Join) {
			_, _ = ipc.Call(context.WithoutCancel(r.Ctx()), m.client, ipc.DeviceLeave, ipc.Leave{OnlyUnapproved: true})
		}
		return err
	}
	next := "\nNext, connect your editors, which start its host: airdress setup" + m.here
	if m.own == nil {
		next = ""
	}
	m.close() // whoever reads the event may start the host at once
	return r.Event("approved", map[string]any{"device_id": s.DeviceID, "label": s.Label, "expires_at": s.ExpiresAt, "keys": s.Keys},
		"%q is approved until %s. Its key is in %s.%s", s.Label, common.Day(s.ExpiresAt), s.KeysWhere, next)
}

// rehearseJoin makes no keys, so a machine that has none asks under its sign-in.
func rehearseJoin(r *shell.Run, m *machine, request ipc.Join) error {
	if request.DryRun = true; m.applicant == nil {
		_, err := call(r.Ctx(), m, ipc.DeviceJoin, request)
		return err
	}
	ctx, cancel := r.Bounded()
	defer cancel()
	session, err := link.OpenSignIn(ctx, m.profile.With(m.folder.Override), m.profile.Pass)
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = link.Call(ctx, session.Conn, protocol.OpRehearse, protocol.Rehearsal{Request: true})
	return cmp.Or(session.Status.Off.Require(protocol.AgentDevices), member.CheckProfile(request.Profile),
		session.Roster().CheckOnboarding(&roster.Request{Kind: roster.Join, Onboarded: request.Onboarding != ""}), err)
}
