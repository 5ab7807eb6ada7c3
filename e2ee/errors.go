package e2ee

import (
	"errors"

	"github.com/airdress/airdress/e2ee/internal/refusal"
)

// Every error of this package wraps one of these. None holds a secret.
var (
	// ErrMalformed means that bytes do not decode, or that saved state is damaged.
	ErrMalformed = refusal.ErrMalformed
	// ErrInvalid means that a signature, tag or ciphertext does not verify, or
	// that a rule of RFC 9420 is broken.
	ErrInvalid = refusal.ErrInvalid
	// ErrUnsupported means a feature that this package leaves out, or a message of another kind.
	ErrUnsupported = refusal.ErrUnsupported
	// ErrLimit means that a group, a credential or a message is too large.
	ErrLimit = refusal.ErrLimit
	// ErrConsumed means a replay, or a message so late that its key is gone.
	ErrConsumed = refusal.ErrConsumed
	// ErrTooFarAhead means that too many of the sender's earlier messages are missing.
	ErrTooFarAhead = refusal.ErrTooFarAhead

	// ErrWrongGroup means a message or commit for another group.
	ErrWrongGroup = errors.New("meant for another group")
	// ErrWrongEpoch means a message or commit for an epoch that is to come, or is no longer kept.
	ErrWrongEpoch = errors.New("meant for another epoch")
	// ErrOwnMessage means that a message or commit names this member as its sender.
	// For a commit that is verified. For a message it is only a claim, as its key is gone.
	ErrOwnMessage = errors.New("sent by this member")
	// ErrCredential means that the CredentialCheck refused a member. Its error is wrapped too.
	ErrCredential = errors.New("a member's credential is refused")
	// ErrRemoved means that this member has applied its own removal.
	ErrRemoved = errors.New("this member was removed from the group")
	// ErrNotInvited means that a Welcome does not address the key package.
	ErrNotInvited = errors.New("the Welcome is for other key packages")
	// ErrMismatch means that an identity, a key package or saved blobs do not belong together.
	ErrMismatch = errors.New("these do not belong together")
)
