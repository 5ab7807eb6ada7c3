package operator

import (
	"errors"
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/store"
)

// decideEntry is decide for the roster's log.
func (s *space) decideEntry(h *protocol.Header, item *protocol.Item) (effects func() error, err error) {
	next, entry, err := s.roster.Extend(item)
	if err != nil {
		return nil, err
	}
	if err := protocol.CheckClocks(entry.At, s.now); err != nil {
		return nil, err
	}
	grant, err := s.granting(h, func(r *store.Request) bool {
		return r.Device == entry.Subject() && (entry.Action == roster.Admit && r.Kind.Admits() || entry.Action == roster.Renew && r.Kind == roster.Renewal)
	})
	if err != nil {
		return nil, err
	}
	stops := entry.Action == roster.Revoke || entry.Action == roster.Suspend
	if stops {
		written, err := s.lastWrites(entry.Device)
		if err != nil {
			return nil, err
		}
		for log, seq := range written {
			if entry.Cutoffs[log] < seq {
				return nil, fault.New(fault.RosterStale, "the entry would undo writes that were acknowledged")
			}
		}
	}
	return func() error {
		s.roster = next
		if stops {
			s.Halted = slices.DeleteFunc(slices.Clone(s.Halted), func(id protocol.ID) bool { return id == entry.Device })
			if err := s.q.SaveAirdress(s.Airdress); err != nil {
				return err
			}
		}
		if entry.Action == roster.Revoke {
			if err := s.forget(entry.Device, h.Device != entry.Device); err != nil {
				return err
			}
		}
		return grant()
	}, nil
}

// forget drops what was kept for a device that is now revoked.
func (s *space) forget(device protocol.ID, signOut bool) error {
	_, err := s.withdrawAll(func(r store.Request) bool { return r.Device == device })
	if signOut {
		err = errors.Join(err, s.q.SignOutDevice(s.Key, device))
	}
	return errors.Join(err, s.q.DropKeyPackages(s.Key, device))
}

// lastWrites returns the position of a device's last item in each log but the roster.
func (s *space) lastWrites(device protocol.ID) (map[protocol.LogID]uint64, error) {
	heads, err := s.q.LogHeads(s.Key)
	if err != nil {
		return nil, err
	}
	written := map[protocol.LogID]uint64{}
	for _, head := range heads {
		log, err := s.log(head.ID)
		if err != nil {
			return nil, err
		}
		if mark, wrote := log.Chain.Writers[device]; wrote && head.ID != protocol.RosterLog {
			written[head.ID] = mark.Seq
		}
	}
	return written, nil
}

func (c call) halt(device protocol.ID) (map[protocol.LogID]uint64, error) {
	if device == c.device || c.roster.Device(device) == nil {
		return nil, fault.New(fault.Refused, "a phone halts only another device of its roster")
	}
	if standing := c.access().standing(device, c.now); standing != roster.Revoked && standing != roster.Suspended {
		c.Halted = append(slices.Clip(c.Halted), device)
		if err := c.q.SaveAirdress(c.Airdress); err != nil {
			return nil, err
		}
	}
	return c.lastWrites(device)
}

func (c call) online(protocol.None) (map[protocol.ID]uint64, error) {
	runs := c.room.online()
	for device := range runs {
		if !c.access().standing(device, c.now).Good() {
			delete(runs, device)
		}
	}
	return runs, nil
}

func (c call) stock(keyPackages [][]byte) (int, error) {
	for _, keyPackage := range keyPackages {
		if len(keyPackage) == 0 || len(keyPackage) > protocol.MaxKeyPackage {
			return 0, fault.New(fault.Invalid, "a key package has from 1 to %d bytes", protocol.MaxKeyPackage)
		}
	}
	count, err := c.q.CountKeyPackages(c.Key, c.device)
	// Members may be waiting for one, to add a phone to their conversations.
	c.requestsChanged = c.requestsChanged || count == 0 && len(keyPackages) > 0 && c.roster.IsPhone(c.device)
	for ; err == nil && count < protocol.KeyPackageStock && len(keyPackages) > 0; count++ {
		err, keyPackages = c.q.AddKeyPackage(c.Key, c.device, keyPackages[0]), keyPackages[1:]
	}
	return count, err
}

func (c call) takeKeyPackage(device protocol.ID) ([]byte, error) {
	if !c.roster.IsPhone(c.device) && !c.roster.IsPhone(device) {
		return nil, fault.New(fault.Refused, "only a phone may do that")
	}
	keyPackage, err := c.q.TakeKeyPackage(c.Key, device)
	if err == nil && keyPackage == nil {
		return nil, fault.New(fault.NotFound, "%q has no key package left with the operator", c.roster.Label(device)).
			WithHint("run `airdress-agent device serve` on that machine, then try again")
	}
	return keyPackage, err
}
