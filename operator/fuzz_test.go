package operator_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
)

// FuzzCalls makes any call as a stranger, a sign-in and a phone. Each gets an answer or a
// refusal that is no internal fault, a stranger is never let in, and the roster stays as it is.
func FuzzCalls(f *testing.F) {
	// Every run has its own airdress, for which this stands in an input.
	standIn := protocol.Sum("this airdress")
	topic, conversation := protocol.LogID{byte(protocol.TopicKind)}, protocol.LogID{byte(protocol.ConversationKind)}
	item := protocol.Unsigned{Header: protocol.Header{Airdress: standIn, Log: topic, Kind: protocol.KindOpen}}.Item()
	seed(f, protocol.OpHello, protocol.Hello{Airdress: standIn, Key: make([]byte, 32), Signature: make([]byte, 64)})
	seed(f, protocol.OpCreate, protocol.Create{Secret: secret.New(), Genesis: item})
	seed(f, protocol.OpSignIn, protocol.SignIn{Airdress: standIn, Secret: secret.New()})
	seed(f, protocol.OpOnline, protocol.None{})
	seed(f, protocol.OpAsk, roster.NewAssignment(conversation, protocol.ID{1}, 1))
	seed(f, protocol.OpRequests, protocol.Selection{Code: protocol.Code{1}})
	seed(f, protocol.OpWithdraw, protocol.Code{1})
	seed(f, protocol.OpDecline, protocol.Code{1})
	seed(f, protocol.OpAssignments, protocol.Selection{Device: protocol.ID{1}})
	seed(f, protocol.OpUnassign, protocol.Selection{Conversation: conversation})
	seed(f, protocol.OpReadOpen, protocol.ReadOpen{Log: topic, After: 1 << 63})
	seed(f, protocol.OpFollow, protocol.Follow{After: map[protocol.LogID]uint64{topic: 1 << 63}, Topics: true})
	seed(f, protocol.OpAppend, []protocol.Item{item, {}})
	seed(f, protocol.OpStock, [][]byte{{1}, nil})
	seed(f, protocol.OpTakeKeyPackage, protocol.ID{1})
	seed(f, protocol.OpOfferSignIn, protocol.Hash{1})
	seed(f, protocol.OpHalt, protocol.ID{1})
	seed(f, protocol.OpGrantAssistant, protocol.Assistant{Name: "notes", Token: protocol.Hash{1}})
	seed(f, protocol.OpSuspendAssistant, protocol.Assistant{Name: "notes", Suspended: true})
	seed(f, protocol.OpRevokeAssistant, "notes")

	n := New(f)
	guest, head := n.SignedIn("guest").Profile, n.Phone.Roster().Head()
	f.Fuzz(func(t *testing.T, name string, encoded []byte) {
		arguments, err := protocol.Decode[protocol.Raw](bytes.ReplaceAll(encoded, standIn[:], guest.Airdress[:]))
		if err != nil || name == string(protocol.OpSignOut) {
			return
		}
		// The operator answers a frame that is too long, or is no call, by hanging up.
		if frame := protocol.Encode(protocol.Call{Op: name, Arguments: arguments}); len(frame) > protocol.MaxHello/2 || Failure(protocol.Decode[protocol.Call](frame)) != nil {
			return
		}
		n.Advance(time.Second) // refills the rate limits
		ctx, cancel := context.WithTimeout(t.Context(), Patience)
		defer cancel()
		op := protocol.Op[protocol.Raw, protocol.Raw](name)
		answered := func(who string, err error) {
			if err != nil && (fault.From(err).Code == fault.Internal || fault.Is(err, fault.Unreachable)) {
				t.Fatalf("%s got %v", who, err)
			}
		}

		err = link.Once(ctx, guest.Endpoint, protocol.Op[protocol.Raw, protocol.None](name), arguments)
		answered("a stranger", err)
		Equal(t, err != nil, true)

		signIn := Must(link.OpenSignIn(ctx, guest.Endpoint, guest.Pass))(t)
		defer signIn.Close()
		Equal(t, signIn.Roster().Head(), head)
		answered("a sign-in", Failure(link.Call(ctx, signIn.Conn, op, arguments)))

		// A phone that follows from a made-up position would be sent records out of turn.
		if name != string(protocol.OpFollow) {
			answered("the phone", Failure(member.Call(ctx, n.Phone.Member, op, arguments)))
		}
	})
}

func seed[A, R any](f *testing.F, op protocol.Op[A, R], arguments A) {
	f.Add(string(op), protocol.Encode(arguments))
}
