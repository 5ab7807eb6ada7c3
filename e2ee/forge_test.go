package e2ee

import (
	"strings"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/tree"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// The helpers here let a member break the protocol while its signatures, tags and
// encryption stay valid, so that a test reaches the checks behind those.

// refusedFor tells apart the many checks that end in ErrInvalid.
func refusedFor(t tester, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Fatalf("got error %v, want one about %q", err, reason)
	}
}

func (c *client) resign(t tester, commit []byte, change func(*wire.Content)) []byte {
	t.Helper()
	state, content := c.reveal(), &decode[wire.Message](t, commit).Public.Content
	change(content)
	state.framers[0].sign(content, state.signer)
	return state.framers[0].sealPublic(content, state.epoch.secrets.Membership)
}

func (c *client) withSenderData(t tester, message []byte, change func(*wire.SenderData)) []byte {
	t.Helper()
	f, parsed := c.reveal().framers[0], decode[wire.Message](t, message)
	key, aad := f.senderDataKey(parsed.Private), parsed.Private.SenderDataAAD()
	var from wire.SenderData
	ok(t, f.suite.Open(key, aad, parsed.Private.EncryptedSenderData, &from))
	change(&from)
	parsed.Private.EncryptedSenderData = f.suite.Seal(key, aad, codec.Encode(&from))
	return codec.Encode(parsed)
}

func (c *client) keyPackageWith(change func(*wire.KeyPackage)) *wire.KeyPackage {
	kp, key := c.kp.reveal().public, c.id.reveal().key
	change(&kp)
	tree.SignLeaf(&kp.Leaf, key, nil, 0)
	kp.Signature = ciphersuite.Sign(key, keyPackageLabel, kp.TBS())
	return &kp
}

// openedWelcome is the inside of a Welcome.
type openedWelcome struct {
	info    wire.GroupInfo
	nodes   wire.RatchetTree
	secrets wire.GroupSecrets
}

// rewelcome changes c's Welcome for a newcomer. The tree hash follows the nodes,
// unless the change sets it.
func (c *client) rewelcome(t tester, welcome []byte, newcomer *client, change func(*openedWelcome)) []byte {
	t.Helper()
	kp := newcomer.kp.reveal()
	in := must(kp.openWelcome(welcome, references{}))
	w := &openedWelcome{
		info:    in.info,
		nodes:   *decode[wire.RatchetTree](t, in.info.Extensions[0].Data),
		secrets: wire.GroupSecrets{JoinerSecret: in.joiner.Secret, PathSecret: in.pathSecret},
	}
	w.info.Context.TreeHash = nil
	change(w)
	nodes := codec.Encode(&w.nodes)
	in.info.Extensions[0].Data = nodes
	if changed, err := tree.Decode(kp.suite, nodes); err == nil && w.info.Context.TreeHash == nil {
		w.info.Context.TreeHash = changed.Hash(changed.Root())
	}
	w.info.Signature = ciphersuite.Sign(c.id.reveal().key, groupInfoLabel, w.info.TBS())

	sealedInfo := kp.suite.Seal(in.joiner.WelcomeKey(), nil, codec.Encode(&w.info))
	sealed := must(kp.suite.Encrypt(kp.public.InitKey, welcomeLabel, sealedInfo, codec.Encode(&w.secrets)))
	return codec.Encode(&wire.Message{Format: wire.FormatWelcome, Welcome: &wire.Welcome{
		Suite:              kp.suite.ID,
		Secrets:            []wire.EncryptedGroupSecrets{{KeyPackageRef: newcomer.kp.Ref(), Secrets: sealed}},
		EncryptedGroupInfo: sealedInfo,
	}})
}
