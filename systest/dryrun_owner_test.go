package systest

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/vault"
	"github.com/airdress/airdress/ipc"
)

// unchanged returns a check that the operator's database and a vault are as they are now.
func unchanged(n *Net, v *vault.Vault) func() {
	contents := func() map[string]string {
		all := n.Tables()
		Check(n.T, vault.Range(v, []byte{0}, []byte{0xff}, func(id []byte, value protocol.Raw) bool {
			all[fmt.Sprintf("the vault's %x", id)] += string(value)
			return true
		}))
		return all
	}
	before := contents()
	return func() {
		n.T.Helper()
		after := contents()
		for name := range before {
			if before[name] != after[name] {
				n.T.Errorf("%s has changed", name)
			}
		}
		Equal(n.T, len(after), len(before))
	}
}

func TestTheOwnersDryRunsChangeNothingAndAreRefusedAsTheWritesWouldBe(t *testing.T) {
	t.Parallel()
	n := NewOn(t, "")
	p, studio, laptop, paused, newcomer := n.Phone, n.Device("studio"), n.Device("laptop"), n.Device("paused"), n.SignedIn("newcomer")
	talk := n.Conversation("Talk", "studio")
	n.Restrict("payroll", "studio")
	Must(p.Suspend(n.Ctx(), "paused"))(t)
	Must(p.GrantAssistant(n.Ctx(), "scribe"))(t)
	ask := func(topic string) protocol.Code {
		Do(studio.Command("api"), ipc.BusTopicPolicy, Args{"topic": topic, "retention_hours": 1})
		return n.AwaitRequests(1)[0].Code
	}
	declined := ask("old")
	Must(p.Decline(n.Ctx(), declined))(t)
	policy, join := ask("plans"), newcomer.Ask()
	for _, m := range []*Machine{studio, laptop, paused, newcomer} {
		m.Stop()
	}
	Eventually(t, "the hosts to be gone", func() bool {
		online := Must(member.Call(n.Ctx(), p.Member, protocol.OpOnline, protocol.None{}))(t)
		delete(online, p.ID())
		return len(online) == 0
	})
	n.AwaitRequests(2)
	Check(t, p.Bus.Sync(n.Ctx()))
	conversation, dry, same := Must(p.FindConversation("Talk"))(t), dryrun.Begin(n.Ctx()), unchanged(n, p.Vault())

	for name, err := range map[string]error{
		"approve a join":     Failure(p.ApproveFollowing(dry, join, []string{"oncall"})),
		"approve a policy":   Failure(p.Approve(dry, policy)),
		"decline":            Failure(p.Decline(dry, join)),
		"suspend":            Failure(p.Suspend(dry, "studio")),
		"resume":             Failure(p.Resume(dry, "paused")),
		"revoke":             Failure(p.Revoke(dry, "studio")),
		"require onboarding": Failure(p.RequireOnboarding(dry)),
		"waive onboarding":   p.WaiveOnboarding(dry),
		"subscribe":          Failure(p.Subscribe(dry, "lessons", bus.Mandatory, nil)),
		"unsubscribe":        Failure(p.Unsubscribe(dry, "lessons", nil)),
		"restrict":           Failure(p.Restrict(dry, "plans", []string{"laptop"})),
		"unrestrict":         Failure(p.Unrestrict(dry, "payroll")),
		"secret check":       p.CheckSecrets(dry, false),
		"assign":             Failure(p.Assign(dry, talk, "laptop")),
		"unassign":           Failure(p.Unassign(dry, conversation, "studio")),
		"grant an assistant": Failure(p.GrantAssistant(dry, "scribe")),
		"revoke it":          Failure(member.Enact(dry, p.Member, protocol.OpRevokeAssistant, "scribe")),
		"suspend it":         Failure(member.Enact(dry, p.Member, protocol.OpSuspendAssistant, protocol.Assistant{Name: "scribe", Suspended: true})),
	} {
		if err != dryrun.ErrPassed { //nolint:errorlint // nothing may be joined to it
			t.Errorf("%s: %v", name, err)
		}
	}
	same()

	refuses := func(code fault.Code, write func(context.Context) error) {
		t.Helper()
		Refused(t, write(dry), code)
		Refused(t, write(n.Ctx()), code)
	}
	refuses(fault.AnswerConflict, func(ctx context.Context) error { return Failure(p.Approve(ctx, declined)) })
	refuses(fault.Refused, func(ctx context.Context) error { return Failure(p.Assign(ctx, talk, "paused")) })
	refuses(fault.Restricted, func(ctx context.Context) error {
		return Failure(p.Subscribe(ctx, "payroll", bus.Permanent, []string{"laptop"}))
	})
	Must(p.Revoke(n.Ctx(), "paused"))(t)
	refuses(fault.Revoked, func(ctx context.Context) error { return Failure(p.Suspend(ctx, "paused")) }) // by the roster's rules
	refuses(fault.Refused, func(ctx context.Context) error { return Failure(p.Resume(ctx, "paused")) })
	Must(p.Approve(n.Ctx(), policy))(t)
	refuses(fault.AnswerConflict, func(ctx context.Context) error { return Failure(p.Decline(ctx, policy)) })
	Check(t, n.Operator.Switch(n.Root.Airdress(), map[protocol.Feature]bool{protocol.AgentDevices: false}))
	refuses(fault.NotEnabled, func(ctx context.Context) error { return Failure(p.Approve(ctx, join)) })
}

func TestADryRunOfAJoinFilesNothingAndKeepsNoProfile(t *testing.T) {
	t.Parallel()
	n := NewOn(t, "")
	m := n.SignedIn("studio")
	m.Start()
	join := ipc.Join{Label: "studio", WaitSeconds: Patience.Seconds(), Profile: roster.Profile{Project: "shop"}}
	dry := dryrun.Begin(n.Ctx())
	Equal(t, Failure(m.Host.Join(dry, join)), dryrun.ErrPassed)
	Must(n.Phone.RequireOnboarding(n.Ctx()))(t)
	Refused(t, Failure(m.Host.Join(dry, join)), fault.OnboardingRequired)
	join.Profile.Notes = roster.NewRoot().RecoveryCode()
	Refused(t, Failure(m.Host.Join(dry, join)), fault.SecretDetected)

	Equal(t, n.Rows("requests"), 0)
	closed := m.Probe()
	Equal(t, Must(closed.ProfileOf(closed.ID()))(t).IsZero(), true)
	Check(t, vault.Each(closed.Vault(), vault.KeyPackages, func([]byte, protocol.Raw) { t.Error("the vault has a key package") }))
}

func TestADryRunChangesNoSubscription(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	n.Restrict("payroll")
	Must(n.Phone.Subscribe(n.Ctx(), "news", bus.Mandatory, nil))(t)
	api, fresh := studio.Editor("api", "plans"), studio.Command("fresh")
	directory := n.Phone.BusKeys().Topic(bus.Directory)
	announced, many := len(n.Records(directory)), make([]string, bus.MaxSubscriptions)
	for i := range many {
		many[i] = fmt.Sprint("topic", i)
	}
	for _, s := range []*Session{api, fresh} {
		passes(t, s, ipc.TeamSubscriptions, Args{"follow": many, "leave": []string{"plans", "general"}})
		for code, args := range map[fault.Code]Args{
			fault.Refused:      {"leave": []string{"news"}},
			fault.Restricted:   {"follow": []string{"payroll"}},
			fault.LimitReached: {"follow": many},
		} {
			Refused(t, Failure(rehearse(s, ipc.TeamSubscriptions, args)), code)
		}
	}
	Equal(t, len(n.Records(directory)), announced)
	for s, want := range map[*Session]string{api: "news plans", fresh: "general news"} {
		var topics []string
		for _, one := range Do(s, ipc.TeamSubscriptions, nil).Subscriptions {
			topics = append(topics, one.Topic)
		}
		Equal(t, strings.Join(topics, " "), want)
	}
}
