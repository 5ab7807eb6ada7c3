package client

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/hook"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

func promptWaitFlag() cli.Flag {
	return shell.Seconds("wait", protocol.PromptLife, "for permission: leave the prompt with the phones for at most this many `SECONDS`")
}

// permission asks the phones, and returns what tells the editor of their answer.
func (h *hookRun) permission(client *tools.Client) (string, error) {
	ask := h.call.Prompt(h.Seconds("wait"))
	if ask.WaitSeconds == 0 {
		return "", nil
	}
	// A new host is asked again, and must not start the wait again.
	ctx, cancel := context.WithTimeout(h.Ctx(), ask.Wait()+hookPatience)
	defer cancel()
	given, err := tools.Run(ctx, client, ipc.PermissionAsk, map[string]any{
		"agent": ask.Agent, "call": ask.Call, "tool": ask.Tool, "dir": ask.Dir, "input": ask.Input, "omitted": ask.Omitted, "wait_seconds": ask.WaitSeconds,
	})
	if err != nil && ctx.Err() == nil {
		return "", err
	}
	return hook.Decide(given.Decision), nil
}

// answered takes off the phones the prompts that the editor has gone past. It does not end their hooks itself.
func (h *hookRun) answered(client *tools.Client) error {
	asker := h.call.Asker()
	_, err := tools.Run(h.Ctx(), client, ipc.PermissionSettle, map[string]any{"agent": asker.Agent, "call": asker.Call})
	return err
}
