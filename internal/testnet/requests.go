package testnet

import "github.com/airdress/airdress/device/phone"

// AwaitRequests returns the open requests, as soon as the phone lists just so many.
func (n *Net) AwaitRequests(count int) (open []phone.Request) {
	n.T.Helper()
	ctx := n.Ctx()
	Eventually(n.T, "the phone's requests", func() bool {
		open = Must(n.Phone.OpenRequests(ctx))(n.T)
		return len(open) == count
	})
	return open
}
