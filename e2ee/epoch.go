package e2ee

import (
	"crypto/hmac"
	"encoding/binary"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/schedule"
	"github.com/airdress/airdress/e2ee/internal/tree"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// epoch is what a member needs in order to reach the next epoch. It does not
// change while it lasts, and leads to no message key.
type epoch struct {
	suite   *ciphersuite.Suite
	context wire.GroupContext
	tree    *tree.Tree
	interim []byte // the interim transcript hash
	self    Member
	keys    tree.PrivateKeys
	secrets *schedule.Lasting // nil if this member is not in the epoch
}

// begin consumes the epoch secret, once the context and the tree are final. It
// returns the epoch's framer and its confirmation tag (§6.1).
func (e *epoch) begin(epochSecret []byte) (f *framer, confirmationTag []byte) {
	secrets := schedule.Derive(e.suite, epochSecret)
	defer clear(secrets.Confirmation)
	confirmationTag = e.suite.MAC(secrets.Confirmation, e.context.ConfirmedTranscriptHash)
	e.interim = schedule.InterimTranscriptHash(e.suite, e.context.ConfirmedTranscriptHash, confirmationTag)
	e.secrets = new(secrets.Lasting)
	f = e.newFramer()
	f.senderDataSecret = secrets.SenderData
	f.ratchets = schedule.NewSecretTree(e.suite, schedule.Application, e.tree.Root(), secrets.Encryption)
	return f, confirmationTag
}

// newFramer returns the epoch's framer, still without its secrets.
func (e *epoch) newFramer() *framer {
	return &framer{suite: e.suite, context: e.context, self: e.self.Leaf, members: membersOf(e.tree)}
}

// confirm begins an epoch that another member made, if both arrive at the same tag.
func (e *epoch) confirm(joiner schedule.Joiner, confirmationTag []byte) (*framer, error) {
	f, want := e.begin(joiner.EpochSecret(&e.context))
	if !hmac.Equal(confirmationTag, want) {
		return nil, refusal.Invalid("the confirmation tag does not verify")
	}
	return f, nil
}

// end deletes the epoch's secrets.
func (e *epoch) end() {
	e.keys.Wipe()
	e.secrets.Wipe()
	e.secrets = nil
}

// fingerprint identifies one member's view of one epoch of one group.
func (e *epoch) fingerprint() []byte {
	return e.suite.RefHash("airdress epoch fingerprint", append(binary.BigEndian.AppendUint32(nil, e.self.Leaf), e.interim...))
}

func (e *epoch) export(label string, context []byte, length int) []byte {
	if e.secrets == nil {
		return nil
	}
	return e.secrets.Export(e.suite, label, context, length)
}
