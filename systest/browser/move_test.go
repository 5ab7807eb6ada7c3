package browser

import (
	"testing"

	. "github.com/airdress/airdress/internal/testnet"
)

func TestTheAppMovesOnlyToItsOwnOperator(t *testing.T) {
	t.Parallel()
	n, other := New(t), New(t)
	p := paired(t, n)
	p.tap("Devices", "pocket")
	p.see("Turn on notifications", "Require an onboarding string", "Switch off", "keep your recovery code") // which move the buttons as they load
	p.tap("Change operator")
	p.fill("Its address", other.Relay.URL)
	p.tap("Save and reconnect")
	p.see("is not the one that has served this airdress")
	p.fill("Its address", n.Relay.URL)
	p.tap("Save and reconnect")
	p.gone("The operator has moved")
	p.see(n.Relay.URL)
}
