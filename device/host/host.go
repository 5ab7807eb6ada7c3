// Package host is an agent device at work: it holds the keys, and serves this
// user's editor sessions over the device's socket.
package host

import (
	"context"
	"sync"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/contacts"
	"github.com/airdress/airdress/device/guests"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/ipc"
)

// Host is a running host.
type Host struct {
	// Socket is the path that it listens on.
	Socket string

	self     ipc.Welcome
	device   *device.Device
	bus      *replica.Replica
	chat     *chat.Chat
	contacts *contacts.Contacts
	guests   *guests.Guests
	server   *ipc.Server

	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	retired context.Context
	makeWay context.CancelFunc
	// startedIn is the operator's incarnation that the device knew when the host started.
	startedIn uint64
	// asking is held while the device files a request for its own approval.
	asking  sync.Mutex
	prompts prompts

	mu        sync.Mutex // guards the fields below, and those that session and role name
	sessions  map[*session]struct{}
	roles     map[string]*role
	keepers   map[ipc.ClaimName]*keeper
	attention map[string]*attention
	// chatter holds the last message of each conversation.
	chatter map[protocol.LogID]link
}

// Start opens a locked vault, connects and listens. It takes the lock over, also when it fails.
func Start(ctx context.Context, lock *device.Lock, how device.Opening) (*Host, error) {
	how.Resident = true
	d, err := lock.Open(ctx, how)
	if err != nil {
		lock.Release()
		return nil, err
	}
	h := &Host{
		self: how.Host, device: d, sessions: map[*session]struct{}{}, roles: map[string]*role{}, keepers: map[ipc.ClaimName]*keeper{},
		attention: map[string]*attention{}, chatter: map[protocol.LogID]link{},
	}
	h.self.Version = ipc.Version
	h.retired, h.makeWay = context.WithCancel(context.Background())
	h.life, h.stop = context.WithCancel(context.Background())
	h.chat = chat.Attach(d.Member, h.pushMessages)
	if h.contacts, err = contacts.Open(d.Member, h.chat.Heard); err == nil {
		h.chat.Host(h.contacts)
		h.guests, err = guests.Open(d.Member, h.pushAIRC)
	}
	if err == nil {
		h.bus, err = replica.Attach(d.Member, h.hear)
	}
	if err == nil {
		h.Socket, err = ipc.SocketPath(d.Folder.Dir, d.Profile.Key())
	}
	if err == nil {
		h.server, err = ipc.Serve(ctx, h.Socket, d.Log(), h.accept)
	}
	if err != nil {
		h.stop()
		d.Close()
		return nil, err
	}
	h.startedIn = d.Incarnation()
	d.Start()
	h.running.Go(h.keepApproved)
	h.running.Go(h.keepTidy)
	h.running.Go(func() { h.contacts.Run(h.life) })
	h.running.Go(func() { h.guests.Run(h.life) })
	h.running.Go(h.followRestores)
	return h, nil
}

func (h *Host) hasBusKeys() bool { return !h.device.BusKeys().Naming.IsZero() }

// hear gets a topic's new items.
func (h *Host) hear(items []bus.Item) {
	h.watchClaims(items)
	h.watchChains(items)
	h.pushItems(items)
}

// Done is closed when the host can serve no more: the device has left, or its vault has failed.
func (h *Host) Done() <-chan struct{} { return h.device.Done() }

// Err says why Done is closed.
func (h *Host) Err() error { return h.device.Err() }

// Close stops serving and releases the lock. Sessions stay as they are on the bus, for the next host to take over.
func (h *Host) Close() {
	h.stop()
	h.server.Close()
	h.stopKeepers()
	h.running.Wait()
	h.device.Close()
}
