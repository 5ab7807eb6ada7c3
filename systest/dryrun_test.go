package systest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/internal/vault"
	"github.com/airdress/airdress/ipc"
)

func rehearse[P, R any](s *Session, method ipc.Method[P, R], args Args) (ipc.Rehearsed, error) {
	return Call(s, ipc.Method[P, ipc.Rehearsed](method), args.With(Args{"dry_run": true}))
}

func passes[P, R any](t *testing.T, s *Session, method ipc.Method[P, R], args Args) {
	t.Helper()
	if result := Must(rehearse(s, method, args))(t); !result.DryRun || !result.OK {
		t.Fatalf("%s: %+v", method, result)
	}
}

func TestADryRunWritesNothing(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, web := n.Device("studio"), n.Device("laptop").Editor("web", "plans")
	talk, api := n.Conversation("Talk", "studio"), studio.Editor("api", "plans")
	claim, key := Args{"topic": "plans", "name": "migrate"}, Args{"topic": "plans", "key": "schema"}
	api.Take(claim)
	version := Do(api, ipc.BusStatePut, key.With(Args{"value": 1, "if_version": 0})).Version
	asked := Must(web.Post("plans", "@api ready?"))(t)
	keys := n.Phone.BusKeys()
	lengths := func() (all []int) {
		for _, log := range []protocol.LogID{keys.Topic("plans"), keys.Topic("fresh"), keys.Topic(bus.Direct), keys.Topic(bus.Directory), protocol.BusGroupLog, talk} {
			all = append(all, len(n.Records(log)))
		}
		return all
	}
	before, newcomer := lengths(), studio.Command("newcomer")

	post := Args{"topic": "fresh", "content": "hello", "idempotency_key": "once"}
	passes(t, newcomer, ipc.BusPost, post)
	passes(t, api, ipc.BusPost, Args{"to_session": "web", "content": "hello"})
	passes(t, api, ipc.BusReply, Args{"message_id": asked.ID, "content": "yes", "fence": "migrate"})
	passes(t, api, ipc.BusAck, Args{"message_id": asked.ID})
	passes(t, api, ipc.BusClaim, Args{"topic": "plans", "name": "other"})
	passes(t, api, ipc.BusRenew, claim)
	passes(t, api, ipc.BusHandoff, claim.With(Args{"to_session": "web"}))
	passes(t, api, ipc.BusRelease, claim)
	passes(t, api, ipc.BusStatePut, key.With(Args{"value": 2, "if_version": version}))
	passes(t, api, ipc.BusStateDelete, key.With(Args{"if_version": version}))
	passes(t, api, ipc.BusTopicPolicy, Args{"topic": "plans", "visibility": "open"})
	passes(t, api, ipc.ChatSend, Args{"conversation_id": talk, "text": "hello"})
	taken := Must(rehearse(web, ipc.BusClaim, claim.With(Args{"wait_seconds": time.Hour.Seconds()})))(t)
	Equal(t, taken.OK, false)
	Equal(t, taken.HeldBy, "api")

	Same(t, lengths(), before...)
	Equal(t, len(Must(n.Phone.OpenRequests(n.Ctx()))(t)), 0)
	Same(t, api.Mail(), "@api ready?")
	Same(t, api.Holders("plans"), "migrate:api")
	Equal(t, Do(newcomer, ipc.BusPost, post.With(Args{"content": "the key is still free"})).Seq, 1)
}

func TestADryRunMovesNoRatchet(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	talk := n.Conversation("Talk", "studio")
	ratchets := func() string {
		p := studio.Probe().Online()
		defer p.Close()
		saved, found, err := vault.Get[[]byte](p.Vault(), vault.Ratchets.Key(talk[:]))
		Check(t, err)
		Equal(t, found, true)
		return string(saved)
	}
	before := ratchets()
	studio.Start()
	passes(t, studio.Command("api"), ipc.ChatSend, Args{"conversation_id": talk, "text": "hello"})
	Equal(t, ratchets() == before, true)
}

func TestADryRunIsRefusedAsTheWriteWouldBe(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, talk := n.Device("studio").Editor("api"), n.Conversation("Private")
	put := Args{"topic": "plans", "key": "schema", "value": 1, "if_version": 0, "idempotency_key": "once"}
	Do(api, ipc.BusStatePut, put)
	passes(t, api, ipc.BusStatePut, put) // as a repeat
	for code, err := range map[fault.Code]error{
		fault.IdempotencyConflict:  Failure(rehearse(api, ipc.BusStatePut, put.With(Args{"value": 2}))),
		fault.StateVersionConflict: Failure(rehearse(api, ipc.BusStatePut, put.With(Args{"idempotency_key": "other"}))),
		fault.FencingStale:         Failure(rehearse(api, ipc.BusPost, Args{"topic": "plans", "content": "hello", "fence": "migrate"})),
		fault.NoSessionNamed:       Failure(rehearse(api, ipc.BusPost, Args{"to_session": "nobody", "content": "hello"})),
		fault.TooLarge:             Failure(rehearse(api, ipc.BusPost, Args{"topic": "plans", "content": strings.Repeat("x", protocol.MaxContent+1)})),
		fault.SecretDetected:       Failure(rehearse(api, ipc.BusPost, Args{"topic": "plans", "content": roster.NewRoot().RecoveryCode()})),
		fault.NotAssigned:          Failure(rehearse(api, ipc.ChatSend, Args{"conversation_id": talk, "text": "hello"})),
	} {
		Refused(t, err, code)
	}
	Must(n.Phone.Suspend(n.Ctx(), "studio"))(t)
	Refused(t, Failure(rehearse(api, ipc.BusPost, Args{"topic": "plans", "content": "hello"})), fault.Suspended)
}

func TestTheOperatorJudgesADryRunOfARequestAndOfANewConversation(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, change := n.Device("studio").Editor("api"), Args{"topic": "plans", "retention_hours": 1}
	for i := range protocol.MaxOpenRequests {
		Do(api, ipc.BusTopicPolicy, change.With(Args{"topic": fmt.Sprint("topic", i)}))
	}
	Refused(t, Failure(rehearse(api, ipc.BusTopicPolicy, change)), fault.LimitReached)

	logs := n.Rows("logs")
	Equal(t, Failure(n.Phone.StartConversation(dryrun.Begin(n.Ctx()), "Talk")), dryrun.ErrPassed)
	Equal(t, n.Rows("logs"), logs)
	Check(t, n.Operator.Switch(n.Root.Airdress(), map[protocol.Feature]bool{protocol.AgentChat: false}))
	Refused(t, Failure(n.Phone.StartConversation(dryrun.Begin(n.Ctx()), "Talk")), fault.NotEnabled)
}

func TestAHostedAssistantsDryRunWritesNothing(t *testing.T) {
	t.Parallel()
	n := New(t)
	helper, post := newHosted(n, "scribe"), Args{"topic": "news", "content": "hello", "dry_run": true}
	n.SetPolicy("news", protocol.PolicyChange{Open: new(true)})
	Refused(t, Failure(ask(helper, ipc.BusPost, post)), fault.SignatureRequired)
	n.SetPolicy("news", protocol.PolicyChange{Attested: new(true)})
	Equal(t, Must(ask(helper, ipc.Method[ipc.Post, ipc.Rehearsed](ipc.BusPost), post))(t).OK, true)
	Refused(t, Failure(ask(helper, ipc.BusPost, Args{"topic": "news", "content": roster.NewRoot().RecoveryCode()})), fault.SecretDetected)
	Equal(t, len(n.Records(n.Phone.BusKeys().Topic("news"))), 2)
}

// A tool that offered dry_run, and whose parameters lacked it, would be refused by the host.
func TestEveryWriteTakesDryRun(t *testing.T) {
	t.Parallel()
	n := New(t)
	api := n.Device("studio").Editor("api")
	for _, tool := range tools.Table {
		if tool.Writes {
			_, err := api.Call(n.Ctx(), tool, tools.Arguments{tools.ParamDryRun: json.RawMessage("true")})
			if err != nil && strings.Contains(err.Error(), tools.ParamDryRun) {
				t.Errorf("%s: %v", tool.Name, err)
			}
		}
	}
}
