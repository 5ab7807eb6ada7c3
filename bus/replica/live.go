package replica

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// A live conversation's messages are direct messages in one thread, whose root is its card.

// say posts a message in a live conversation. Its hops count from the owner's last word there.
func (r *Replica) say(ctx context.Context, w Writer, c *team.Card, by bus.Address, text string) (team.Outcome, error) {
	p, err := c.Message(by, bus.Payload{Kind: bus.KindMessage, Content: text})
	if err != nil {
		return team.Outcome{}, err
	}
	if by != team.TheOwner {
		log := r.logOf(bus.Direct)
		last, err := r.LastSaid(w.Name, c, r.member.Back(log, r.member.Head(log), protocol.MaxBatch), theEnd, 1)
		if err != nil {
			return team.Outcome{}, err
		}
		if len(last) > 0 && r.member.OperatorNow().UTC().Sub(last[0].SentAt) < bus.ChainPause {
			p.Hops = bus.NextHop(last[0].Hops)
		}
	}
	written, err := r.Post(ctx, w, p)
	return team.Outcome{Card: c.Brief(), MessageID: written.ID}, err
}

// KeepInConversation addresses a session's reply to the whole of the live conversation that its parent is in, if there is one.
func (r *Replica) KeepInConversation(session string, parent *bus.Item, reply bus.Payload) (bus.Payload, error) {
	if parent.Card == 0 || reply.Kind != bus.KindMessage {
		return reply, nil
	}
	b, err := r.Board()
	if err != nil {
		return reply, err
	}
	if c, _ := b.Card(team.Live, parent.Card); c != nil && (parent.FromOwner || c.Holds(parent)) {
		return c.Message(r.Address(session), reply)
	}
	return reply, nil
}

// saidAt returns the positions, after one, of the direct messages that claim to be in a conversation.
func (r *Replica) saidAt(c *team.Card, after uint64) (seqs []uint64, err error) {
	thread := slices.Clip(threadKey(r.logOf(bus.Direct), c.ID))
	from, until := binary.BigEndian.AppendUint64(thread, min(after, theEnd-1)+1), binary.BigEndian.AppendUint64(thread, theEnd)
	err = vault.Range(r.member.Vault(), from, until, func(_ []byte, seq uint64) bool {
		seqs = append(seqs, seq)
		return true
	})
	return seqs, err
}

// said visits those of some direct messages that are in a conversation, until each returns false.
func (r *Replica) said(reader string, c *team.Card, seqs []uint64, each func(*bus.Item) bool) (err error) {
	for i, wanted := 0, true; i < len(seqs) && wanted && err == nil; i++ {
		err = r.at(reader, bus.Direct, seqs[i], func(item *bus.Item, _ *bus.Refusal) bool {
			wanted = item == nil || !c.Holds(item) || each(item)
			return true
		})
	}
	return err
}

// LastSaid returns the newest few of the messages about a card, after one position and up to another, oldest first.
func (r *Replica) LastSaid(reader string, c *team.Card, after, through uint64, most int) (items []bus.Item, err error) {
	seqs, err := r.saidAt(c, after)
	seqs = slices.DeleteFunc(seqs, func(seq uint64) bool { return seq > through })
	if slices.Reverse(seqs); err == nil {
		err = r.said(reader, c, seqs, func(item *bus.Item) bool {
			items = append(items, *item)
			return len(items) < most
		})
	}
	slices.Reverse(items)
	return items, err
}

// Hear returns a page of a live conversation's messages and marks them as read, with the owner's notices about it.
// It takes those after a position if one is given, and otherwise those that the session has not read.
func (r *Replica) Hear(session string, c *team.Card, after *uint64) (bus.Page, error) {
	page, add := bus.NewPage(paging.Full())
	seqs, err := r.lettersIn(session, bus.Direct)
	if after != nil && err == nil {
		page.NextAfterSeq = *after
		seqs, err = r.saidAt(c, *after)
	} else if len(seqs) > 0 {
		unread := seqs
		seqs, err = r.saidAt(c, unread[0]-1)
		seqs = slices.DeleteFunc(seqs, func(seq uint64) bool {
			_, found := slices.BinarySearch(unread, seq)
			return !found
		})
	}
	if err == nil {
		err = r.said(session, c, seqs, func(item *bus.Item) bool { return add(item, nil) })
	}
	if err != nil {
		return *page, err
	}
	notices, err := r.peek(Inbox{Session: session, Only: bus.Board}, nil, &quota{MaxUnread})
	var read []*bus.Item
	for i := range notices.Items {
		if notice := &notices.Items[i]; notice.Card == c.ID && notice.FromOwner {
			read = append(read, notice)
		}
	}
	for i := range page.Items {
		read, page.NextAfterSeq = append(read, &page.Items[i]), page.Items[i].Seq
	}
	if err == nil && read != nil {
		err = r.MarkRead(session, read...)
	}
	return *page, err
}

// lettersIn returns the positions, in order, of a topic's unread items that concern a session.
func (r *Replica) lettersIn(session, topic string) (seqs []uint64, err error) {
	r.office.mu.Lock()
	defer r.office.mu.Unlock()
	m, err := r.office.open(session, true)
	if err != nil {
		return nil, err
	}
	for _, l := range m.letters {
		if l.Topic == topic {
			seqs = append(seqs, l.Seq)
		}
	}
	slices.Sort(seqs)
	return seqs, nil
}
