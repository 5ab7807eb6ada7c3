package e2ee

import (
	"bytes"
	"slices"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/refusal"
	"github.com/airdress/airdress/e2ee/internal/schedule"
	"github.com/airdress/airdress/e2ee/internal/tree"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

const (
	groupInfoLabel = "GroupInfoTBS"
	welcomeLabel   = "Welcome"
)

// groupInfo describes the next epoch, with its tree, to those who join it (§12.4.3).
func (t *transition) groupInfo(confirmationTag []byte, s *signer) *wire.GroupInfo {
	info := &wire.GroupInfo{
		Context:         t.next.context,
		Extensions:      wire.Extensions{{Type: wire.ExtensionRatchetTree, Data: t.next.tree.Encode()}},
		ConfirmationTag: confirmationTag,
		Signer:          t.committer,
	}
	info.Signature = ciphersuite.Sign(s.key, groupInfoLabel, info.TBS())
	return info
}

// welcome returns one Welcome for all newcomers, who are in the order of t.added (§12.4.3.1).
func (t *transition) welcome(info *wire.GroupInfo, joiner schedule.Joiner, path *tree.Path, newcomers []*wire.KeyPackage) ([]byte, error) {
	suite, key := joiner.Suite, joiner.WelcomeKey()
	defer key.Wipe()
	welcome := &wire.Welcome{Suite: suite.ID, EncryptedGroupInfo: suite.Seal(key, nil, codec.Encode(info))}
	for i, kp := range newcomers {
		secrets := codec.Encode(&wire.GroupSecrets{JoinerSecret: joiner.Secret, PathSecret: path.SecretFor(t.added[i].Leaf)})
		sealed, err := suite.Encrypt(kp.InitKey, welcomeLabel, welcome.EncryptedGroupInfo, secrets)
		clear(secrets)
		if err != nil {
			return nil, err
		}
		welcome.Secrets = append(welcome.Secrets, wire.EncryptedGroupSecrets{KeyPackageRef: keyPackageRef(suite, kp), Secrets: sealed})
	}
	return codec.Encode(&wire.Message{Format: wire.FormatWelcome, Welcome: welcome}), nil
}

// WelcomeRefs returns the references of the key packages that a Welcome
// addresses. Nothing about them is authenticated.
func WelcomeRefs(welcome []byte) ([][]byte, error) {
	message, err := wire.Parse(welcome, wire.FormatWelcome)
	if err != nil {
		return nil, err
	}
	var refs [][]byte
	for _, entry := range message.Welcome.Secrets {
		refs = append(refs, entry.KeyPackageRef)
	}
	return refs, nil
}

// Join enters a group by a Welcome that carries the ratchet tree (§12.4.3.1). The
// inviter is the member who signed it. The caller must see to it that the group
// ID is one that it expects, and erase kp once the group is stored.
func Join(id Identity, welcome []byte, kp *KeyPackageSecrets, check CredentialCheck) (g *Group, inviter Member, err error) {
	if kp == nil {
		return nil, Member{}, ErrNotInvited
	}
	return kp.reveal().join(id, welcome, check, references{})
}

func (k *keyPackage) join(id Identity, welcome []byte, check CredentialCheck, refs references) (*Group, Member, error) {
	signer, err := id.signerFor(memberAt(0, &k.public.Leaf))
	if err != nil {
		return nil, Member{}, err
	}
	in, err := k.openWelcome(welcome, refs)
	if err != nil {
		return nil, Member{}, err
	}
	defer in.wipe()
	t, inviter, err := in.verifiedTree(refs)
	if err != nil {
		return nil, Member{}, err
	}
	self, found := k.findIn(t)
	if !found || self.Leaf == inviter.Leaf {
		return nil, Member{}, refusal.Invalid("the Welcome's tree has no place for this key package")
	}

	e := &epoch{
		suite:   k.suite,
		context: in.info.Context,
		tree:    t,
		self:    self,
		keys:    tree.PrivateKeys{tree.LeafIndex(self.Leaf): bytes.Clone(k.leafKey)},
	}
	if in.pathSecret != nil {
		commitSecret, err := t.Path(inviter.Leaf, nil).Learn(in.pathSecret, self.Leaf, e.keys)
		if err != nil {
			return nil, Member{}, err
		}
		clear(commitSecret)
	}
	f, err := e.confirm(in.joiner, in.info.ConfirmationTag)
	if err != nil {
		return nil, Member{}, err
	}
	if err := check.all(f.members); err != nil {
		return nil, Member{}, err
	}
	return &Group{hide(&group{signer, e, []*framer{f}})}, inviter, nil
}

// findIn returns the member whose leaf node is the key package's.
func (k *keyPackage) findIn(t *tree.Tree) (Member, bool) {
	own := &k.public.Leaf
	for leaf, node := range t.Leaves() {
		if bytes.Equal(node.SignatureKey, own.SignatureKey) {
			return memberAt(leaf, node), bytes.Equal(codec.Encode(node), codec.Encode(own))
		}
	}
	return Member{}, false
}

// invitation is a Welcome that has been decrypted but not yet authenticated.
type invitation struct {
	info       wire.GroupInfo
	joiner     schedule.Joiner
	pathSecret []byte
}

func (in *invitation) wipe() {
	in.joiner.Wipe()
	clear(in.pathSecret)
}

func (k *keyPackage) openWelcome(data []byte, refs references) (*invitation, error) {
	message, err := wire.Parse(data, wire.FormatWelcome)
	if err != nil {
		return nil, err
	}
	welcome, ref := message.Welcome, keyPackageRef(k.suite, &k.public)
	at := slices.IndexFunc(welcome.Secrets, func(e wire.EncryptedGroupSecrets) bool { return bytes.Equal(e.KeyPackageRef, ref) })
	if at < 0 || welcome.Suite != k.suite.ID {
		return nil, ErrNotInvited
	}
	plaintext, err := k.suite.Decrypt(k.initKey, welcomeLabel, welcome.EncryptedGroupInfo, welcome.Secrets[at].Secrets)
	if err != nil {
		return nil, err
	}
	defer clear(plaintext)
	var secrets wire.GroupSecrets
	if err := codec.Decode(plaintext, &secrets); err != nil {
		return nil, err
	}
	if len(secrets.JoinerSecret) != k.suite.SecretSize() {
		return nil, refusal.Invalid("a joiner secret of %d bytes", len(secrets.JoinerSecret))
	}
	pskSecret, err := refs.pskSecret(k.suite, secrets.PSKs)
	if err != nil {
		return nil, err
	}

	in := &invitation{
		joiner:     schedule.Joiner{Suite: k.suite, Secret: secrets.JoinerSecret, PSKSecret: pskSecret},
		pathSecret: secrets.PathSecret,
	}
	key := in.joiner.WelcomeKey()
	defer key.Wipe()
	if err := k.suite.Open(key, nil, welcome.EncryptedGroupInfo, &in.info); err != nil {
		return nil, err
	}
	if in.info.Context.Suite != k.suite.ID {
		return nil, refusal.Invalid("the group's cipher suite is not the key package's")
	}
	return in, nil
}

// verifiedTree returns the group's tree, validated, and the member in it who signed the GroupInfo.
func (in *invitation) verifiedTree(refs references) (*tree.Tree, Member, error) {
	info := &in.info
	data, found := info.Extensions.Find(wire.ExtensionRatchetTree)
	if !found {
		if data = refs.tree; data == nil {
			return nil, Member{}, refusal.Unsupported("a Welcome without the ratchet tree")
		}
	}
	t, err := tree.Decode(in.joiner.Suite, data)
	if err != nil {
		return nil, Member{}, err
	}
	inviter := t.Leaf(info.Signer)
	if inviter == nil || !ciphersuite.Verify(inviter.SignatureKey, groupInfoLabel, info.TBS(), info.Signature) {
		return nil, Member{}, refusal.Invalid("the GroupInfo is not signed by leaf %d", info.Signer)
	}
	return t, memberAt(info.Signer, inviter), t.Validate(&info.Context)
}
