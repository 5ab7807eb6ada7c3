package member

import (
	"context"
	"maps"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

// amend appends the entry that build returns. build runs under m.mu, for each try.
func (m *Member) amend(ctx context.Context, answers protocol.Code, build func() (roster.Entry, error)) error {
	_, err := m.append(ctx, &draft{
		header: protocol.Header{Log: protocol.RosterLog, Kind: protocol.KindEntry, Answers: answers},
		seal: func(*vault.Batch, *protocol.Header) ([]byte, error) {
			entry, err := build()
			entry.At = m.Now()
			return protocol.Encode(entry), err
		},
	})
	return err
}

// Grant enters a join or a renewal in the roster. The operator closes the request in the same transaction.
func (m *Member) Grant(ctx context.Context, request *roster.Request) error {
	if request.Kind == roster.Join {
		if _, err := ownerOf(request.KeyPackage, request.Device); err != nil {
			return err
		}
	}
	return m.amend(ctx, request.Code, func() (roster.Entry, error) {
		entry := roster.Entry{Action: roster.Renew, Device: request.Device}
		if request.Kind == roster.Join {
			entry = roster.Entry{Action: roster.Admit, Card: request.Card}
		}
		return entry, m.Roster().Grantable(request, m.Now())
	})
}

// Revoke ends a device's approval for good. What it wrote up to now still counts.
//
// Another device is first cut off at the operator, so that nothing it writes can
// fall between. The cutoffs are then read from this device's own verified logs;
// the operator's word is taken only for conversations that this device is not in.
func (m *Member) Revoke(ctx context.Context, device protocol.ID) (err error) {
	var reported map[protocol.LogID]uint64
	if device != m.id {
		if reported, err = Call(ctx, m, protocol.OpHalt, device); err != nil {
			return err
		}
	}
	if m.InGroup(protocol.BusGroupLog, m.id) {
		if err := m.OnBus(ctx); err != nil {
			return err
		}
	}
	return m.amend(ctx, protocol.Code{}, func() (roster.Entry, error) {
		if m.Roster().Standing(device, m.Now()) == roster.Revoked {
			return roster.Entry{}, errNeedless
		}
		cutoffs := map[protocol.LogID]uint64{}
		maps.Copy(cutoffs, reported)
		maps.DeleteFunc(cutoffs, func(log protocol.LogID, _ uint64) bool { return log.Kind() != protocol.ConversationKind })
		for log, c := range m.chains {
			if mark, wrote := c.Writers[device]; wrote && log != protocol.RosterLog {
				cutoffs[log] = max(cutoffs[log], mark.Seq)
			}
			if g := m.groups[log]; g != nil && g.Holds(m.id) && cutoffs[log] > c.Head.Seq {
				cutoffs[log] = c.Head.Seq
			}
		}
		return roster.Entry{Action: roster.Revoke, Device: device, Cutoffs: cutoffs}, nil
	})
}
