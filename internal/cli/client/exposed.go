package client

import (
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/ipc"
)

// refuseExposedPhone keeps prompts from the phones while this user's agents could use one. It is
// not enough that such a phone allows no prompt: an agent could give it a passphrase of its own.
func refuseExposedPhone(r *shell.Run) (err error) {
	e := &examination{Run: r}
	if e.config, err = sessionConfig(r, ipc.Hello{SessionName: ipc.DefaultSession}); err != nil {
		return err
	}
	if e.profile, err = profile.Select(r.Airdress, e.config.SignIns, e.config.StateDir); err != nil {
		return err
	}
	var status ipc.Status
	if err := e.askAgent(&status, "status"); err != nil || !status.PhoneExposed {
		return err
	}
	return fault.New(fault.Refused, "the terminal phone here has no passphrase, so an agent could use it to allow its own prompts").
		WithHint("run `airdress-agent phone passphrase`, or revoke it from another phone")
}
