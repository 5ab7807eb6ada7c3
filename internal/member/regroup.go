package member

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// A restore leaves every group empty, and a phone starts each again. The bus takes every device in
// good standing. An agent asks for the conversations that it knows itself to have been in, and a phone
// grants that unasked only if it knows the same and no other phone can know better. Else the owner decides.

// arrears is what a restore has left for this device to do.
type arrears struct {
	bus bool
	// own holds the title of each other group that it should be in again, and owed the agents that it may add to each.
	own  map[protocol.LogID]string
	owed map[protocol.LogID][]protocol.ID
}

func (m *Member) arrears() (due arrears) {
	m.mu.Lock()
	defer m.mu.Unlock()
	due = arrears{own: map[protocol.LogID]string{}, owed: map[protocol.LogID][]protocol.ID{}}
	due.bus = m.awaitsPhone()
	for log, g := range m.groups {
		for _, device := range g.Owed {
			if device == m.id && g.Asked != m.Incarnation() {
				due.own[log] = g.Title
			} else if device != m.id && m.onlyPhone() && m.Roster().Standing(device, m.Now()).Good() {
				due.owed[log] = append(due.owed[log], device)
			}
		}
	}
	return due
}

// awaitsPhone reports whether a restore has emptied the bus's group, and no phone has started it again. It needs m.mu.
func (m *Member) awaitsPhone() bool {
	g := m.groups[protocol.BusGroupLog]
	return len(g.Members) == 0 && g.Epoch != protocol.Epoch{}
}

// checkRestarted says at once that the bus waits for a phone, which no waiting here will change.
func (m *Member) checkRestarted(ctx context.Context) error {
	if m.Incarnation() == 0 || !m.arrears().bus {
		return nil
	}
	// A device that is catching up passes through earlier restores.
	if _, err := m.Sync(ctx); err != nil || !m.arrears().bus {
		return err
	}
	return protocol.ErrOnHold
}

// regroup does what a restore has left to do.
func (m *Member) regroup(ctx context.Context) (err error) {
	if m.Incarnation() == 0 || !m.Standing().Good() {
		return nil
	}
	due := m.arrears()
	if due.bus || len(due.own) > 0 {
		if err := m.Restock(ctx); err != nil {
			return err
		}
	}
	if m.card.Role == roster.Agent {
		for log := range due.own {
			err = errors.Join(err, m.askBackIn(ctx, log))
		}
		return err
	}
	if due.bus {
		if err := m.restartBus(ctx); err != nil {
			return err
		}
	}
	for log, title := range due.own {
		// If another phone was first, one of its members adds this one.
		if failure := m.Commit(ctx, log, Change{title: title, afresh: true}); fault.Is(failure, fault.NotAssigned) {
			err = errors.Join(err, m.noteAsked(log))
		} else {
			err = errors.Join(err, failure)
		}
	}
	return errors.Join(err, m.letBackIn(ctx, due.owed))
}

// restartBus gives this phone's word on the roster, and starts the bus's group once the operator waits for nothing more.
func (m *Member) restartBus(ctx context.Context) error {
	for {
		awaited, err := Call(ctx, m, protocol.OpConfirm, m.Roster().Head())
		if err != nil {
			return err
		}
		if awaited.Milliseconds <= 0 && len(awaited.Phones) == 0 {
			break
		} else if awaited.Milliseconds <= 0 {
			var labels []string
			for _, phone := range awaited.Phones[:min(len(awaited.Phones), protocol.MaxDevices)] {
				labels = append(labels, m.Roster().Label(phone))
			}
			return fault.New(fault.PendingAdd, "the operator was restored from a backup, and waits for a command on the phone %q", strings.Join(labels, ", ")).
				WithHint("if that phone is lost, run `airdress-agent phone recover`, or restore again with --phone %s", m.id)
		}
		if err := sleep(ctx, min(time.Duration(awaited.Milliseconds)*time.Millisecond, protocol.RestoreGrace), nil); err != nil {
			return protocol.ErrOnHold
		}
	}
	m.mu.Lock()
	// A phone that never had the bus's keys must not make up another naming key.
	able := m.awaitsPhone() && (!m.BusKeys().Naming.IsZero() || m.groups[protocol.BusGroupLog].Naming == protocol.Hash{})
	m.mu.Unlock()
	if !able {
		return nil
	}
	offers, err := m.takeOffers(ctx)
	if err != nil {
		return err
	}
	return m.Commit(ctx, protocol.BusGroupLog, Change{title: "bus", afresh: true, offers: offers})
}

func (m *Member) askBackIn(ctx context.Context, log protocol.LogID) error {
	if _, err := Call(ctx, m, protocol.OpAsk, roster.NewAssignment(log, m.id, m.Now())); err != nil && !fault.Is(err, fault.Refused) {
		return err
	}
	return m.noteAsked(log)
}

func (m *Member) noteAsked(log protocol.LogID) error {
	return m.amendGroup(log, func(g *group) { g.Asked = m.Incarnation() })
}

func (m *Member) amendGroup(log protocol.LogID, change func(*group)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.config.Vault.Batch()
	if g := m.groups[log]; g != nil {
		change(g)
		g.save(b)
	}
	return m.save(b)
}

// letBackIn grants the requests of the agents that are owed a place. One that has no key package left is added later.
func (m *Member) letBackIn(ctx context.Context, owed map[protocol.LogID][]protocol.ID) error {
	if len(owed) == 0 {
		return nil
	}
	open, err := m.Requests(ctx, protocol.Selection{})
	for _, q := range open {
		if q.Kind != roster.Assignment || !slices.Contains(owed[q.Conversation], q.Device) || !m.InGroup(q.Conversation, m.id) {
			continue
		}
		keyPackage, failure := Call(ctx, m, protocol.OpTakeKeyPackage, q.Device)
		if failure == nil {
			failure = m.Commit(ctx, q.Conversation, Change{Add: map[protocol.ID][]byte{q.Device: keyPackage}, Answers: q.Code, owed: true})
		}
		if !fault.Is(failure, fault.NotFound) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

// Dismiss unassigns one agent, or with a zero id all, that a restore took out of a conversation and that has not come back yet.
func (m *Member) Dismiss(conversation protocol.LogID, agent protocol.ID) (dismissed []protocol.ID, err error) {
	err = m.amendGroup(conversation, func(g *group) {
		g.Owed = slices.DeleteFunc(g.Owed, func(device protocol.ID) bool {
			meant := device != m.id && (device == agent || agent == protocol.ID{})
			if meant {
				dismissed = append(dismissed, device)
			}
			return meant
		})
	})
	return dismissed, err
}
