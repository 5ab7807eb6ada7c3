package schedule

import (
	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/limit"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/tree"
)

// Application is the label of the ratchets for application messages (§9).
const Application = "application"

// SecretTree hands out each message key of an epoch at most once (§9). It holds
// only secrets from which no used key can be derived (§9.2). Of each member's
// two ratchets it starts the one that its label names.
type SecretTree struct {
	suite    *ciphersuite.Suite
	label    string
	nodes    map[tree.Index][]byte // the heads of subtrees in which nobody has sent
	ratchets map[uint32]ratchet    // by leaf, for those who have
}

// NewSecretTree takes over the encryption secret of an epoch whose ratchet tree has the given root.
func NewSecretTree(suite *ciphersuite.Suite, label string, root tree.Index, encryptionSecret []byte) *SecretTree {
	return &SecretTree{
		suite:    suite,
		label:    label,
		nodes:    map[tree.Index][]byte{root: encryptionSecret},
		ratchets: map[uint32]ratchet{},
	}
}

// Generation returns the generation of a member's next message.
func (t *SecretTree) Generation(leaf uint32) uint32 { return t.ratchets[leaf].generation }

// Use lends the key of one message to use, and deletes it if use succeeds.
// On any error the tree is unchanged.
func (t *SecretTree) Use(leaf, generation uint32, use func(ciphersuite.MessageKey) error) error {
	r, started := t.ratchets[leaf]
	if !started {
		return t.start(leaf, generation, use)
	}
	if err := r.use(t.suite, generation, use); err != nil {
		return err
	}
	t.ratchets[leaf] = r
	return nil
}

// start is Use for a member's first message. It replaces the secret of the
// subtree that holds the leaf with those of the leaf's copath in that subtree.
func (t *SecretTree) start(leaf, generation uint32, use func(ciphersuite.MessageKey) error) error {
	head := tree.LeafIndex(leaf)
	for t.nodes[head] == nil {
		if head.Level() >= limit.TreeDepth {
			return refusal.ErrConsumed
		}
		head = head.Parent()
	}

	derived := map[tree.Index][]byte{}
	defer wipeAll(derived)
	secret := t.nodes[head]
	var copath []tree.Index
	for x := head; !x.IsLeaf(); secret = derived[x] {
		derived[x.Left()] = t.suite.ExpandWithLabel(secret, "tree", []byte("left"), len(secret))
		derived[x.Right()] = t.suite.ExpandWithLabel(secret, "tree", []byte("right"), len(secret))
		if x = x.Left(); !x.Covers(leaf) {
			x = x.Sibling()
		}
		copath = append(copath, x.Sibling())
	}
	r := ratchet{secret: t.suite.DeriveSecret(secret, t.label)}
	if err := r.use(t.suite, generation, use); err != nil {
		clear(r.secret)
		return err
	}

	t.ratchets[leaf] = r
	clear(t.nodes[head])
	delete(t.nodes, head)
	for _, x := range copath {
		t.nodes[x] = derived[x]
		delete(derived, x)
	}
	return nil
}

// Wipe overwrites and forgets every secret.
func (t *SecretTree) Wipe() {
	wipeAll(t.nodes)
	for _, r := range t.ratchets {
		r.wipe()
	}
	clear(t.ratchets)
}

func wipeAll(secrets map[tree.Index][]byte) {
	for _, secret := range secrets {
		clear(secret)
	}
	clear(secrets)
}

// CodeSecretTree codes a tree of application ratchets for storage.
func CodeSecretTree(c *codec.Codec, suite *ciphersuite.Suite, t **SecretTree) {
	if c.Decoding() {
		*t = &SecretTree{suite: suite, label: Application}
	}
	codec.Map(c, &(*t).nodes, suite.CodeSecret)
	codec.Map(c, &(*t).ratchets, func(c *codec.Codec, r *ratchet) { r.code(c, suite) })
}
