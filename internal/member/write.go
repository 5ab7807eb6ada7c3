package member

import (
	"context"
	"errors"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

// maxUnheard stays well below the jump in a ratchet that readers follow.
const maxUnheard = 500

// Write is something to encrypt and append.
type Write struct {
	Log protocol.LogID
	// ID is chosen if it is zero. A write that repeats an ID gets the first one's receipt.
	ID      protocol.ID
	Session protocol.ID
	Plain   []byte
	// Meaning is the part of Plain that a repeat must share. It is needed only with an ID.
	Meaning []byte

	// The rest is for topics. Public writes go in the clear while their topic is open.
	Act     *protocol.Act
	Fence   *protocol.Fence
	Answers protocol.Code
	Public  bool
}

// usable returns a group whose current keys the device holds. It needs m.mu.
func (m *Member) usable(log protocol.LogID) (*group, error) {
	g := m.groups[log]
	switch {
	case g == nil || log != protocol.BusGroupLog && !g.Holds(m.id):
		return nil, roster.NotMember(log)
	case !g.Keyed, len(g.Members) == 0, g.Epoch.Generation < m.Incarnation():
		return nil, errNoKeys
	}
	return g, nil
}

// sealable is usable for a group in which only those who belong hold the keys.
func (m *Member) sealable(h *protocol.Header) (*group, error) {
	g, err := m.usable(protocol.GroupLog(h.Log))
	if err != nil {
		return nil, err
	}
	if m.unsettled(g) {
		return nil, errUnsettled
	}
	h.Epoch = g.Epoch
	return g, nil
}

func (m *Member) unsettled(g *group) bool { return len(m.outgoing(g)) > 0 || g.Unheard >= maxUnheard }

func (m *Member) outgoing(g *group) []protocol.ID {
	known := m.Roster()
	return g.Outgoing(known, known.Head().Seq, m.Now())
}

func (m *Member) awaitKeys(ctx context.Context, log protocol.LogID) error {
	if log == protocol.BusGroupLog {
		return m.OnBus(ctx)
	}
	err := m.Await(ctx, func() (bool, error) {
		m.mu.Lock()
		defer m.mu.Unlock()
		_, err := m.usable(log)
		return !errors.Is(err, errNoKeys), nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.PendingAdd, "this device has lost the conversation's keys, and has asked to be added again").
			WithHint("any command on a phone in the conversation adds it")
	}
	return err
}

// Post seals a write under the bus's key and appends it to a topic. The caller has waited for OnBus.
func (m *Member) Post(ctx context.Context, w Write) (Receipt, error) {
	return m.append(ctx, &draft{
		header:  protocol.Header{Log: w.Log, ID: w.ID, Session: w.Session, Kind: protocol.KindSealed, Act: w.Act, Fence: w.Fence, Answers: w.Answers},
		meaning: w.Meaning, size: len(w.Plain),
		seal: func(_ *vault.Batch, h *protocol.Header) ([]byte, error) {
			if _, err := m.sealable(h); err != nil {
				return nil, err
			}
			ledger, err := m.ledger(w.Log)
			if err != nil {
				return nil, err
			}
			// A topic that was opened before a restore may have been sealed since.
			open, opens := ledger.Policy.Open && ledger.PolicySource.Seq > m.Incarnation(), h.Does(protocol.SetPolicy) && w.Act.Policy.Open
			switch confined := m.Roster().Keying(w.Log).Confined(); {
			case opens && confined:
				return nil, roster.ErrNeverOpen // the operator would refuse it too, having read the topic's name
			case opens, w.Public && open && !confined:
				h.Kind = protocol.KindOpen
				return w.Plain, nil
			}
			return m.sealItem(h, w.Plain)
		},
	})
}

// Say appends a write to a conversation as an MLS private message. The ratchet is on disk before it leaves.
func (m *Member) Say(ctx context.Context, w Write) (Receipt, error) {
	sealed := 0
	d := &draft{
		header: protocol.Header{Log: w.Log, ID: w.ID, Session: w.Session, Kind: protocol.KindChat}, meaning: w.Meaning, size: len(w.Plain),
		seal: func(b *vault.Batch, h *protocol.Header) ([]byte, error) {
			g, err := m.sealable(h)
			if err != nil {
				return nil, err
			}
			state, err := m.stateOf(g)
			if err != nil {
				return nil, err
			}
			body, err := state.Protect(w.Plain, h.ID[:])
			if err != nil {
				return nil, err
			}
			sealed++
			g.Unheard++
			g.ratchetsMoved = true
			g.save(b)
			b.Put(vault.Said.Key(h.ID[:]), w.Plain)
			return body, nil
		},
	}
	before := m.Head(w.Log)
	receipt, err := m.append(ctx, d)

	m.mu.Lock()
	defer m.mu.Unlock()
	if settled := !fault.Is(err, fault.OutcomeUnknown) && ctx.Err() == nil; sealed > 0 && settled && receipt.Seq <= before {
		// It was refused, or it repeated an earlier write: no record will come for the plaintext.
		b := m.config.Vault.Batch()
		b.Delete(vault.Said.Key(receipt.ID[:]))
		_ = m.save(b) // a failure stops the member
	}
	return receipt, err
}

// Unassign ends an agent's assignment with a record that this phone signs.
func (m *Member) Unassign(ctx context.Context, conversation protocol.LogID, agent protocol.ID) error {
	_, err := m.append(ctx, &draft{
		header: protocol.Header{Log: conversation, Kind: protocol.KindUnassign, Subject: agent},
		seal: func(_ *vault.Batch, h *protocol.Header) ([]byte, error) {
			g, err := m.usable(conversation)
			if err != nil {
				return nil, err
			}
			if h.Epoch = g.Epoch; !g.Holds(agent) {
				return nil, errNeedless
			}
			return nil, nil
		},
	})
	return err
}
