package contacts

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

const (
	roundTimeout = time.Minute
	roundRetry   = 5 * time.Second
	// maxCollections bounds the first part of a round, so that a flood of letters holds none of ours back.
	maxCollections = 16
)

// keepExchanging makes a round after every change, here or at the operator. It looks hourly too, because timers stand still while a machine sleeps.
func (c *Contacts) keepExchanging(life context.Context) {
	for {
		var changed <-chan struct{}
		var due <-chan time.Time
		if c.inUse() {
			changed, due = c.member.Changed(), time.After(c.backgroundRound(life))
		}
		select {
		case <-changed:
		case <-due:
		case <-c.roundDue:
		case <-life.Done():
			return
		}
	}
}

// backgroundRound returns when the next is due.
func (c *Contacts) backgroundRound(life context.Context) time.Duration {
	if !c.member.Connected() || !c.member.Standing().Good() {
		return time.Hour
	}
	ctx, cancel := context.WithTimeout(life, roundTimeout)
	defer cancel()
	if err := c.round(ctx); fault.Is(err, fault.NotEnabled) {
		return time.Minute
	} else if err != nil {
		c.member.Log().Debug("exchanging letters failed", "error", err)
		return roundRetry
	}
	if slices.ContainsFunc(c.all(), (*peer).hasUnposted) {
		return roundRetry // the operator had no room for them
	}
	if activity := c.own().Persona.Now; activity != nil {
		return min(time.Hour, activity.Ends().Sub(c.member.Now()))
	}
	return time.Hour
}

func (p *peer) hasUnposted() bool { return p.Line != nil && p.Line.Posted < p.Line.Sealed }

// catchUp is a round for a caller that waits, and fails at once if the operator is away.
func (c *Contacts) catchUp(ctx context.Context) error {
	status, err := c.member.TrySync(ctx)
	if err == nil {
		err = cmp.Or(c.member.Standing().Err(), status.Off.Require(protocol.AgentDevices, protocol.AgentChat))
	}
	if err != nil || dryrun.On(ctx) || !c.inUse() {
		return err
	}
	return c.round(ctx)
}

// tryCatchUp is catchUp that leaves the round to Run if the operator is away or slow.
func (c *Contacts) tryCatchUp(ctx context.Context) error {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := c.catchUp(ctx); err != nil && fault.From(err).Code != fault.Unreachable {
		return err
	}
	return c.member.Standing().Err()
}

// round takes in the phones' answers and the letters that wait, and then sends what is due. All of it may be repeated.
func (c *Contacts) round(ctx context.Context) error {
	return c.inTurn(ctx, func() error { return c.exchange(ctx) })
}

func (c *Contacts) inTurn(ctx context.Context, work func() error) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Contacts) exchange(ctx context.Context) error {
	c.note(c.hearClaim(ctx))
	bag, err := c.collect(ctx)
	if err == nil {
		err = c.keepListed(ctx, bag)
	}
	if err != nil {
		return err
	}
	for _, p := range c.all() {
		c.note(c.consult(ctx, p.DID))
		err = errors.Join(err, c.post(ctx, p.DID))
	}
	return errors.Join(err, c.withdrawObsolete(ctx), c.hangUpStrays(ctx, bag), c.shelve(ctx))
}

// note logs a question that could not be put. It must not keep letters from going, and the next round tries again.
func (c *Contacts) note(err error) {
	if err != nil {
		c.member.Log().Debug("asking a phone failed", "error", err)
	}
}

// collect tells the operator to delete a letter only once what it said is on disk.
func (c *Contacts) collect(ctx context.Context) (bag contact.Mailbag, err error) {
	var stored map[protocol.ID]uint64
	for range maxCollections {
		if bag, err = member.Call(ctx, c.member, contact.OpCollect, stored); err != nil {
			return bag, err
		}
		if len(bag.Lines) > contact.MaxLines || contact.CheckRelay(bag.Relay) != nil {
			return bag, fault.New(fault.OperatorDishonest, "the operator's list of lines to contacts is malformed")
		}
		stored = map[protocol.ID]uint64{}
		for _, state := range bag.Lines {
			if err := c.take(ctx, state); err != nil {
				return bag, err
			}
			if count := len(state.Letters); count > 0 {
				stored[state.ID] = state.Letters[count-1].Seq
			}
		}
		if len(stored) == 0 {
			return bag, c.endForgotten(ctx, bag)
		}
	}
	signal(c.roundDue)
	return bag, nil
}

// endings says how a line ended, by an operator's word.
var endings = map[contact.Ending]string{
	contact.HungUp:  "the owner ended it on a phone",
	contact.Closed:  "the other side declined, or ended it",
	contact.Revoked: "its device was revoked",
}

// take stores what has come on one line.
func (c *Contacts) take(ctx context.Context, state contact.LineState) error {
	switch p := c.peer(state.Peer); {
	case p.uses(state.ID):
		l := p.Line
		if len(state.Letters) == 0 && state.Ended == "" && state.Posted <= l.Posted && state.Stalled == l.Stalled {
			return nil
		}
	case p.weighs(state.ID):
		if state.Ended == "" {
			return nil
		}
	case len(state.Letters) > 0 && state.Letters[0].Seq == 1 && state.Posted == 0 && state.Ended == "":
		return c.takeKnock(ctx, state)
	default:
		return nil
	}
	return c.change(ctx, state.Peer, func(e *edit) error {
		if e.weighs(state.ID) {
			if e.Offer.Knock = nil; e.Offer.Purpose == contact.ToAccept {
				e.Offer = nil
			}
		}
		if !e.uses(state.ID) {
			return nil
		}
		if e.Line.Stalled = state.Stalled; state.Posted > e.Line.Posted {
			// Either the answer to a post was lost, or a newer copy of this vault has used keys that this one would use again.
			body, _, err := vault.Get[[]byte](c.member.Vault(), vault.Letters.KeyAt(state.ID[:], state.Posted))
			if err != nil {
				return err
			} else if (contact.Letter{Body: body}).Digest() != state.Digest {
				e.breakOff("this state folder is an old copy, and has missed letters that were sent from a newer one")
				return nil
			}
			e.posted(state.Posted)
		}
		if e.hear(state.Letters); state.Ended != "" {
			why, known := endings[state.Ended]
			if !known {
				why = endings[contact.Closed]
			}
			e.end(why)
		}
		return nil
	})
}

// uses reports whether a line is the peer's present one, and weighs whether it is that of a knock which waits for a phone.
func (p *peer) uses(id protocol.ID) bool { return p != nil && p.Line != nil && p.Line.ID == id }

func (p *peer) weighs(id protocol.ID) bool {
	return p != nil && p.Offer != nil && p.Offer.Knock != nil && p.Offer.Knock.Line == id
}

// endForgotten ends the lines that the operator has lost, and those on which a knock went unanswered.
func (c *Contacts) endForgotten(ctx context.Context, bag contact.Mailbag) (err error) {
	for _, p := range c.all() {
		why := ""
		switch l := p.Line; {
		case l == nil:
			continue
		case l.awaitsWelcome() && c.member.Now().Sub(l.Opened) > contact.LineMemory:
			why = "the other side did not answer within a week"
		case l.Posted > 0 && !slices.ContainsFunc(bag.Lines, func(s contact.LineState) bool { return s.ID == l.ID }):
			why = "our operator no longer knows the line"
		default:
			continue
		}
		err = errors.Join(err, c.change(ctx, p.DID, func(e *edit) error {
			e.end(why)
			return nil
		}))
	}
	return err
}

// post hands the operator a contact's letters, after adding those that are due.
func (c *Contacts) post(ctx context.Context, did contact.DID) error {
	p := c.peer(did)
	if p != nil && p.Line != nil && (p.toTell(c.own()) != p.Line.Told || p.refreshDue(c.member.Now())) {
		err := c.change(ctx, did, func(e *edit) error {
			if e.Line == nil {
				return nil
			}
			return e.advance()
		})
		if err != nil {
			return err
		}
	}
	for p = c.peer(did); p != nil && p.hasUnposted() && !p.Stopped; p = c.peer(did) {
		l := p.Line
		var letters []contact.Letter
		err := vault.Under(c.member.Vault(), vault.Letters.Key(l.ID[:]), func(key, body []byte) bool {
			letters = append(letters, contact.Letter{Seq: position(key), Body: body})
			return len(letters) < contact.MaxBundleLetters
		})
		if err != nil {
			return err
		}
		through, err := member.Call(ctx, c.member, contact.OpPost, contact.Post{Line: l.ID, Consent: l.Consent, Letters: contact.Bundle(letters)})
		refused := fault.Is(err, fault.Refused, fault.NotFound, fault.LimitReached) && l.Posted == 0
		if !refused && (err != nil || through <= l.Posted) {
			return err
		}
		err = c.change(ctx, did, func(e *edit) error {
			if e.uses(l.ID) && refused {
				e.end("our operator would not open the line")
			} else if e.uses(l.ID) {
				e.posted(through)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// hangUpStrays ends, at the operator, the lines that this device has ended or turned away.
func (c *Contacts) hangUpStrays(ctx context.Context, bag contact.Mailbag) error {
	for _, state := range bag.Lines {
		p := c.peer(state.Peer)
		// A knock may not have been collected yet. One that crossed ours stays until its sender has answered ours.
		undecided := state.Posted == 0 && (state.Waiting || p != nil && p.Line.awaitsWelcome())
		if state.Ended != "" || p.uses(state.ID) || p.weighs(state.ID) || undecided {
			continue
		}
		if _, err := member.Call(ctx, c.member, contact.OpHangUp, contact.HangUp{Device: c.member.ID(), Line: state.ID}); err != nil {
			return err
		}
	}
	return nil
}

// shelve tells each phone of the contacts, if they have changed.
func (c *Contacts) shelve(ctx context.Context) error {
	book := c.book()
	digest := protocol.Sum("contact book", protocol.EncodeSorted(book))
	book.At = c.member.Now().UTC()
	for _, phone := range c.member.Roster().Phones(c.member.Now()) {
		if c.shelved[phone] == digest {
			continue
		}
		sealed := contact.BookKey(c.member.Pairing(phone), c.member.ID()).Seal(protocol.EncodePadded(book), nil)
		if _, err := member.Call(ctx, c.member, contact.OpShelve, contact.SealedBook{Phone: phone, Sealed: sealed}); err != nil {
			return err
		}
		c.shelved[phone] = digest
	}
	return nil
}
