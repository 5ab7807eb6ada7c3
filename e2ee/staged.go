package e2ee

import (
	"bytes"

	"github.com/airdress/airdress/e2ee/internal/wire"
)

// StagedCommit is the epoch that a commit starts, ready for Group.Apply. It holds
// nothing of the current epoch's secrets. It shares state with the Group that it
// is applied to, and like it is not safe for concurrent use.
type StagedCommit struct{ hidden[stagedCommit] }

type stagedCommit struct {
	base   []byte // the fingerprint of the epoch that the commit ends
	next   *epoch
	framer *framer // nil if removesSelf or applied

	sender            Member
	added, removed    []Member
	authenticatedData []byte
	removesSelf       bool
	applied           bool
}

func (t *transition) staged(commit *wire.Content, next *framer) *StagedCommit {
	return &StagedCommit{hide(&stagedCommit{
		base:              t.from.fingerprint(),
		next:              t.next,
		framer:            next,
		sender:            t.sender(),
		added:             t.added,
		removed:           t.removed,
		authenticatedData: commit.AuthenticatedData,
		removesSelf:       t.removesSelf(),
	})}
}

// Sender returns the committer.
func (s *StagedCommit) Sender() Member { return s.reveal().sender.clone() }

// Members returns the members after the commit, in order of leaf.
func (s *StagedCommit) Members() []Member { return membersOf(s.reveal().next.tree) }

// Added returns the new members, at their leaves in the new epoch.
func (s *StagedCommit) Added() []Member { return cloneMembers(s.reveal().added) }

// Removed returns the removed members, at the leaves that they had.
func (s *StagedCommit) Removed() []Member { return cloneMembers(s.reveal().removed) }

// RemovesSelf reports whether this member is among Removed. If the commit also
// adds it again, the way back is Join.
func (s *StagedCommit) RemovesSelf() bool { return s.reveal().removesSelf }

// AuthenticatedData returns the data that the committer signed with the commit.
func (s *StagedCommit) AuthenticatedData() []byte { return bytes.Clone(s.reveal().authenticatedData) }

// Epoch returns the number of the new epoch.
func (s *StagedCommit) Epoch() uint64 { return s.reveal().next.context.Epoch }

// Export is Group.Export in the new epoch. It returns nil if the commit removes
// this member, or once the group has moved beyond that epoch.
func (s *StagedCommit) Export(label string, context []byte, length int) []byte {
	return s.reveal().next.export(label, context, length)
}
