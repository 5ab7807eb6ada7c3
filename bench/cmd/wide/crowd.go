package main

import (
	"context"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/airdress/airdress/bench/internal/rig"
	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/host"
	"github.com/airdress/airdress/device/keystore"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/ipc"
)

// crowd admits devices that run inside this process, because there are too many for a process each.
func crowd(ctx context.Context, owner *rig.Machine, labels []string, admitted func(*host.Host)) error {
	folder := stateFolder(profile.Under(owner.Home).Phone)
	airdress, err := profile.Select("", folder.Dir)
	if err != nil {
		return err
	}
	lock, how, err := unlock(ctx, folder, airdress)
	if err != nil {
		return err
	}
	approver, err := phone.Open(ctx, lock, how)
	if err != nil {
		return err
	}
	defer approver.Close()
	for _, label := range labels {
		h, err := admit(ctx, approver.Phone, filepath.Join(owner.Home, label), label)
		if err != nil {
			return err
		}
		admitted(h)
	}
	return nil
}

func stateFolder(dir string) device.Folder {
	return device.Folder{Dir: dir, Keys: keystore.Options{Kind: keystore.File}, Now: time.Now, Log: slog.New(slog.DiscardHandler)}
}

func unlock(ctx context.Context, folder device.Folder, p profile.Profile) (lock *device.Lock, how device.Opening, err error) {
	if how.Secret, err = folder.NewSecret(ctx); err == nil {
		lock, err = folder.Lock(ctx, p)
	}
	return lock, how, err
}

func admit(ctx context.Context, approver *phone.Phone, dir, label string) (*host.Host, error) {
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	folder := stateFolder(dir)
	folder.SignIns = filepath.Join(dir, "sign-ins")
	invitation, err := approver.Link(ctx)
	if err != nil {
		return nil, err
	}
	p, err := profile.SignIn(ctx, folder.SignIns, invitation, link.Endpoint{})
	if err != nil {
		return nil, err
	}
	lock, how, err := unlock(ctx, folder, p)
	if err != nil {
		return nil, err
	}
	how.Applicant = &member.Applicant{Airdress: p.Airdress, Pin: p.Roster, Role: roster.Agent, Label: label}
	h, err := host.Start(ctx, lock, how)
	if err != nil {
		return nil, err
	}
	joining, err := h.Join(ctx, ipc.Join{Label: label, WaitSeconds: rig.Patience.Seconds()})
	if err == nil {
		_, err = approver.Approve(ctx, joining.Code)
	}
	if err == nil {
		_, err = h.Await(ctx, ipc.AwaitAnswer{Code: joining.Code, WaitSeconds: rig.Patience.Seconds()})
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}
