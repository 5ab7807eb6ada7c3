package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/airdress/airdress/bench/internal/load"
	"github.com/airdress/airdress/bench/internal/rig"
	"github.com/airdress/airdress/device/host"
	"github.com/airdress/airdress/ipc"
)

const (
	devicesPerAirdress = 20
	sessionsPerDevice  = 10
)

// fleet measures one operator with many airdresses, whose devices are all connected and whose sessions all get pushes.
func fleet(ctx context.Context, s *scene) error {
	world, err := rig.NewWorld(ctx, s.Rig)
	if err != nil {
		return err
	}
	// The hosts stop before the sessions end, so that no departure is announced.
	var airdresses [][]*host.Host
	defer func() {
		for _, h := range slices.Concat(airdresses...) {
			h.Close()
		}
	}()
	if err := s.once("admitting all devices", "", func() error {
		for group := range slices.Chunk(labels("d", s.size), devicesPerAirdress) {
			rig.Progress("%s %d: airdress %d", s.scenario, s.size, len(airdresses)+1)
			hosts, err := newAirdress(ctx, world, fmt.Sprint("a", len(airdresses)), group)
			if airdresses = append(airdresses, hosts); err != nil {
				return err
			}
		}
		return nil
	}); err != nil {
		return err
	}
	ledger := load.NewLedger(len(airdresses), bodySize)
	var posters []load.Write
	var first rig.Session
	if err := s.once(fmt.Sprintf("joining %d sessions a device, one by one", sessionsPerDevice), viaSocket, func() (err error) {
		for _, hosts := range airdresses {
			if first, err = joinSessions(ctx, hosts, ledger); err != nil {
				return err
			}
			posters = append(posters, first.Poster(topic))
		}
		return nil
	}); err != nil {
		return err
	}
	if err := s.noteIdle(ctx); err != nil {
		return err
	}
	var listing stopwatch
	for range s.repeats {
		listing.time(func() error { return first.Call(ctx, "bus_sessions", ipc.Paging{}, nil) })
	}
	s.noteMedian("bus_sessions", viaSocket, &listing)
	return s.postAcross(ctx, load.New(ledger, posters...), len(posters))
}

func newAirdress(ctx context.Context, world *rig.World, name string, devices []string) (hosts []*host.Host, err error) {
	invitation, err := world.Server.Run(ctx, rig.CLI, "operator", "invite")
	if err != nil {
		return nil, err
	}
	owner, err := world.Found(ctx, name, invitation.Text("setup_link"))
	if err == nil {
		err = crowd(ctx, owner, devices, func(h *host.Host) { hosts = append(hosts, h) })
	}
	return hosts, err
}

// joinSessions returns the first device's first session. The last device's last reports to ledger.
func joinSessions(ctx context.Context, hosts []*host.Host, ledger *load.Ledger) (first rig.Session, err error) {
	names := labels("s", len(hosts)*sessionsPerDevice)
	for i, name := range names {
		onPush := func([]byte) {}
		if i == len(names)-1 {
			onPush = ledger.Arrived
		}
		session, err := rig.Dial(ctx, hosts[i/sessionsPerDevice].Socket, name, topic, onPush)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			first = session
		}
	}
	return first, nil
}

// postAcross has one writer in each airdress post: first by turns, then all at once.
func (s *scene) postAcross(ctx context.Context, writers *load.Load, airdresses int) error {
	result, err := writers.OneByOne(ctx, load.Times(s.repeats*airdresses))
	if err != nil {
		return err
	}
	s.note("post to delivery", viaSocket, "ms", load.Millis(result.Delay), nil)
	spent, err := s.Spent(func() (err error) {
		result, err = writers.Flood(ctx, load.For(s.rest()/6))
		return err
	})
	if err != nil {
		return err
	}
	s.note("posts, one writer in each airdress", viaSocket, "a second", result.PerSecond(), nil)
	s.note("operator, CPU", "", "µs a post", result.MicrosEach(spent["operator"]), nil)
	s.note("all hosts and sessions, CPU", "", "µs a post", result.MicrosEach(spent[rig.Client]), nil)
	s.notePeaks("so far")
	return nil
}
