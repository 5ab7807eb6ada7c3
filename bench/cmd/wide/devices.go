package main

import (
	"context"
	"fmt"

	"github.com/airdress/airdress/bench/internal/rig"
	"github.com/airdress/airdress/device/host"
)

func labels(prefix string, n int) (all []string) {
	for i := range n {
		all = append(all, fmt.Sprint(prefix, i))
	}
	return all
}

// devices times approval and revocation. All devices but one are offline, as they would otherwise compete for the cores.
func devices(ctx context.Context, s *scene) error {
	world, err := rig.NewWorld(ctx, s.Rig)
	if err != nil {
		return err
	}
	stayer, err := world.Device(ctx, "stayer")
	if err != nil {
		return err
	}
	rig.Progress("%s %d: admitting them", s.scenario, s.size)
	if err := crowd(ctx, world.Owner, labels("d", s.size-1), (*host.Host).Close); err != nil {
		return err
	}
	session, err := rig.Dial(ctx, stayer.Socket, viaSocket, topic, nil)
	if err != nil {
		return err
	}
	var apply, approve, admitted, revoke, post stopwatch
	for _, name := range labels("new", s.repeats) {
		var a rig.Applicant
		apply.time(func() (err error) {
			a, err = world.Apply(ctx, name)
			return err
		})
		if apply.err != nil {
			return apply.err
		}
		admitted.time(func() error {
			if approve.time(func() error { return runLine(ctx, world.Owner, "airdress-agent phone approve "+a.Code, nil) }); approve.err != nil {
				return approve.err
			}
			return a.AwaitApproval()
		})
		if admitted.err != nil {
			return admitted.err
		}
		revoke.time(func() error { return runLine(ctx, world.Owner, "airdress-agent phone revoke "+name, nil) })
		post.time(func() error { return session.Poster(topic)(ctx, []byte("hello")) })
	}
	s.noteMedian("phone link, auth login and device join to its code", viaCLI, &apply)
	s.noteMedian("airdress-agent phone approve CODE", viaCLI, &approve)
	s.noteMedian("the same, until device join has ended", viaCLI, &admitted)
	s.noteMedian("airdress-agent phone revoke DEVICE", viaCLI, &revoke)
	s.noteMedian("bus_post after a revocation", viaSocket, &post)
	s.command(ctx, world.Owner, nil, "airdress-agent phone devices", "airdress-agent phone requests", "airdress-agent phone link")
	s.command(ctx, world.Owner, map[string]string{"DEVICE": "d0"}, "airdress-agent phone suspend DEVICE", "airdress-agent phone resume DEVICE")
	s.command(ctx, stayer, nil, "airdress-agent device status", "airdress auth status", "airdress chat agents")
	s.notePeaks("so far")
	return s.restart(ctx, stayer)
}
