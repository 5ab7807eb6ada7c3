package systest

import (
	"testing"
	"time"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

const day = 24 * time.Hour

// shutOut checks that the operator takes no write from a device, though it is properly signed.
func shutOut(t *testing.T, n *Net, p *Probe, code fault.Code) {
	t.Helper()
	topic := n.Phone.BusKeys().Topic("plans")
	before := len(n.Records(topic))
	p.Start()
	Refused(t, p.Forge(protocol.Header{Log: topic, Kind: protocol.KindSealed}, Body([]byte("let me in"))), code)
	Refused(t, p.Forge(protocol.Header{Log: protocol.BusGroupLog, Kind: protocol.KindRejoin}, Body([]byte("let me in"))), code)
	Refused(t, Failure(p.Post("plans", "let me in")), code)
	Equal(t, len(n.Records(topic)), before)
	if p.Head(topic) >= uint64(before) {
		t.Error("the operator sent it the topic's newest record")
	}
}

func awaitAnswer(m *Machine, code protocol.Code) (ipc.Status, error) {
	return m.Host.Await(m.Net.Ctx(), ipc.AwaitAnswer{Code: code, WaitSeconds: Patience.Seconds()})
}

func TestASignInAloneAdmitsNoDevice(t *testing.T) {
	t.Parallel()
	n := New(t)
	Must(n.Device("studio").Editor("api", "plans").Post("plans", "for members"))(t)
	laptop, head := n.SignedIn("laptop"), n.Phone.Roster().Head()
	code, signIn := laptop.Ask(), laptop.SignIn()

	Refused(t, Failure(link.Call(n.Ctx(), signIn.Conn, protocol.OpOfferSignIn, protocol.Hash{1})), fault.NotApproved)
	Refused(t, Failure(link.Call(n.Ctx(), signIn.Conn, protocol.OpDecline, code)), fault.NotApproved)
	Refused(t, Failure(Call(laptop.Editor("web"), ipc.BusRead, Args{"topic": "plans"})), fault.NotApproved)

	p := laptop.Probe()
	Same(t, p.Opens(n.Phone.BusKeys().Topic("plans"), "for members"))
	shutOut(t, n, p, fault.NotApproved)
	card := p.Card()
	admission := Body(protocol.Encode(roster.Entry{Action: roster.Admit, At: p.Now(), Card: &card}))
	entry := protocol.Header{Log: protocol.RosterLog, Kind: protocol.KindEntry, Answers: code}
	Refused(t, p.Forge(entry, admission), fault.NotApproved)

	// Nor does an approved agent admit one.
	Refused(t, n.Device("friend").Probe().Online().Forge(entry, admission), fault.Refused)
	Equal(t, uint64(len(n.Records(protocol.RosterLog))), head.Seq+1)
	Equal(t, Must(n.Phone.Request(n.Ctx(), code))(t).State, protocol.Open)
}

func TestADeclinedDeviceNeitherWritesNorDecrypts(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, declined, approved := n.Device("studio").Editor("api", "plans"), n.SignedIn("declined"), n.SignedIn("approved")
	no, yes := declined.Ask(), approved.Ask()
	approved.Stop()
	Must(n.Phone.Decline(n.Ctx(), no))(t)
	Must(n.Phone.Approve(n.Ctx(), yes))(t)
	Refused(t, Failure(awaitAnswer(declined, no)), fault.Declined)
	Refused(t, Failure(n.Phone.Approve(n.Ctx(), no)), fault.AnswerConflict)
	Must(api.Post("plans", "for members"))(t)

	topic, p := n.Phone.BusKeys().Topic("plans"), declined.Probe()
	Same(t, approved.Probe().Opens(topic, "for members"), "for members")
	Same(t, p.Opens(topic, "for members"))
	shutOut(t, n, p, fault.NotApproved)
}

func TestADeviceThatLostItsApprovalNeitherWritesNorDecryptsAnythingNew(t *testing.T) {
	t.Parallel()
	for code, lose := range map[fault.Code]func(*Net){
		fault.Expired: func(n *Net) { n.Advance(protocol.ApprovalTerm - day) },
		fault.Revoked: func(n *Net) { Must(n.Phone.Revoke(n.Ctx(), "lost"))(n.T) },
	} {
		t.Run(string(code), func(t *testing.T) {
			t.Parallel()
			n := New(t)
			lost := n.Device("lost")
			n.Advance(2 * day)
			kept, api := n.Device("kept"), n.Device("studio").Editor("api", "plans")
			talk, topic := n.Conversation("Talk", "lost", "kept", "studio"), n.Phone.BusKeys().Topic("plans")
			n.SetPolicy("plans", protocol.PolicyChange{RetentionHours: new(720)})
			// From here on both are away, so neither deletes a key.
			lost.Stop()
			kept.Stop()
			write := func(text string) {
				Must(api.Post("plans", text))(t)
				Must(api.Send(talk, text))(t)
			}
			write("old news")
			lose(n)
			write("fresh news")

			outsider, insider := lost.Probe(), kept.Probe()
			for _, log := range []protocol.LogID{topic, talk} {
				Same(t, insider.Opens(log, "old news", "fresh news"), "old news", "fresh news")
				Same(t, outsider.Opens(log, "old news", "fresh news"), "old news")
			}
			shutOut(t, n, outsider, code)
			Refused(t, outsider.Forge(protocol.Header{Log: talk, Kind: protocol.KindChat}, Body([]byte("still here"))), code)
			outsider.Close()
			lost.Start()
			Refused(t, Failure(lost.Editor("web").Send(talk, "still here")), code)
		})
	}
}

func TestRevokingEndsTheMachinesSignIn(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	Must(n.Phone.Revoke(n.Ctx(), "studio"))(t)
	Refused(t, Failure(link.OpenSignIn(n.Ctx(), studio.Profile.Endpoint, studio.Profile.Pass)), fault.NotSignedIn)
}

// wake lets time pass, and the host notice as it does after sleep: by a broken connection.
func wake(m *Machine, after time.Duration) roster.Standing {
	m.Net.Advance(after)
	m.Net.Relay.Drop()
	var status ipc.Status
	Eventually(m.Net.T, "the host to reconnect", func() bool {
		status = m.Host.Status(m.Net.Ctx())
		return status.Unconfirmed == ""
	})
	return status.Standing
}

func awaitRenewalRequest(t *testing.T, n *Net) protocol.Code {
	t.Helper()
	var open []phone.Request
	Check(t, n.Phone.Await(n.Ctx(), func() (_ bool, err error) {
		open, err = n.Phone.OpenRequests(n.Ctx())
		return len(open) > 0, err
	}))
	Equal(t, len(open), 1)
	Equal(t, open[0].Kind, roster.Renewal)
	return open[0].Code
}

func TestTheHostAsksForRenewalInTheLastSevenDays(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	Equal(t, wake(studio, 23*day-time.Hour), roster.Approved)
	Equal(t, len(Must(n.Phone.OpenRequests(n.Ctx()))(t)), 0)

	Equal(t, wake(studio, 2*time.Hour), roster.RenewalDue)
	code := awaitRenewalRequest(t, n)
	Equal(t, studio.Ask(), code)
	Must(studio.Editor("api").Post("plans", "it works meanwhile"))(t)

	Must(n.Phone.Approve(n.Ctx(), code))(t)
	Equal(t, Must(awaitAnswer(studio, code))(t).ExpiresAt.Sub(n.Now()).Round(time.Hour), 30*day)
	Equal(t, wake(studio, 8*day), roster.Approved)
}

func TestADeclinedRenewalIsAskedAgainAfterADay(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	wake(studio, 24*day)
	first := awaitRenewalRequest(t, n)
	Must(n.Phone.Decline(n.Ctx(), first))(t)
	wake(studio, 23*time.Hour)
	wake(studio, 2*time.Hour)
	second := Must(n.Phone.Request(n.Ctx(), awaitRenewalRequest(t, n)))(t)
	if rest := second.Filed.Sub(Must(n.Phone.Request(n.Ctx(), first))(t).Filed); rest < day {
		t.Errorf("it asked again after %v", rest)
	}
}

func TestAnExpiredDeviceIsRenewedAndCatchesUp(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api := studio.Editor("api", "plans")
	n.SetPolicy("plans", protocol.PolicyChange{RetentionHours: new(720)})
	n.Advance(2 * day)
	Must(api.Post("plans", "before"))(t)
	Equal(t, wake(studio, 29*day), roster.Expired)
	Refused(t, Failure(api.Post("plans", "too late")), fault.Expired)
	code := awaitRenewalRequest(t, n)
	web := n.Device("laptop").Editor("web", "plans")
	Must(web.Post("plans", "meanwhile"))(t)

	Must(n.Phone.Approve(n.Ctx(), code))(t)
	Equal(t, Must(awaitAnswer(studio, code))(t).Standing, roster.Approved)
	Must(api.Post("plans", "after"))(t)
	for _, s := range []*Session{api, web} {
		Same(t, s.History("plans"), "before", "meanwhile", "after")
	}
}

func TestAnswersAreIdempotentAndRequestsLapse(t *testing.T) {
	t.Parallel()
	n := New(t)
	approved, forgotten := n.SignedIn("studio").Ask(), n.SignedIn("laptop").Ask()
	for range 2 {
		Must(n.Phone.Approve(n.Ctx(), approved))(t)
	}
	Equal(t, len(n.Records(protocol.RosterLog)), 2)
	Refused(t, Failure(n.Phone.Decline(n.Ctx(), approved)), fault.AnswerConflict)

	n.Advance(time.Hour)
	Refused(t, Failure(n.Phone.Approve(n.Ctx(), forgotten)), fault.AnswerConflict)
}
