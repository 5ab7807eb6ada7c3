package host

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/airdress/airdress/device/keystore"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/ipc"
)

const (
	// glance is how long a status waits for the operator, before it answers with what was last verified.
	glance = 3 * time.Second
	// restAfterDecline is how long the host leaves the owner alone after a declined renewal.
	restAfterDecline = 24 * time.Hour
)

// Status returns the device's standing, confirmed with the operator if it can be reached.
func (h *Host) Status(ctx context.Context) ipc.Status {
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	d := h.device
	confirmed, err := d.TrySync(ctx)
	card := d.Card()
	status := ipc.Status{
		Airdress: d.Profile.Name, Standing: d.Standing(), DeviceID: d.ID(), Label: card.Label, Harness: card.Harness, Off: confirmed.Off,
	}
	if err != nil {
		status.Unconfirmed = fault.From(err).Message
	}
	if known := d.Roster(); known.Device(d.ID()) != nil {
		status.ExpiresAt = known.Summary(known.Device(d.ID()), d.Now()).ExpiresAt
	}
	for _, other := range d.Roster().Devices() {
		if other.Role == roster.Phone && other.RevokedBy() != 0 {
			status.RevokedPhones = append(status.RevokedPhones, other.ID)
		}
	}
	if kind, where, err := keystore.Describe(d.Folder.Dir); err == nil {
		status.Keys, status.KeysWhere = string(kind), where
	}
	for _, alert := range d.Alerts() {
		status.Alerts = append(status.Alerts, alert.Message)
	}
	return status
}

// Standing returns the device's standing. It asks the operator only if what was last verified is not good.
func (h *Host) Standing(ctx context.Context) roster.Standing {
	if standing := h.device.Standing(); standing.Good() {
		return standing
	}
	return h.Status(ctx).Standing
}

// Join files the request that the device needs, if any: a join, or a renewal unless one is open.
// A profile replaces the one that the device keeps, and with it any open request that says otherwise.
func (h *Host) Join(ctx context.Context, join ipc.Join) (ipc.Joining, error) {
	d := h.device
	a := roster.Application{Profile: join.Profile.Clean(), Onboarding: strings.TrimSpace(join.Onboarding)}
	if err := a.Check(); err != nil {
		return ipc.Joining{}, err
	}
	status, err := d.TrySync(ctx)
	if err == nil {
		err = status.Off.Require(protocol.AgentDevices)
	}
	if err == nil {
		err = d.Screen(member.CheckProfile(a.Profile))
	}
	if err == nil && !a.Profile.IsZero() && !dryrun.On(ctx) {
		err = d.KeepProfile(d.ID(), a.Profile)
	}
	if err != nil {
		return ipc.Joining{}, err
	}
	wait := ipc.Duration(join.WaitSeconds)
	switch standing := d.Standing(); standing {
	case roster.Approved:
		return ipc.Joining{}, nil
	case roster.NotApproved:
		code, err := h.askToJoin(ctx, protocol.CleanLabel(join.Label), protocol.CleanLabel(join.Harness), a.Onboarding, wait)
		return ipc.Joining{Code: code, Kind: roster.Join}, err
	case roster.RenewalDue, roster.Expired:
		code, err := h.askForRenewal(ctx, true)
		return ipc.Joining{Code: code, Kind: roster.Renewal}, err
	default:
		return ipc.Joining{}, standing.Err()
	}
}

func (h *Host) profile(context.Context, ipc.None) (roster.Profile, error) {
	return h.device.ProfileOf(h.device.ID())
}

// askToJoin returns the code of the same join if that is open, and will be for most of the wait. Otherwise it files one.
func (h *Host) askToJoin(ctx context.Context, label, harness, onboarding string, wait time.Duration) (protocol.Code, error) {
	h.asking.Lock()
	defer h.asking.Unlock()
	d := h.device
	earlier, err := d.Requests(ctx, protocol.Selection{Device: d.ID()})
	if err != nil {
		return protocol.Code{}, err
	}
	for _, q := range earlier {
		if q.State == protocol.Open && q.Card.Label == label && q.Card.Harness == harness && q.Expires.Sub(d.Now()) > wait/2 && d.StillSays(q.Request, onboarding) {
			return q.Code, nil
		}
	}
	// It outlasts the wait a little, so that the wait's end is a withdrawal.
	return d.Apply(ctx, label, harness, onboarding, wait+time.Minute)
}

// askForRenewal returns the code of the open renewal, which it files if there is
// none. Unless it insists, it files none soon after one was declined.
func (h *Host) askForRenewal(ctx context.Context, insist bool) (protocol.Code, error) {
	h.asking.Lock()
	defer h.asking.Unlock()
	d := h.device
	earlier, err := d.Requests(ctx, protocol.Selection{Device: d.ID()})
	if err != nil || d.Standing() == roster.Approved {
		return protocol.Code{}, err
	}
	for _, q := range earlier {
		switch {
		case q.Kind != roster.Renewal:
		case q.State == protocol.Open && (!insist || d.StillSays(q.Request, "")):
			return q.Code, nil
		case q.State == protocol.Declined && !insist && d.Now().Sub(q.Filed) < restAfterDecline:
			return protocol.Code{}, nil
		}
	}
	return d.AskForApproval(ctx, "", "", protocol.RequestLife)
}

// keepApproved asks for renewal whenever it is due. It looks hourly, because timers stand still while a machine sleeps.
func (h *Host) keepApproved() {
	hourly := time.NewTicker(time.Hour)
	defer hourly.Stop()
	for {
		changed := h.device.Changed()
		if standing := h.device.Standing(); standing == roster.RenewalDue || standing == roster.Expired {
			ctx, cancel := context.WithTimeout(h.life, ipc.DefaultTimeout)
			if _, err := h.askForRenewal(ctx, false); err != nil {
				h.device.Log().Debug("asking for renewal failed", "error", err)
			}
			cancel()
		}
		select {
		case <-changed:
		case <-hourly.C:
		case <-h.life.Done():
			return
		}
	}
}

// Await waits for a phone's answer. If none comes in time, or ctx ends, it withdraws the request.
// A host that stops leaves it open, since the caller goes on waiting with the next.
func (h *Host) Await(ctx context.Context, await ipc.AwaitAnswer) (ipc.Status, error) {
	d := h.device
	waiting, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() {
		if h.life.Err() != nil {
			stop(member.ErrHandedOver)
		}
		stop(nil)
	})()
	if err := d.AwaitApproval(waiting, await.Code, await.Wait()); err != nil {
		return ipc.Status{}, err
	}
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), glance)
	defer cancel()
	// With key packages in stock, it can be assigned a conversation before its host next runs.
	if err := errors.Join(d.OnBus(finishing), d.Restock(finishing)); err != nil {
		d.Log().Debug("the host will finish joining", "error", err)
	}
	return h.Status(ctx), nil
}

// Leave revokes the device if the operator can be reached, and deletes its keys and history in any case.
func (h *Host) Leave(ctx context.Context, leave ipc.Leave) (ipc.Left, error) {
	d := h.device
	left := ipc.Left{DeviceID: d.ID(), SignedOut: true}
	err := h.withdrawJoins(ctx)
	switch standing := d.Standing(); {
	case standing == roster.NotApproved:
	case leave.OnlyUnapproved:
		return ipc.Left{}, fault.New(fault.Refused, "the device has been approved")
	case standing == roster.Revoked:
		err = nil
	case err == nil:
		err = d.Revoke(ctx, d.ID())
	}
	if err != nil {
		left.SignedOut, left.Reason, left.WasCopy = false, fault.From(err).Message, fault.Is(err, fault.CounterStale)
	}
	return left, d.Erase(ctx)
}

// withdrawJoins catches up with the operator, and leaves no join open that a phone could still approve.
func (h *Host) withdrawJoins(ctx context.Context) error {
	d := h.device
	if _, err := d.TrySync(ctx); err != nil || d.Standing() != roster.NotApproved {
		return err
	}
	asked, err := d.Requests(ctx, protocol.Selection{Device: d.ID()})
	for _, q := range asked {
		if q.State == protocol.Open && err == nil {
			_, err = member.Call(ctx, d.Member, protocol.OpWithdraw, q.Code)
		}
	}
	return err
}

// verify audits what the device holds, after catching up if it can.
func (h *Host) verify(ctx context.Context, _ ipc.Verify) (ipc.Verified, error) {
	status := h.Status(ctx)
	audit, err := h.device.Audit(ctx)
	alarmed := slices.ContainsFunc(h.device.Alerts(), func(a member.Alert) bool { return !a.Restore })
	return ipc.Verified{
		OK: len(audit.Findings) == 0 && !alarmed, Logs: audit.Logs, Records: audit.Records,
		Findings: append([]string{}, audit.Findings...), Alerts: append([]string{}, status.Alerts...), Unconfirmed: status.Unconfirmed,
	}, err
}
