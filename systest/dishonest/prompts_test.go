package dishonest

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

type promptOutcome struct {
	ipc.Permission
	err error
}

func prompt(s *Session) <-chan promptOutcome {
	ended := make(chan promptOutcome, 1)
	go func() {
		given, err := Call(s, ipc.PermissionAsk, Args{"tool": "Bash", "input": `{"command":"deploy"}`})
		ended <- promptOutcome{given, err}
	}()
	return ended
}

func TestOnlyAPhonesAnswerToThatPromptAllows(t *testing.T) {
	t.Parallel()
	n := New(t)
	other, asker := n.Device("other").Probe().Online(), n.Device("asker")
	var lie atomic.Pointer[func(*protocol.FiledRequest)]
	asker.Stop()
	asker.Meddle(Meddling{Frame: func(frame protocol.Frame) []protocol.Frame {
		filed, err := protocol.Decode[[]protocol.FiledRequest](frame.Result)
		if change := lie.Load(); err == nil && len(filed) == 1 && filed[0].State != protocol.Open && change != nil {
			filed[0].State = protocol.Approved
			(*change)(&filed[0])
			frame.Result = protocol.Encode(filed)
		}
		return []protocol.Frame{frame}
	}})
	asker.Start()
	session := asker.Editor("api")

	ended := prompt(session)
	first := Must(n.Phone.Approve(n.Ctx(), n.AwaitRequests(1)[0].Code))(t)
	Equal(t, <-ended, promptOutcome{Permission: ipc.Permission{Decision: ipc.Allow, Phone: "phone"}})
	earlier := *Must(n.Phone.Request(n.Ctx(), first.Code))(t).Answer

	var asked *roster.Request
	declinedAs := func(change func(*protocol.FiledRequest)) promptOutcome {
		ended := prompt(session)
		asked = Must(n.Phone.Request(n.Ctx(), n.AwaitRequests(1)[0].Code))(t).Request
		lie.Store(&change)
		Must(n.Phone.Decline(n.Ctx(), asked.Code))(t)
		return <-ended
	}
	Equal(t, declinedAs(func(f *protocol.FiledRequest) { f.Answer = nil }), promptOutcome{Permission: ipc.Permission{Decision: ipc.Unanswered}})
	for name, change := range map[string]func(*protocol.FiledRequest){
		"a refusal turned round": func(f *protocol.FiledRequest) { f.Answer.Allow = true },
		"a replay":               func(f *protocol.FiledRequest) { f.Answer = &earlier },
		"a replay renamed": func(f *protocol.FiledRequest) {
			code := f.Answer.Code
			*f.Answer, f.Answer.Code = earlier, code
		},
		"an agent's answer": func(f *protocol.FiledRequest) { *f.Answer = other.Roster().Answer(asked, true, other.SigningKey()) },
		"an agent's in a phone's name": func(f *protocol.FiledRequest) {
			*f.Answer, f.Answer.Phone = other.Roster().Answer(asked, true, other.SigningKey()), n.Phone.ID()
		},
	} {
		if got := declinedAs(change); got.Decision != "" || !fault.Is(got.err, fault.Unverified) {
			t.Fatalf("%s gave %+v", name, got)
		}
	}
	says(t, fmt.Sprint(asker.Host.Status(n.Ctx()).Alerts), "no phone signed the answer")
}

func TestAnAgentNeitherReadsNorAnswersAnothersPrompt(t *testing.T) {
	t.Parallel()
	n := New(t)
	session, other := n.Device("asker").Editor("api"), n.Device("other").Probe().Online()
	prompt(session)
	asked := Must(other.Request(n.Ctx(), n.AwaitRequests(1)[0].Code))(t).Request
	Refused(t, Failure(other.PromptOf(asked)), fault.Refused)
	Refused(t, other.AnswerPrompt(n.Ctx(), asked, true), fault.Refused)

	// Nor does it pass the sealed prompt off as its own.
	copied := roster.Request{Kind: roster.Permission, Nonce: asked.Nonce, Expires: asked.Expires, Device: other.ID(), Enclosure: asked.Enclosure}
	Must(member.Call(n.Ctx(), other.Member, protocol.OpAsk, copied.Sign(other.Roster().Airdress(), other.SigningKey())))(t)
	shown := n.AwaitRequests(2)[1]
	Equal(t, shown.Prompt, nil)
	Refused(t, Failure(n.Phone.Approve(n.Ctx(), shown.Code)), fault.Unverified)
}
