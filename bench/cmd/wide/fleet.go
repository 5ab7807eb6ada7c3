package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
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
	if err := s.once(fmt.Sprintf("joining %d sessions a device, one by one", sessionsPerDevice), viaSocket, func() error {
		return s.seatAudience(ctx, slices.Concat(airdresses...))
	}); err != nil {
		return err
	}
	ledger := load.NewLedger(len(airdresses), bodySize)
	var posters []load.Write
	var writer rig.Session
	for _, hosts := range airdresses {
		if _, err := rig.Dial(ctx, hosts[len(hosts)-1].Socket, "witness", topic, ledger.Arrived); err != nil {
			return err
		}
		if writer, err = rig.Dial(ctx, hosts[0].Socket, "writer", topic, nil); err != nil {
			return err
		}
		posters = append(posters, writer.Poster(topic))
	}
	if err := s.noteIdle(ctx); err != nil {
		return err
	}
	var listing stopwatch
	for range s.repeats {
		listing.time(func() error { return writer.Call(ctx, "bus_sessions", ipc.Paging{}, nil) })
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

// seatAudience returns once every host has its sessions, in the program audience that lies beside this one.
func (s *scene) seatAudience(ctx context.Context, hosts []*host.Host) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := []string{"-topic", topic, "-sessions", fmt.Sprint(sessionsPerDevice)}
	for _, h := range hosts {
		args = append(args, h.Socket)
	}
	audience, err := s.Start("sessions", rig.Command(ctx, s.Home, filepath.Join(filepath.Dir(self), "audience"), args...))
	for i := 0; i < len(hosts) && err == nil; i++ {
		_, err = audience.Event("joined")
	}
	return err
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
	s.note("all hosts, CPU", "", "µs a post", result.MicrosEach(spent[rig.Client]), nil)
	s.notePeaks("so far")
	return nil
}
