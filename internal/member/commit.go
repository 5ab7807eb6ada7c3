package member

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/leak"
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
	// refresh commits also if only the device's own keys are old.
	refresh bool
	// resume commits from the state that the device is Behind with, and restart from a new group's.
	resume, restart bool
	// afresh starts a group that a restore has emptied, and owed adds only devices that are still Owed a place.
	afresh, owed bool
	// offers is whom a restart or a fresh start adds, if their key packages can be used.
	offers map[protocol.ID][]byte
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
		header: protocol.Header{Log: log, Kind: protocol.KindCommit, Answers: change.Answers, Added: slices.Collect(maps.Keys(change.Add))},
		seal:   func(b *vault.Batch, h *protocol.Header) ([]byte, error) { return m.stageCommit(b, h, change) },
	})
	return err
}

// StartConversation makes a conversation that holds this phone alone.
func (m *Member) StartConversation(ctx context.Context, title string) (protocol.LogID, error) {
	if err := cmp.Or(protocol.CheckLabel("the title", title), m.Screen(leak.Check("the title", title))); err != nil {
		return protocol.LogID{}, err
	}
	var unique protocol.LogID
	rand.Read(unique[:])
	log := protocol.NewLogID(protocol.ConversationKind, unique[:])
	return log, m.Commit(ctx, log, Change{title: title})
}

// startState gives a group the MLS state of a new one's epoch 0, unless an earlier try has. It needs m.mu.
func (m *Member) startState(g *group) error {
	if g.Keyed || g.Behind {
		if state, err := m.stateOf(g); err != nil || state.Epoch() == 0 {
			return err
		}
	}
	state, err := e2ee.Create(suite, m.mls, protocol.Encode(groupID{Home: m.self.Airdress, Log: g.id}))
	if err == nil {
		g.setState(state)
	}
	return err
}

// groupFor returns the group with the state that a change builds on. It needs m.mu.
func (m *Member) groupFor(b *vault.Batch, log protocol.LogID, change Change) (g *group, err error) {
	switch g = m.groups[log]; {
	case change.title != "" && (g == nil || len(g.Members) == 0):
		if g == nil {
			g = &group{id: log}
			g.Epoch = protocol.FirstEpoch(m.Incarnation())
			m.groups[log] = g
		}
		if g.Title, g.Offers = change.title, change.offers; log == protocol.BusGroupLog {
			m.addBusKeys(b, bus.Keys{Naming: secret.New()})
		}
		err = m.startState(g)
	case change.afresh, change.owed && !slices.ContainsFunc(g.Owed, func(device protocol.ID) bool { return change.Add[device] != nil }):
		return nil, errNeedless
	case change.restart:
		err = m.startState(g)
		g.fallBehind()
		g.Offers = change.offers
	case !change.resume:
		return m.usable(log)
	case g == nil || !g.Behind || !g.Holds(m.id):
		return nil, errNeedless
	}
	g.save(b)
	return g, err
}

func (m *Member) stageCommit(b *vault.Batch, h *protocol.Header, change Change) ([]byte, error) {
	g, err := m.groupFor(b, h.Log, change)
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
	due := len(g.Members) == 0 || g.Behind || m.unsettled(g) || change.refresh && m.needsRefresh(g)
	if !due && len(planned.Add)+len(planned.Remove) == 0 {
		return nil, errNeedless
	}
	check := m.vouchedFor(h, m.Now())
	staged, message, welcome, err := state.Commit(planned, check)
	if err != nil && m.dropBadOffers(b, g, state, check) {
		return m.stageCommit(b, h, change)
	} else if err != nil {
		return nil, err
	}
	h.Epoch, h.Members, h.Added = g.Epoch, devicesOf(staged.Members()), devicesOf(staged.Added())
	for _, device := range m.staying(g) {
		if !slices.Contains(h.Members, device) {
			h.Members = append(h.Members, device)
		}
	}
	if g.Behind {
		h.Resumes = new(state.Epoch())
	}
	commit := protocol.Commit{Message: message, Welcome: welcome}
	given := handover{Title: g.Title}
	if g.id == protocol.BusGroupLog {
		if len(g.Members) == 0 {
			h.Naming = m.BusKeys().NamingCheck()
		}
		// A commit that welcomes somebody carries all earlier keys, for them and for the recovery code.
		given = handover{Bus: bus.Keys{Naming: m.BusKeys().Naming}}
		if welcome != nil {
			given.Bus = m.BusKeys()
		}
		escrowed := given.Bus.With(epochKeys(h.NextEpoch(), staged))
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

// staying returns the members that belong in the next epoch too.
func (m *Member) staying(g *group) []protocol.ID {
	outgoing := m.outgoing(g)
	return slices.DeleteFunc(slices.Clone(g.Members), func(device protocol.ID) bool { return slices.Contains(outgoing, device) })
}

// keepingLeaves returns those whose leaves a commit keeps. Resuming encrypts to no key that its owner may have replaced; such a device asks for a new leaf.
func (m *Member) keepingLeaves(g *group) []protocol.ID {
	return append(slices.DeleteFunc(m.staying(g), func(device protocol.ID) bool { return slices.Contains(g.Moved, device) }), m.id)
}

// plan turns devices into key packages and leaves of an MLS state.
func (m *Member) plan(g *group, state *e2ee.Group, wanted map[protocol.ID][]byte) (planned e2ee.Change, err error) {
	adding, leaves := m.offersToServe(g), state.Members()
	for device, keyPackage := range wanted {
		if standing := m.Roster().Standing(device, m.Now()); !standing.Good() {
			return planned, fault.New(fault.Refused, "%q is %s", m.Roster().Label(device), standing)
		}
		if _, err := ownerOf(keyPackage, device); err != nil {
			return planned, err
		}
		if !g.Holds(device) || !slices.Contains(devicesOf(leaves), device) {
			adding[device] = keyPackage
		}
	}
	return replacing(leaves, m.keepingLeaves(g), adding), nil
}

// replacing adds key packages, and removes the leaves that they replace and those of devices that do not stay.
func replacing(leaves []e2ee.Member, staying []protocol.ID, adding map[protocol.ID][]byte) (planned e2ee.Change) {
	for _, leaf := range leaves {
		if device := deviceOf(leaf); adding[device] != nil || !slices.Contains(staying, device) {
			planned.Remove = append(planned.Remove, leaf.Leaf)
		}
	}
	planned.Add = slices.Collect(maps.Values(adding))
	return planned
}

// dropBadOffers forgets the offers that make a commit fail, such as one that copies another's key. It reports whether there were any.
func (m *Member) dropBadOffers(b *vault.Batch, g *group, state *e2ee.Group, check e2ee.CredentialCheck) (dropped bool) {
	good, staying := map[protocol.ID][]byte{}, m.keepingLeaves(g)
	for device, keyPackage := range m.offersToServe(g) {
		good[device] = keyPackage
		if _, _, _, err := state.Commit(replacing(state.Members(), staying, good), check); err != nil {
			delete(good, device)
			delete(g.Offers, device)
			m.alert(b, fmt.Sprintf("%q asked to be added to %s with a key package that cannot be used", m.Roster().Label(device), m.nameOf(g.id)))
			dropped = true
		}
	}
	return dropped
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
