package keystore

import (
	"context"
	"errors"
	"os/exec"
	"testing"
	"testing/synctest"
	"time"

	"github.com/airdress/airdress/internal/fault"
)

func TestSilentCallIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answer := make(chan string)
		defer close(answer)
		silent := func(context.Context) (string, error) { return <-answer, nil }

		began := time.Now()
		_, err := inTime(t.Context(), silent)
		wantFault(t, err, fault.KeyringUnavailable)
		if waited := time.Since(began); waited != keyringTimeout {
			t.Errorf("waited %v", waited)
		}

		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		if _, err := inTime(ctx, silent); !errors.Is(err, context.Canceled) {
			t.Errorf("after a cancel: %v", err)
		}
	})
}

func TestKeychainExitStatuses(t *testing.T) {
	for status, code := range map[string]fault.Code{
		"36": fault.KeyringLocked, "51": fault.KeyringLocked, "128": fault.KeyringLocked, "1": fault.KeyringUnavailable,
	} {
		wantFault(t, keyringFault(exec.Command("sh", "-c", "exit "+status).Run()), code)
	}
}
