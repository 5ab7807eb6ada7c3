package host

import (
	"context"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/ipc"
)

// Retired is closed when the host has agreed to make way for another.
func (h *Host) Retired() <-chan struct{} { return h.retired.Done() }

// retire makes way, if nobody chose to run this host and its successor is newer or was chosen. So two never take turns.
func (h *Host) retire(_ context.Context, successor ipc.Welcome) (ipc.None, error) {
	if !successor.Replaces(h.self) {
		return ipc.None{}, fault.New(fault.Refused, "the running host, of release %s, stays", h.self.Release)
	}
	h.makeWay()
	return ipc.None{}, nil
}
