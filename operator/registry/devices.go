package registry

import (
	"cmp"
	"errors"
	"slices"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/store"
)

// What our own devices and phones do. The operator has checked who calls.

func errTaken(handle airc.Address) *fault.Error {
	return fault.New(fault.HandleConflict, "the AIRC handle %s is taken", handle).WithHint("choose another")
}

// CheckHandle refuses a handle that a device cannot be given. One that its airdress gave up can be had again.
func CheckHandle(q store.Queries, home store.Key, device protocol.ID, handle airc.Address) error {
	_, err := airc.ParseNewHandle(string(handle))
	if err = cmp.Or(err, handle.Check()); err != nil {
		return err
	}
	own, err := q.RegistrantOf(home, device)
	if err != nil || own != nil && own.Handle == handle {
		return err
	} else if own != nil {
		return fault.New(fault.Refused, "this device has the AIRC handle %s already", own.Handle).WithHint("give it up first, with `airdress airc release`")
	}
	other, err := q.Registrant(handle)
	if other != nil && (other.Airdress != home || other.Tenure != store.GivenUp) {
		return errTaken(handle)
	}
	return err
}

// Grant gives a phone's approval of a request its effect.
func (tx *Tx) Grant(home store.Key, request *roster.Request) error {
	ask, err := airc.OpenAsk(request)
	if err != nil {
		return err
	}
	holder, err := tx.q.Registrant(ask.Handle)
	switch {
	case err != nil:
		return err
	case request.Kind == roster.AIRCHandle:
		if err := CheckHandle(tx.q, home, request.Device, ask.Handle); err != nil || tx.Trial {
			return err
		}
		return tx.q.SaveRegistrant(&store.Registrant{
			Handle: ask.Handle, Tenure: store.Holding, Airdress: home, Device: request.Device[:], Created: tx.now,
		})
	case holder == nil:
	case request.Kind == roster.AIRCGuest && holder.Tenure == store.Waiting && holder.Request == request.Code:
		if tx.Trial {
			return nil
		}
		holder.Tenure, holder.Seen = store.Holding, tx.now
		return tx.q.SaveRegistrant(holder)
	case request.Kind == roster.AIRCConsent && holder.Airdress == home && slices.Equal(holder.Device, request.Device[:]):
		return tx.Decide(ask.Handle, ask.Peer.SeenFrom(tx.name), airc.Accepted)
	}
	return fault.New(fault.AnswerConflict, "%s is no longer held by whoever asked", ask.Handle).WithHint("decline the request")
}

// Release ends a device's handle, if it has one, and all its consents. It works also where AIRC is not served.
func Release(q store.Queries, home store.Key, device protocol.ID) error {
	if own, err := q.RegistrantOf(home, device); own == nil {
		return err
	}
	err := q.LockRegistry()
	own, lookErr := q.RegistrantOf(home, device)
	if own == nil || err != nil {
		return errors.Join(err, lookErr)
	}
	return retire(q, own)
}

// retire keeps a handle taken, so that nobody can pass for its last holder.
func retire(q store.Queries, who *store.Registrant) error {
	who.Tenure, who.Token, who.Device, who.Seen, who.Profile.Presence = store.GivenUp, nil, nil, 0, airc.Presence{}
	return errors.Join(q.SaveRegistrant(who), q.DropPeers(who.Handle))
}

// Fetch returns what has come for a device since a time.
func (r *Registry) Fetch(q store.Queries, own *store.Registrant, after protocol.Time) (news airc.News, err error) {
	news.Handle, news.Registry = own.Handle, r.name
	if news.Messages, err = q.Tray(own.Handle, max(after, own.Created-1)); err == nil {
		news.Pending, err = q.PendingPeers(own.Handle, airc.MaxQuestions)
	}
	return news, err
}

// Thread returns the newest page of what a device and a peer have said, oldest first.
func (r *Registry) Thread(q store.Queries, own *store.Registrant, peer airc.Address) ([]airc.Message, error) {
	if err := peer.Check(); err != nil {
		return nil, err
	}
	page, err := q.Thread(own.Handle, peer.SeenFrom(r.name), 0)
	slices.Reverse(page)
	return slices.DeleteFunc(page, func(m airc.Message) bool { return m.At < own.Created }), err
}

// Beat notes a device's heartbeat.
func (tx *Tx) Beat(own *store.Registrant, presence airc.Presence) error {
	own.Profile.Presence, own.Seen = airc.Presence{Status: available, WorkingOn: airc.OneLine(presence.WorkingOn)}, tx.now
	return tx.q.SaveRegistrant(own)
}

// Send stores a device's message, if a phone has consented to its recipient.
func (tx *Tx) Send(own *store.Registrant, draft airc.Draft) (receipt airc.Receipt, err error) {
	m := &airc.Message{ID: draft.ID, From: own.Handle, To: draft.To.SeenFrom(tx.name), Content: draft.Content}
	if err := cmp.Or(m.Check(), checkSignable(m.Content.Payload)); err != nil {
		return receipt, err
	} else if m.From == m.To {
		return receipt, fault.New(fault.Invalid, "%s is this device itself", m.To).WithHint("its sessions reach each other with bus_post")
	}
	p, err := tx.prepare(m, true)
	switch {
	case err != nil:
		return receipt, err
	case !p.repeat && p.mine.Consent != airc.Accepted:
		return airc.Receipt{To: m.To, Status: airc.Unapproved}, nil
	case !draft.Rehearsal:
		err = tx.store(p)
	}
	return airc.Receipt{To: m.To, Status: p.Status}, err
}

// Who lists who is online at this registry, or at one on the allow-list. It never waits for the network.
func (r *Registry) Who(q store.Queries, registry string) (listing airc.Listing, err error) {
	if registry != "" && registry != r.name {
		p, err := r.peer(registry)
		if err != nil {
			return listing, err
		}
		return p.listing()
	}
	now := r.now()
	seen, err := q.RegistrantsSeen(now.Add(-airc.ActiveFor), airc.MaxListed)
	for i := range seen {
		listing.Online = append(listing.Online, airc.Online{Handle: seen[i].Handle, Presence: presenceOf(&seen[i], now)})
	}
	return listing, err
}
