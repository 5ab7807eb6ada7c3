package e2ee

import (
	"math"
	"slices"

	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/schedule"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// proposal is a change and the member who asked for it.
type proposal struct {
	*wire.Proposal
	sender uint32
}

// transition is the next epoch under construction. The committer and the other
// members take the same steps (§12.4.1, §12.4.2): propose, then the update path
// with provisionalContext, then conclude.
type transition struct {
	from, next *epoch
	committer  uint32

	added, removed, updated []Member
	psks                    []wire.PreSharedKeyID
	pathRequired            bool
}

// applyOrder is the order in which proposals take effect (§12.3).
var applyOrder = []wire.ProposalType{
	wire.ProposalGroupContextExtensions, wire.ProposalUpdate, wire.ProposalRemove, wire.ProposalAdd, wire.ProposalPSK,
}

// propose validates a commit's proposals (§12.2) and applies them to a copy of the
// tree (§12.3). What depends on the final tree is checked by provisionalContext.
func (e *epoch) propose(commit *wire.Content, refs references) (*transition, error) {
	if e.context.Epoch == math.MaxUint64 {
		return nil, refusal.Limit("the group has used all its epochs")
	}
	proposals, err := refs.resolve(commit)
	if err != nil {
		return nil, err
	}
	if err := e.checkProposalList(commit.Sender, proposals); err != nil {
		return nil, err
	}
	t := &transition{
		from:         e,
		next:         &epoch{suite: e.suite, context: e.context, tree: e.tree.Clone(), self: e.self},
		committer:    commit.Sender,
		pathRequired: len(proposals) == 0,
	}
	t.next.context.Epoch++
	for _, kind := range applyOrder {
		for _, p := range proposals {
			if p.Type != kind {
				continue
			}
			if err := t.apply(p); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}

func (e *epoch) checkProposalList(committer uint32, proposals []proposal) error {
	changed, extensions := map[uint32]bool{}, 0
	for _, p := range proposals {
		leaf := p.sender
		switch p.Type {
		case wire.ProposalAdd, wire.ProposalPSK:
			continue
		case wire.ProposalGroupContextExtensions:
			if extensions++; extensions > 1 {
				return refusal.Invalid("the commit replaces the group's extensions twice")
			}
			continue
		case wire.ProposalReInit, wire.ProposalExternalInit:
			return refusal.Unsupported("proposal type %d", p.Type)
		case wire.ProposalRemove:
			leaf = p.Remove
		case wire.ProposalUpdate:
		}
		switch {
		case e.tree.Leaf(leaf) == nil:
			return refusal.Invalid("leaf %d is no member", leaf)
		case leaf == committer:
			return refusal.Invalid("a proposal updates or removes the committer")
		case changed[leaf]:
			return refusal.Invalid("two proposals update or remove leaf %d", leaf)
		}
		changed[leaf] = true
	}
	return nil
}

func (t *transition) apply(p proposal) error {
	next := t.next
	t.pathRequired = t.pathRequired || p.Type != wire.ProposalAdd && p.Type != wire.ProposalPSK
	switch p.Type {
	case wire.ProposalGroupContextExtensions:
		next.context.Extensions = p.Extensions
	case wire.ProposalUpdate:
		if err := next.tree.CheckSuccessor(p.Update, wire.SourceUpdate, next.context.GroupID, p.sender); err != nil {
			return err
		}
		next.tree.Update(p.sender, p.Update)
		t.updated = append(t.updated, memberAt(p.sender, p.Update))
	case wire.ProposalRemove:
		t.removed = append(t.removed, memberAt(p.Remove, next.tree.Leaf(p.Remove)))
		next.tree.Remove(p.Remove)
	case wire.ProposalAdd:
		if err := checkKeyPackage(next.suite, p.Add); err != nil {
			return err
		}
		leaf, err := next.tree.Add(new(p.Add.Leaf))
		if err != nil {
			return err
		}
		t.added = append(t.added, memberAt(leaf, &p.Add.Leaf))
	case wire.ProposalPSK:
		t.psks = append(t.psks, *p.PSK)
	case wire.ProposalReInit, wire.ProposalExternalInit: // refused by checkProposalList
	}
	return nil
}

// addedLeaves returns the new members' leaves, which are in increasing order.
func (t *transition) addedLeaves() []uint32 {
	leaves := make([]uint32, len(t.added))
	for i, m := range t.added {
		leaves[i] = m.Leaf
	}
	return leaves
}

// sender returns the committer.
func (t *transition) sender() Member { return memberAt(t.committer, t.from.tree.Leaf(t.committer)) }

// removesSelf goes by the proposals, since the same commit may give the leaf to another.
func (t *transition) removesSelf() bool {
	return slices.ContainsFunc(t.removed, func(m Member) bool { return m.Leaf == t.from.self.Leaf })
}

// checkCredentials puts every new or changed leaf to the application (§5.3.1).
func (t *transition) checkCredentials(check CredentialCheck) error {
	return check.all(slices.Concat([]Member{t.sender()}, t.updated, t.added))
}

// provisionalContext validates the finished tree and returns the context to
// which path secrets are encrypted: the next epoch's, with the old transcript.
func (t *transition) provisionalContext() ([]byte, error) {
	next := t.next
	if err := next.tree.CheckMembers(next.context.Extensions); err != nil {
		return nil, err
	}
	next.context.TreeHash = next.tree.Hash(next.tree.Root())
	return codec.Encode(&next.context), nil
}

// conclude adds the signed commit to the transcript and advances the key
// schedule as far as the joiner secret, consuming the commit secret (§8).
func (t *transition) conclude(commit *wire.Content, commitSecret, pskSecret []byte) schedule.Joiner {
	defer clear(commitSecret)
	suite, context := t.next.suite, &t.next.context
	context.ConfirmedTranscriptHash = schedule.ConfirmedTranscriptHash(suite, t.from.interim, commit)
	secret := schedule.JoinerSecret(suite, t.from.secrets.Init, commitSecret, context)
	return schedule.Joiner{Suite: suite, Secret: secret, PSKSecret: pskSecret}
}
