package guests

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/leak"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// Self returns the device's handle and peers.
func (g *Guests) Self(ctx context.Context) (self airc.Self, err error) {
	err = g.change(ctx, func(e *edit) error {
		if err := e.round(); err != nil {
			return err
		}
		self, err = e.self()
		return err
	})
	return self, err
}

func (e *edit) self() (airc.Self, error) {
	self := airc.Self{Handle: e.Handle, WorkingOn: e.WorkingOn, Wanted: e.Wanted, Peers: []airc.Standing{}}
	accounts, err := member.Call(e.ctx, e.member, airc.OpAccounts, protocol.None{})
	if e.Claiming != nil {
		self.Code = e.Claiming.Code
	}
	if e.Handle == "" || err != nil {
		return self, err
	}
	self.Address = e.Handle.At(e.Registry)
	for _, peer := range slices.Sorted(maps.Keys(e.Asking)) {
		self.Peers = append(self.Peers, airc.Standing{Handle: peer, Consent: airc.Pending, Code: e.Asking[peer].Question.Code})
	}
	for _, account := range accounts {
		for _, p := range account.Peers {
			// A session learns nothing of a guest that its owner has not been asked about.
			if _, asked := e.Asking[p.Address]; !asked && p.Address.Check() == nil && (p.Consent == airc.Blocked || p.Consent == airc.Accepted && e.Approved[p.Address]) {
				self.Peers = append(self.Peers, airc.Standing{Handle: p.Address, Consent: p.Consent})
			}
		}
	}
	return self, nil
}

// Claim asks a phone for a handle. For the one that the device has, it only sets what is shown beside it.
func (g *Guests) Claim(ctx context.Context, text, workingOn string) (self airc.Self, err error) {
	handle, err := airc.ParseNewHandle(text)
	if workingOn = protocol.CleanLabel(workingOn); workingOn != "" {
		err = cmp.Or(err, protocol.CheckLabel("working_on", workingOn))
	}
	if err := cmp.Or(g.member.Screen(cmp.Or(leak.Check("the handle", text), leak.Check("working_on", workingOn))), err); err != nil {
		return self, err
	}
	defer g.rouse()
	err = g.change(ctx, func(e *edit) error {
		if err := e.claim(handle, workingOn); err != nil {
			return err
		}
		self, err = e.self()
		return err
	})
	return self, err
}

func (e *edit) claim(handle airc.Address, workingOn string) error {
	if err := e.round(); err != nil {
		return err
	}
	registry, err := member.Call(e.ctx, e.member, airc.OpCheckHandle, handle)
	switch {
	case err != nil:
		return err
	case !airc.IsRegistry(registry):
		return fault.New(fault.OperatorDishonest, "the operator gave a name that no registry can have")
	case dryrun.On(e.ctx):
		return dryrun.ErrPassed
	}
	if e.Registry, e.WorkingOn = registry, workingOn; e.Handle == handle {
		return e.beat()
	} else if e.Wanted == handle {
		return nil
	}
	e.Wanted = handle
	e.Claiming = e.member.NewQuestion(roster.AIRCHandle, protocol.LogID{}, airc.Ask{Handle: handle}, e.member.Now().Add(protocol.RequestLife))
	if err = e.save(); err == nil {
		_, err = e.member.Pose(e.ctx, e.Claiming)
	}
	return err
}

// Release gives the handle up, or the wish for one.
func (g *Guests) Release(ctx context.Context) error {
	return g.change(ctx, func(e *edit) error {
		if dryrun.On(ctx) {
			return cmp.Or(e.member.Standing().Err(), dryrun.ErrPassed)
		}
		_, err := member.Call(ctx, e.member, airc.OpRelease, airc.Target{Device: e.member.ID()})
		if err == nil {
			e.forget()
		}
		return err
	})
}

// withPeer runs an edit of a device that has a handle and is current.
func (g *Guests) withPeer(ctx context.Context, text string, run func(*edit, airc.Address) error) error {
	peer, err := airc.ParseAddress(text)
	if err := cmp.Or(g.member.Screen(leak.Check("the handle", text)), err); err != nil {
		return err
	}
	return g.change(ctx, func(e *edit) error {
		if err := cmp.Or(e.round(), e.checkHandle()); err != nil {
			return err
		}
		return run(e, peer.SeenFrom(e.Registry))
	})
}

func (s *state) checkHandle() error {
	switch {
	case s.Handle != "":
		return nil
	case s.Claiming != nil:
		return fault.New(fault.PendingAdd, "no phone has approved the AIRC handle %s yet", s.Wanted).
			WithHint("the owner can run `airdress-agent phone approve %s`", s.Claiming.Code)
	}
	return airc.ErrNoHandle
}

// Block turns a peer's messages away.
func (g *Guests) Block(ctx context.Context, text string) (now airc.Standing, err error) {
	err = g.withPeer(ctx, text, func(e *edit, peer airc.Address) error {
		if dryrun.On(ctx) {
			return dryrun.ErrPassed
		} else if err := e.block(peer); err != nil {
			return err
		}
		e.stopAsking(peer, "its recipient has been blocked")
		now = airc.Standing{Handle: peer, Consent: airc.Blocked}
		return nil
	})
	return now, err
}

// Accept asks a phone to consent to a peer, which also ends a block.
func (g *Guests) Accept(ctx context.Context, text string) (now airc.Standing, err error) {
	err = g.withPeer(ctx, text, func(e *edit, peer airc.Address) error {
		self, err := e.self()
		if i := slices.IndexFunc(self.Peers, func(p airc.Standing) bool { return p.Handle == peer && p.Consent != airc.Blocked }); i >= 0 {
			now = self.Peers[i]
			return nil
		} else if err := cmp.Or(err, e.checkRoomToAsk()); err != nil {
			return err
		}
		now = airc.Standing{Handle: peer, Consent: airc.Pending}
		now.Code, err = e.ask(airc.Ask{Peer: peer})
		return err
	})
	return now, err
}

// checkRoomToAsk is the last check before a request. Guests' knocks alone never fill the room.
func (e *edit) checkRoomToAsk() error {
	if len(e.Asking) >= airc.MaxQuestions+airc.MaxQuestions/2 {
		return fault.New(fault.LimitReached, "%d AIRC requests of this device wait for a phone already", len(e.Asking)).
			WithHint("the owner can answer them; `airdress-agent phone requests` lists them")
	} else if dryrun.On(e.ctx) {
		return dryrun.ErrPassed
	}
	return nil
}

// Send sends a message, or keeps it on the device until the owner consents to its recipient. A repeat of an id lands once.
func (g *Guests) Send(ctx context.Context, to string, id protocol.ID, content airc.Content) (sent airc.Sent, err error) {
	err = cmp.Or(content.Check(), g.member.Screen(cmp.Or(
		leak.Check("the message", content.Text), leak.Check("the payload", string(content.Payload)), leak.Check("the type", content.Type), leak.Check("reply_to", content.ReplyTo),
	)))
	if err != nil {
		return sent, err
	} else if id == (protocol.ID{}) {
		id = protocol.NewID(g.member.Now())
	}
	err = g.withPeer(ctx, to, func(e *edit, peer airc.Address) (err error) {
		sent = airc.Sent{ID: "msg_" + id.String(), To: peer, Unencrypted: true}
		sent.Status, sent.Code, err = e.send(airc.Draft{ID: sent.ID, To: peer, Content: content})
		return err
	})
	return sent, err
}

func (e *edit) send(draft airc.Draft) (_ airc.Status, code protocol.Code, err error) {
	probe := draft
	if probe.Rehearsal = dryrun.On(e.ctx) || !e.Approved[draft.To]; probe.Rehearsal {
		// The operator sees no word of a message that is not being sent.
		probe.ID, probe.Content = "rehearsal", airc.Content{Text: "?"}
	}
	receipt, err := member.Call(e.ctx, e.member, airc.OpSend, probe)
	switch {
	case err != nil:
		return "", code, err
	case receipt.Status == airc.Unapproved || !e.Approved[draft.To]:
		code, err = e.hold(draft)
		return airc.Unapproved, code, err
	case probe.Rehearsal:
		return "", code, dryrun.ErrPassed
	}
	return receipt.Status, code, airc.CheckWord("the operator's answer", string(receipt.Status))
}

func (e *edit) hold(draft airc.Draft) (protocol.Code, error) {
	a, asked := e.Asking[draft.To]
	if !asked {
		if err := e.checkRoomToAsk(); err != nil {
			return protocol.Code{}, err
		}
		return e.ask(airc.Ask{Peer: draft.To}, draft)
	}
	switch i := slices.IndexFunc(a.Drafts, func(d airc.Draft) bool { return d.ID == draft.ID }); {
	case i >= 0 && !bytes.Equal(protocol.Encode(a.Drafts[i]), protocol.Encode(draft)):
		return a.Question.Code, fault.New(fault.IdempotencyConflict, "another message was sent with that key")
	case i >= 0:
	case len(a.Drafts) >= airc.MaxHeld:
		return a.Question.Code, fault.New(fault.PendingAdd, "%d messages to %s wait for the owner's consent already", len(a.Drafts), draft.To)
	case dryrun.On(e.ctx):
		return a.Question.Code, dryrun.ErrPassed
	default:
		a.Drafts = append(slices.Clip(a.Drafts), draft)
		e.Asking[draft.To] = a
	}
	return a.Question.Code, nil
}

// Thread returns the newest page of what was said with a peer that the owner has consented to.
func (g *Guests) Thread(ctx context.Context, with string) (mail []airc.Mail, err error) {
	err = g.withPeer(ctx, with, func(e *edit, peer airc.Address) error {
		for _, draft := range e.Asking[peer].Drafts {
			mail = append(mail, airc.MailOf(e.unsent(draft, airc.Unapproved), e.Handle))
		}
		if !e.Approved[peer] {
			return nil
		}
		page, err := member.Call(ctx, e.member, airc.OpThread, peer)
		for i := range page {
			if m := &page[i]; m.Check() == nil && (m.From == peer && m.To == e.Handle || m.From == e.Handle && m.To == peer) {
				m.Failure = airc.OneLine(m.Failure)
				mail = append(mail, airc.MailOf(m, e.Handle))
			}
		}
		return err
	})
	return mail, err
}

// Who lists who is online at a registry; "" is the operator's own.
func (g *Guests) Who(ctx context.Context, registry string) (online []airc.Online, err error) {
	const askAgain = 50 * time.Millisecond
	if registry = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(registry)), "@"); registry != "" && !airc.IsRegistry(registry) {
		return nil, fault.New(fault.Invalid, "%.80q is no registry's name", registry).WithHint("write it like registry.example.org")
	} else if err := cmp.Or(g.Sync(ctx), g.current().checkHandle()); err != nil {
		return nil, err
	}
	listing, err := member.Call(ctx, g.member, airc.OpWho, registry)
	for err == nil && listing.Fetching {
		select {
		case <-time.After(askAgain):
			listing, err = member.Call(ctx, g.member, airc.OpWho, registry)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	for _, one := range listing.Online {
		if one.Handle.Check() == nil {
			online = append(online, airc.Online{Handle: one.Handle, Presence: airc.Presence{Status: airc.OneLine(one.Status), WorkingOn: airc.OneLine(one.WorkingOn)}})
		}
	}
	return online, err
}

// Ready is Sync, and refuses a device that has neither a handle nor mail from an earlier one.
func (g *Guests) Ready(ctx context.Context) error {
	if err := g.Sync(ctx); err != nil {
		return err
	} else if s := g.current(); s.Pruned == s.Last {
		return s.checkHandle()
	}
	return nil
}
