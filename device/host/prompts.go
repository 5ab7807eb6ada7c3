package host

import (
	"context"
	"sync"

	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/ipc"
)

// prompts holds the permission prompts that wait for a phone, each with what withdraws it. The zero value is ready.
type prompts struct {
	waiting sync.Map // of *ipc.Asker to context.CancelFunc
}

func (s *session) askPermission(ctx context.Context, ask ipc.AskPermission) (ipc.Permission, error) {
	h := s.host
	unsettled, settle := context.WithCancel(ctx)
	defer settle()
	h.prompts.waiting.Store(&ask.Asker, settle)
	defer h.prompts.waiting.Delete(&ask.Asker)

	prompt := roster.Prompt{Session: s.name(), Tool: ask.Tool, Dir: ask.Dir, Input: ask.Input, Omitted: ask.Omitted}
	switch answer, err := h.device.AskPermission(unsettled, prompt, ask.Wait()); {
	case ctx.Err() == nil && unsettled.Err() != nil:
		return ipc.Permission{Decision: ipc.Unanswered}, nil
	case answer == nil:
		return ipc.Permission{Decision: ipc.Unanswered}, err
	case answer.Allow:
		return ipc.Permission{Decision: ipc.Allow, Phone: h.device.Roster().Label(answer.Phone)}, nil
	default:
		return ipc.Permission{Decision: ipc.Deny, Phone: h.device.Roster().Label(answer.Phone)}, nil
	}
}

func (h *Host) settlePermission(_ context.Context, settled ipc.Asker) (ipc.None, error) {
	for key, settle := range h.prompts.waiting.Range {
		if asker := key.(*ipc.Asker); asker.Agent == settled.Agent && (settled.Call == "" || asker.Call == settled.Call) {
			settle.(context.CancelFunc)()
		}
	}
	return ipc.None{}, nil
}
