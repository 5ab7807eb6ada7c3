package e2ee

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/schedule"
	"github.com/airdress/airdress/e2ee/internal/tree"
)

// A blob is its kind, the version of its layout, its body, and the SHA-256 of
// those. The hash detects damage; secrecy and authenticity are up to the caller.
type blobKind uint8

const (
	blobKeyPackage blobKind = 1 + iota
	blobEpoch
	blobRatchets
	blobStagedCommit
)

const blobVersion uint8 = 1

func (kind blobKind) save(body codec.Func) []byte {
	blob := codec.Encode(kind.withHeader(body))
	sum := sha256.Sum256(blob)
	return append(blob, sum[:]...)
}

func (kind blobKind) restore(blob []byte, body codec.Func) error {
	end := max(0, len(blob)-sha256.Size)
	if sum := sha256.Sum256(blob[:end]); !bytes.Equal(sum[:], blob[end:]) {
		return refusal.Malformed("the saved state is damaged")
	}
	return codec.Decode(blob[:end], kind.withHeader(body))
}

func (kind blobKind) withHeader(body codec.Func) codec.Func {
	return func(c *codec.Codec) {
		got := kind
		codec.Uint(c, &got)
		c.Require(got == kind, "saved state of another kind")
		codec.Constant(c, blobVersion, "saved state of version")
		body(c)
	}
}

// Save returns the key package and its private keys, unencrypted.
func (k *KeyPackageSecrets) Save() []byte { return blobKeyPackage.save(k.reveal().code) }

// RestoreKeyPackage reverses KeyPackageSecrets.Save.
func RestoreKeyPackage(saved []byte) (*KeyPackageSecrets, error) {
	k := &keyPackage{}
	if err := blobKeyPackage.restore(saved, k.code); err != nil {
		return nil, err
	}
	return &KeyPackageSecrets{hide(k)}, nil
}

// Save returns the next epoch with its secrets, unencrypted. Erase it together
// with storing the result of Apply: it opens every message of that epoch. After
// Apply, Save returns nil.
func (s *StagedCommit) Save() []byte {
	if s.reveal().applied {
		return nil
	}
	return blobStagedCommit.save(s.reveal().code)
}

// RestoreStagedCommit reverses StagedCommit.Save.
func RestoreStagedCommit(saved []byte) (*StagedCommit, error) {
	s := &stagedCommit{next: &epoch{}}
	if err := blobStagedCommit.restore(saved, s.code); err != nil {
		return nil, err
	}
	s.removesSelf = s.framer == nil
	return &StagedCommit{hide(s)}, nil
}

// SaveEpoch returns the part of the state that only Apply changes: the tree, the
// context and the epoch's secrets, unencrypted. No key of a message sent in this
// epoch or before can be derived from it. The identity's key is not in it.
func (g *Group) SaveEpoch() []byte { return blobEpoch.save(g.reveal().codeEpoch) }

// SaveRatchets returns the part that Protect, Unprotect and Apply change: the
// unused message keys of this epoch and of recent ones, unencrypted.
func (g *Group) SaveRatchets() []byte { return blobRatchets.save(g.reveal().codeRatchets) }

// Restore reverses SaveEpoch and SaveRatchets. It refuses blobs of different
// groups, members or epochs, but cannot tell that ratchets are not the latest.
func Restore(id Identity, savedEpoch, savedRatchets []byte) (*Group, error) {
	g := &group{epoch: &epoch{}}
	err := blobEpoch.restore(savedEpoch, g.codeEpoch)
	if err != nil {
		return nil, err
	}
	if g.signer, err = id.signerFor(g.epoch.self); err != nil {
		return nil, err
	}
	if err := blobRatchets.restore(savedRatchets, g.codeRatchets); err != nil {
		return nil, err
	}
	return &Group{hide(g)}, nil
}

// codeSuite reports whether there is a suite, which the rest of a blob depends on.
func codeSuite(c *codec.Codec, suite **ciphersuite.Suite) bool {
	if !c.Decoding() {
		codec.Uint(c, &(*suite).ID)
		return true
	}
	var id Suite
	var err error
	codec.Uint(c, &id)
	*suite, err = id.primitives()
	c.Fail(err)
	return err == nil
}

func (k *keyPackage) code(c *codec.Codec) {
	codeSuite(c, &k.suite)
	k.public.Code(c)
	codec.Opaque(c, &k.initKey)
	codec.Opaque(c, &k.leafKey)
}

func (s *stagedCommit) code(c *codec.Codec) {
	if s.next.code(c, &s.framer) {
		schedule.CodeSecretTree(c, s.next.suite, &s.framer.ratchets)
	}
	codec.Opaque(c, &s.base)
	codeMember(c, &s.sender)
	codec.Vector(c, &s.added, codeMember)
	codec.Vector(c, &s.removed, codeMember)
	codec.Opaque(c, &s.authenticatedData)
}

func (g *group) codeEpoch(c *codec.Codec) {
	var current *framer
	var past []*framer
	if len(g.framers) > 0 {
		current, past = g.framers[0], g.framers[1:]
	}
	if !g.epoch.code(c, &current) {
		return
	}
	codec.Vector(c, &past, func(c *codec.Codec, f **framer) {
		if c.Decoding() {
			*f = &framer{suite: current.suite, self: current.self}
		}
		(*f).context.Code(c)
		codec.Vector(c, &(*f).members, codeMember)
		current.suite.CodeSecret(c, &(*f).senderDataSecret)
	})
	if c.Decoding() {
		g.framers = append([]*framer{current}, past...)
	}
}

func (g *group) codeRatchets(c *codec.Codec) {
	fingerprint := g.epoch.fingerprint()
	saved := fingerprint
	codec.Opaque(c, &saved)
	if !bytes.Equal(saved, fingerprint) {
		c.Fail(fmt.Errorf("%w: the ratchets are of another group, member or epoch", ErrMismatch))
	}
	for _, f := range g.framers {
		schedule.CodeSecretTree(c, f.suite, &f.ratchets)
	}
}

// code codes an epoch and, if this member is in it, its framer without the
// ratchets. It reports whether there is such a framer.
func (e *epoch) code(c *codec.Codec, f **framer) bool {
	if !codeSuite(c, &e.suite) || !codeTree(c, e.suite, &e.tree) {
		return false
	}
	e.context.Code(c)
	codec.Opaque(c, &e.interim)
	codeMember(c, &e.self)
	if !codec.Present(c, e.secrets != nil) {
		return false
	}
	if c.Decoding() {
		c.Require(e.tree.Leaf(e.self.Leaf) != nil, "this member is not in its tree")
		e.secrets, *f = &schedule.Lasting{}, e.newFramer()
	}
	e.secrets.Code(c, e.suite)
	codec.Map(c, &e.keys, codec.Opaque)
	e.suite.CodeSecret(c, &(*f).senderDataSecret)
	return true
}

// codeTree reports whether there is a tree.
func codeTree(c *codec.Codec, suite *ciphersuite.Suite, t **tree.Tree) bool {
	if !c.Decoding() {
		codec.Opaque(c, new((*t).Encode()))
		return true
	}
	var encoded []byte
	var err error
	codec.Opaque(c, &encoded)
	*t, err = tree.Decode(suite, encoded)
	c.Fail(err)
	return err == nil
}
