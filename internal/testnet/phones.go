package testnet

import (
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/protocol"
)

// Newcomer returns a phone that has yet to join or recover, with a folder of its own.
func (n *Net) Newcomer(label string) phone.Newcomer {
	folder := n.Folder(n.T.TempDir()+"/phone", label)
	return phone.Newcomer{Folder: folder, Secret: Must(folder.NewSecret(n.Ctx()))(n.T), Label: label}
}

// SecondPhone returns a further phone, "tablet", which n.Phone has approved.
func (n *Net) SecondPhone() *phone.Terminal {
	n.T.Helper()
	second := Must(n.Newcomer("tablet").Join(n.Ctx(), Must(n.Phone.Link(n.Ctx()))(n.T), Patience, func(code protocol.Code) error {
		return Failure(n.Phone.Approve(n.Ctx(), code))
	}))(n.T)
	n.T.Cleanup(second.Close)
	return second
}
