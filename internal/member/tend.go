package member

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

const (
	// admissionGrace is how long an approving phone gets to add a device to the bus, before the device asks.
	admissionGrace = 3 * time.Second
	// repairGrace is how long a member that could apply a commit gets to add those that could not, before they go on without it.
	repairGrace = time.Second
	// serveStagger, for each member, spreads out those who could all make the same commit.
	serveStagger = 10 * time.Millisecond
	// maxRefreshes bounds the scheduled commits of one round, so that a phone's command stays quick.
	maxRefreshes = 8
	tendTimeout  = time.Minute
	tendRetry    = 5 * time.Second
)

// chores is what the groups need from this device.
type chores struct {
	foundBus bool
	// rejoin is the groups whose keys it has lost, resume those of them that it may repair, and serve those that need its commit.
	rejoin, resume, serve []protocol.LogID
	// invite holds the owner's phones that a conversation lacks.
	invite map[protocol.LogID][]protocol.ID
	// later is set if another look is due although nothing may change.
	later bool
	// stock differs whenever a key package may have been used.
	stock int
	crowd int
}

func (m *Member) chores() (due chores) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.Standing().Good() {
		return due
	}
	phones, refreshes := m.Roster().Phones(m.Now()), 0
	due.invite = map[protocol.LogID][]protocol.ID{}
	for id, g := range m.groups {
		isBus := id == protocol.BusGroupLog
		if g.Behind && g.Holds(m.id) {
			due.resume, due.crowd = append(due.resume, id), max(due.crowd, len(g.Members))
		}
		switch {
		case len(g.Members) == 0:
			due.foundBus = due.foundBus || isBus && m.card.Role == roster.Phone && g.Epoch == protocol.Epoch{}
		case g.Keyed:
			due.stock++
			if lacking := slices.DeleteFunc(slices.Clone(phones), g.Holds); !isBus && len(lacking) > 0 {
				due.invite[id] = lacking
			}
			if len(m.offersToServe(g)) > 0 {
				due.serve, due.crowd = append(due.serve, id), max(due.crowd, len(g.Members))
			} else if refreshes < maxRefreshes && m.needsRefresh(g) {
				due.serve, refreshes = append(due.serve, id), refreshes+1
			}
		case slices.Contains(g.Rejoining, m.id):
		case g.Holds(m.id), isBus && g.Lapsed && !m.BusKeys().Naming.IsZero(), isBus && time.Since(m.rosterChanged) >= admissionGrace:
			due.rejoin = append(due.rejoin, id)
		case isBus:
			due.later = true
		}
	}
	due.later = due.later || refreshes == maxRefreshes
	return due
}

// needsRefresh reports whether the device's keys in a group have been in use for too long. It needs m.mu.
func (m *Member) needsRefresh(g *group) bool {
	return m.Now().Sub(g.Refreshed) > protocol.KeyLife && (g.id == protocol.BusGroupLog || g.Used)
}

// Tend mends the device's groups. It starts the bus's if there is none, asks to be added again where it has lost
// the keys, repairs a group after a commit that nobody could apply, adds those who are missing, and refreshes old keys.
func (m *Member) Tend(ctx context.Context) error {
	if _, err := m.connected(ctx); err != nil {
		return err
	}
	err := m.regroup(ctx)
	err = errors.Join(err, m.do(ctx, m.chores()))
	// Only another phone's doings use a phone's key packages.
	if err == nil && len(m.Roster().Phones(m.Now())) > 1 {
		err = m.Restock(ctx)
	}
	return err
}

func (m *Member) do(ctx context.Context, due chores) (err error) {
	if due.foundBus {
		err = m.Commit(ctx, protocol.BusGroupLog, Change{title: "bus"})
	}
	for _, log := range due.rejoin {
		err = errors.Join(err, m.askToRejoin(ctx, log))
	}
	if len(due.resume) > 0 {
		waiting, cancel := context.WithTimeout(ctx, repairGrace+jitter(repairGrace/2))
		_ = m.Await(waiting, func() (bool, error) { return len(m.chores().resume) == 0, nil }) // running out is what is waited for
		cancel()
	}
	for _, log := range due.resume {
		err = errors.Join(err, m.Commit(ctx, log, Change{resume: true}))
	}
	for _, log := range due.serve {
		err = errors.Join(err, m.Commit(ctx, log, Change{refresh: true}))
	}
	return errors.Join(err, m.invitePhones(ctx, due.invite), m.rekeyTopics(ctx))
}

// invitePhones adds phones to conversations for as long as they have key packages. New ones are a change, which brings another try.
func (m *Member) invitePhones(ctx context.Context, lacking map[protocol.LogID][]protocol.ID) error {
	exhausted := map[protocol.ID]bool{}
	for log, phones := range lacking {
		for _, phone := range phones {
			if exhausted[phone] || m.InGroup(log, phone) {
				continue
			}
			keyPackage, err := Call(ctx, m, protocol.OpTakeKeyPackage, phone)
			if err == nil {
				err = m.Commit(ctx, log, Change{Add: map[protocol.ID][]byte{phone: keyPackage}})
			}
			if exhausted[phone] = fault.Is(err, fault.NotFound, fault.NotEnabled); err != nil && !exhausted[phone] {
				return err
			}
		}
	}
	return nil
}

func (m *Member) askToRejoin(ctx context.Context, log protocol.LogID) error {
	offer, err := m.newKeyPackages(1)
	if err != nil {
		return err
	}
	_, err = m.append(ctx, &draft{
		header: protocol.Header{Log: log, Kind: protocol.KindRejoin},
		seal: func(_ *vault.Batch, h *protocol.Header) ([]byte, error) {
			g := m.groups[log]
			if h.Epoch = g.Epoch; g.Keyed || slices.Contains(g.Rejoining, m.id) {
				return nil, errNeedless
			}
			return offer[0], nil
		},
	})
	return err
}

// keepTending tends after every change, and keeps the key packages stocked.
func (m *Member) keepTending() {
	type stocking struct {
		line   *line
		groups int
	}
	var stocked stocking
	for m.life.Err() == nil {
		m.mu.Lock()
		changed, l := m.changed, m.line
		m.mu.Unlock()

		pause := time.Hour
		if l != nil {
			due := m.chores()
			_ = sleep(m.life, jitter(time.Duration(due.crowd)*serveStagger), nil)
			ctx, cancel := context.WithTimeout(m.life, tendTimeout)
			err := errors.Join(m.regroup(ctx), m.do(ctx, due))
			if now := (stocking{l, due.stock}); err == nil && due.stock > 0 && now != stocked {
				if err = m.Restock(ctx); err == nil {
					stocked = now
				}
			}
			cancel()
			if err != nil {
				m.config.Log.Debug("tending the groups failed", "error", err)
				pause, changed = tendRetry, nil
			} else if due.later {
				pause = admissionGrace
			}
		}
		_ = sleep(m.life, pause, changed)
	}
}
