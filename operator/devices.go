package operator

import (
	"cmp"
	"errors"
	"slices"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/registry"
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
	if err := s.checkCutoffs(s.roster.Stopped(entry), entry); err != nil {
		return nil, err
	}
	return func() error {
		if entry.Action == roster.Recover {
			s.Restore.Hold = nil // the phones that it waited for are gone
		}
		return cmp.Or(s.enter(next, entry, h.Device), grant())
	}, nil
}

func (s *space) checkCutoffs(stopped []protocol.ID, entry *roster.Entry) error {
	written, err := s.lastWrites(stopped)
	for log, seq := range written {
		if entry.Cutoffs[log] < seq {
			return fault.New(fault.RosterStale, "the entry would undo writes that were acknowledged")
		}
	}
	return err
}

// enter does what follows from an entry that has just been placed.
func (s *space) enter(next *roster.Roster, entry *roster.Entry, signer protocol.ID) (err error) {
	stopped := s.roster.Stopped(entry)
	s.roster = next
	for _, device := range stopped {
		s.Halted = slices.DeleteFunc(slices.Clone(s.Halted), func(id protocol.ID) bool { return id == device })
		if entry.Action != roster.Suspend {
			err = errors.Join(err, s.forget(device, signer != device))
		}
	}
	return cmp.Or(err, s.q.SaveAirdress(s.Airdress))
}

// forget drops what was kept for a device that is now revoked.
func (s *space) forget(device protocol.ID, signOut bool) error {
	_, err := s.withdrawAll(func(r store.Request) bool { return r.Device == device })
	if signOut {
		err = errors.Join(err, s.q.SignOutDevice(s.Key, device))
	}
	return errors.Join(err, s.q.DropKeyPackages(s.Key, device), s.q.SetPushEndpoint(s.Key, device, ""), s.retireContacts(device), registry.Release(s.q, s.Key, device))
}

// lastWrites returns the position of some devices' last item in each log but the roster.
func (s *space) lastWrites(devices []protocol.ID) (map[protocol.LogID]uint64, error) {
	if len(devices) == 0 {
		return nil, nil
	}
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
		for _, device := range devices {
			if mark, wrote := log.Chain.Writers[device]; wrote && head.ID != protocol.RosterLog {
				written[head.ID] = max(written[head.ID], mark.Seq)
			}
		}
	}
	return written, nil
}

func (c call) halt(device protocol.ID) (map[protocol.LogID]uint64, error) {
	if device == c.device || c.roster.Device(device) == nil {
		return nil, fault.New(fault.Refused, "a phone halts only another device of its roster")
	} else if c.trial {
		return nil, nil
	}
	return c.haltAll([]protocol.ID{device})
}

// haltPhones halts them all at once, so that a stolen one cannot race the recovery code.
func (c call) haltPhones(protocol.None) (map[protocol.LogID]uint64, error) {
	return c.haltAll(c.roster.Stopped(&roster.Entry{Action: roster.Recover}))
}

func (c call) haltAll(devices []protocol.ID) (map[protocol.LogID]uint64, error) {
	for _, device := range devices {
		if standing := c.access().standing(device, c.now); standing != roster.Revoked && standing != roster.Suspended {
			c.Halted = append(slices.Clip(c.Halted), device)
		}
	}
	if err := c.q.SaveAirdress(c.Airdress); err != nil {
		return nil, err
	}
	return c.lastWrites(devices)
}

func (c call) online(protocol.None) (map[protocol.ID]uint64, error) {
	runs, err := c.connectedRuns()
	for device := range runs {
		if !c.access().standing(device, c.now).Good() {
			delete(runs, device)
		}
	}
	return runs, err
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
	switch count, err := c.q.CountKeyPackages(c.Key, device); {
	case err == nil && count == 0:
		return nil, fault.New(fault.NotFound, "%q has no key package left with the operator", c.roster.Label(device)).
			WithHint("run `airdress-agent device serve` on that machine, then try again")
	case err != nil, c.trial:
		return nil, err
	}
	return c.q.TakeKeyPackage(c.Key, device)
}
