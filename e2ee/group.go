package e2ee

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/airdress/airdress/e2ee/internal/limit"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/tree"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// Group is one member's state in an MLS group. It is not safe for concurrent
// use, not even by methods that only read. A method that fails leaves it unchanged.
type Group struct{ hidden[group] }

type group struct {
	signer  *signer
	epoch   *epoch
	framers []*framer // the current epoch's, then those of past epochs; none after removal
}

// Create returns a group whose only member is id, at epoch 0 (§11).
func Create(suite Suite, id Identity, groupID []byte) (*Group, error) {
	if err := checkPayload(len(groupID)); err != nil {
		return nil, err
	}
	own, err := NewKeyPackage(suite, id)
	if err != nil {
		return nil, err
	}
	k := own.reveal()
	t := tree.New(k.suite, &k.public.Leaf)
	e := &epoch{
		suite:   k.suite,
		context: wire.GroupContext{Suite: k.suite.ID, GroupID: bytes.Clone(groupID), TreeHash: t.Hash(t.Root())},
		tree:    t,
		self:    memberAt(0, &k.public.Leaf),
		keys:    tree.PrivateKeys{tree.LeafIndex(0): k.leafKey},
	}
	f, _ := e.begin(k.suite.RandomSecret())
	return &Group{hide(&group{id.reveal(), e, []*framer{f}})}, nil
}

// ID returns the group ID.
func (g *Group) ID() []byte { return bytes.Clone(g.reveal().epoch.context.GroupID) }

// Suite returns the group's cipher suite.
func (g *Group) Suite() Suite { return Suite(g.reveal().epoch.suite.ID) }

// Epoch returns the number of commits that led to the current state.
func (g *Group) Epoch() uint64 { return g.reveal().epoch.context.Epoch }

// Self returns this member.
func (g *Group) Self() Member { return g.reveal().epoch.self.clone() }

// Members returns the members in order of leaf.
func (g *Group) Members() []Member { return membersOf(g.reveal().epoch.tree) }

// Removed reports whether this member has applied its own removal.
func (g *Group) Removed() bool { return len(g.reveal().framers) == 0 }

// Export derives a secret that the members of this epoch share (§8.5). It returns
// nil after removal, or if length is negative or more than 255 hashes.
func (g *Group) Export(label string, context []byte, length int) []byte {
	return g.reveal().epoch.export(label, context, length)
}

// EpochAuthenticator returns a value that is the same for members who agree on
// the epoch (§8.7), or nil after removal.
func (g *Group) EpochAuthenticator() []byte {
	if g.Removed() {
		return nil
	}
	return bytes.Clone(g.reveal().epoch.secrets.Authenticator)
}

// Apply enters the epoch that a commit was staged for. The ratchets of the epoch
// that ends are kept as they are now, so no used key comes back. The staged commit
// gives up its message keys: it can still be inspected, but not saved or applied again.
//
// Applying this member's removal deletes every key; Protect, Unprotect, Commit and
// Stage then return ErrRemoved.
func (g *Group) Apply(s *StagedCommit) error {
	state, staged := g.reveal(), s.reveal()
	switch {
	case g.Removed():
		return ErrRemoved
	case !bytes.Equal(staged.next.context.GroupID, state.epoch.context.GroupID):
		return ErrWrongGroup
	case staged.applied:
		return fmt.Errorf("%w: the staged commit was already applied", ErrWrongEpoch)
	case !bytes.Equal(staged.base, state.epoch.fingerprint()):
		return fmt.Errorf("%w: the commit was not staged on this state", ErrWrongEpoch)
	}
	keep := 0
	if !staged.removesSelf {
		state.framers = slices.Insert(state.framers, 0, staged.framer)
		keep = min(len(state.framers), 1+limit.PastEpochs)
	}
	for _, f := range state.framers[keep:] {
		f.wipe()
	}
	state.framers = slices.Delete(state.framers, keep, len(state.framers))
	state.epoch.end()
	state.epoch = staged.next
	staged.framer, staged.applied = nil, true
	return nil
}

// Message is an application message whose sender has been authenticated.
type Message struct {
	// Sender is the member as of Epoch. If that epoch is past, it may have been removed since.
	Sender            Member
	Epoch             uint64
	Plaintext         []byte
	AuthenticatedData []byte
}

// Protect signs and encrypts an application message as a PrivateMessage (§6.3).
// The authenticated data travels in the clear, and the plaintext's length shows.
func (g *Group) Protect(plaintext, authenticatedData []byte) ([]byte, error) {
	if g.Removed() {
		return nil, ErrRemoved
	}
	if err := checkPayload(len(plaintext) + len(authenticatedData)); err != nil {
		return nil, err
	}
	state := g.reveal()
	content := &wire.Content{
		Format:            wire.FormatPrivate,
		Type:              wire.ContentApplication,
		Application:       plaintext,
		AuthenticatedData: authenticatedData,
	}
	state.framers[0].sign(content, state.signer)
	return state.framers[0].sealPrivate(content)
}

// Unprotect decrypts and verifies another member's application message, of the
// current epoch or a recent one, and deletes its key.
func (g *Group) Unprotect(message []byte) (Message, error) {
	if g.Removed() {
		return Message{}, ErrRemoved
	}
	parsed, err := wire.Parse(message, wire.FormatPrivate)
	if err != nil {
		return Message{}, err
	}
	private, framers := parsed.Private, g.reveal().framers
	if private.Type != wire.ContentApplication {
		return Message{}, refusal.Unsupported("content type %d in a PrivateMessage", private.Type)
	}
	f := framers[0]
	for _, past := range framers[1:] {
		if past.context.Epoch == private.Epoch {
			f = past
		}
	}
	content, sender, err := f.openPrivate(private)
	if err != nil {
		return Message{}, err
	}
	return Message{sender.clone(), content.Epoch, content.Application, content.AuthenticatedData}, nil
}

func checkPayload(size int) error {
	if size > limit.PayloadBytes {
		return refusal.Limit("%d bytes of data, where %d fit", size, limit.PayloadBytes)
	}
	return nil
}
