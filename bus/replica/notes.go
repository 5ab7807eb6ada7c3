package replica

import (
	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
)

// note is the names in the record behind a claim or a key, of which the ledger has only hashes.
type note struct {
	seq                   uint64
	at                    protocol.Time
	name, from, label, to string
	place                 bus.Place
}

// unreadable stands for the names of a record that counts, but whose content failed verification.
const unreadable = "(unverified)"

// source is a name's hash, and the record that holds the name.
type source struct {
	name protocol.ID
	head protocol.Head
}

func noteOf(e *member.Entry, p *bus.Payload) note {
	return note{seq: e.Seq, at: e.At, name: p.Name, from: p.From, label: p.Label, to: p.To.Name, place: p.Place}
}

// noteAct needs the replica's lock.
func (t *topic) noteAct(e *member.Entry, p *bus.Payload) {
	act := e.Header.Act
	switch act.Verb {
	case protocol.Claim, protocol.Handoff, protocol.Put:
		t.remember(act.Name, noteOf(e, p))
	case protocol.Release, protocol.Delete:
		delete(t.notes, act.Name)
	}
	if p.Kind != bus.KindState && t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

func (t *topic) remember(name protocol.ID, n note) {
	// The notes of claims that expired are never deleted one by one.
	if len(t.notes) > 2*(protocol.MaxStateKeys+protocol.MaxClaims) {
		clear(t.notes)
	}
	if t.notes[name].seq < n.seq {
		t.notes[name] = n
	}
}

// notes returns one note for each source, from memory where it can.
func (r *Replica) notes(topic string, sources []source) ([]note, error) {
	log, notes := r.logOf(topic), make([]note, len(sources))
	var missing []protocol.Head
	wanting := map[uint64]int{}
	r.mu.Lock()
	t := r.topic(log)
	for i, s := range sources {
		if notes[i] = t.notes[s.name]; notes[i].seq != s.head.Seq {
			notes[i] = note{name: unreadable, from: unreadable, to: unreadable}
			missing, wanting[s.head.Seq] = append(missing, s.head), i
		}
	}
	r.mu.Unlock()
	return notes, r.member.Sources(log, missing, func(e *member.Entry) {
		if p := r.verify(e); p != nil {
			notes[wanting[e.Seq]] = noteOf(e, p)
			if !e.Header.Does(protocol.Queue) {
				r.mu.Lock()
				defer r.mu.Unlock()
				t.remember(e.Header.Act.Name, noteOf(e, p))
			}
		}
	})
}
