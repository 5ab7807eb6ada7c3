package member

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// maxAttempts bounds how often one write is sealed again after losing a race.
const maxAttempts = 50

// draft is a write before it is sealed. It is sealed afresh for every try, under the same id.
type draft struct {
	header protocol.Header
	// meaning is what makes a repeat the same write. A topic's write that has none is
	// never repeated by its caller, and the device's own retries need no help from the operator.
	meaning []byte
	// size is about that of its body.
	size int
	// seal completes the header and returns the body. It runs under the member's
	// lock, and what it puts in the batch is on disk before the item leaves.
	seal func(*vault.Batch, *protocol.Header) ([]byte, error)
	// firstSeen is where its log ended when it was first sent. The member's lock guards it.
	firstSeen *uint64
	// unanswered is set while a try has left and has no verdict.
	unanswered atomic.Bool
}

type submission struct {
	*draft
	ctx    context.Context
	answer chan link.Outcome[Receipt]
}

// What seal may return, besides a fault for the caller.
var (
	errUnsettled = errors.New("the group needs a commit first")
	errNoKeys    = errors.New("the device is waiting to be added to the group again")
	errNeedless  = errors.New("there is nothing to write")
)

// Receipt says where a write stands in its log.
type Receipt struct {
	ID  protocol.ID
	Seq uint64
	At  protocol.Time
}

// append writes a draft exactly once, and returns when the device has seen it in the log's hash chain.
func (m *Member) append(ctx context.Context, d *draft) (Receipt, error) {
	if d.header.ID == (protocol.ID{}) {
		d.header.ID = protocol.NewID(m.Now())
	}
	if d.meaning != nil || d.header.Remembered() {
		digest := m.digestKey.MAC(protocol.Statement("digest", d.header.ID[:]), d.header.Log[:], d.meaning)
		d.header.Digest = protocol.ID(digest[:len(protocol.ID{})])
	}

	if dryrun.On(ctx) {
		return Receipt{}, m.rehearse(ctx, d)
	}

	receipt, inDoubt := Receipt{ID: d.header.ID}, false
	for attempt := 1; ; attempt++ {
		l, err := m.connected(ctx)
		if err == nil {
			receipt, err = l.submit(ctx, d)
			receipt.ID = d.header.ID
			inDoubt = inDoubt || fault.Is(err, fault.Unreachable)
			if l.dropped(ctx, err) {
				continue
			}
		}
		switch {
		case err == nil, errors.Is(err, errNeedless):
			return receipt, nil
		case attempt >= maxAttempts:
		case errors.Is(err, errUnsettled):
			err = m.Commit(ctx, protocol.GroupLog(d.header.Log), Change{})
		case errors.Is(err, errNoKeys):
			err = m.awaitKeys(ctx, protocol.GroupLog(d.header.Log))
		case fault.Is(err, fault.EpochStale, fault.RosterStale):
			// The refusal came after the records that explain it. Only a repeat is worth a pause.
			err = sleep(ctx, jitter(time.Duration(attempt-1)*5*time.Millisecond), nil)
		}
		if err == nil {
			continue
		}
		// Whatever stops the device after a try has left, that try may land.
		cause := fault.From(err)
		stopped := d.unanswered.Load() && ctx.Err() == nil && fault.Is(cause, fault.Internal, fault.ClockWrong)
		if stopped || inDoubt && cause.Code == fault.Unreachable {
			err = fault.New(fault.OutcomeUnknown, "the write may or may not have been stored: %v", cause)
		}
		return receipt, err
	}
}

func (l *line) submit(ctx context.Context, d *draft) (Receipt, error) {
	if d.header.Log.Kind() == protocol.TopicKind && !l.topics {
		return Receipt{}, errNoKeys
	}
	s := &submission{draft: d, ctx: ctx, answer: make(chan link.Outcome[Receipt], 1)}
	l.outbox.add(s)
	return link.Await(ctx, l.Conn, s.answer)
}

// sendDrafts seals, signs and sends batches until the line or the member ends.
func (m *Member) sendDrafts(l *line) error {
	defer context.AfterFunc(m.life, func() { l.End(m.Err()) })()
	for {
		batch := l.outbox.next(l.Done())
		if batch == nil {
			return l.Err()
		}
		sent, unsigned, err := m.sealBatch(batch)
		if err != nil {
			return err
		}
		if len(sent) == 0 {
			l.outbox.answered(batch)
			continue
		}
		for _, s := range sent {
			s.unanswered.Store(true)
		}
		link.Start(l.Conn, protocol.OpAppend, m.sign(unsigned), func(verdicts []protocol.Verdict, err error) {
			l.outbox.answered(batch)
			m.deliverVerdicts(l, sent, verdicts, err)
		})
	}
}

// sealBatch seals the writes that are still wanted. What that changed is on disk when it returns.
func (m *Member) sealBatch(batch []*submission) (sent []*submission, sealed []protocol.Unsigned, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.config.Vault.Batch()
	b.Require(vault.Durable)
	sent, sealed = make([]*submission, 0, len(batch)), make([]protocol.Unsigned, 0, len(batch))
	for _, s := range batch {
		if s.ctx.Err() != nil {
			continue
		}
		if s.firstSeen != nil {
			// A line has caught up before it sends, so an earlier try that landed is known by now.
			if landed, err := m.earlierTry(s.header.Log, m.id, s.header.ID, *s.firstSeen); err != nil || landed.seq != 0 && landed.digest == s.header.Digest {
				s.answer <- link.Outcome[Receipt]{Result: landed.receipt(), Err: err}
				continue
			}
		}
		if unsigned, err := m.seal(b, s.draft); err != nil {
			s.answer <- link.Outcome[Receipt]{Err: err}
		} else {
			sent, sealed = append(sent, s), append(sealed, unsigned)
		}
	}
	return sent, sealed, m.save(b)
}

// sign signs a batch, and spares the device checking its own signature when the batch comes back.
func (m *Member) sign(batch []protocol.Unsigned) []protocol.Item {
	items := protocol.Sign(m.signingKey(), batch...)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.verifier.Made(m.card.Key, &items[0])
	return items
}

func (m *Member) seal(b *vault.Batch, d *draft) (protocol.Unsigned, error) {
	if err := m.Standing().Err(); err != nil {
		return protocol.Unsigned{}, err
	}
	m.counter++
	h := d.header
	h.Airdress, h.Device, h.Counter, h.Roster = m.self.Airdress, m.id, m.counter, m.Roster().Head()
	if c := m.chains[h.Log]; c != nil {
		h.Seen = c.Head
	}
	h.Again = d.firstSeen != nil
	body, err := d.seal(b, &h)
	if err == nil && !h.Again {
		d.firstSeen = new(h.Seen.Seq)
	}
	if err == nil {
		err = protocol.CheckSize("the item", len(body), h.Kind.MaxSize())
	}
	return protocol.Unsigned{Header: h, Body: body}, err
}

// deliverVerdicts believes an acknowledgement only if the item is in the chain where the operator says.
func (m *Member) deliverVerdicts(l *line, sent []*submission, verdicts []protocol.Verdict, err error) {
	if err == nil && len(verdicts) != len(sent) {
		err = dishonest("the operator answered %d writes with %d verdicts", len(sent), len(verdicts))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, s := range sent {
		outcome := link.Outcome[Receipt]{Err: err}
		s.unanswered.Store(false)
		switch {
		case err != nil:
		case verdicts[i].Fault != nil:
			outcome.Err = link.Relayed(verdicts[i].Fault)
		default:
			if t, _ := m.traceAt(s.header.Log, verdicts[i].Seq); t.item == s.header.ID && t.device == m.id {
				outcome.Result = t.receipt()
			} else if verdicts[i].Seq > 0 && verdicts[i].Seq <= m.chain(s.header.Log).Pruned {
				outcome.Err = fault.New(fault.OutcomeUnknown, "the operator says that this write was made before, and it has since passed its retention").
					WithHint("use a new idempotency key to write it again")
			} else {
				outcome.Err = dishonest("the operator acknowledged a write that is not in the log")
				l.End(outcome.Err)
			}
		}
		s.answer <- outcome
	}
}
