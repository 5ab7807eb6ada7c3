package member

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/secret"
	"github.com/airdress/airdress/internal/vault"
)

// Change is what a commit is asked to do. Every commit also removes those who
// no longer belong, and adds again those who asked for it.
type Change struct {
	// Add holds a key package for each device to add. One that is in the group already is left as it is.
	Add map[protocol.ID][]byte
	// Answers is the request that the commit grants.
	Answers protocol.Code
	// title makes the commit the first of a new group.
	title string
}

// Commit moves a group to its next epoch, unless there is nothing to do. It is
// built again for each try, from the group as it is then.
func (m *Member) Commit(ctx context.Context, log protocol.LogID, change Change) error {
	select {
	case m.committing <- struct{}{}:
		defer func() { <-m.committing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	_, err := m.append(ctx, &draft{
		header: protocol.Header{Log: log, Kind: protocol.KindCommit, Answers: change.Answers},
		seal:   func(b *vault.Batch, h *protocol.Header) ([]byte, error) { return m.stageCommit(b, h, change) },
	})
	return err
}

// StartConversation makes a conversation that holds this phone alone.
func (m *Member) StartConversation(ctx context.Context, title string) (protocol.LogID, error) {
	if err := protocol.CheckLabel("the title", title); err != nil {
		return protocol.LogID{}, err
	}
	var unique protocol.LogID
	rand.Read(unique[:])
	log := protocol.NewLogID(protocol.ConversationKind, unique[:])
	return log, m.Commit(ctx, log, Change{title: title})
}

// found gives a group that has no first commit yet its epoch 0. It needs m.mu.
func (m *Member) found(b *vault.Batch, log protocol.LogID, title string) (*group, error) {
	if g := m.groups[log]; g != nil && g.Keyed {
		return g, nil
	}
	state, err := e2ee.Create(suite, m.mls, protocol.Encode(groupID{Home: m.self.Airdress, Log: log}))
	if err != nil {
		return nil, err
	}
	g := &group{id: log, groupRow: groupRow{Title: title}}
	g.setState(state)
	g.save(b)
	m.groups[log] = g
	if log == protocol.BusGroupLog {
		m.addBusKeys(b, bus.Keys{Naming: secret.New()})
	}
	return g, nil
}

func (m *Member) stageCommit(b *vault.Batch, h *protocol.Header, change Change) ([]byte, error) {
	existing := m.groups[h.Log]
	founding := change.title != "" && (existing == nil || len(existing.Members) == 0)
	var g *group
	var err error
	if founding {
		g, err = m.found(b, h.Log, change.title)
	} else {
		g, err = m.usable(h.Log)
	}
	if err != nil {
		return nil, err
	}
	state, err := m.stateOf(g)
	if err != nil {
		return nil, err
	}
	planned, err := m.plan(g, state, change.Add)
	if err != nil {
		return nil, err
	}
	if !founding && len(planned.Add)+len(planned.Remove) == 0 && !m.unsettled(g) {
		return nil, errNeedless
	}

	staged, message, welcome, err := state.Commit(planned, m.vouchedFor(h, m.Now()))
	if err != nil {
		return nil, err
	}
	h.Epoch, h.Members, h.Added = g.Epoch, devicesOf(staged.Members()), devicesOf(staged.Added())
	commit := protocol.Commit{Message: message, Welcome: welcome}
	given := handover{Title: g.Title}
	if g.id == protocol.BusGroupLog {
		// A commit that welcomes somebody carries all earlier keys, for them and for the recovery code.
		given = handover{Bus: bus.Keys{Naming: m.BusKeys().Naming}}
		if welcome != nil {
			given.Bus = m.BusKeys()
		}
		escrowed := given.Bus.With(epochKeys(g.Epoch.Next(), staged))
		if commit.Escrow, err = m.Roster().Escrow(protocol.Encode(escrowed)); err != nil {
			return nil, err
		}
	}
	if welcome != nil {
		commit.Handover = handoverKey(staged).Seal(protocol.EncodePadded(given), nil)
	}
	hash := commitHash(message)
	b.Put(vault.Pending.Key(hash[:]), staged.Save())
	g.Staged = append(g.Staged, hash)
	g.save(b)
	return protocol.Encode(commit), nil
}

// plan turns devices into key packages and leaves of the current epoch.
func (m *Member) plan(g *group, state *e2ee.Group, wanted map[protocol.ID][]byte) (planned e2ee.Change, err error) {
	adding := m.offersToServe(g)
	for device, keyPackage := range wanted {
		if standing := m.Roster().Standing(device, m.Now()); !standing.Good() {
			return planned, fault.New(fault.Refused, "%q is %s", m.Roster().Label(device), standing)
		}
		if _, err := ownerOf(keyPackage, device); err != nil {
			return planned, err
		}
		if !g.Holds(device) {
			adding[device] = keyPackage
		}
	}
	outgoing := m.outgoing(g)
	for _, leaf := range state.Members() {
		if device := deviceOf(leaf); adding[device] != nil || slices.Contains(outgoing, device) {
			planned.Remove = append(planned.Remove, leaf.Leaf)
		}
	}
	planned.Add = slices.Collect(maps.Values(adding))
	return planned, nil
}

// offersToServe returns the key packages of those who asked to be added again, and whom this device may add.
func (m *Member) offersToServe(g *group) map[protocol.ID][]byte {
	offers, known := map[protocol.ID][]byte{}, m.Roster()
	for device, keyPackage := range g.Offers {
		belongs := known.Standing(device, m.Now()).Good() && !slices.Contains(g.Leaving, device)
		if device != m.id && belongs && roster.MayAdd(known, g.id, m.id, device) {
			offers[device] = keyPackage
		}
	}
	return offers
}

func devicesOf(leaves []e2ee.Member) (devices []protocol.ID) {
	for _, leaf := range leaves {
		devices = append(devices, deviceOf(leaf))
	}
	return devices
}

// InGroup reports whether a device holds a group that this one knows.
func (m *Member) InGroup(log protocol.LogID, device protocol.ID) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.groups[log] != nil && m.groups[log].Holds(device)
}
