package replica

import (
	"strings"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

// A device that a topic does not admit still stores and checks its records. If it is listed later, it has only to read them.

// Admit refuses a topic that is restricted to other devices.
func (r *Replica) Admit(topic string) error {
	if !r.member.Admitted(r.logOf(topic)) {
		return fault.New(fault.Restricted, "topic %s is restricted, and this device is not on its list", topic)
	}
	return nil
}

// Listed returns the labels of the agents that a topic is restricted to, or nil if it is not.
func (r *Replica) Listed(topic string) []string {
	return r.listed(r.member.Roster().Keying(r.logOf(topic)))
}

func (r *Replica) listed(k *roster.Keying) []string {
	if !k.Confined() {
		return nil
	}
	known, labels := r.member.Roster(), []string{}
	for _, device := range k.Listed {
		if known.Standing(device, r.member.Now()) != roster.Revoked {
			labels = append(labels, known.Label(device))
		}
	}
	return labels
}

// restriction returns what a policy's item says further, if it is in a restricted topic.
func (r *Replica) restriction(h *protocol.Header) string {
	listed := r.listed(r.member.Roster().KeyingOf(h))
	if listed == nil {
		return ""
	}
	return "; restricted to " + strings.Join(append(listed, "the owner's phones"), ", ")
}

// withhold notes the first entry of a topic that the device cannot read. It needs r.mu.
func (t *topic) withhold(b *vault.Batch, log protocol.LogID, seq uint64) {
	if t.withheld == 0 {
		t.withheld = seq
		b.Put(vault.Withheld.Key(log[:]), seq)
	}
}

// listings is the replica's view of the roster, by which it is let into topics.
type listings struct{ *Replica }

// Apply implements member.View.
func (l listings) Apply(*vault.Batch, protocol.LogID, []*member.Entry) func() {
	return func() {
		if err := l.reveal(); err != nil {
			l.member.Fail(err)
		}
	}
}

// reveal indexes what was withheld of the topics that now admit the device. No records may be arriving.
func (r *Replica) reveal() error {
	due := map[protocol.LogID]uint64{}
	r.mu.Lock()
	for _, k := range r.member.Roster().Keyings() {
		if t := r.topics[k.Log]; t != nil && t.withheld > 0 && k.Admits(r.member.ID()) {
			due[k.Log] = t.withheld
		}
	}
	r.mu.Unlock()
	for log, first := range due {
		if err := r.revealFrom(log, first); err != nil {
			return err
		}
	}
	return nil
}

func (r *Replica) revealFrom(log protocol.LogID, first uint64) error {
	b, name := r.member.Vault().Batch(), ""
	err := r.member.Read(log, first-1, func(e *member.Entry) bool {
		if p := r.verify(e); p != nil {
			name = p.Topic
			if item, shown := r.show(e, p); shown {
				indexReply(b, log, &item)
			}
		}
		return true
	})
	if err != nil || name == "" {
		return err
	}
	b.Put(vault.Topics.Key(log[:]), name)
	b.Delete(vault.Withheld.Key(log[:]))
	if err := b.Commit(); err != nil {
		return err
	}
	r.mu.Lock()
	r.topics[log].name, r.topics[log].withheld = name, 0
	r.mu.Unlock()
	r.office.recount(name, r.member.Head(log))
	return nil
}

// recount has every mailbox count a topic's unread items again.
func (o *office) recount(topic string, head uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.heads[topic] = head
	for _, m := range o.boxes {
		if p := m.places[topic]; p != nil {
			p.counted, p.unread = p.Read, 0
			m.wake()
		}
	}
}

// admitTaker refuses a hand-off to a session that could neither renew nor release the claim.
func (r *Replica) admitTaker(topic string, to bus.Address) error {
	if !r.member.Roster().Keying(r.logOf(topic)).Admits(to.Device) {
		return fault.New(fault.Restricted, "topic %s is restricted, and the device of session %s is not on its list", topic, to.Name)
	}
	return nil
}
