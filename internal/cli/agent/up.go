package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/device/host"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/device/phone/web"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/ipc"
	"github.com/airdress/airdress/operator"
)

func upCommand() *cli.Command {
	flags := slices.Concat(common.OperatorFlags(), joinFlags(), []cli.Flag{
		common.DataDir(), common.StateDir(), common.PhoneDir(), keystoreFlag(), common.Yes(),
	})
	return shell.Command("up", "run an operator, a phone and a device on this machine; the first run sets them up", nil, flags, up)
}

// upward is a run of `up`. Each step does only what an earlier run left undone.
type upward struct {
	*shell.Run
	folders  profile.Folders
	operator *operator.Operator
	// endpoint is how this machine reaches the operator.
	endpoint link.Endpoint
	phone    phoneVault
	// agreed means that the person has said yes to approving this machine.
	agreed bool
	// retired means that the terminal phone is revoked or gone, so another phone must approve.
	retired bool
	// appMissing says how to get the web app, if this build has none.
	appMissing string
}

const approvalQuestion = "Approve this machine as an agent device for 30 days?"

func up(r *shell.Run) (err error) {
	u := &upward{Run: r}
	if u.folders, err = common.Folders(r); err != nil {
		return err
	}
	request, err := joinRequest(r, r.Timeout)
	if err != nil {
		return err
	}
	var listener *operator.Listener
	if u.operator, listener, err = common.StartOperator(r, u.folders.Operator, nil); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, common.StopOperator(r, u.operator)) }()
	// Whoever serves the app can use its keys, so only this operator does, on the owner's own machine.
	if site, err := web.Embedded(); err == nil {
		u.operator.Handle("/", site)
	} else {
		u.appMissing = fault.From(err).Hint
	}
	u.endpoint = link.Endpoint{URL: listener.LocalURL}.With(common.Override(r))

	if err := u.findOrFound(listener.URL); err != nil {
		return err
	}
	restored, err := u.signInUnlessRestored()
	if err != nil {
		return err
	}
	m, err := selectMachine(r, u.phone.profile.Airdress.String())
	if err != nil {
		return err
	}
	m.apply(request)
	h, err := m.standBy(r)
	if err != nil {
		return err
	}
	defer h.Close()
	if restored != nil {
		if err := u.carryOn(h, restored); err != nil {
			return err
		}
	}
	status, err := u.approve(h, request)
	if err != nil {
		return err
	}
	phones, err := u.appAdvice(listener.URL)
	if err != nil {
		return err
	}
	if !u.retired {
		phones = u.phone.keeping() + "\n\n" + phones
	}
	ready := map[string]any{"url": listener.URL, "socket": h.Socket, "airdress": m.profile.Name, "keys": status.Keys, "keys_where": status.KeysWhere}
	err = r.Event("ready", ready, readyText, m.profile.Name, listener.URL, status.Label, status.KeysWhere, phones, m.here)
	if err != nil {
		return err
	}
	return m.keepServing(r, h)
}

const readyText = `The airdress %q is up at %s, with this machine as %q.
The device's key is in %s.
%s

Leave this running. Next, in another terminal, try the bus and connect your editors:
  airdress bus post --topic general --content hello%[6]s
  airdress setup%[6]s`

func (u *upward) agree() error {
	err := u.Confirm(approvalQuestion, u.agreed || u.Bool("yes"))
	u.agreed = err == nil
	return err
}

// findOrFound finds the phone of one of the operator's airdresses, or creates the first airdress.
func (u *upward) findOrFound(publicURL string) error {
	served, err := u.operator.Find("")
	if err != nil {
		return err
	}
	if len(served) == 0 {
		return u.found(publicURL)
	}
	if served, err = u.operator.Find(u.Airdress); err != nil {
		return err
	}
	for _, airdress := range served {
		if u.phone, err = findPhone(u.Run, airdress.Root.String()); err == nil {
			return u.repoint(publicURL)
		}
		if u.phone.profile, u.retired, _ = profile.Lookup(u.folders.SignIns, airdress.Root); u.retired {
			return u.repoint(publicURL)
		}
	}
	return fault.New(fault.Refused, "the operator in %s serves an airdress whose phone is not on this machine", u.folders.Operator).
		WithHint("run it with `airdress operator serve`, or give `up` a new --data-dir")
}

func (u *upward) found(publicURL string) error {
	if err := u.agree(); err != nil {
		return err
	}
	folder, err := phoneFolder(u.Run)
	if err != nil {
		return err
	}
	folder.Override = u.endpoint
	setup, err := u.operator.FirstSetupLink()
	if err != nil {
		return err
	}
	var root roster.Root
	if u.phone, root, err = foundAirdress(u.Run, folder, setup, cmp.Or(u.Airdress, defaultName), defaultPhoneLabel); err != nil {
		return err
	}
	name := u.phone.profile.Name
	if err := u.Event("created", map[string]any{"airdress": name, "recovery_code": root.RecoveryCode()}, recoveryAdvice, name, root.RecoveryCode()); err != nil {
		return err
	}
	return u.repoint(publicURL)
}

// repoint writes the operator's present address into this machine's profiles. The phone's goes into links, so it is the public one.
func (u *upward) repoint(publicURL string) error {
	u.phone.folder.Override = u.endpoint
	caFile := u.endpoint.CAFile
	if u.String("acme") == "" { // an ordered certificate does not come from the CA that was named before
		caFile = cmp.Or(caFile, u.phone.profile.CAFile)
	}
	for folder, url := range map[string]string{u.folders.Phone: publicURL, u.folders.SignIns: u.endpoint.URL, u.folders.Agent: u.endpoint.URL} {
		to, err := profile.Settle(link.Endpoint{URL: url, CAFile: caFile})
		if err == nil {
			_, err = profile.Move(folder, u.phone.profile.Airdress, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// signIn signs this machine in, unless its sign-in still works.
func (u *upward) signIn() error {
	p, found, err := profile.Lookup(u.folders.SignIns, u.phone.profile.Airdress)
	if err != nil {
		return err
	}
	if found {
		ctx, cancel := u.Bounded()
		defer cancel()
		session, err := link.OpenSignIn(ctx, p.With(u.endpoint), p.Pass)
		if err == nil {
			u.retired = !session.Roster().Standing(u.phone.profile.Device, protocol.At(time.Now())).Good()
			session.Close()
		}
		if !fault.Is(err, fault.NotSignedIn) {
			return err
		}
	}
	return u.phone.use(u.Run, func(ctx context.Context, owner *phone.Phone) error {
		link, err := owner.Link(ctx)
		if err == nil {
			_, err = profile.SignIn(ctx, u.folders.SignIns, link, u.endpoint)
		}
		return err
	})
}

// approve has the phone approve the device if it cannot work otherwise. A renewal that is merely due waits for the owner.
func (u *upward) approve(h *host.Host, request ipc.Join) (ipc.Status, error) {
	if status := h.Status(u.Ctx()); status.Standing.Good() || status.Standing == roster.Revoked {
		return status, status.Standing.Err()
	}
	if u.retired {
		return u.awaitPhone(h, request)
	}
	if err := u.agree(); err != nil {
		return ipc.Status{}, err
	}
	var code protocol.Code
	err := u.phone.use(u.Run, func(ctx context.Context, owner *phone.Phone) error {
		joining, err := h.Join(ctx, request)
		if code = joining.Code; err == nil {
			_, err = owner.Approve(ctx, code)
		}
		return err
	})
	if err != nil {
		return ipc.Status{}, err
	}
	return h.Await(u.Ctx(), ipc.AwaitAnswer{Code: code, WaitSeconds: request.WaitSeconds})
}

// awaitPhone is approve for an owner whose phone is elsewhere.
func (u *upward) awaitPhone(h *host.Host, request ipc.Join) (ipc.Status, error) {
	request.WaitSeconds = defaultWait.Seconds()
	joining, err := h.Join(u.Ctx(), request)
	if err == nil {
		err = u.Event("pending", map[string]any{"code": joining.Code, "kind": joining.Kind},
			"Approve this machine on your phone, after comparing the code shown there: %s", joining.Code)
	}
	if err != nil {
		return ipc.Status{}, err
	}
	return h.Await(u.Ctx(), ipc.AwaitAnswer{Code: joining.Code, WaitSeconds: request.WaitSeconds})
}
