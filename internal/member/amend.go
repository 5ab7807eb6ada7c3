package member

import (
	"cmp"
	"context"
	"time"

	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

// amend appends the entry that build returns. build runs under m.mu, for each try.
func (m *Member) amend(ctx context.Context, answers protocol.Code, build func() (roster.Entry, error)) error {
	d := &draft{
		header: protocol.Header{Log: protocol.RosterLog, Kind: protocol.KindEntry, Answers: answers},
		seal: func(*vault.Batch, *protocol.Header) ([]byte, error) {
			entry, err := build()
			entry.At = m.Now()
			return protocol.Encode(entry), err
		},
	}
	if dryrun.On(ctx) {
		return m.rehearseEntry(ctx, d, build)
	}
	_, err := m.append(ctx, d)
	return err
}

// Grant enters a join or a renewal in the roster. The operator closes the request in the same transaction.
func (m *Member) Grant(ctx context.Context, request *roster.Request) error {
	if request.Kind.Admits() {
		if _, err := ownerOf(request.KeyPackage, request.Device); err != nil {
			return err
		}
	}
	return m.amendStanding(ctx, request.Code, func() (roster.Entry, error) {
		entry := roster.Entry{Action: roster.Renew, Device: request.Device}
		if request.Kind.Admits() {
			entry = roster.Entry{Action: roster.Admit, Card: request.Card}
		}
		return entry, cmp.Or(m.Roster().Grantable(request, m.Now()), m.CheckOnboarding(request))
	})
}

// Revoke ends a device's approval for good. What it wrote up to now still counts.
func (m *Member) Revoke(ctx context.Context, device protocol.ID) error {
	return m.cutOff(ctx, device, roster.Revoke)
}

// Suspend is Revoke until Resume.
func (m *Member) Suspend(ctx context.Context, device protocol.ID) error {
	return m.cutOff(ctx, device, roster.Suspend)
}

// Resume ends a suspension in the roster. The device is not yet back in any group.
func (m *Member) Resume(ctx context.Context, device protocol.ID) error {
	return m.amendStanding(ctx, protocol.Code{}, func() (roster.Entry, error) {
		if m.Roster().Standing(device, m.Now()) != roster.Suspended {
			return roster.Entry{}, errNeedless
		}
		return roster.Entry{Action: roster.Resume, Device: device}, nil
	})
}

// cutOff first has the operator halt another device, so that nothing it writes can fall between. The cutoffs are
// then read from this device's own verified logs. The operator's word is taken only for those that it does not hold.
func (m *Member) cutOff(ctx context.Context, device protocol.ID, action roster.Action) (err error) {
	var reported map[protocol.LogID]uint64
	if device != m.id {
		if reported, err = Enact(ctx, m, protocol.OpHalt, device); dryrun.Refusal(err) != nil {
			return err
		}
	}
	// The device to be stopped may be the very reason why the topics cannot be had.
	holdsTopics := m.CatchUpWithTopics(ctx)
	return m.amendStanding(ctx, protocol.Code{}, func() (roster.Entry, error) {
		known, entry := m.Roster(), roster.Entry{Action: action, Device: device, Cutoffs: map[protocol.LogID]uint64{}}
		standing := known.Standing(device, m.Now())
		if action == roster.Suspend && standing == roster.Suspended || action == roster.Revoke && standing == roster.Revoked && !known.Device(device).Left() {
			return entry, errNeedless
		}
		for log, seq := range reported {
			if g := m.groups[log]; log.Kind() == protocol.ConversationKind && (g == nil || !g.Holds(m.id)) || log.Kind() == protocol.TopicKind && !holdsTopics {
				entry.Cutoffs[log] = seq
			} else if c := m.chains[log]; c != nil && log != protocol.RosterLog {
				entry.Cutoffs[log] = min(seq, c.Head.Seq) // the item may be one that this device refused, or from before it was added
			}
		}
		for log, c := range m.chains {
			if mark, wrote := c.Writers[device]; wrote && log != protocol.RosterLog {
				entry.Cutoffs[log] = max(entry.Cutoffs[log], mark.Seq)
			}
			if g := m.groups[log]; action == roster.Suspend && log.Kind() == protocol.ConversationKind && g != nil && g.Holds(device) {
				entry.Conversations = append(entry.Conversations, log)
			}
		}
		return entry, nil
	})
}

// CatchUpWithTopics tries for half of the time that is left. If that fails, a member that is not resident stops following them.
func (m *Member) CatchUpWithTopics(ctx context.Context) (caughtUp bool) {
	m.mu.Lock()
	keyed := m.groups[protocol.BusGroupLog].Keyed
	m.mu.Unlock()
	if deadline, bounded := ctx.Deadline(); bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	if keyed && m.OnBus(ctx) == nil {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.topics = m.config.Resident
	return false
}
