package dishonest

import (
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestAnAddressThatPassesCallsOnToTheOperatorIsNotMovedTo(t *testing.T) {
	t.Parallel()
	n := New(t)
	m := n.SignedIn("laptop")
	Check(t, link.CheckMove(n.Ctx(), m.Profile.Endpoint, m.Profile.Operator))
	Equal(t, n.Phone.Profile().Operator, m.Profile.Operator)

	onlyAsked := func(call *protocol.Call) {
		if call.Op != string(protocol.OpIdentify) {
			t.Errorf("the address was sent %s", call.Op)
		}
	}
	m.Meddle(Meddling{Call: onlyAsked})
	err := link.CheckMove(n.Ctx(), m.Folder.Override, m.Profile.Operator)
	Refused(t, err, fault.Refused)
	says(t, err.Error(), "gives its address as")

	m.Meddle(Meddling{Call: onlyAsked, Frame: answering(func(identity protocol.Identity) protocol.Identity {
		identity.URL = m.Folder.Override.URL
		return identity
	})})
	Refused(t, link.CheckMove(n.Ctx(), m.Folder.Override, m.Profile.Operator), fault.Unverified)
}
