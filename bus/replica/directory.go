package replica

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/vault"
)

// announcement is the last thing that a session said of itself. It is on the bus
// while Present and its device is connected in the same run, so a host that is
// killed takes its sessions with it, and an operator's restart changes nothing.
type announcement struct {
	Device  protocol.ID   `cbor:"1,keyasint"`
	Run     uint64        `cbor:"2,keyasint"`
	Name    string        `cbor:"3,keyasint"`
	Label   string        `cbor:"4,keyasint"`
	Topics  []string      `cbor:"5,keyasint,omitempty"`
	Present bool          `cbor:"6,keyasint,omitempty"`
	At      protocol.Time `cbor:"7,keyasint"`
}

// noteSession needs r.mu.
func (r *Replica) noteSession(b *vault.Batch, e *member.Entry, p *bus.Payload) {
	h := e.Header
	a := announcement{At: e.At, Device: h.Device, Run: h.Run(), Name: p.From, Label: p.Label, Topics: p.Topics, Present: p.Present}
	r.directory[h.Session] = a
	b.Put(vault.Directory.Key(h.Session[:]), a)
}

// Announce tells the bus that one of this device's sessions is present in some topics, or is gone.
func (r *Replica) Announce(ctx context.Context, w Writer, topics []string, present bool) error {
	_, err := r.Post(ctx, w, bus.Payload{Kind: bus.KindSession, Topic: bus.Directory, Topics: topics, Present: present})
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

func (r *Replica) labelOf(session protocol.ID) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.directory[session].Label
}

// Knows reports whether one of this device's sessions has announced itself, so that others can write to its name.
func (r *Replica) Knows(name string) bool { return r.labelOf(r.SessionID(name)) != "" }

// forgetSessions drops the sessions that have been silent for the longest retention. It needs r.mu.
func (r *Replica) forgetSessions(b *vault.Batch) {
	for id, a := range r.directory {
		if r.member.Now().Sub(a.At) > protocol.MaxRetention {
			delete(r.directory, id)
			b.Delete(vault.Directory.Key(id[:]))
		}
	}
}

// Resolve returns the session that is meant by an id, a name, or name@device. It need not be present.
func (r *Replica) Resolve(text string) (bus.Address, error) {
	known, now := r.member.Roster(), r.member.Now()
	given, deviceName, placed := strings.Cut(strings.TrimPrefix(strings.TrimSpace(text), "@"), "@")
	name, err := bus.ParseSession(given)
	if err != nil {
		return bus.Address{}, err
	}
	if placed {
		device, err := known.Find(deviceName)
		if err != nil || !known.Standing(device.ID, now).Good() {
			return bus.Address{}, fault.New(fault.NoSessionNamed, "no one device in good standing is called %.80q", deviceName)
		}
		return bus.Address{Device: device.ID, Name: name}, nil
	}

	var found []bus.Address
	var forms []string
	r.mu.Lock()
	for id, a := range r.directory {
		if (a.Name == name || id.String() == name) && known.Standing(a.Device, now).Good() {
			found, forms = append(found, bus.Address{Device: a.Device, Name: a.Name}), append(forms, a.Name+"@"+known.Label(a.Device))
		}
	}
	r.mu.Unlock()
	switch len(found) {
	case 0:
		return bus.Address{}, fault.New(fault.NoSessionNamed, "no session is called %s", name)
	case 1:
		return found[0], nil
	}
	slices.Sort(forms)
	return bus.Address{}, fault.New(fault.SessionNameAmbiguous, "sessions on %d devices are called %s", len(found), name).
		WithHint("write one of: %s", strings.Join(forms, ", "))
}
