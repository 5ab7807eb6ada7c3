package e2ee

import (
	"bytes"
	"crypto/ed25519"
	"slices"
	"testing"

	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/tree"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

func checkTreeMath(t *testing.T, v struct {
	NLeaves                      uint32
	NNodes, Root                 tree.Index
	Left, Right, Parent, Sibling []*tree.Index
},
) {
	root := tree.RootIndex(v.NLeaves)
	same(t, "root", root, v.Root)
	same(t, "nodes", tree.LeafIndex(v.NLeaves-1)+1, v.NNodes)
	for x := range v.NNodes {
		var left, right, parent, sibling *tree.Index
		if !x.IsLeaf() {
			left, right = new(x.Left()), new(x.Right())
		}
		if x != root {
			parent, sibling = new(x.Parent()), new(x.Sibling())
		}
		same(t, "relatives", []*tree.Index{left, right, parent, sibling}, []*tree.Index{v.Left[x], v.Right[x], v.Parent[x], v.Sibling[x]})
	}
}

func checkTreeOperations(t *testing.T, v struct {
	withSuite
	ProposalSender                                                 uint32
	Proposal, TreeBefore, TreeAfter, TreeHashBefore, TreeHashAfter hexBytes
},
) {
	ratchetTree := must(tree.Decode(v.suite(), v.TreeBefore))
	sameBytes(t, "hash before", ratchetTree.Hash(ratchetTree.Root()), v.TreeHashBefore)
	switch p := decode[wire.Proposal](t, v.Proposal); {
	case p.Add != nil:
		must(ratchetTree.Add(&p.Add.Leaf))
	case p.Update != nil:
		ratchetTree.Update(v.ProposalSender, p.Update)
	default:
		ratchetTree.Remove(p.Remove)
	}
	sameBytes(t, "tree after", ratchetTree.Encode(), v.TreeAfter)
	sameBytes(t, "hash after", ratchetTree.Hash(ratchetTree.Root()), v.TreeHashAfter)
}

func checkTreeValidation(t *testing.T, v struct {
	withSuite
	Tree, GroupID hexBytes
	TreeHashes    []hexBytes
	Resolutions   [][]tree.Index
},
) {
	ratchetTree := must(tree.Decode(v.suite(), v.Tree))
	same(t, "nodes", int(2*ratchetTree.Width()-1), len(v.TreeHashes))
	for x, hash := range v.TreeHashes {
		sameBytes(t, "tree hash", ratchetTree.Hash(tree.Index(x)), hash)
		if got := ratchetTree.Resolution(tree.Index(x)); !slices.Equal(got, v.Resolutions[x]) {
			t.Errorf("node %d resolves to %v, want %v", x, got, v.Resolutions[x])
		}
	}
	ok(t, ratchetTree.Validate(&wire.GroupContext{GroupID: v.GroupID, TreeHash: v.TreeHashes[ratchetTree.Root()]}))
}

func checkTreeKEM(t *testing.T, v struct {
	withSuite
	GroupID, ConfirmedTranscriptHash, RatchetTree hexBytes
	Epoch                                         uint64
	LeavesPrivate                                 []struct {
		Index                         uint32
		EncryptionPriv, SignaturePriv hexBytes
		PathSecrets                   []struct {
			Node       tree.Index
			PathSecret hexBytes
		}
	}
	UpdatePaths []struct {
		Sender                                  uint32
		UpdatePath, CommitSecret, TreeHashAfter hexBytes
		PathSecrets                             []hexBytes
	}
},
) {
	suite := v.suite()
	before := must(tree.Decode(suite, v.RatchetTree))
	keys, signers := map[uint32]tree.PrivateKeys{}, map[uint32]ed25519.PrivateKey{}
	for _, leaf := range v.LeavesPrivate {
		signers[leaf.Index] = ed25519.NewKeyFromSeed(leaf.SignaturePriv)
		keys[leaf.Index] = tree.PrivateKeys{tree.LeafIndex(leaf.Index): leaf.EncryptionPriv}
		for _, p := range leaf.PathSecrets {
			keys[leaf.Index][p.Node], _ = suite.DeriveKeyPair(suite.DeriveSecret(p.PathSecret, "node"))
		}
	}
	contextOf := func(after *tree.Tree) *wire.GroupContext {
		return &wire.GroupContext{
			Suite: suite.ID, GroupID: v.GroupID, Epoch: v.Epoch,
			TreeHash: after.Hash(after.Root()), ConfirmedTranscriptHash: v.ConfirmedTranscriptHash,
		}
	}
	receive := func(sender uint32, update *wire.UpdatePath, commitSecret []byte) (treeHash []byte, pathSecrets []hexBytes) {
		after := before.Clone()
		path := after.Path(sender, nil)
		ok(t, path.Merge(update, v.GroupID))
		context := contextOf(after)
		ok(t, after.Validate(context))
		pathSecrets = make([]hexBytes, after.Width())
		for leaf, own := range keys {
			if leaf != sender {
				own = own.Surviving(before, after)
				pathSecrets[leaf] = must(path.Decrypt(update, leaf, own, codec.Encode(context)))
				sameBytes(t, "commit secret", must(path.Learn(bytes.Clone(pathSecrets[leaf]), leaf, own)), commitSecret)
			}
		}
		return context.TreeHash, pathSecrets
	}

	for _, u := range v.UpdatePaths {
		treeHash, pathSecrets := receive(u.Sender, decode[wire.UpdatePath](t, u.UpdatePath), u.CommitSecret)
		sameBytes(t, "tree hash", treeHash, u.TreeHashAfter)
		for leaf, want := range u.PathSecrets {
			sameBytes(t, "path secret", pathSecrets[leaf], want)
		}

		renewed := before.Clone()
		path := renewed.Path(u.Sender, nil)
		update, _, commitSecret := path.Renew(signers[u.Sender], v.GroupID)
		ok(t, path.Encrypt(update, codec.Encode(contextOf(renewed))))
		receive(u.Sender, update, commitSecret)
	}
}
