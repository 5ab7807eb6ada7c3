package keys

import (
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestAPromptIsForThePhonesOfItsTime(t *testing.T) {
	t.Parallel()
	n := New(t)
	session, decided := n.Device("studio").Editor("api"), make(chan ipc.Permission, 2)
	ask := func() {
		given, _ := Call(session, ipc.PermissionAsk, Args{"tool": "Bash", "input": "{}"})
		decided <- given
	}
	go ask()
	before := n.AwaitRequests(1)[0].Code
	tablet := n.SecondPhone()
	Refused(t, Failure(tablet.Approve(n.Ctx(), before)), fault.Refused)

	go ask()
	since := n.AwaitRequests(2)[1].Code
	Must(tablet.Approve(n.Ctx(), since))(t)
	Equal(t, <-decided, ipc.Permission{Decision: ipc.Allow, Phone: "tablet"})
	Equal(t, strings.Contains(Failure(n.Phone.Decline(n.Ctx(), since)).Error(), `answered elsewhere: "tablet" approved it`), true)

	// An answer that the operator held back is worth nothing once its phone is revoked.
	held := Must(n.Phone.Request(n.Ctx(), since))(t)
	Check(t, n.Phone.Roster().CheckAnswer(held.Request, *held.Answer, n.Phone.Now()))
	Must(n.Phone.Revoke(n.Ctx(), "tablet"))(t)
	Refused(t, n.Phone.Roster().CheckAnswer(held.Request, *held.Answer, n.Phone.Now()), fault.Refused)
}

func TestEveryPhoneHoldsAJoinToTheOnboardingString(t *testing.T) {
	t.Parallel()
	n := New(t)
	old := Must(n.Phone.RequireOnboarding(n.Ctx()))(t)
	tablet, m := n.SecondPhone(), n.SignedIn("studio")
	m.Start()
	join := func(onboarding string) ipc.Joining {
		return Must(m.Host.Join(n.Ctx(), ipc.Join{Label: "studio", Onboarding: onboarding, WaitSeconds: Patience.Seconds()}))(t)
	}
	code := join(old).Code
	Equal(t, join(old).Code, code)
	current := Must(tablet.RequireOnboarding(n.Ctx()))(t)
	Refused(t, Failure(n.Phone.Approve(n.Ctx(), code)), fault.Refused)
	Must(n.Phone.Approve(n.Ctx(), join(current).Code))(t)
}
