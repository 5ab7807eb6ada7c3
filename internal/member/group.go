package member

import (
	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/vault"
)

const suite = e2ee.SuiteHybrid

// groupRow is what is known of a group without its secrets.
type groupRow struct {
	roster.Group `cbor:"1,keyasint"`
	Title        string `cbor:"2,keyasint,omitempty"`
	// Keyed means that the device has the MLS state of the group's current epoch.
	Keyed bool `cbor:"3,keyasint,omitempty"`
	// Offers holds the key packages of the devices that are Rejoining.
	Offers map[protocol.ID][]byte `cbor:"4,keyasint,omitempty"`
	// Unheard counts our messages that were sealed since one last reached the log.
	Unheard int `cbor:"5,keyasint,omitempty"`
	// Staged holds the hash of each commit that we sent in this epoch. Any one of them may yet land.
	Staged []protocol.Hash `cbor:"6,keyasint,omitempty"`
	// Behind means that the device has the MLS state of an earlier epoch, because it could not apply a commit.
	Behind bool `cbor:"7,keyasint,omitempty"`
	// Refreshed is when its own keys in the group were new. Used means that a message has come since.
	Refreshed protocol.Time `cbor:"8,keyasint,omitempty"`
	Used      bool          `cbor:"9,keyasint,omitempty"`
	// Naming is from the header of the bus's first commit.
	Naming protocol.Hash `cbor:"20,keyasint,omitzero"`
	// Moved is the devices that have committed, and so replaced their keys, since the state that the device is Behind with.
	Moved []protocol.ID `cbor:"21,keyasint,omitempty"`
	// Lapsed means that a restore has emptied the group. Owed is those whom this device will see
	// back in, itself included, and Asked the last incarnation in which it did its part for itself.
	Lapsed bool          `cbor:"30,keyasint,omitempty"`
	Owed   []protocol.ID `cbor:"31,keyasint,omitempty"`
	Asked  uint64        `cbor:"32,keyasint,omitempty"`
	// Founded is the roster's position in the commit that last started the group from empty.
	Founded uint64 `cbor:"33,keyasint,omitempty"`
}

// group is the bus's group or a conversation's. The member's lock guards it.
type group struct {
	id protocol.LogID
	groupRow
	// state is loaded on first use.
	state                       *e2ee.Group
	epochChanged, ratchetsMoved bool
}

// groupID is an MLS group's id. Home is the airdress at whose operator its log lives.
type groupID struct {
	_    struct{} `cbor:",toarray"`
	Home protocol.Hash
	Log  protocol.LogID
}

// dropStaged erases our commits for an epoch that is over.
func (g *group) dropStaged(b *vault.Batch) {
	for _, hash := range g.Staged {
		b.Delete(vault.Pending.Key(hash[:]))
		b.Require(vault.Erasing)
	}
	g.Staged = nil
}

// handover is what a commit tells the devices that it welcomes.
type handover struct {
	Title string   `cbor:"1,keyasint,omitempty"`
	Bus   bus.Keys `cbor:"2,keyasint,omitzero"`
}

// exporter is an MLS epoch, staged or current.
type exporter interface {
	Export(label string, context []byte, length int) []byte
}

func export(from exporter, purpose string) secret.Key {
	key, err := secret.FromBytes(from.Export(protocol.LabelPrefix+purpose, nil, secret.Size))
	if err != nil {
		panic(err) // only an epoch that we are in is asked
	}
	return key
}

func handoverKey(from exporter) secret.Key { return export(from, "handover") }

// epochKeys returns the bus key of one epoch.
func epochKeys(epoch protocol.Epoch, from exporter) bus.Keys {
	return bus.Keys{Epochs: map[protocol.Epoch]secret.Key{epoch: export(from, "bus items")}}
}

func (m *Member) addBusKeys(b *vault.Batch, more bus.Keys) {
	keys := m.BusKeys().With(more)
	m.busKeys.Store(&keys)
	b.Put(vault.BusKeys.Key(nil), keys)
}

// stateOf returns the group's MLS state, or roster.NotMember.
func (m *Member) stateOf(g *group) (*e2ee.Group, error) {
	if !g.Keyed && !g.Behind {
		return nil, roster.NotMember(g.id)
	}
	if g.state != nil {
		return g.state, nil
	}
	epoch, _, err := vault.Get[[]byte](m.config.Vault, vault.Epochs.Key(g.id[:]))
	var ratchets []byte
	if err == nil {
		ratchets, _, err = vault.Get[[]byte](m.config.Vault, vault.Ratchets.Key(g.id[:]))
	}
	if err == nil {
		g.state, err = e2ee.Restore(m.mls, epoch, ratchets)
	}
	if err != nil {
		m.Fail(err)
		return nil, m.Err()
	}
	return g.state, nil
}

// setState replaces the MLS state whole. nil deletes it.
func (g *group) setState(state *e2ee.Group) {
	g.state, g.Keyed, g.Behind, g.Moved, g.Unheard = state, state != nil, false, nil, 0
	g.epochChanged, g.ratchetsMoved = true, true
}

// fallBehind keeps the MLS state, if there is one, only to resume from.
func (g *group) fallBehind() { g.Keyed, g.Behind = false, g.Keyed || g.Behind }

// save writes what has changed. The tree is written once an epoch, the ratchets with each message.
func (g *group) save(b *vault.Batch) {
	b.Put(vault.Groups.Key(g.id[:]), g.groupRow)
	write := func(table vault.Table, changed bool, blob func(*e2ee.Group) []byte) {
		if !changed {
			return
		}
		b.Require(vault.Erasing)
		if g.Keyed || g.Behind {
			b.Put(table.Key(g.id[:]), blob(g.state))
		} else {
			b.Delete(table.Key(g.id[:]))
		}
	}
	write(vault.Epochs, g.epochChanged, (*e2ee.Group).SaveEpoch)
	write(vault.Ratchets, g.ratchetsMoved, (*e2ee.Group).SaveRatchets)
	g.epochChanged, g.ratchetsMoved = false, false
}

// deviceOf returns the device whose key a leaf holds.
func deviceOf(leaf e2ee.Member) protocol.ID { return protocol.DeviceID(leaf.SignatureKey) }

// vouchedFor accepts a leaf only if the roster, as the item's author knew it,
// has that key in good standing.
func (m *Member) vouchedFor(h *protocol.Header, at protocol.Time) e2ee.CredentialCheck {
	known := m.Roster()
	return func(leaf e2ee.Member) error {
		claimed, err := protocol.Decode[credential](leaf.Credential)
		device := known.Device(claimed.Device)
		if err != nil || claimed.Root != known.Airdress() || device == nil || !device.Key.Equal(leaf.SignatureKey) {
			return unverified("the roster does not vouch for a member's key")
		}
		return known.StandingAsOf(h.Roster.Seq, device.ID, at).Err()
	}
}

// Conversation is a conversation that the device is in, or was.
type Conversation struct {
	ID    protocol.LogID
	Title string
	// Members is those who hold it. Active says that this device is one.
	Members []protocol.ID
	Active  bool
}

// Conversations returns them in no particular order.
func (m *Member) Conversations() (all []Conversation) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id := range m.groups {
		if c, known := m.conversation(id); known {
			all = append(all, c)
		}
	}
	return all
}

// Conversation returns one, and whether the device was ever in it.
func (m *Member) Conversation(id protocol.LogID) (Conversation, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.conversation(id)
}

func (m *Member) conversation(id protocol.LogID) (Conversation, bool) {
	g := m.groups[id]
	if g == nil || id.Kind() != protocol.ConversationKind || len(g.Members) == 0 && !g.Lapsed {
		return Conversation{}, false
	}
	c, known, now := Conversation{ID: id, Title: g.Title}, m.Roster(), m.Now()
	for _, device := range g.Members {
		if g.Holds(device) && known.Standing(device, now).Good() {
			c.Members, c.Active = append(c.Members, device), c.Active || device == m.id
		}
	}
	return c, true
}
