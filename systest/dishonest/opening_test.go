package dishonest

import (
	"bytes"
	"testing"

	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

// The owner may approve a request to open a topic that has been restricted since.
func TestAnAttemptToOpenARestrictedTopicShowsTheOperatorNoName(t *testing.T) {
	t.Parallel()
	n := New(t)
	n.Restrict("payroll")
	phone := owner(n)
	phone.Meddle(Meddling{Call: func(call *protocol.Call) {
		if bytes.Contains(protocol.Encode(call), []byte("payroll")) {
			t.Error("the topic's name was sent in the clear")
		}
	}})
	p := phone.Probe().Online()
	Check(t, p.Bus.Sync(n.Ctx()))
	Refused(t, p.Bus.SetPolicy(n.Ctx(), replica.Writer{Name: "owner", Label: "Phone"}, "payroll", protocol.PolicyChange{Open: new(true)}, protocol.Code{}), fault.Restricted)
}
