package member

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

const (
	// admissionGrace is how long an approving phone gets to add a device to the bus, before the device asks.
	admissionGrace = 3 * time.Second
	// serveStagger, for each member, spreads out those who could all add the same device.
	serveStagger = 10 * time.Millisecond
	tendTimeout  = time.Minute
	tendRetry    = 5 * time.Second
)

// chores is what the groups need from this device.
type chores struct {
	foundBus      bool
	rejoin, serve []protocol.LogID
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
	for id, g := range m.groups {
		isBus := id == protocol.BusGroupLog
		switch {
		case len(g.Members) == 0:
			due.foundBus = due.foundBus || isBus && m.card.Role == roster.Phone
		case g.Keyed:
			due.stock++
			if len(m.offersToServe(g)) > 0 {
				due.serve, due.crowd = append(due.serve, id), max(due.crowd, len(g.Members))
			}
		case slices.Contains(g.Rejoining, m.id):
		case g.Holds(m.id), isBus && time.Since(m.rosterChanged) >= admissionGrace:
			due.rejoin = append(due.rejoin, id)
		case isBus:
			due.later = true
		}
	}
	return due
}

// Tend mends the device's groups: it starts the bus's if there is none, asks to
// be added again where it has lost the keys, and adds others who have asked.
func (m *Member) Tend(ctx context.Context) error {
	if _, err := m.connected(ctx); err != nil {
		return err
	}
	return m.do(ctx, m.chores())
}

func (m *Member) do(ctx context.Context, due chores) (err error) {
	if due.foundBus {
		err = m.Commit(ctx, protocol.BusGroupLog, Change{title: "bus"})
	}
	for _, log := range due.rejoin {
		err = errors.Join(err, m.askToRejoin(ctx, log))
	}
	for _, log := range due.serve {
		err = errors.Join(err, m.Commit(ctx, log, Change{}))
	}
	return err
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

		pause := 24 * time.Hour
		if l != nil {
			due := m.chores()
			_ = sleep(m.life, jitter(time.Duration(due.crowd)*serveStagger), nil)
			ctx, cancel := context.WithTimeout(m.life, tendTimeout)
			err := m.do(ctx, due)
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
