package member

import (
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// enclosureHeader stands for a request where the bus's keys expect an item's header.
func enclosureHeader(q *roster.Request) *protocol.Header {
	return &protocol.Header{Log: protocol.BusGroupLog, ID: q.Nonce, Device: q.Device, Epoch: q.Enclosure.Epoch}
}

// encloseOnBus seals a value to the phones and then under the bus's key, which adds that key's post-quantum secrecy.
func (m *Member) encloseOnBus(q *roster.Request, value any) (err error) {
	if q.Enclosure, err = m.Roster().Enclose(q, value, m.Now()); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	g, err := m.usable(protocol.BusGroupLog)
	if err != nil {
		return roster.NotMember(protocol.BusGroupLog)
	}
	q.Enclosure.Epoch = g.Epoch
	q.Enclosure.Body = m.BusKeys().Seal(enclosureHeader(q), q.Enclosure.Body)
	return nil
}

// disclose returns what a request encloses for this phone, once that has passed its check.
func disclose[T any, P interface {
	*T
	Check() error
}](m *Member, q *roster.Request) (value T, err error) {
	if q.Enclosure == nil {
		return value, P(&value).Check()
	}
	inner := *q.Enclosure
	if inner.Epoch != (protocol.Epoch{}) {
		if inner.Body, err = m.BusKeys().Open(enclosureHeader(q), inner.Body); err != nil {
			return value, err
		}
	}
	plain, err := m.Roster().Disclose(q, inner, m.card, m.self.derive("box"))
	if err != nil {
		return value, err
	}
	decoded, err := protocol.DecodePadded[T](plain)
	if err != nil || P(&decoded).Check() != nil {
		return value, unverified("what the request encloses is malformed")
	}
	return decoded, nil
}
