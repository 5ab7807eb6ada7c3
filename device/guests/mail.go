package guests

import (
	"maps"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// chain is a peer's run of messages without a pause. Like one between our own agents, a long one wakes nobody.
type chain struct {
	Hops int           `cbor:"1,keyasint,omitempty"`
	At   protocol.Time `cbor:"2,keyasint"`
}

// kept is a row of mail.
type kept struct {
	Message airc.Message `cbor:"1,keyasint"`
	// Self is the handle that the device had, and Came the time by its own clock.
	Self airc.Address  `cbor:"2,keyasint"`
	Came protocol.Time `cbor:"3,keyasint"`
	Hops int           `cbor:"4,keyasint,omitempty"`
}

func (k *kept) mail(seq uint64) airc.Mail {
	mail := airc.MailOf(&k.Message, k.Self)
	mail.Seq, mail.Hops = seq, k.Hops
	return mail
}

func mailKey(seq uint64) []byte { return vault.AIRCMail.KeyAt(nil, seq) }

// hasRoomFor counts a message against the day's mail, so that an operator cannot fill the disk. The rest waits for the next day.
func (e *edit) hasRoomFor(m *airc.Message) bool {
	if now := e.member.Now(); now.Sub(e.DayBegan) >= 24*time.Hour {
		e.DayBegan, e.Taken = now, 0
	}
	if e.Taken >= airc.GuestBytesADay {
		return false
	}
	e.Taken += m.Content.Size()
	return true
}

func (e *edit) keep(m *airc.Message) {
	row, peer := kept{Message: *m, Self: e.Handle, Came: e.member.Now()}, m.From
	if peer == e.Handle {
		peer = m.To
	}
	if last := e.Chains[peer]; row.Came.Sub(last.At) < bus.ChainPause {
		row.Hops = bus.NextHop(last.Hops)
	}
	e.Chains[peer] = chain{Hops: row.Hops, At: row.Came}
	e.Last++
	e.batch.Put(mailKey(e.Last), row)
	e.mail = append(e.mail, row.mail(e.Last))
}

func (e *edit) unsent(draft airc.Draft, status airc.Status) *airc.Message {
	return &airc.Message{At: e.member.Now(), ID: draft.ID, From: e.Handle, To: draft.To, Content: draft.Content, Status: status}
}

// bounce tells the sessions that a draft will not leave.
func (e *edit) bounce(draft airc.Draft, why string) {
	m := e.unsent(draft, airc.Failed)
	m.Failure = airc.OneLine(why)
	e.keep(m)
}

// prune deletes the mail that has passed retention.
func (e *edit) prune() error {
	now := e.member.Now()
	maps.DeleteFunc(e.Chains, func(_ airc.Address, c chain) bool { return now.Sub(c.At) >= bus.ChainPause })
	if e.Pruned == e.Last {
		return nil
	}
	return vault.Range(e.member.Vault(), mailKey(e.Pruned+1), mailKey(e.Last+1), func(_ []byte, row kept) bool {
		old := now.Sub(row.Came) > airc.Retention
		if old {
			e.Pruned++
			e.batch.Delete(mailKey(e.Pruned))
		}
		return old
	})
}

func (g *Guests) cursorKey(session string) []byte {
	tag := g.member.Tag("airc cursor", session)
	return vault.AIRCCursors.Key(tag[:])
}

// cursor returns the position up to which a session has read. It needs g.mu.
func (g *Guests) cursor(session string) (uint64, error) {
	if g.state.Pruned == g.state.Last {
		return g.state.Last, nil
	}
	read, _, err := vault.Get[uint64](g.member.Vault(), g.cursorKey(session))
	return max(read, g.state.Pruned), err
}

// Unread counts a session's unread mail. The channel is closed when more comes.
func (g *Guests) Unread(session string) (int, <-chan struct{}, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	read, err := g.cursor(session)
	return int(g.state.Last - read), g.arrived, err
}

// Peek returns a page of a session's unread mail after a position, and leaves it unread.
func (g *Guests) Peek(session string, after uint64, limit int) ([]airc.Mail, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.page(session, after, limit)
}

// page needs g.mu.
func (g *Guests) page(session string, after uint64, limit int) (mail []airc.Mail, err error) {
	const room = 48 << 10 // what a model reads at once
	read, err := g.cursor(session)
	size := 0
	for seq := max(read, after) + 1; err == nil && seq <= g.state.Last && len(mail) < limit && size < room; seq++ {
		var row kept
		var found bool
		if row, found, err = vault.Get[kept](g.member.Vault(), mailKey(seq)); found {
			mail, size = append(mail, row.mail(seq)), size+row.Message.Content.Size()
		}
	}
	return mail, err
}

// Take is Peek that marks its page as read.
func (g *Guests) Take(session string, limit int) ([]airc.Mail, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	mail, err := g.page(session, 0, limit)
	if len(mail) == 0 || err != nil {
		return nil, err
	}
	b := g.member.Vault().Batch()
	b.Put(g.cursorKey(session), mail[len(mail)-1].Seq)
	return mail, b.Commit()
}
