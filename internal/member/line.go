package member

import (
	"context"
	"crypto/ed25519"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// The pause before dialling again doubles between these, and is the shortest while a call waits.
const (
	shortestPause = 50 * time.Millisecond
	longestPause  = 5 * time.Second
)

// line is a connection on which the member has caught up.
type line struct {
	*link.Conn
	topics bool
	// live is until when all that the operator stores must reach the device at once.
	live   protocol.Time
	outbox outbox
}

// errRedial ends a connection that follows the wrong set of logs, showed an inherited lineage, or was made across a sleep.
var errRedial = fault.New(fault.Unreachable, "the device is reconnecting")

const copyAlert = "the operator has seen this device run from another copy of its state folder, so this copy sends nothing"

func (m *Member) stayConnected() {
	self := m.self // whose lineage moves on
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := m.connect(&self)
		if m.life.Err() != nil {
			return
		}
		if errors.Is(err, errRedial) || m.giveUpTopics(err) {
			m.setLine(nil, nil)
			continue
		}
		m.config.Log.Debug("no connection to the operator", "error", err)
		if m.setLine(nil, err); fault.Is(err, fault.CounterStale) {
			// A clone that dialled on would take its original's place as soon as that was away.
			m.config.Log.Warn(copyAlert, "hint", fault.From(err).Hint)
			return
		}
		if time.Since(began) > longestPause {
			pause = shortestPause
		}
		if sleep(m.life, shortestPause, nil) != nil || sleep(m.life, jitter(pause), m.redial) != nil {
			return
		}
	}
}

// giveUpTopics lets a member that is not resident go on without the topics, if they may be
// what ended a connection. A broken topic must not keep the owner from approving and revoking.
func (m *Member) giveUpTopics(why error) bool {
	const rest = time.Minute
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.config.Resident || !m.wantsTopics() || !fault.Is(why, fault.OperatorDishonest, fault.ClockWrong) {
		return false
	}
	m.topics, m.topicsErr, m.topicsRetry = false, why, time.Now().Add(rest)
	m.raiseFor(why)
	return true
}

func jitter(most time.Duration) time.Duration {
	return rand.N(most + 1) //nolint:gosec // it only spreads devices out in time
}

// sleep returns after d or a signal on wake, or with ctx's error.
func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (m *Member) setLine(l *line, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.line, m.lineErr, m.everConnected, m.behind = l, err, m.everConnected || l != nil, 0
	m.raiseFor(err)
	m.announce()
}

// raiseFor raises the alert, if any, that the end of a connection calls for. It needs m.mu.
func (m *Member) raiseFor(err error) {
	if fault.Is(err, fault.OperatorDishonest) {
		m.raise(err.Error())
	} else if fault.Is(err, fault.CounterStale) {
		m.raise(copyAlert)
	}
}

// wantsTopics needs m.mu. Topics wait until the device has the keys to read them.
func (m *Member) wantsTopics() bool { return m.topics && m.groups[protocol.BusGroupLog].Keyed }

// connect runs one connection from start to end, and returns why it ended.
func (m *Member) connect(self *identity) error {
	m.mu.Lock()
	follow := protocol.Follow{After: map[protocol.LogID]uint64{}, Topics: m.wantsTopics()}
	for log, c := range m.chains {
		follow.After[log] = c.Head.Seq
	}
	m.mu.Unlock()

	endpoint, token := m.config.Locate()
	dialled := protocol.At(m.config.Now())
	conn, err := link.Dial(m.life, endpoint, func(frame *protocol.Frame) error { return m.receive(frame, follow.Topics) })
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := m.noteTime(dialled, conn.Challenge.Now); err != nil {
		return err
	}
	status, err := link.Call(m.life, conn, protocol.OpHello, protocol.Hello{
		Airdress: m.self.Airdress, Token: token, Run: m.self.Run, Process: m.process, Lineage: self.Lineage, Follows: self.Follows,
		Key: m.card.Key, Signature: ed25519.Sign(m.signingKey(), conn.Challenge.Statement(m.self.Airdress)),
	})
	if err == nil && !self.accepted() {
		err = m.acceptLineage(self)
	}
	if err == nil {
		err = m.meet(conn, status)
	}
	if err == nil {
		_, err = link.Call(m.life, conn, protocol.OpFollow, follow)
	}
	if err == nil {
		err = m.lapseUnmarked()
	}
	if err == nil && follow.Topics && m.Standing().Good() {
		err = m.checkVouched()
	}
	if err == nil && m.self.Pin.Seq > 0 {
		err = m.Roster().Includes(m.self.Pin)
	}
	if err != nil {
		return m.withWayOut(err)
	}
	l := &line{Conn: conn, topics: follow.Topics, outbox: outbox{ready: make(chan struct{}, 1)}}
	if own := m.Roster().Device(m.id); own != nil && follow.Topics && m.Standing().Good() {
		l.live = own.Expires()
	}
	m.setLine(l, nil)
	return m.sendDrafts(l)
}

// acceptLineage stores that the operator knows this run, before anything is sent in it.
func (m *Member) acceptLineage(self *identity) error {
	self.accept(m.Now())
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.config.Vault.Batch()
	self.put(b)
	if err := m.save(b); err != nil || self.accepted() {
		return err
	}
	return errRedial
}

func (m *Member) noteTime(dialled, operator protocol.Time) error {
	local := protocol.At(m.config.Now())
	if local.Sub(dialled) > time.Minute {
		return errRedial // the machine slept meanwhile, so the operator's time is stale
	}
	if err := protocol.CheckClocks(local, operator); err != nil {
		return err
	}
	m.standoff.Store(int64(operator.Sub(local)))
	return nil
}

// Connected reports whether the member has a connection, on which it has caught up.
func (m *Member) Connected() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.line != nil
}

// connected returns the line. It waits out an operator that is away if the
// member is resident or has reached it before, and otherwise only for the first dial.
func (m *Member) connected(ctx context.Context) (*line, error) { return m.awaitLine(ctx, true) }

func (m *Member) awaitLine(ctx context.Context, patient bool) (l *line, err error) {
	var away error
	err = m.Await(ctx, func() (bool, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if l = m.line; l != nil {
			return l.Err() == nil, nil
		}
		away = m.lineErr
		select {
		case m.redial <- struct{}{}:
		default:
		}
		if patient && (m.config.Resident || m.everConnected) && fault.Is(away, fault.Unreachable) {
			return false, nil
		}
		return false, away
	})
	if errors.Is(err, context.DeadlineExceeded) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if err = away; m.behind > 0 {
			err = fault.New(fault.Unreachable, "the device is catching up with its operator, and has taken in %d records so far", m.behind).
				WithHint("try again; it goes on from there")
		} else if err == nil {
			err = fault.New(fault.Unreachable, "the device has not yet reached its operator")
		}
	}
	return l, err
}

func (m *Member) noteCatchUp(records int) {
	m.mu.Lock()
	catchingUp := m.line == nil
	if catchingUp {
		m.behind += records
	}
	behind := m.behind
	m.mu.Unlock()
	if catchingUp && m.config.OnCatchUp != nil {
		m.config.OnCatchUp(behind)
	}
}

// Call makes a call that is safe to repeat, and repeats it if the connection drops.
func Call[A, R any](ctx context.Context, m *Member, op protocol.Op[A, R], arguments A) (result R, err error) {
	for {
		l, err := m.connected(ctx)
		if err != nil {
			return result, err
		}
		if result, err = link.Call(ctx, l.Conn, op, arguments); !l.dropped(ctx, err) {
			return result, err
		}
	}
}

// dropped reports whether err is only the loss of this line, with time left to try the next.
func (l *line) dropped(ctx context.Context, err error) bool {
	return fault.Is(err, fault.Unreachable) && l.Err() != nil && ctx.Err() == nil
}

// Sync returns once the member holds every write that was acknowledged before
// the call. It refuses if one of the features is off.
func (m *Member) Sync(ctx context.Context, features ...protocol.Feature) (protocol.Status, error) {
	status, err := Call(ctx, m, protocol.OpSync, protocol.None{})
	if err == nil && m.card.Role == roster.Agent && len(features) > 0 {
		err = status.Off.Require(protocol.AgentDevices)
	}
	if err == nil {
		err = status.Off.Require(features...)
	}
	return status, err
}

// TrySync is Sync that does not wait for an operator that is away.
func (m *Member) TrySync(ctx context.Context) (protocol.Status, error) {
	l, err := m.awaitLine(ctx, false)
	if err != nil {
		return protocol.Status{}, err
	}
	return link.Call(ctx, l.Conn, protocol.OpSync, protocol.None{})
}

// OnBus returns once the device is in good standing, has the bus's keys and has
// caught up with the topics, which it follows from then on.
func (m *Member) OnBus(ctx context.Context) error {
	m.mu.Lock()
	if time.Now().After(m.topicsRetry) {
		m.topics, m.topicsErr = true, nil
	}
	m.mu.Unlock()
	var lastErr error
	err := m.Await(ctx, func() (bool, error) {
		l, err := m.connected(ctx)
		if err == nil {
			err = m.Standing().Err()
		}
		if err == nil && !l.topics {
			err = m.checkRestarted(ctx)
		}
		if err != nil || l.topics {
			return true, err
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		if lastErr = nil; m.topicsErr != nil {
			return true, m.topicsErr
		} else if m.wantsTopics() {
			l.End(errRedial)
		} else {
			lastErr = roster.NotMember(protocol.BusGroupLog)
		}
		return false, nil
	})
	if errors.Is(err, context.DeadlineExceeded) && lastErr != nil {
		return lastErr
	}
	return err
}
