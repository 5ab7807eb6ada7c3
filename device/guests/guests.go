// Package guests is an agent device's end of AIRC: its handle, the peers that its owner has consented to, and their mail.
//
// The operator can read and forge all that guests say. But a device takes its handle and each consent only
// from a phone's signature, so one that has not opted in makes no call here, and hears from nobody.
package guests

import (
	"context"
	"maps"
	"reflect"
	"sync"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// Guests is safe for concurrent use.
type Guests struct {
	member *member.Member
	// heard gets new mail once it is on disk.
	heard func([]airc.Mail)
	wake  chan struct{}
	// editing is held from reading the state to saving its successor, and so over calls to the operator.
	editing chan struct{}

	mu      sync.Mutex // guards the fields below, and the sessions' cursors
	state   *state
	arrived chan struct{}
}

// state is one row of the vault. A saved one never changes.
type state struct {
	Handle    airc.Address `cbor:"1,keyasint,omitempty"`
	Registry  string       `cbor:"2,keyasint,omitempty"`
	WorkingOn string       `cbor:"3,keyasint,omitempty"`
	// Wanted is the handle for which Claiming waits.
	Wanted   airc.Address     `cbor:"4,keyasint,omitempty"`
	Claiming *member.Question `cbor:"5,keyasint,omitempty"`
	// Approved is the peers that a phone has signed for, and Asking those that it is being asked about.
	Approved map[airc.Address]bool   `cbor:"6,keyasint,omitempty"`
	Asking   map[airc.Address]asking `cbor:"7,keyasint,omitempty"`
	// After is the At of the last message that was fetched.
	After protocol.Time `cbor:"8,keyasint,omitempty"`
	// The mail has the positions after Pruned, up to Last.
	Pruned uint64 `cbor:"9,keyasint,omitempty"`
	Last   uint64 `cbor:"10,keyasint,omitempty"`
	// Chains holds each peer's latest run of messages.
	Chains map[airc.Address]chain `cbor:"11,keyasint,omitempty"`
	// Taken is the bytes of mail that have come in the day since DayBegan.
	Taken    int           `cbor:"12,keyasint,omitempty"`
	DayBegan protocol.Time `cbor:"13,keyasint,omitempty"`
}

// asking is a request for consent, and what leaves once that is given.
type asking struct {
	Question *member.Question `cbor:"1,keyasint"`
	Incoming bool             `cbor:"2,keyasint,omitempty"`
	Drafts   []airc.Draft     `cbor:"3,keyasint,omitempty"`
}

func (s *state) inUse() bool { return s.Handle != "" || s.Claiming != nil }

// Open reads the vault. It makes no call.
func Open(m *member.Member, heard func([]airc.Mail)) (*Guests, error) {
	saved, _, err := vault.Get[state](m.Vault(), vault.AIRC.Key(nil))
	saved.detach()
	return &Guests{
		member: m, heard: heard, state: &saved, wake: make(chan struct{}, 1), editing: make(chan struct{}, 1), arrived: make(chan struct{}),
	}, err
}

func (g *Guests) current() *state {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state
}

// edit is the next state, with the rows and the mail that go with it.
type edit struct {
	state
	*Guests
	ctx   context.Context
	batch *vault.Batch
	mail  []airc.Mail
}

func copyOf[V any](from map[airc.Address]V) map[airc.Address]V {
	to := map[airc.Address]V{}
	maps.Copy(to, from)
	return to
}

// change runs an edit, and saves what that did even if it then failed, since the operator may have acted on it.
func (g *Guests) change(ctx context.Context, run func(*edit) error) error {
	select {
	case g.editing <- struct{}{}:
		defer func() { <-g.editing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	e := &edit{state: *g.current(), Guests: g, ctx: ctx}
	e.begin()
	err := run(e)
	if saveErr := e.save(); saveErr != nil {
		return saveErr
	}
	return err
}

// detach gives a copy of the state maps of its own.
func (s *state) detach() {
	s.Approved, s.Asking, s.Chains = copyOf(s.Approved), copyOf(s.Asking), copyOf(s.Chains)
}

func (e *edit) begin() {
	e.detach()
	e.batch, e.mail = e.member.Vault().Batch(), nil
}

// save writes the edit so far, if it changed anything.
func (e *edit) save() error {
	next, mail := e.state, e.mail
	if reflect.DeepEqual(&next, e.current()) {
		return nil
	}
	e.batch.Put(vault.AIRC.Key(nil), next)
	if err := e.batch.Commit(); err != nil {
		e.member.Fail(err)
		return err
	}
	e.begin()
	e.mu.Lock()
	if e.Guests.state = &next; mail != nil {
		close(e.arrived)
		e.arrived = make(chan struct{})
	}
	e.mu.Unlock()
	if mail != nil {
		e.heard(mail)
	}
	return nil
}
