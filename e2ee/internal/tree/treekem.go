package tree

import (
	"bytes"
	"crypto/ed25519"
	"slices"

	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

const pathLabel = "UpdatePathNode"

// PrivateKeys are one member's private keys, by node.
type PrivateKeys map[Index][]byte

// Surviving returns copies of the keys whose nodes a commit left in place (§7.5).
func (k PrivateKeys) Surviving(before, after *Tree) PrivateKeys {
	kept := PrivateKeys{}
	for x, key := range k {
		if bytes.Equal(before.publicKey(x), after.publicKey(x)) {
			kept[x] = bytes.Clone(key)
		}
	}
	return kept
}

// Wipe overwrites and forgets every key.
func (k PrivateKeys) Wipe() {
	for _, key := range k {
		clear(key)
	}
	clear(k)
}

// Path is a committer's filtered direct path (§4.1.2), in a tree to which the
// commit's proposals have been applied. Its methods change that tree.
type Path struct {
	tree      *Tree
	committer uint32
	steps     []step // from the leaf up
}

// step is one parent node on a Path.
type step struct {
	copath     Index   // its child that is not above the committer
	recipients []Index // the resolution of copath, less the commit's new members
	secret     []byte  // its path secret, known only to the committer
}

// Path returns a member's path for a commit that added some leaves, in increasing order.
func (t *Tree) Path(committer uint32, added []uint32) *Path {
	p := &Path{tree: t, committer: committer}
	for x := LeafIndex(committer); x != t.Root(); x = x.Parent() {
		if resolution := t.Resolution(x.Sibling()); len(resolution) > 0 {
			p.steps = append(p.steps, step{copath: x.Sibling(), recipients: without(resolution, added)})
		}
	}
	return p
}

// stepFor returns the step at the lowest common ancestor of the committer and another member.
func (p *Path) stepFor(member uint32) int {
	return slices.IndexFunc(p.steps, func(s step) bool { return s.copath.Covers(member) })
}

// Renew gives the committer's leaf and path fresh keys (§7.4, §7.5). The update
// is complete after Encrypt, which needs the new tree hash. Call Wipe afterwards.
func (p *Path) Renew(signer ed25519.PrivateKey, groupID []byte) (update *wire.UpdatePath, keys PrivateKeys, commitSecret []byte) {
	t, keys := p.tree, PrivateKeys{}
	update = &wire.UpdatePath{Leaf: *t.Leaf(p.committer), Nodes: make([]wire.UpdatePathNode, len(p.steps))}
	secret := t.suite.RandomSecret()
	for i, s := range p.steps {
		p.steps[i].secret = secret
		keys[s.copath.Parent()], update.Nodes[i].EncryptionKey, secret = t.climb(secret)
	}
	leaf := &update.Leaf
	keys[LeafIndex(p.committer)], leaf.EncryptionKey = t.suite.GenerateKeyPair()
	leaf.Source, leaf.NotBefore, leaf.NotAfter = wire.SourceCommit, 0, 0
	leaf.ParentHash = p.setParents(update)
	SignLeaf(leaf, signer, groupID, p.committer)
	p.setLeaf(update)
	return update, keys, secret
}

// Encrypt adds the path secrets to an update from Renew, bound to the
// provisional group context (§7.6).
func (p *Path) Encrypt(update *wire.UpdatePath, context []byte) error {
	for i, s := range p.steps {
		for _, recipient := range s.recipients {
			sealed, err := p.tree.suite.Encrypt(p.tree.publicKey(recipient), pathLabel, context, s.secret)
			if err != nil {
				return err
			}
			update.Nodes[i].PathSecrets = append(update.Nodes[i].PathSecrets, sealed)
		}
	}
	return nil
}

// SecretFor returns the path secret that a new member's Welcome carries, after Renew.
func (p *Path) SecretFor(member uint32) []byte { return p.steps[p.stepFor(member)].secret }

// Wipe overwrites the path secrets.
func (p *Path) Wipe() {
	for _, s := range p.steps {
		clear(s.secret)
	}
}

// Merge validates the committer's update and puts its public keys in the tree (§7.5, §12.4.2).
func (p *Path) Merge(update *wire.UpdatePath, groupID []byte) error {
	t := p.tree
	if err := t.CheckSuccessor(&update.Leaf, wire.SourceCommit, groupID, p.committer); err != nil {
		return err
	}
	if len(update.Nodes) != len(p.steps) {
		return refusal.Invalid("the update path has %d nodes, not %d", len(update.Nodes), len(p.steps))
	}
	incoming := [][]byte{update.Leaf.EncryptionKey}
	for i, node := range update.Nodes {
		if len(node.PathSecrets) != len(p.steps[i].recipients) {
			return refusal.Invalid("a path secret has the wrong number of recipients")
		}
		if err := t.suite.CheckPublicKey(node.EncryptionKey); err != nil {
			return err
		}
		incoming = append(incoming, node.EncryptionKey)
	}
	if err := t.checkDistinctKeys(incoming...); err != nil {
		return err
	}
	if !bytes.Equal(p.setParents(update), update.Leaf.ParentHash) {
		return refusal.Invalid("the committer's parent hash does not match its path")
	}
	p.setLeaf(update)
	return nil
}

// Decrypt returns the path secret that a merged update holds for another member (§7.5).
func (p *Path) Decrypt(update *wire.UpdatePath, member uint32, keys PrivateKeys, context []byte) ([]byte, error) {
	at := p.stepFor(member)
	for i, recipient := range p.steps[at].recipients {
		if key, held := keys[recipient]; held {
			return p.tree.suite.Decrypt(key, pathLabel, context, update.Nodes[at].PathSecrets[i])
		}
	}
	return nil, refusal.Invalid("no path secret is encrypted to this member")
}

// Learn consumes another member's path secret. It adds the private keys from
// there up to keys, having checked each against the tree (§7.5, §12.4.3.1).
func (p *Path) Learn(secret []byte, member uint32, keys PrivateKeys) (commitSecret []byte, err error) {
	if len(secret) != p.tree.suite.SecretSize() {
		return nil, refusal.Invalid("a path secret of %d bytes", len(secret))
	}
	for _, s := range p.steps[p.stepFor(member):] {
		x := s.copath.Parent()
		private, public, next := p.tree.climb(secret)
		clear(secret)
		if !bytes.Equal(public, p.tree.publicKey(x)) {
			return nil, refusal.Invalid("the path secret does not match the key of node %d", x)
		}
		keys[x], secret = private, next
	}
	return secret, nil
}

// climb derives a node's key pair and the next path secret from its own (§7.4).
func (t *Tree) climb(pathSecret []byte) (private, public, next []byte) {
	nodeSecret := t.suite.DeriveSecret(pathSecret, "node")
	defer clear(nodeSecret)
	private, public = t.suite.DeriveKeyPair(nodeSecret)
	return private, public, t.suite.DeriveSecret(pathSecret, "path")
}

// setParents blanks the direct path and fills the filtered one, chaining parent
// hashes from the root down. It returns the one that belongs in the leaf (§7.9).
func (p *Path) setParents(update *wire.UpdatePath) (parentHash []byte) {
	p.tree.Update(p.committer, nil)
	for i, s := range slices.Backward(p.steps) {
		parent := &wire.ParentNode{EncryptionKey: update.Nodes[i].EncryptionKey, ParentHash: parentHash}
		p.tree.set(s.copath.Parent(), wire.Node{Parent: parent})
		parentHash = p.tree.parentHash(s.copath)
	}
	return parentHash
}

// setLeaf stores a copy of the leaf, so that the tree does not keep the ciphertexts alive.
func (p *Path) setLeaf(update *wire.UpdatePath) {
	p.tree.set(LeafIndex(p.committer), wire.Node{Leaf: new(update.Leaf)})
}
