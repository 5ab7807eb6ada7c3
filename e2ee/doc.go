// Package e2ee is Messaging Layer Security (MLS, RFC 9420): a group agrees on
// keys, and exchanges messages, through a server that it does not trust. Section
// numbers in this package refer to that RFC.
//
// The package takes values and returns values. It uses no network, disk or
// clock, so its caller orders commits, decides which credentials are valid, and
// stores state.
//
// # Changing a group
//
// [Group.Commit] and [Group.Stage] compute the next epoch and leave the group as
// it was. [Group.Apply] enters that epoch, once the commit is known to be the one
// that everybody will apply.
//
// # Forward secrecy
//
// A key is deleted when it has been used (§9.2), and nothing that is saved
// afterwards can derive it. That holds for the caller's storage only if it
//
//   - stores [Group.SaveRatchets] before a ciphertext leaves or a message counts
//     as read, and erases the previous blob;
//   - erases the previous [Group.SaveEpoch] when it applies a commit;
//   - erases a saved [StagedCommit] when it is applied or dropped;
//   - erases saved [KeyPackageSecrets] when they have been used to [Join].
//
// Deleted secrets are also overwritten in memory, but Go and the primitives
// beneath this package make copies that it cannot reach.
//
// # What is left out
//
// These are refused with [ErrUnsupported]: credentials other than basic ones, a
// change of a member's credential or signature key (remove the member and add it
// again, in one commit), commits in a PrivateMessage, proposals outside a commit,
// pre-shared keys, external senders and commits, reinitialization and branching,
// and a Welcome without the ratchet tree.
//
// # Limits
//
// A group has up to 1,024 members, and a message up to 8 MiB of data. A message
// may skip 1,000 of its sender's keys, and the latest 256 that were skipped are
// kept. Messages of the 3 epochs before the current one stay readable.
package e2ee
