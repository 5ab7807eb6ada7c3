package e2ee

import (
	"bytes"
	"crypto/ed25519"
	"testing"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/schedule"
	"github.com/airdress/airdress/e2ee/internal/tree"
	"github.com/airdress/airdress/e2ee/internal/wire"
	"github.com/airdress/airdress/internal/secret"
)

func checkDeserialization(t *testing.T, v struct {
	VLBytesHeader hexBytes
	Length        int
},
) {
	var length int
	header := codec.Func(func(c *codec.Codec) { codec.Length(c, &length) })
	ok(t, codec.Decode(v.VLBytesHeader, header))
	same(t, "length", length, v.Length)
	sameBytes(t, "header", codec.Encode(header), v.VLBytesHeader)
}

func checkMessages(t *testing.T, v map[string]hexBytes) {
	proposals := map[string]wire.ProposalType{
		"addproposal": wire.ProposalAdd, "updateproposal": wire.ProposalUpdate, "removeproposal": wire.ProposalRemove,
		"presharedkeyproposal": wire.ProposalPSK, "reinitproposal": wire.ProposalReInit,
		"externalinitproposal": wire.ProposalExternalInit, "groupcontextextensionsproposal": wire.ProposalGroupContextExtensions,
	}
	for name, data := range v {
		var value codec.Value
		switch {
		case proposals[name] != 0:
			value, data = &wire.Proposal{}, append([]byte{0, byte(proposals[name])}, data...)
		case name == "ratchettree":
			value = &wire.RatchetTree{}
		case name == "groupsecrets":
			value = &wire.GroupSecrets{}
		case name == "commit":
			value = &wire.Commit{}
		default:
			value = &wire.Message{}
		}
		if err := codec.Decode(data, value); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		sameBytes(t, name, codec.Encode(value), data)
	}
}

func checkMessageProtection(t *testing.T, v struct {
	withSuite
	Epoch                                                                   uint64
	GroupID, TreeHash, ConfirmedTranscriptHash, SignaturePriv, SignaturePub hexBytes
	EncryptionSecret, SenderDataSecret, MembershipKey                       hexBytes
	Proposal, ProposalPub, ProposalPriv                                     hexBytes
	Commit, CommitPub, CommitPriv                                           hexBytes
	Application, ApplicationPriv                                            hexBytes
},
) {
	const receiver, sender = 0, 1
	suite, key := v.suite(), &signer{key: ed25519.NewKeyFromSeed(v.SignaturePriv)}
	framerAt := func(self uint32, ratchet string) *framer {
		return &framer{
			suite: suite,
			context: wire.GroupContext{
				Suite: suite.ID, GroupID: v.GroupID, Epoch: v.Epoch,
				TreeHash: v.TreeHash, ConfirmedTranscriptHash: v.ConfirmedTranscriptHash,
			},
			self:             self,
			members:          []Member{{Leaf: sender, SignatureKey: []byte(v.SignaturePub)}},
			senderDataSecret: v.SenderDataSecret,
			ratchets:         schedule.NewSecretTree(suite, ratchet, tree.RootIndex(2), bytes.Clone(v.EncryptionSecret)),
		}
	}
	for _, c := range []struct {
		ratchet         string
		want            wire.Content
		public, private []byte
	}{
		{handshakeRatchet, wire.Content{Type: wire.ContentProposal, Proposal: decode[wire.Proposal](t, v.Proposal)}, v.ProposalPub, v.ProposalPriv},
		{handshakeRatchet, wire.Content{Type: wire.ContentCommit, Commit: decode[wire.Commit](t, v.Commit)}, v.CommitPub, v.CommitPriv},
		{schedule.Application, wire.Content{Type: wire.ContentApplication, Application: v.Application}, nil, v.ApplicationPriv},
	} {
		expect := func(got *wire.Content) {
			same(t, "content", wire.Content{Type: got.Type, Application: got.Application, Proposal: got.Proposal, Commit: got.Commit}, c.want)
		}
		signed := func(format wire.Format) *wire.Content {
			content := c.want
			content.Format = format
			framerAt(sender, c.ratchet).sign(&content, key)
			return &content
		}
		for _, message := range [][]byte{c.private, must(framerAt(sender, c.ratchet).sealPrivate(signed(wire.FormatPrivate)))} {
			got, _, err := framerAt(receiver, c.ratchet).openPrivate(decode[wire.Message](t, message).Private)
			ok(t, err)
			expect(got)
		}
		if c.public == nil {
			continue
		}
		for _, message := range [][]byte{c.public, framerAt(sender, c.ratchet).sealPublic(signed(wire.FormatPublic), v.MembershipKey)} {
			expect(must(framerAt(receiver, c.ratchet).openPublic(message, v.MembershipKey, c.want.Type)))
		}
	}
}

type keyPackageVector struct {
	withSuite
	KeyPackage, InitPriv, EncryptionPriv, Welcome hexBytes
}

func (v keyPackageVector) secrets(t *testing.T) *keyPackage {
	t.Helper()
	must(InspectKeyPackage(v.CipherSuite, v.KeyPackage))
	public := decode[wire.Message](t, v.KeyPackage).KeyPackage
	return &keyPackage{suite: v.suite(), public: *public, initKey: v.InitPriv, leafKey: v.EncryptionPriv}
}

func checkWelcome(t *testing.T, v struct {
	keyPackageVector
	SignerPub hexBytes
},
) {
	in := must(v.secrets(t).openWelcome(v.Welcome, references{}))
	same(t, "signature", ciphersuite.Verify(v.SignerPub, groupInfoLabel, in.info.TBS(), in.info.Signature), true)
	secrets := schedule.Derive(v.suite(), in.joiner.EpochSecret(&in.info.Context))
	tag := v.suite().MAC(secrets.Confirmation, in.info.Context.ConfirmedTranscriptHash)
	sameBytes(t, "confirmation tag", tag, in.info.ConfirmationTag)
}

func checkPassiveClient(t *testing.T, v struct {
	keyPackageVector
	ExternalPSKs                                          []pskVector
	SignaturePriv, RatchetTree, InitialEpochAuthenticator hexBytes
	Epochs                                                []struct {
		Proposals                  []hexBytes
		Commit, EpochAuthenticator hexBytes
	}
},
) {
	kp, resumption := v.secrets(t), map[uint64][]byte{}
	id := NewIdentity(kp.public.Leaf.Credential, must(secret.FromBytes(v.SignaturePriv)))
	refs := references{psk: knownPSKs(v.ExternalPSKs, resumption), tree: v.RatchetTree}
	g, _, err := kp.join(id, v.Welcome, anybody, refs)
	ok(t, err)
	sameBytes(t, "first epoch authenticator", g.EpochAuthenticator(), v.InitialEpochAuthenticator)

	for _, e := range v.Epochs {
		state := g.reveal()
		resumption[g.Epoch()] = bytes.Clone(state.epoch.secrets.Resumption)
		refs.proposals = map[string]proposal{}
		for _, message := range e.Proposals {
			content := must(state.framers[0].openPublic(message, state.epoch.secrets.Membership, wire.ContentProposal))
			ref := kp.suite.RefHash("MLS 1.0 Proposal Reference", codec.Encode(content))
			refs.proposals[string(ref)] = proposal{content.Proposal, content.Sender}
		}
		staged, err := state.stage(e.Commit, anybody, refs)
		ok(t, err)
		ok(t, g.Apply(staged))
		sameBytes(t, "epoch authenticator", g.EpochAuthenticator(), e.EpochAuthenticator)
	}
}
