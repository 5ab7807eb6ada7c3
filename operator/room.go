package operator

import (
	"slices"
	"sync"

	"golang.org/x/time/rate"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/store"
)

// access is who may use an airdress.
type access struct {
	roster *roster.Roster
	halted []protocol.ID
}

func (a access) standing(device protocol.ID, now protocol.Time) roster.Standing {
	if slices.Contains(a.halted, device) {
		return roster.Suspended
	}
	return a.roster.Standing(device, now)
}

// room is the connections of one airdress.
type room struct {
	// These belong to the sequencer.
	guests  *rate.Limiter
	devices map[protocol.ID]*rate.Limiter
	// progress and updates are how far a replica has followed the others.
	progress store.Progress
	updates  int64

	mu          sync.Mutex // guards the fields below
	committed   access
	connections map[*connection]struct{}
}

func newRoom(root protocol.Hash, limits Limits) *room {
	return &room{
		guests: newLimiter(limits.GuestRate), devices: map[protocol.ID]*rate.Limiter{},
		committed: access{roster: roster.New(root)}, connections: map[*connection]struct{}{},
	}
}

func (r *room) size() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.connections)
}

func (r *room) access() access {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.committed
}

// join adds a connection, and drops any earlier one of its device.
func (r *room) join(c *connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for other := range r.connections {
		if c.caller.isDevice() && other.caller.device == c.caller.device {
			other.drop()
		}
	}
	r.connections[c] = struct{}{}
}

func (r *room) leave(c *connection) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.connections, c)
}

func (r *room) dropAll() { r.dropIf(func(*connection) bool { return true }) }

func (r *room) dropIf(unwanted func(*connection) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for c := range r.connections {
		if unwanted(c) {
			c.drop()
		}
	}
}

// online returns the run of each connected device.
func (r *room) online() map[protocol.ID]uint64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	runs := map[protocol.ID]uint64{}
	for c := range r.connections {
		if c.caller.isDevice() && c.life.Err() == nil {
			runs[c.caller.device] = c.caller.run
		}
	}
	return runs
}

// publish never waits for a reader.
func (r *room) publish(committed access, runs []*freshRun, requestsChanged bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.committed = committed
	if len(runs) == 0 && !requestsChanged {
		return
	}
	for c := range r.connections {
		c.feed.offer(runs, requestsChanged)
	}
}

// wake has some devices look at what waits for them, and leaves the others alone.
func (r *room) wake(devices []protocol.ID) {
	if len(devices) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for c := range r.connections {
		if slices.Contains(devices, c.caller.device) {
			c.feed.offer(nil, true)
		}
	}
}
