package registry

import (
	"bytes"
	"errors"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// The rules of messages and consent, which are the same for guests, devices and other registries.
// Each handle has its own stance towards a peer, and only that decides what reaches its inbox.

// Tx is the registry within one transaction. Each method refuses with a fault before it changes anything, or succeeds.
type Tx struct {
	*Registry
	q   store.Queries
	now protocol.Time
	// Trial makes Grant and Decide stop before they change anything.
	Trial bool
}

// In returns the registry within a transaction, which from then on no other replica changes.
func (r *Registry) In(q store.Queries, now protocol.Time) (*Tx, error) {
	return &Tx{Registry: r, q: q, now: now}, q.LockRegistry()
}

// holder returns whoever can be written to under a handle.
func holder(q store.Queries, handle airc.Address) (*store.Registrant, error) {
	found, err := q.Registrant(handle)
	if err == nil && (found == nil || found.Tenure != store.Holding) {
		return nil, fault.New(fault.NotFound, "nobody has the handle %s at this registry", handle).WithHint("check its spelling against who is online")
	}
	return found, err
}

// CheckPeer refuses an address that cannot be written to.
func (r *Registry) CheckPeer(q store.Queries, address airc.Address) (err error) {
	if address.Registry() == "" {
		_, err = holder(q, address)
	} else {
		_, err = r.peer(address.Registry())
	}
	return err
}

// stamp returns the At of the next message.
func (tx *Tx) stamp() (protocol.Time, error) {
	last, err := tx.q.LastMessageAt()
	return max(tx.now, last+1), err
}

// tell has a device look for news. Guests poll.
func (tx *Tx) tell(handle airc.Address) error {
	who, err := tx.q.Registrant(handle)
	if who == nil || who.IsGuest() {
		return err
	}
	home, err := tx.q.RootOf(who.Airdress)
	if home != nil {
		tx.Operator.Stir(home.Root, false)
	}
	return err
}

// quota is what an account may store in a day.
type quota struct {
	account, whose string
	bytes          int
}

func quotasOf(from airc.Address, device bool) []quota {
	own := quota{string(from), from.String(), airc.HandleBytesADay}
	guests := quota{"@", "guests together", airc.GuestBytesADay}
	switch registry := from.Registry(); {
	case device:
		return []quota{own}
	case registry != "":
		return []quota{{"@" + registry, registry, airc.RegistryBytesADay}, own, guests}
	}
	return []quota{own, guests}
}

// posting is a message that has passed every check.
type posting struct {
	*airc.Message
	quotas []quota
	// mine is where a sender at this registry stands, and theirs where a recipient does.
	mine, theirs airc.Peer
	// repeat means that Message is the one that was stored before.
	repeat bool
}

// prepare decides what would become of a message, and changes nothing.
func (tx *Tx) prepare(m *airc.Message, fromDevice bool) (p *posting, err error) {
	if earlier, err := tx.q.Message(m.From, m.ID); err != nil {
		return nil, err
	} else if earlier != nil {
		if earlier.To != m.To || !bytes.Equal(protocol.Encode(earlier.Content), protocol.Encode(m.Content)) {
			return nil, fault.New(fault.IdempotencyConflict, "another message has the id %s", m.ID).WithHint("use a new id or key for new content")
		}
		return &posting{Message: earlier, repeat: true}, nil
	}
	p = &posting{Message: m, quotas: quotasOf(m.From, fromDevice)}
	if err := tx.CheckPeer(tx.q, m.To); err != nil {
		return nil, err
	}
	if m.From.Registry() == "" {
		if p.mine, err = tx.ownStance(m.From, m.To); err != nil {
			return nil, err
		}
	}
	switch {
	case m.From == m.To:
		m.Status = airc.Delivered
	case m.To.Registry() != "":
		m.Status = airc.Queued
	default:
		if p.theirs, m.Status, err = tx.reception(m.From, m.To); err != nil {
			return nil, err
		}
	}
	for _, limit := range p.quotas {
		if used, err := tx.q.Usage(limit.account, tx.now); err != nil {
			return nil, err
		} else if used+m.Content.Size() > limit.bytes {
			return nil, fault.New(fault.LimitReached, "%s may store %d MiB of messages a day", limit.whose, limit.bytes>>20).WithHint("wait until midnight UTC")
		}
	}
	return p, nil
}

// ownStance returns where a handle stands towards a peer that it wants to write to.
func (tx *Tx) ownStance(handle, peer airc.Address) (airc.Peer, error) {
	mine, err := tx.q.Peer(handle, peer)
	if err != nil {
		return mine, err
	} else if mine.Consent == airc.Blocked {
		return mine, fault.New(fault.Refused, "%s has blocked %s", handle, peer).WithHint("accept it first")
	}
	return mine, tx.checkRoom(handle, mine)
}

// checkRoom refuses to accept or block one more peer than the limit.
func (tx *Tx) checkRoom(handle airc.Address, mine airc.Peer) error {
	if mine.Consent == airc.Accepted || mine.Consent == airc.Blocked {
		return nil
	}
	count, err := tx.q.CountPeers(handle, false)
	if count >= airc.MaxPeers {
		return fault.New(fault.Refused, "%s has accepted or blocked its limit of %d peers", handle, airc.MaxPeers).WithHint("use another handle")
	}
	return err
}

// reception returns where a recipient stands, and so what becomes of a message to it.
func (tx *Tx) reception(from, to airc.Address) (theirs airc.Peer, status airc.Status, err error) {
	if theirs, err = tx.q.Peer(to, from); err != nil {
		return theirs, "", err
	}
	switch theirs.Consent {
	case airc.Accepted:
		return theirs, airc.Delivered, nil
	case airc.Blocked:
		return theirs, "", fault.New(fault.Refused, "%s does not take messages from %s", to, from).WithHint("only the recipient can change that")
	case airc.Pending:
	default:
		if count, err := tx.q.CountPeers(to, true); err != nil {
			return theirs, "", err
		} else if count >= airc.MaxPending {
			return theirs, "", fault.New(fault.PendingAdd, "%d others wait for the consent of %s already", count, to).WithHint("try again later")
		}
	}
	held, err := tx.q.HeldMessages(from, to)
	if len(held) >= airc.MaxHeld {
		err = fault.New(fault.PendingAdd, "%d messages wait for the consent of %s already", len(held), to).WithHint("send more once it has accepted")
	}
	return theirs, airc.Held, err
}

// store stores what prepare returned. To write to a peer is to accept its answers.
func (tx *Tx) store(p *posting) (err error) {
	if p.repeat {
		return nil
	}
	local := p.From.Registry() == ""
	if local && p.mine.Consent != airc.Accepted {
		if err := tx.decide(p.From, &p.mine, airc.Accepted); err != nil {
			return err
		}
	}
	if p.At, err = tx.stamp(); err != nil {
		return err
	}
	err = tx.q.SaveMessage(p.Message)
	for _, limit := range p.quotas {
		err = errors.Join(err, tx.q.AddUsage(limit.account, tx.now, p.Content.Size()))
	}
	if p.mine.Last = p.At; local {
		err = errors.Join(err, tx.q.SavePeer(p.From, p.mine))
	}
	switch {
	case err != nil, p.From == p.To:
		return err
	case p.Status == airc.Queued:
		tx.peers[p.To.Registry()].rouse()
		return nil
	case p.Status == airc.Held:
		return tx.knock(p.To, p.theirs, p.Content.Excerpt())
	}
	p.theirs.Last = p.At
	return errors.Join(tx.q.SavePeer(p.To, p.theirs), tx.tell(p.To))
}

// post stores a guest's message, or one from another registry. It returns the stored one.
func (tx *Tx) post(m *airc.Message) (*posting, error) {
	p, err := tx.prepare(m, false)
	if err == nil {
		err = tx.store(p)
	}
	return p, err
}

// knock lists a peer as waiting for a handle's consent, unless the handle knows of it.
func (tx *Tx) knock(handle airc.Address, theirs airc.Peer, note string) error {
	if theirs.Consent != "" {
		return nil
	}
	theirs.Consent, theirs.Note, theirs.Since = airc.Pending, note, tx.now
	return errors.Join(tx.q.SavePeer(handle, theirs), tx.tell(handle))
}

// Decide accepts or blocks a peer for a handle.
func (tx *Tx) Decide(handle, peer airc.Address, consent airc.Consent) error {
	mine, err := tx.q.Peer(handle, peer)
	if err == nil && mine.Consent == "" {
		err = tx.CheckPeer(tx.q, peer)
	}
	if err == nil {
		err = tx.checkRoom(handle, mine)
	}
	if err != nil || handle == peer || tx.Trial {
		return err
	}
	return tx.decide(handle, &mine, consent)
}

// decide also settles the held messages, under a new At so that no reader's cursor has passed them.
func (tx *Tx) decide(handle airc.Address, mine *airc.Peer, consent airc.Consent) error {
	held, err := tx.q.HeldMessages(mine.Address, handle)
	for i := 0; err == nil && i < len(held); i++ {
		m := &held[i]
		if m.At, err = tx.stamp(); consent == airc.Accepted {
			m.Status, mine.Last = airc.Delivered, m.At
		} else {
			m.Status, m.Failure = airc.Failed, airc.OneLine(handle.String()+" did not accept it")
		}
		err = errors.Join(err, tx.q.SaveMessage(m))
	}
	if err == nil && len(held) > 0 {
		err = errors.Join(tx.tell(handle), tx.tell(mine.Address))
	}
	mine.Consent, mine.Note, mine.Since = consent, "", tx.now
	return errors.Join(err, tx.q.SavePeer(handle, *mine))
}

// request asks for a peer's consent without a message. It returns where the peer stands.
func (tx *Tx) request(from, to airc.Address, note string) (airc.Consent, error) {
	if from == to {
		return airc.Accepted, nil
	}
	if err := tx.CheckPeer(tx.q, to); err != nil {
		return "", err
	}
	mine, err := tx.ownStance(from, to)
	if err != nil {
		return "", err
	}
	theirs, _, err := tx.reception(from, to)
	if err != nil {
		return "", err
	}
	if theirs.Consent == airc.Accepted {
		return airc.Accepted, tx.decide(from, &mine, airc.Accepted)
	}
	return airc.Pending, errors.Join(tx.decide(from, &mine, airc.Accepted), tx.knock(to, theirs, note))
}
