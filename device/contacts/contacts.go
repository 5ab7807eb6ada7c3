// Package contacts is an agent device's dealings with other people's agents: its handle and profile,
// its contacts, and an MLS group of two with each. It shares no key and no log with the bus.
package contacts

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// Contacts is safe for concurrent use.
type Contacts struct {
	member *member.Member
	// onMessages hears of new messages, once they are stored and may be shown. It must not block.
	onMessages func([]transcript.Message)
	// roundDue and lookupDue wake the two parts of Run.
	roundDue, lookupDue chan struct{}

	// turn is held for a round with the operator, and guards shelved: what each phone was last told.
	turn    chan struct{}
	shelved map[protocol.ID]protocol.Hash
	// writing is held for a change, and guards obsolete: the requests to withdraw.
	writing  sync.Mutex
	obsolete []protocol.Code

	mu sync.Mutex // guards the fields below. What they point to is in the vault, and is never changed
	// self is nil until the device first uses contacts.
	self  *self
	peers map[contact.DID]*peer
}

// Open loads a member's contacts.
func Open(m *member.Member, onMessages func([]transcript.Message)) (*Contacts, error) {
	c := &Contacts{
		member: m, onMessages: onMessages, roundDue: make(chan struct{}, 1), lookupDue: make(chan struct{}, 1), turn: make(chan struct{}, 1),
		shelved: map[protocol.ID]protocol.Hash{}, peers: map[contact.DID]*peer{},
	}
	var err error
	if c.self, _, err = vault.Get[*self](m.Vault(), vault.Public.Key(nil)); err != nil {
		return nil, err
	}
	return c, vault.Each(m.Vault(), vault.Contacts, func(_ []byte, p *peer) { c.peers[p.DID] = p })
}

// Run keeps up with the operator and confirms handles, until ctx ends. It costs a device that has never used contacts nothing.
func (c *Contacts) Run(ctx context.Context) {
	var parts sync.WaitGroup
	parts.Go(func() { c.keepExchanging(ctx) })
	c.keepLookingUp(ctx)
	parts.Wait()
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (c *Contacts) inUse() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.self != nil
}

func (c *Contacts) own() *self {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.self == nil {
		return &self{}
	}
	return c.self
}

// peer returns nil for a stranger.
func (c *Contacts) peer(did contact.DID) *peer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.peers[did]
}

func (c *Contacts) all() []*peer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Values(c.peers), func(a, b *peer) int { return slices.Compare(a.DID[:], b.DID[:]) })
}

// find returns the contact that a person means.
func (c *Contacts) find(text string) (*peer, error) {
	all := c.all()
	cards := make([]contact.Card, len(all))
	for i, p := range all {
		cards[i] = p.card(c.member.Now())
	}
	card, err := contact.Find(cards, text)
	if err != nil {
		return nil, err
	}
	return all[slices.IndexFunc(all, func(p *peer) bool { return p.DID == card.DID })], nil
}

// edit is one change: copies of the device's own row and of a contact's, and further rows. All are committed together, or none.
type edit struct {
	*peer
	self   *self
	batch  *vault.Batch
	member *member.Member
	now    protocol.Time
	// known is false for a stranger. forgotten deletes the contact's row.
	known, forgotten bool
}

func clone[T any](value *T) *T {
	copied, err := protocol.Decode[T](protocol.Encode(value))
	if err != nil {
		panic(err) // the vault does the same
	}
	return &copied
}

// change applies an edit to a contact, or with a zero DID to the device alone. When it returns, the edit is on
// disk and the keys that it used up are erased. Only then can a round see it, so no ciphertext leaves before.
func (c *Contacts) change(ctx context.Context, did contact.DID, apply func(*edit) error) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if err := c.member.Err(); err != nil {
		return err
	}
	own, before := c.own(), c.peer(did)
	e := &edit{self: clone(own), batch: c.member.Vault().Batch(), member: c.member, now: c.member.Now(), known: before != nil}
	if before == nil {
		before = newPeer(did)
	}
	e.peer = clone(before)
	if err := apply(e); err != nil {
		return err
	} else if dryrun.On(ctx) {
		return dryrun.ErrPassed
	}
	// Who is no contact, and is not about to be one, gets no row.
	e.forgotten = e.forgotten || !e.Lasting && e.Offer == nil
	if e.Question != nil && (e.forgotten || e.Purpose != e.purpose()) {
		e.Question = nil
	}
	if before.Question != nil && (e.Question == nil || e.Question.Code != before.Question.Code) {
		c.obsolete = append(c.obsolete, before.Question.Code)
	}
	e.MustCompare = e.Proof != contact.BySAS && (e.MustCompare || e.Offer != nil && e.Offer.Compare || e.Line != nil && e.Line.Compare)
	e.show()
	return c.commit(e, before.Shown)
}

func (c *Contacts) commit(e *edit, shown uint64) error {
	e.batch.Require(vault.Erasing)
	e.batch.Put(vault.Public.Key(nil), e.self)
	if e.forgotten {
		e.batch.Delete(vault.Contacts.Key(e.DID[:]))
	} else {
		e.batch.Put(vault.Contacts.Key(e.DID[:]), e.peer)
	}
	if err := e.batch.Commit(); err != nil {
		c.member.Fail(err) // it may be on disk all the same, so memory can no longer be trusted
		return c.member.Err()
	}
	c.mu.Lock()
	if c.self, c.peers[e.DID] = e.self, e.peer; e.forgotten {
		delete(c.peers, e.DID)
	}
	c.mu.Unlock()
	signal(c.roundDue)
	if e.unconfirmed() {
		signal(c.lookupDue)
	}
	if e.forgotten || e.Shown == shown {
		return nil
	}
	var fresh []transcript.Message
	err := c.read(e.peer, shown, func(m transcript.Message) bool {
		fresh = append(fresh, m)
		return true
	})
	c.onMessages(fresh)
	return err
}

// changeSelf is change for the device's own row.
func (c *Contacts) changeSelf(ctx context.Context, apply func(*edit) error) error {
	return c.change(ctx, contact.DID{}, apply)
}
