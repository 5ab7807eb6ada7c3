package member_test

import (
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/vault"
)

// taken shows the phone a request with a code, and reports whether it took it.
func taken(n *Net, code protocol.Code, content string) bool {
	q := &roster.Request{Kind: roster.Assignment, Code: code, Hash: protocol.Sum("request", []byte(content))}
	return len(Must(member.PinCodes(n.Phone.Member, []member.Request{{Request: q}}))(n.T)) == 1
}

func TestAPhoneApprovesNoTwinOfTheRequestThatItShowed(t *testing.T) {
	t.Parallel()
	n := New(t)
	code := n.SignedIn("intruder").Ask()
	Equal(t, taken(n, code, "harmless"), true)
	Refused(t, Failure(n.Phone.Approve(n.Ctx(), code)), fault.OperatorDishonest)
	Equal(t, len(n.Phone.Roster().Devices()), 1)
	Equal(t, strings.Contains(n.Phone.Alerts()[0].Message, "two requests with the code "+code.String()), true)
}

func TestACodeIsHeldWhileItsRequestIsShownAndThenForgotten(t *testing.T) {
	t.Parallel()
	n := New(t)
	for range 3 {
		Equal(t, taken(n, protocol.Code{1}, "first"), true)
		n.Advance(protocol.RequestLife)
		Equal(t, taken(n, protocol.Code{1}, "twin"), false)
	}
	n.Advance(protocol.RequestLife)
	Equal(t, taken(n, protocol.Code{2}, "another"), true)
	rows := 0
	Check(t, vault.Each(n.Phone.Vault(), vault.Codes, func([]byte, protocol.Hash) { rows++ }))
	Equal(t, rows, 1)
}
