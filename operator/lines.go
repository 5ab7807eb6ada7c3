package operator

import (
	"cmp"
	"errors"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/operator/store"
)

// What a device does with its lines to contacts. Package contact describes them.

func contactOps() opTable {
	return join(
		guarded(contact.OpCollect, chattingAgent, call.collect),
		guarded(contact.OpPost, chattingAgent, call.postLetters),
		guarded(contact.OpPublish, goodDevice, call.publishProfile),
		guarded(contact.OpCheckNick, chattingAgent, func(c call, nick string) (protocol.None, error) { return protocol.None{}, c.checkFree(nick, c.device) }),
		guarded(contact.OpInvite, chattingAgent, call.offerInvite),
		guarded(contact.OpShelve, chattingAgent, call.shelve),
		triable(contact.OpHangUp, goodDevice, call.hangUp),
		guarded(contact.OpBook, goodPhone, call.contactBook),
	)
}

func chattingAgent(c call) error {
	if err := goodDevice(c); err != nil {
		return err
	} else if c.roster.IsPhone(c.device) {
		return fault.New(fault.Refused, "only an agent has contacts")
	} else if c.Restore.Hold != nil {
		return protocol.ErrOnHold
	}
	return c.Off.Require(protocol.AgentDevices, protocol.AgentChat)
}

// checkSubject refuses a request about a handle or a contact that no phone could grant.
func (s *space) checkSubject(q *roster.Request) (err error) {
	switch q.Kind {
	case roster.Handle:
		_, err = s.checkClaim(q)
	case roster.Contact:
		_, err = contact.OpenAsk(q.Subject)
	}
	return err
}

func (c call) collect(stored map[protocol.ID]uint64) (bag contact.Mailbag, err error) {
	if bag.Relay, err = c.q.PublicURL(); err != nil {
		return bag, err
	}
	handle, err := c.q.HandleOf(c.device)
	if handle != nil {
		if bag.Nick, bag.Published = handle.Nick, contact.ProfileDigest(handle.Profile); c.now.Sub(handle.Seen) >= time.Minute {
			handle.Seen = c.now
			err = c.q.SaveHandle(handle)
		}
	}
	if err != nil {
		return bag, err
	}
	lines, err := c.q.Lines(c.Key, c.device)
	room := contact.MaxBundle
	for i := 0; err == nil && i < len(lines); i++ {
		l := &lines[i]
		state, last := contact.LineState{ID: l.ID, Peer: l.Peer, Posted: l.Posted, Digest: l.Digest, Stalled: l.Failures > 0, Since: l.Since}, stored[l.ID]
		if last > 0 {
			err = c.q.DropLetters(l, store.Inbound, last)
		}
		if err == nil && l.Uncollected > last && room > 0 {
			state.Letters, err = c.q.Letters(l, store.Inbound)
		}
		for _, letter := range state.Letters {
			room, last = room-len(letter.Body), letter.Seq
		}
		if state.Waiting = last < l.Uncollected; !state.Waiting {
			state.Ended = l.Ended
		}
		bag.Lines = append(bag.Lines, state)
	}
	return bag, err
}

// ownLine returns a line of one of this airdress's devices, or nil.
func (s *space) ownLine(device, id protocol.ID) (*store.Line, error) {
	l, err := s.q.Line(device, id)
	if l != nil && l.Root != s.Root {
		return nil, fault.New(fault.Refused, "that line is another airdress's")
	}
	return l, err
}

func (c call) postLetters(post contact.Post) (uint64, error) {
	if err := contact.CheckLetters(post.Letters); err != nil || len(post.Letters) == 0 {
		return 0, err
	}
	l, err := c.ownLine(c.device, post.Line)
	switch {
	case err != nil:
	case l != nil && l.Ended != "":
		return l.Posted, nil
	case l == nil || l.Posted == 0:
		l, err = c.openLine(post, l)
	}
	if err != nil {
		return 0, err
	}
	last, err := c.queue(l, store.Outbound, l.Posted, post.Letters)
	if last == nil {
		return l.Posted, err
	}
	l.Posted, l.Digest, l.Due, c.lettersDue = last.Seq, last.Digest(), cmp.Or(l.Due, c.now), true
	return l.Posted, c.q.SaveLine(l)
}

// openLine holds a device's first letter on a line to what a phone consented to. knocked is the line, if the peer began it.
func (c call) openLine(post contact.Post, knocked *store.Line) (*store.Line, error) {
	filed, err := c.request(post.Consent)
	if err != nil {
		return nil, err
	}
	var ask *contact.Ask
	if q, err := c.roster.OpenRequest(filed.Request); err == nil && q.Kind == roster.Contact && q.Device == c.device && filed.State == protocol.Approved {
		ask, _ = contact.OpenAsk(q.Subject)
	}
	if ask == nil || knocked != nil && knocked.Peer != ask.Peer.DID {
		return nil, fault.New(fault.Refused, "no phone has consented to that contact")
	} else if knocked != nil {
		knocked.Relay = ask.Relay
		return knocked, nil
	}
	if lines, err := c.q.Lines(c.Key, c.device); err != nil {
		return nil, err
	} else if len(lines) >= contact.MaxLines {
		return nil, fault.New(fault.LimitReached, "the device has had %d lines to contacts within a week", contact.MaxLines)
	}
	return c.q.AddLine(c.Key, store.Line{Device: c.device, ID: post.Line, Peer: ask.Peer.DID, Relay: ask.Relay, Pass: secret.New(), Since: c.now})
}

// queue stores the letters beyond a number, in order, for as long as the line has room. It returns the last that it stored, if any.
func (s *space) queue(l *store.Line, way store.Direction, after uint64, letters []contact.Letter) (last *contact.Letter, err error) {
	const overhead = 256 // so that the limit bounds the rows too
	backlog, err := s.q.Backlog(l, way, overhead)
	for i := 0; err == nil && i < len(letters) && backlog < contact.MaxBacklog; i++ {
		if letters[i].Seq > after {
			last, backlog = &letters[i], backlog+len(letters[i].Body)+overhead
			err = s.q.AddLetter(l, way, *last)
		}
	}
	if err != nil {
		return nil, err
	}
	return last, nil
}

func (c call) hangUp(which contact.HangUp) (none protocol.None, err error) {
	if which.Device != c.device && !c.roster.IsPhone(c.device) {
		return none, fault.New(fault.Refused, "only a phone ends another device's line")
	}
	l, err := c.ownLine(which.Device, which.Line)
	if l == nil || c.trial {
		return none, err
	}
	return none, c.endLine(l, contact.HungUp)
}

// announce has a line's device look at it, once the transaction is stored.
func (s *space) announce(l *store.Line) { s.addressees = append(s.addressees, l.Device) }

// endLine ends a line from this side. The other operator gets the letters that are left, and then the news.
func (s *space) endLine(l *store.Line, why contact.Ending) error {
	if l.Ended != "" {
		return nil
	}
	l.Ended, l.Since, l.Due, s.lettersDue = why, s.now, s.now, true
	s.announce(l)
	return s.q.SaveLine(l)
}

// cutLine ends a line on the other operator's word.
func (s *space) cutLine(l *store.Line, why contact.Ending) error {
	if l.Due, l.Failures = 0, 0; l.Ended == "" {
		l.Ended, l.Since = why.Theirs(), s.now
		s.announce(l)
	}
	return s.q.DropLetters(l, store.Outbound, l.Posted)
}

// retireContacts frees a revoked device's handle, and tells its contacts.
func (s *space) retireContacts(device protocol.ID) error {
	lines, err := s.q.Lines(s.Key, device)
	for i := range lines {
		err = errors.Join(err, s.endLine(&lines[i], contact.Revoked), s.q.DropLetters(&lines[i], store.Inbound, lines[i].Received))
	}
	return errors.Join(err, s.q.Unlist(s.Key, device))
}
