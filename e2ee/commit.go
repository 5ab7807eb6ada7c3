package e2ee

import (
	"bytes"

	"github.com/airdress/airdress/e2ee/internal/limit"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// Change is what a commit does besides renewing the committer's keys. Removals
// come first, so one commit can replace a member with a new key package of its own.
type Change struct {
	Add               [][]byte // key packages
	Remove            []uint32 // leaves in the current epoch
	AuthenticatedData []byte   // travels in the clear, signed
}

// Commit builds a commit with an update path, and a Welcome if it adds anybody
// (§12.4.1). The commit is a PublicMessage: it uses up no key, so it can be
// dropped and rebuilt freely, and it shows the credentials of those it adds and
// of the committer. The group is unchanged, and may go on sending until Apply.
func (g *Group) Commit(c Change, check CredentialCheck) (staged *StagedCommit, commit, welcome []byte, err error) {
	if g.Removed() {
		return nil, nil, nil, ErrRemoved
	}
	if err := checkPayload(len(c.AuthenticatedData)); err != nil {
		return nil, nil, nil, err
	}
	state := g.reveal()
	from, current := state.epoch, state.framers[0]
	content, newcomers, err := c.content(from.self.Leaf)
	if err != nil {
		return nil, nil, nil, err
	}
	t, err := from.propose(content, references{})
	if err != nil {
		return nil, nil, nil, err
	}
	if err := t.checkCredentials(check); err != nil {
		return nil, nil, nil, err
	}

	path := t.next.tree.Path(t.committer, t.addedLeaves())
	defer path.Wipe()
	update, keys, commitSecret := path.Renew(state.signer.key, from.context.GroupID)
	content.Commit.Path, t.next.keys = update, keys
	context, err := t.provisionalContext()
	if err != nil {
		return nil, nil, nil, err
	}
	if err := path.Encrypt(update, context); err != nil {
		return nil, nil, nil, err
	}

	current.sign(content, state.signer)
	joiner := t.conclude(content, commitSecret, from.suite.ZeroSecret())
	defer joiner.Wipe()
	next, tag := t.next.begin(joiner.EpochSecret(&t.next.context))
	content.ConfirmationTag = tag
	commit = current.sealPublic(content, from.secrets.Membership)
	if len(newcomers) > 0 {
		if welcome, err = t.welcome(t.groupInfo(tag, state.signer), joiner, path, newcomers); err != nil {
			return nil, nil, nil, err
		}
	}
	if size := max(len(commit), len(welcome)); size > limit.MessageBytes {
		return nil, nil, nil, refusal.Limit("a message of %d bytes", size)
	}
	return t.staged(content, next), commit, welcome, nil
}

// content returns the change as an unsigned commit, and the key packages that it adds.
func (c Change) content(committer uint32) (*wire.Content, []*wire.KeyPackage, error) {
	commit := &wire.Commit{}
	for _, leaf := range c.Remove {
		remove := &wire.Proposal{Type: wire.ProposalRemove, Remove: leaf}
		commit.Proposals = append(commit.Proposals, wire.ProposalOrRef{Proposal: remove})
	}
	var newcomers []*wire.KeyPackage
	for _, public := range c.Add {
		message, err := wire.Parse(public, wire.FormatKeyPackage)
		if err != nil {
			return nil, nil, err
		}
		add := &wire.Proposal{Type: wire.ProposalAdd, Add: message.KeyPackage}
		commit.Proposals = append(commit.Proposals, wire.ProposalOrRef{Proposal: add})
		newcomers = append(newcomers, message.KeyPackage)
	}
	return &wire.Content{
		Format:            wire.FormatPublic,
		Sender:            committer,
		AuthenticatedData: bytes.Clone(c.AuthenticatedData),
		Type:              wire.ContentCommit,
		Commit:            commit,
	}, newcomers, nil
}

// Stage verifies another member's commit and computes the epoch that it starts
// (§12.4.2). The group is unchanged. A commit that removes this member is verified
// except for its path secrets and confirmation tag, which need the new epoch's keys.
func (g *Group) Stage(commit []byte, check CredentialCheck) (*StagedCommit, error) {
	if g.Removed() {
		return nil, ErrRemoved
	}
	return g.reveal().stage(commit, check, references{})
}

func (g *group) stage(commit []byte, check CredentialCheck, refs references) (*StagedCommit, error) {
	from := g.epoch
	content, err := g.framers[0].openPublic(commit, from.secrets.Membership, wire.ContentCommit)
	if err != nil {
		return nil, err
	}
	t, err := from.propose(content, refs)
	if err != nil {
		return nil, err
	}
	pskSecret, err := refs.pskSecret(from.suite, t.psks)
	if err != nil {
		return nil, err
	}
	commitSecret, err := t.receivePath(content.Commit.Path)
	if err != nil {
		return nil, err
	}

	var next *framer
	if !t.removesSelf() {
		joiner := t.conclude(content, commitSecret, pskSecret)
		defer joiner.Wipe()
		if next, err = t.next.confirm(joiner, content.ConfirmationTag); err != nil {
			return nil, err
		}
	}
	if err := t.checkCredentials(check); err != nil {
		return nil, err
	}
	return t.staged(content, next), nil
}

// receivePath finishes the tree with the committer's update, if there is one.
// Unless this member is removed, it sets its keys and returns the commit secret.
func (t *transition) receivePath(update *wire.UpdatePath) (commitSecret []byte, err error) {
	next := t.next
	path := next.tree.Path(t.committer, t.addedLeaves())
	if update != nil {
		err = path.Merge(update, next.context.GroupID)
	} else if t.pathRequired {
		err = refusal.Invalid("the commit lacks an update path")
	}
	if err != nil {
		return nil, err
	}
	context, err := t.provisionalContext()
	if err != nil || t.removesSelf() {
		return nil, err
	}
	next.keys = t.from.keys.Surviving(t.from.tree, next.tree)
	if update == nil {
		return next.suite.ZeroSecret(), nil
	}
	pathSecret, err := path.Decrypt(update, next.self.Leaf, next.keys, context)
	if err != nil {
		return nil, err
	}
	return path.Learn(pathSecret, next.self.Leaf, next.keys)
}
