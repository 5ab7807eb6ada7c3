package replica

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// announcement is the last thing that a session said of itself. It is on the bus
// while Present and its device is connected in the same run, so a host that is
// killed takes its sessions with it, and an operator's restart changes nothing.
type announcement struct {
	Device  protocol.ID `cbor:"1,keyasint"`
	Run     uint64      `cbor:"2,keyasint"`
	Name    string      `cbor:"3,keyasint"`
	Label   string      `cbor:"4,keyasint"`
	Topics  []string    `cbor:"5,keyasint,omitempty"`
	Present bool        `cbor:"6,keyasint,omitempty"`
}

// noteSession needs r.mu.
func (r *Replica) noteSession(b *vault.Batch, h *protocol.Header, p *bus.Payload) {
	a := announcement{Device: h.Device, Run: h.Run(), Name: p.From, Label: p.Label, Topics: p.Topics, Present: p.Present}
	r.directory[h.Session] = a
	b.Put(vault.Directory.Key(h.Session[:]), a)
}

// Announce tells the bus that one of this device's sessions is present in some topics, or is gone.
func (r *Replica) Announce(ctx context.Context, name, label string, topics []string, present bool) error {
	_, err := r.Post(ctx, protocol.ID{}, bus.Payload{
		Kind: bus.KindSession, Topic: bus.Directory, From: name, Label: label, Topics: topics, Present: present,
	})
	return err
}

// Sessions returns the sessions that are on the bus, ordered by name and id.
func (r *Replica) Sessions(ctx context.Context) ([]bus.Session, error) {
	online, err := member.Call(ctx, r.member, protocol.OpOnline, protocol.None{})
	if err != nil {
		return nil, err
	}
	known, now := r.member.Roster(), r.member.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	var sessions []bus.Session
	for id, a := range r.directory {
		if a.Present && online[a.Device] == a.Run && known.Standing(a.Device, now).Good() {
			sessions = append(sessions, bus.Session{
				ID: id, Name: a.Name, Label: a.Label, Device: known.Label(a.Device), Topics: append([]string{}, a.Topics...),
			})
		}
	}
	slices.SortFunc(sessions, func(a, b bus.Session) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), slices.Compare(a.ID[:], b.ID[:]))
	})
	return sessions, nil
}

// Topics returns the topics that hold items or that a present session follows, by name.
func (r *Replica) Topics(ctx context.Context) ([]bus.Topic, error) {
	sessions, err := r.Sessions(ctx)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	names := slices.Collect(maps.Values(r.topics))
	r.mu.Unlock()
	for _, session := range sessions {
		names = append(names, session.Topics...)
	}
	slices.Sort(names)
	topics := []bus.Topic{}
	for _, name := range slices.Compact(names) {
		topics = append(topics, bus.Topic{
			Name: name, Visibility: "sealed", RequireDeviceSignature: true, LastSeq: r.member.Head(r.member.BusKeys().Topic(name)),
		})
	}
	return topics, nil
}
