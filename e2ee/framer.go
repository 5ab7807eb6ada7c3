package e2ee

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"slices"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/schedule"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

const contentLabel = "FramedContentTBS"

// framer protects and unprotects the messages of one epoch (§6). It outlives
// the epoch, for messages that arrive late. Only its ratchets ever change.
type framer struct {
	suite            *ciphersuite.Suite
	context          wire.GroupContext
	self             uint32
	members          []Member // in order of leaf
	senderDataSecret []byte
	ratchets         *schedule.SecretTree
}

func (f *framer) wipe() {
	clear(f.senderDataSecret)
	f.ratchets.Wipe()
}

// sign addresses content from this member to this epoch, and signs it (§6.1).
func (f *framer) sign(content *wire.Content, s *signer) {
	content.GroupID, content.Epoch, content.Sender = f.context.GroupID, f.context.Epoch, f.self
	content.Signature = ciphersuite.Sign(s.key, contentLabel, content.TBS(&f.context))
}

func (f *framer) verify(content *wire.Content, sender Member) error {
	if !ciphersuite.Verify(sender.SignatureKey, contentLabel, content.TBS(&f.context), content.Signature) {
		return refusal.Invalid("the signature is not that of leaf %d", sender.Leaf)
	}
	return nil
}

func (f *framer) checkAddress(groupID []byte, epoch uint64) error {
	if !bytes.Equal(groupID, f.context.GroupID) {
		return ErrWrongGroup
	}
	if epoch != f.context.Epoch {
		return fmt.Errorf("%w: %d, and the group is at %d", ErrWrongEpoch, epoch, f.context.Epoch)
	}
	return nil
}

func (f *framer) member(leaf uint32) (Member, error) {
	at, found := slices.BinarySearchFunc(f.members, leaf, func(m Member, leaf uint32) int { return cmp.Compare(m.Leaf, leaf) })
	if !found {
		return Member{}, refusal.Invalid("the sender, leaf %d, is no member", leaf)
	}
	return f.members[at], nil
}

// sealPublic encodes signed content as a PublicMessage (§6.2).
func (f *framer) sealPublic(content *wire.Content, membershipKey []byte) []byte {
	public := &wire.PublicMessage{Content: *content, MembershipTag: f.suite.MAC(membershipKey, content.TBM(&f.context))}
	return codec.Encode(&wire.Message{Format: wire.FormatPublic, Public: public})
}

// openPublic authenticates a handshake message, except for a commit's confirmation tag (§6.2).
func (f *framer) openPublic(message, membershipKey []byte, want wire.ContentType) (*wire.Content, error) {
	parsed, err := wire.Parse(message, wire.FormatPublic)
	if err != nil {
		return nil, err
	}
	content := &parsed.Public.Content
	if content.Type != want {
		return nil, refusal.Unsupported("content type %d in a PublicMessage", content.Type)
	}
	if err := f.checkAddress(content.GroupID, content.Epoch); err != nil {
		return nil, err
	}
	if !hmac.Equal(parsed.Public.MembershipTag, f.suite.MAC(membershipKey, content.TBM(&f.context))) {
		return nil, refusal.Invalid("the membership tag does not verify")
	}
	sender, err := f.member(content.Sender)
	if err != nil {
		return nil, err
	}
	if err := f.verify(content, sender); err != nil {
		return nil, err
	}
	if sender.Leaf == f.self {
		return nil, ErrOwnMessage
	}
	return content, nil
}

// sealPrivate encrypts signed content under its sender's next key (§6.3).
func (f *framer) sealPrivate(content *wire.Content) ([]byte, error) {
	private := &wire.PrivateMessage{
		GroupID:           content.GroupID,
		Epoch:             content.Epoch,
		Type:              content.Type,
		AuthenticatedData: content.AuthenticatedData,
	}
	from := wire.SenderData{
		Leaf:       content.Sender,
		Generation: f.ratchets.Generation(content.Sender),
		ReuseGuard: make([]byte, wire.ReuseGuardSize),
	}
	rand.Read(from.ReuseGuard)
	err := f.ratchets.Use(from.Leaf, from.Generation, func(key ciphersuite.MessageKey) error {
		private.Ciphertext = f.suite.Seal(guarded(key, from), private.ContentAAD(), codec.Encode(codec.Func(content.Private)))
		return nil
	})
	if err != nil {
		return nil, err
	}
	private.EncryptedSenderData = f.suite.Seal(f.senderDataKey(private), private.SenderDataAAD(), codec.Encode(&from))
	return codec.Encode(&wire.Message{Format: wire.FormatPrivate, Private: private}), nil
}

// openPrivate reverses sealPrivate. Every member can derive every sender's keys,
// so a key counts as used only once the signature has verified.
func (f *framer) openPrivate(private *wire.PrivateMessage) (*wire.Content, Member, error) {
	if err := f.checkAddress(private.GroupID, private.Epoch); err != nil {
		return nil, Member{}, err
	}
	var from wire.SenderData
	if err := f.suite.Open(f.senderDataKey(private), private.SenderDataAAD(), private.EncryptedSenderData, &from); err != nil {
		return nil, Member{}, err
	}
	if from.Leaf == f.self {
		return nil, Member{}, ErrOwnMessage
	}
	sender, err := f.member(from.Leaf)
	if err != nil {
		return nil, Member{}, err
	}
	content := &wire.Content{
		Format:            wire.FormatPrivate,
		GroupID:           private.GroupID,
		Epoch:             private.Epoch,
		Sender:            from.Leaf,
		AuthenticatedData: private.AuthenticatedData,
		Type:              private.Type,
	}
	err = f.ratchets.Use(from.Leaf, from.Generation, func(key ciphersuite.MessageKey) error {
		if err := f.suite.Open(guarded(key, from), private.ContentAAD(), private.Ciphertext, codec.Func(content.Private)); err != nil {
			return err
		}
		return f.verify(content, sender)
	})
	return content, sender, err
}

// senderDataKey derives the key for a message's sender data from a sample of its ciphertext (§6.3.2).
func (f *framer) senderDataKey(private *wire.PrivateMessage) ciphersuite.MessageKey {
	sample := private.Ciphertext[:min(len(private.Ciphertext), f.suite.SecretSize())]
	return f.suite.MessageKey(f.senderDataSecret, sample)
}

// guarded mixes the reuse guard into a copy of the nonce (§6.3.1).
func guarded(key ciphersuite.MessageKey, from wire.SenderData) ciphersuite.MessageKey {
	key.Nonce = bytes.Clone(key.Nonce)
	subtle.XORBytes(key.Nonce, key.Nonce, from.ReuseGuard)
	return key
}
