package member

import (
	"cmp"
	"context"
	"errors"

	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// rehearse is append in a dry run. It seals nothing, and returns dryrun.ErrPassed or why the write would be refused.
// Only its header goes to the operator. A commit is not built, since that would use up keys.
func (m *Member) rehearse(ctx context.Context, d *draft) error {
	h := d.header
	starts := h.Kind == protocol.KindCommit && h.Log.Kind() == protocol.ConversationKind && m.Head(h.Log) == 0
	if _, err := m.Sync(ctx); err != nil {
		return err
	}
	if err := cmp.Or(m.Standing().Err(), protocol.CheckSize("the item", d.size, h.Kind.MaxSize())); err != nil {
		return err
	}
	if h.Does(protocol.SetPolicy) && h.Act.Policy.Open {
		h.Kind = protocol.KindOpen
	}
	if h.Device = m.id; starts {
		h.Members = []protocol.ID{m.id}
	}
	repeats, err := Call(ctx, m, protocol.OpRehearse, protocol.Rehearsal{Header: protocol.Encode(h), Size: uint32(d.size)})
	// Keys that are due to be replaced refuse nothing, since a real write would replace them first.
	if (h.Kind == protocol.KindChat || h.Log.Kind() == protocol.TopicKind) && !repeats && (err == nil || fault.Is(err, fault.EpochStale)) {
		err = m.judgeAhead(&h)
	}
	return cmp.Or(err, dryrun.ErrPassed)
}

// rehearseEntry is amend in a dry run. The entry is built and held to the roster's rules, and neither signed nor sent.
func (m *Member) rehearseEntry(ctx context.Context, d *draft, build func() (roster.Entry, error)) error {
	if err := dryrun.Refusal(m.rehearse(ctx, d)); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	entry, err := build()
	if entry.At = m.Now(); errors.Is(err, errNeedless) {
		return dryrun.ErrPassed
	} else if err != nil {
		return err
	}
	return cmp.Or(m.Roster().Allows(&entry, m.id), dryrun.ErrPassed)
}

// Enact is link.Enact for a member.
func Enact[A, R any](ctx context.Context, m *Member, op protocol.Op[A, R], arguments A) (result R, err error) {
	if !dryrun.On(ctx) {
		return Call(ctx, m, op, arguments)
	}
	_, err = Call(ctx, m, op.Trial(), arguments)
	return result, cmp.Or(err, dryrun.ErrPassed)
}

// rehearseRequest is ask in a dry run. The request stays here, since the operator could file it.
func (m *Member) rehearseRequest(ctx context.Context) error {
	_, err := Call(ctx, m, protocol.OpRehearse, protocol.Rehearsal{Request: true})
	return cmp.Or(err, dryrun.ErrPassed)
}

// judgeAhead is the device's own verdict on a write that it has not made.
func (m *Member) judgeAhead(h *protocol.Header) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if h.Kind == protocol.KindChat {
		if g := m.groups[h.Log]; g == nil || !g.Holds(m.id) {
			return roster.NotMember(h.Log)
		}
		return nil
	}
	ledger, err := m.ledger(h.Log)
	if err != nil {
		return err
	}
	return ledger.Check(h, m.Roster().IsPhone(m.id), m.OperatorNow())
}
