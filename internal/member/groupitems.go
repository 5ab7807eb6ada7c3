package member

import (
	"bytes"
	"errors"
	"slices"

	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/vault"
)

// takeGroupItem applies an authenticated item of a group's log. It counts if the
// group's rules allow it, as it did for the operator, even if its content is flawed.
func (m *Member) takeGroupItem(b *vault.Batch, e *Entry, record *protocol.Record) (counts bool, flaw error) {
	h, g := e.Header, m.groups[e.Header.Log]
	var next roster.Group
	switch {
	case m.seats(h.Log, h):
		if !slices.Contains(h.Members, m.id) || !roster.MayAdd(m.Roster(), h.Log, h.Device, m.id) {
			return false, unverified("only a phone adds an agent to a conversation")
		}
		if next = roster.Committed(h); g == nil {
			g = &group{id: h.Log}
			m.groups[h.Log] = g
		}
	case g == nil:
		return false, roster.NotMember(h.Log)
	default:
		if next, flaw = g.Next(m.Roster(), h, e.At); flaw != nil {
			return false, flaw
		}
	}
	if len(g.Members) == 0 {
		g.Founded = h.Roster.Seq
	}
	g.Group = next

	switch h.Kind {
	case protocol.KindCommit:
		if g.Offers = nil; h.Epoch.Number == 0 && g.Naming == (protocol.Hash{}) {
			g.Naming = h.Naming
		}
		g.Owed = slices.DeleteFunc(g.Owed, g.Holds)
		if flaw = m.takeCommit(b, g, e, record.Item.Body); flaw != nil {
			// Tending asks to be added again, and if nobody can do that, resumes from the state before.
			// Two agents cannot add each other to a conversation, and would answer each other's repairs for ever: they wait for a phone.
			yields := h.Resumes != nil && h.Log != protocol.BusGroupLog && m.card.Role == roster.Agent
			if g.fallBehind(); yields || errors.Is(flaw, errUnremembered) {
				g.setState(nil)
			}
			flaw = unverified("it is a commit that could not be applied: %v", flaw)
		}
		if g.Behind && !slices.Contains(g.Moved, h.Device) {
			g.Moved = append(g.Moved, h.Device)
		}
		g.dropStaged(b)
	case protocol.KindUnassign:
		if h.Subject == m.id {
			g.setState(nil)
			g.dropStaged(b)
		}
	case protocol.KindRejoin:
		flaw = m.takeOffer(g, e, record.Item.Body)
	case protocol.KindChat:
		g.Used = true
		if e.Plain, flaw = m.openChat(b, g, h, record.Item.Body); errors.Is(flaw, errUnremembered) {
			g.setState(nil)
		}
	}
	return true, flaw
}

func (m *Member) takeCommit(b *vault.Batch, g *group, e *Entry, body []byte) error {
	h := e.Header
	welcomed := slices.Contains(h.Added, m.id)
	switch {
	case !slices.Contains(h.Members, m.id), !welcomed && h.Restarts() && h.Device != m.id:
		g.setState(nil)
		return nil
	case !welcomed && !g.Keyed && (!g.Behind || h.Resumes == nil):
		return nil
	}
	commit, err := protocol.Decode[protocol.Commit](body)
	if err != nil {
		return unverified("a commit is malformed: %v", err)
	}
	var state *e2ee.Group
	if welcomed {
		state, err = m.join(b, g, e, &commit)
	} else {
		state, err = m.advance(g, e, &commit)
	}
	if err != nil {
		return err
	}
	if g.setState(state); welcomed || h.Device == m.id {
		g.Refreshed, g.Used = e.At, false
	}
	if g.id == protocol.BusGroupLog {
		m.addBusKeys(b, epochKeys(g.Epoch, state))
	}
	return nil
}

// advance applies a commit to the state as it is now: ours from where it was put aside, another's once verified.
func (m *Member) advance(g *group, e *Entry, commit *protocol.Commit) (*e2ee.Group, error) {
	h := e.Header
	state, err := m.stateOf(g)
	if err != nil {
		return nil, err
	}
	var staged *e2ee.StagedCommit
	if h.Device == m.id {
		staged, err = m.pending(commit)
	} else {
		staged, err = state.Stage(commit.Message, m.vouchedFor(h, e.At))
	}
	if err != nil {
		return nil, err
	}
	dropsOneWhoStays := slices.ContainsFunc(devicesOf(staged.Removed()), func(id protocol.ID) bool {
		return slices.Contains(h.Members, id) && !slices.Contains(h.Added, id) && h.Resumes == nil
	})
	if staged.RemovesSelf() || dropsOneWhoStays || deviceOf(staged.Sender()) != h.Device || staged.Epoch() != g.Epoch.Number ||
		!declared(staged.Members(), h.Members) || !declared(staged.Added(), h.Added) || len(staged.Added()) != len(h.Added) {
		return nil, errMisdeclared
	}
	return state, state.Apply(staged)
}

var (
	errMisdeclared = unverified("it does something other than its header says")
	// errUnremembered means that the device's keys in a group have been used without its knowing, so it gives them up.
	errUnremembered = unverified("this device has no record of sending it, so its state folder may be an old copy")
)

func (m *Member) pending(commit *protocol.Commit) (*e2ee.StagedCommit, error) {
	hash := commitHash(commit.Message)
	saved, found, err := vault.Get[[]byte](m.config.Vault, vault.Pending.Key(hash[:]))
	if err != nil {
		m.Fail(err)
		return nil, err
	}
	if !found {
		return nil, errUnremembered
	}
	return e2ee.RestoreStagedCommit(saved)
}

func commitHash(message []byte) protocol.Hash { return protocol.Sum("commit", message) }

// join enters a group by its Welcome. Whatever state the device had of it is replaced.
func (m *Member) join(b *vault.Batch, g *group, e *Entry, commit *protocol.Commit) (*e2ee.Group, error) {
	h := e.Header
	keyPackage, err := m.spendKeyPackage(b, commit.Welcome)
	if err != nil {
		return nil, err
	}
	state, inviter, err := e2ee.Join(m.mls, commit.Welcome, keyPackage, m.vouchedFor(h, e.At))
	if err != nil {
		return nil, err
	}
	id := protocol.Encode(groupID{Home: h.Airdress, Log: h.Log})
	if !bytes.Equal(state.ID(), id) || state.Epoch() != g.Epoch.Number || deviceOf(inviter) != h.Device || !declared(state.Members(), h.Members) {
		return nil, errMisdeclared
	}
	plain, sealErr := handoverKey(state).Open(commit.Handover, nil)
	given, err := protocol.DecodePadded[handover](plain)
	if errors.Join(sealErr, err) != nil {
		return nil, unverified("a Welcome's hand-over cannot be read")
	}
	if g.id != protocol.BusGroupLog {
		if err := protocol.CheckLabel("a conversation's title", given.Title); err != nil {
			return nil, err
		}
		g.Title = given.Title
		return state, nil
	}
	if given.Bus.Naming.IsZero() || given.Bus.NamingCheck() != g.Naming {
		return nil, unverified("a Welcome to the bus lacks the true naming key")
	}
	// The inviter speaks for the past only: this epoch's key and later ones come from MLS.
	for epoch := range given.Bus.Epochs {
		if epoch.Compare(g.Epoch) >= 0 {
			return nil, unverified("a Welcome to the bus hands over keys of epochs to come")
		}
	}
	m.addBusKeys(b, given.Bus)
	return state, nil
}

// declared reports whether each leaf is that of another of the devices. A device may lack a leaf after a repair; it then asks for one.
func declared(leaves []e2ee.Member, devices []protocol.ID) bool {
	unmatched := make(map[protocol.ID]bool, len(devices))
	for _, id := range devices {
		unmatched[id] = true
	}
	for _, leaf := range leaves {
		if !unmatched[deviceOf(leaf)] {
			return false
		}
		delete(unmatched, deviceOf(leaf))
	}
	return true
}

func (m *Member) takeOffer(g *group, e *Entry, keyPackage []byte) error {
	leaf, err := ownerOf(keyPackage, e.Header.Device)
	if err == nil {
		err = m.vouchedFor(e.Header, e.At)(leaf)
	}
	if err != nil {
		return err
	}
	if g.Offers == nil {
		g.Offers = map[protocol.ID][]byte{}
	}
	g.Offers[e.Header.Device] = keyPackage
	return nil
}

// openChat returns a message's plaintext. MLS cannot open our own, so that was put aside when it was sealed.
func (m *Member) openChat(b *vault.Batch, g *group, h *protocol.Header, body []byte) ([]byte, error) {
	if h.Device == m.id {
		plain, found, err := vault.Get[[]byte](m.config.Vault, vault.Said.Key(h.ID[:]))
		if err != nil {
			m.Fail(err)
		}
		if !found {
			return nil, errUnremembered
		}
		g.Unheard = 0
		b.Delete(vault.Said.Key(h.ID[:]))
		return plain, nil
	}
	if !g.Keyed {
		return nil, unverified("it was sent while this device did not have the conversation's keys")
	}
	state, err := m.stateOf(g)
	if err != nil {
		return nil, err
	}
	message, err := state.Unprotect(body)
	if err != nil {
		return nil, err
	}
	g.ratchetsMoved = true
	if deviceOf(message.Sender) != h.Device || message.Epoch != h.Epoch.Number || !bytes.Equal(message.AuthenticatedData, h.ID[:]) {
		return nil, unverified("its signer is not the member who encrypted it")
	}
	return message.Plaintext, nil
}
