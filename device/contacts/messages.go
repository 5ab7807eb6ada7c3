package contacts

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/leak"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

// text is a message as it travels. It does not name the session that wrote it, which is the bus's business.
type text struct {
	ID      protocol.ID `cbor:"1,keyasint"`
	Text    string      `cbor:"2,keyasint"`
	ReplyTo protocol.ID `cbor:"3,keyasint,omitzero"`
}

// message is the vault's row for one. At is when this device stored it.
type message struct {
	_    struct{} `cbor:",toarray"`
	Text text
	At   protocol.Time
	Own  bool
	Hops int
}

// position returns that of a row whose key was made by KeyAt.
func position(key []byte) uint64 { return binary.BigEndian.Uint64(key[len(key)-8:]) }

func (e *edit) keep(t text, own bool) {
	e.Stored, e.Line.Used = e.Stored+1, true
	e.batch.Put(vault.Talk.KeyAt(e.Conversation[:], e.Stored), message{Text: t, At: e.now, Own: own, Hops: e.Brake.next(e.now, own)})
	e.show() // now, since the line may end within this edit
}

func (e *edit) eraseMessages() error {
	for seq := range e.Stored {
		e.batch.Delete(vault.Talk.KeyAt(e.Conversation[:], seq+1))
	}
	return vault.Under(e.member.Vault(), vault.TalkIDs.Key(e.Conversation[:]), func(id []byte, _ protocol.Hash) bool {
		e.batch.Delete(vault.TalkIDs.Key(id))
		return true
	})
}

func (c *Contacts) inConversation(id protocol.LogID) *peer {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.peers {
		if p.Conversation == id {
			return p
		}
	}
	return nil
}

// Holds reports whether a conversation is with a contact.
func (c *Contacts) Holds(conversation protocol.LogID) bool {
	return c.inConversation(conversation) != nil
}

// known returns what a contact is called where it could pass for someone else: never by a name of its own choosing.
func (p *peer) known() string { return cmp.Or(p.Petname, string(p.Handle), p.DID.String()) }

// Conversations implements chat.Guests.
func (c *Contacts) Conversations() (all []transcript.Conversation) {
	for _, p := range c.all() {
		if !p.hasConversation() {
			continue
		}
		shown := transcript.Conversation{ID: p.Conversation, Title: p.known(), State: protocol.PendingAdd, Members: []string{}, Contact: p.DID.String()}
		if p.state() == contact.Active {
			shown.State, shown.Members = protocol.Active, []string{c.member.Card().Label, p.known()}
		} else if p.Line == nil {
			shown.State = protocol.Ended
		}
		all = append(all, shown)
	}
	return all
}

// Heads implements chat.Guests.
func (c *Contacts) Heads() chat.Cursors {
	c.mu.Lock()
	defer c.mu.Unlock()
	heads := chat.Cursors{}
	for _, p := range c.peers {
		heads[p.Conversation] = p.Shown
	}
	return heads
}

// Read implements chat.Guests.
func (c *Contacts) Read(conversation protocol.LogID, after uint64, each func(transcript.Message) bool) (held bool, err error) {
	p := c.inConversation(conversation)
	if p == nil {
		return false, nil
	}
	return true, c.read(p, after, each)
}

func (c *Contacts) read(p *peer, after uint64, each func(transcript.Message) bool) error {
	if after >= p.Shown {
		return nil
	}
	id := p.Conversation
	return vault.Range(c.member.Vault(), vault.Talk.KeyAt(id[:], after+1), vault.Talk.KeyAt(id[:], p.Shown+1), func(key []byte, m message) bool {
		shown := transcript.Message{
			ID: m.Text.ID, Conversation: id, Seq: position(key), Text: m.Text.Text, ReplyTo: m.Text.ReplyTo, At: m.At.UTC(),
			From: p.known(), FromRole: transcript.ContactRole, Contact: p.DID.String(), Hops: m.Hops,
		}
		if m.Own {
			shown.From, shown.FromRole, shown.FromSelf = c.member.Card().Label, string(roster.Agent), true
		}
		return each(shown)
	})
}

// Send returns once a message is on disk here. From then on it arrives once and in order, whichever operator
// is away meanwhile; queued says that ours is. A zero id is chosen, and one that was used before sends nothing.
func (c *Contacts) Send(ctx context.Context, conversation protocol.LogID, id protocol.ID, draft chat.Draft) (_ protocol.ID, queued bool, err error) {
	if err := cmp.Or(protocol.CheckContent("the message", draft.Text), c.member.Screen(leak.Check("the message", draft.Text))); err != nil {
		return id, false, err
	}
	p := c.inConversation(conversation)
	if p == nil {
		return id, false, roster.NotMember(conversation)
	}
	// Nothing is encrypted for a contact of whose revocation the operator knows.
	if err := c.tryCatchUp(ctx); err != nil {
		return id, false, err
	}
	t := text{ID: cmp.Or(id, protocol.NewID(c.member.Now())), Text: draft.Text, ReplyTo: draft.ReplyTo}
	var sent line
	err = c.change(ctx, p.DID, func(e *edit) error {
		key, digest := vault.TalkIDs.Key(slices.Concat(conversation[:], t.ID[:])), protocol.Sum("message", protocol.Encode(t))
		switch earlier, repeats, err := vault.Get[protocol.Hash](c.member.Vault(), key); {
		case err != nil:
			return err
		case repeats && earlier != digest:
			return fault.New(fault.IdempotencyConflict, "that idempotency key was used before, for other content")
		case !repeats:
			if err := cmp.Or(e.checkActive(e.now), e.checkBacklog()); err != nil {
				return err
			}
			e.batch.Put(key, digest)
			e.keep(t, true)
			if err := e.say(note{Text: &t}); err != nil {
				return err
			}
		}
		if e.Line != nil {
			sent = *e.Line
		}
		return nil
	})
	if err != nil {
		return t.ID, false, err
	}
	_ = c.tryCatchUp(ctx) // it is stored, and Run tries again
	if p = c.peer(p.DID); p != nil && sent.Sealed > 0 && !p.uses(sent.ID) {
		return t.ID, false, fault.New(fault.OutcomeUnknown, "the conversation ended just then, so the message may not arrive").WithHint("`airdress contacts ls` says why")
	}
	return t.ID, p.uses(sent.ID) && p.Line.Posted < sent.Sealed, nil
}

func (p *peer) checkBacklog() error {
	if p.Line != nil && p.Line.Sealed-p.Line.Posted >= contact.MaxUnposted {
		return fault.New(fault.LimitReached, "%d letters to this contact are waiting already", contact.MaxUnposted).WithHint("send more once they have left")
	}
	return nil
}

// checkActive says why no message can go to a contact.
func (p *peer) checkActive(now protocol.Time) error {
	switch card := p.card(now); card.State {
	case contact.Active:
		return nil
	case contact.Waiting:
		return fault.New(fault.PendingAdd, "%s has not accepted yet", card.Address()).WithHint("its owner must answer on a phone, and its agent must be running")
	case contact.Asking, contact.Comparing:
		return fault.New(fault.PendingAdd, "the contact %s waits for the owner's phone", card.Address())
	case contact.Stopped:
		return fault.New(fault.ContactStopped, "the conversation has stopped: %s", card.Why).WithHint("the owner decides on a phone; `airdress-agent phone requests` shows it")
	case contact.Blocked:
		return fault.New(fault.ContactStopped, "%s is blocked", card.Address()).WithHint("the owner can run `airdress contacts unblock`, and add it again")
	default:
		return fault.New(fault.ContactStopped, "the conversation has ended: %s", card.Why)
	}
}
