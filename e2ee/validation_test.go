package e2ee

import (
	"bytes"
	"testing"

	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/limit"
	"github.com/airdress/airdress/e2ee/internal/tree"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// violation is one way to break a rule, and words from the error that it must cause.
type violation[T any] struct {
	reason string
	change func(*T)
}

func checkViolations[T any](t *testing.T, attempt func(change func(*T)) error, violations []violation[T]) {
	t.Helper()
	ok(t, attempt(func(*T) {}))
	for _, v := range violations {
		t.Run(v.reason, func(t *testing.T) { refusedFor(t, attempt(v.change), v.reason) })
	}
}

func TestInvalidKeyPackagesAreRefused(t *testing.T) {
	c := newClient(SuiteHybrid, "carol")
	checkViolations(t, func(change func(*wire.KeyPackage)) error {
		public := codec.Encode(&wire.Message{Format: wire.FormatKeyPackage, KeyPackage: c.keyPackageWith(change)})
		return errorOf(InspectKeyPackage(SuiteHybrid, public))
	}, []violation[wire.KeyPackage]{
		{"cipher suite", func(kp *wire.KeyPackage) { kp.Suite = 1 }},
		{"has source", func(kp *wire.KeyPackage) { kp.Leaf.Source = wire.SourceUpdate }},
		{"init key is also", func(kp *wire.KeyPackage) { kp.InitKey = kp.Leaf.EncryptionKey }},
		{"HPKE", func(kp *wire.KeyPackage) { kp.InitKey = kp.InitKey[1:] }},
		{"HPKE", func(kp *wire.KeyPackage) { kp.Leaf.EncryptionKey = bytes.Repeat([]byte{0xff}, len(kp.InitKey)) }},
		{"signature", func(kp *wire.KeyPackage) { kp.Leaf.SignatureKey = nil }},
		{"capabilities", func(kp *wire.KeyPackage) { kp.Leaf.Capabilities.Versions = nil }},
		{"capabilities", func(kp *wire.KeyPackage) { kp.Leaf.Capabilities.Suites = nil }},
		{"capabilities", func(kp *wire.KeyPackage) { kp.Leaf.Capabilities.Credentials = nil }},
		{"capabilities", func(kp *wire.KeyPackage) { kp.Leaf.Extensions = wire.Extensions{{Type: 0xff00}} }},
		{"two extensions", func(kp *wire.KeyPackage) { kp.Extensions = wire.Extensions{{Type: 1}, {Type: 1}} }},
	})
}

func TestInvalidProposalListsAreRefused(t *testing.T) {
	alice, bob, carol := trio(t)
	dave := newClient(alice.Suite(), "dave")
	_, commit, _ := alice.propose(t, Change{})
	with := func(proposals ...wire.Proposal) func(*wire.Commit) {
		return func(c *wire.Commit) {
			for _, p := range proposals {
				c.Proposals = append(c.Proposals, wire.ProposalOrRef{Proposal: &p})
			}
		}
	}
	withoutPath := func(proposals ...wire.Proposal) func(*wire.Commit) {
		return func(c *wire.Commit) {
			with(proposals...)(c)
			c.Path = nil
		}
	}
	remove := func(leaf uint32) wire.Proposal { return wire.Proposal{Type: wire.ProposalRemove, Remove: leaf} }
	add := func(c *client, change func(*wire.KeyPackage)) wire.Proposal {
		return wire.Proposal{Type: wire.ProposalAdd, Add: c.keyPackageWith(change)}
	}
	extensions := func(e ...wire.Extension) wire.Proposal {
		return wire.Proposal{Type: wire.ProposalGroupContextExtensions, Extensions: e}
	}
	require := func(r wire.RequiredCapabilities) wire.Proposal {
		return extensions(wire.Extension{Type: wire.ExtensionRequiredCapabilities, Data: codec.Encode(&r)})
	}
	psk := func(id wire.PreSharedKeyID) wire.Proposal { return wire.Proposal{Type: wire.ProposalPSK, PSK: &id} }
	asIs, nonce, carolsLeaf := func(*wire.KeyPackage) {}, make([]byte, 32), &carol.kp.reveal().public.Leaf

	checkViolations(t, func(change func(*wire.Commit)) error {
		return errorOf(bob.Stage(alice.resign(t, commit, func(c *wire.Content) { change(c.Commit) }), anybody))
	}, []violation[wire.Commit]{
		{"removes the committer", with(remove(0))},
		{"removes the committer", with(wire.Proposal{Type: wire.ProposalUpdate, Update: carolsLeaf})},
		{"leaf 3 is no member", with(remove(3))},
		{"is no member", with(remove(1<<31 + 1))},
		{"two proposals", with(remove(2), remove(2))},
		{"lacks an update path", withoutPath()},
		{"lacks an update path", withoutPath(remove(2))},
		{"lacks an update path", withoutPath(extensions())},
		{"another member's signature key", withoutPath(add(carol, asIs))},
		{"another member's signature key", withoutPath(add(dave, asIs), add(dave, asIs))},
		{"appears twice", withoutPath(add(dave, func(kp *wire.KeyPackage) { kp.Leaf.EncryptionKey = carolsLeaf.EncryptionKey }))},
		{"cipher suite", withoutPath(add(dave, func(kp *wire.KeyPackage) { kp.Suite = 1 }))},
		{"extensions twice", with(extensions(), extensions())},
		{"lacks a capability", with(extensions(wire.Extension{Type: 0xff00}))},
		{"lacks a capability", with(require(wire.RequiredCapabilities{Extensions: []uint16{0xff00}}))},
		{"lacks a capability", with(require(wire.RequiredCapabilities{Proposals: []uint16{0xff00}}))},
		{"lacks a capability", with(require(wire.RequiredCapabilities{Credentials: []uint16{2}}))},
		{"external senders", with(extensions(wire.Extension{Type: wire.ExtensionExternalSenders}))},
		{"proposal type 5", with(wire.Proposal{Type: wire.ProposalReInit, ReInit: &wire.ReInit{}})},
		{"proposal type 6", with(wire.Proposal{Type: wire.ProposalExternalInit})},
		{"proposal type 8", with(wire.Proposal{Type: 8})},
		{"nonce", with(psk(wire.PreSharedKeyID{Type: wire.PSKExternal}))},
		{"feature: a pre-shared key", with(psk(wire.PreSharedKeyID{Type: wire.PSKExternal, Nonce: nonce}))},
		{"branching", with(psk(wire.PreSharedKeyID{Type: wire.PSKResumption, Usage: 3, Nonce: nonce}))},
		{"outside its commit", func(c *wire.Commit) { c.Proposals = []wire.ProposalOrRef{{Reference: nonce}} }},
	})
}

func TestInvalidUpdatePathsAreRefused(t *testing.T) {
	alice, bob, _ := trio(t)
	_, commit, _ := alice.propose(t, Change{})
	current := alice.reveal().epoch.tree
	checkViolations(t, func(change func(*wire.UpdatePath)) error {
		return errorOf(bob.Stage(alice.resign(t, commit, func(c *wire.Content) {
			change(c.Commit.Path)
			tree.SignLeaf(&c.Commit.Path.Leaf, alice.id.reveal().key, c.GroupID, 0)
		}), anybody))
	}, []violation[wire.UpdatePath]{
		{"has source", func(p *wire.UpdatePath) { p.Leaf.Source = wire.SourceUpdate }},
		{"keeps its encryption key", func(p *wire.UpdatePath) { p.Leaf.EncryptionKey = current.Leaf(0).EncryptionKey }},
		{"changes its credential", func(p *wire.UpdatePath) { p.Leaf.Credential = bob.Self().Credential }},
		{"or signature key", func(p *wire.UpdatePath) { p.Leaf.SignatureKey = bob.Self().SignatureKey }},
		{"capabilities", func(p *wire.UpdatePath) { p.Leaf.Capabilities.Suites = nil }},
		{"parent hash", func(p *wire.UpdatePath) { p.Leaf.ParentHash[0] ^= 1 }},
		{"parent hash", func(p *wire.UpdatePath) { p.Nodes[1].EncryptionKey[0] ^= 1 }},
		{"has 1 nodes", func(p *wire.UpdatePath) { p.Nodes = p.Nodes[:1] }},
		{"number of recipients", func(p *wire.UpdatePath) { p.Nodes[1].PathSecrets = nil }},
		{"appears twice", func(p *wire.UpdatePath) { p.Nodes[1].EncryptionKey = p.Nodes[0].EncryptionKey }},
		{"appears twice", func(p *wire.UpdatePath) { p.Nodes[0].EncryptionKey = current.Leaf(0).EncryptionKey }},
		{"HPKE", func(p *wire.UpdatePath) { p.Nodes[1].EncryptionKey = nil }},
		{"HPKE", func(p *wire.UpdatePath) { p.Nodes[0].PathSecrets[0].KEMOutput = nil }},
		{"confirmation tag", func(p *wire.UpdatePath) { p.Nodes[1].PathSecrets[0].Ciphertext[0] ^= 1 }},
	})
}

func TestOnlyCommitsArePublicAndOnlyApplicationDataIsPrivate(t *testing.T) {
	alice, bob := pair(t)
	_, commit, _ := alice.propose(t, Change{})
	bob.ignores(t, commit, ErrUnsupported)
	bob.rejects(t, alice.say("hi"), ErrUnsupported)
	public := alice.resign(t, commit, func(c *wire.Content) { c.Type = wire.ContentApplication })
	bob.ignores(t, public, ErrUnsupported)
	bob.rejects(t, public, ErrUnsupported)
	bob.ignores(t, must(alice.reveal().framers[0].sealPrivate(&decode[wire.Message](t, commit).Public.Content)), ErrUnsupported)
}

func TestInvalidWelcomesAreRefused(t *testing.T) {
	alice, _, _ := trio(t)
	dave := newClient(alice.Suite(), "dave")
	_, _, welcome := alice.propose(t, Change{}, dave)
	// Nodes 0, 2, 4 and 6 are the leaves. Alice has set 1 and the root, 3; 5 is blank.
	checkViolations(t, func(change func(*openedWelcome)) error {
		_, _, err := Join(dave.id, alice.rewelcome(t, welcome, dave, change), dave.kp, anybody)
		return err
	}, []violation[openedWelcome]{
		{"tree hash", func(w *openedWelcome) { w.info.Context.TreeHash = []byte{1} }},
		{"cipher suite", func(w *openedWelcome) { w.info.Context.Suite = 1 }},
		{"confirmation tag", func(w *openedWelcome) { w.info.ConfirmationTag[0] ^= 1 }},
		{"confirmation tag", func(w *openedWelcome) { w.info.Context.Epoch++ }},
		{"leaf node's signature", func(w *openedWelcome) { w.info.Context.GroupID = nil }},
		{"not signed by leaf 1", func(w *openedWelcome) { w.info.Signer = 1 }},
		{"not signed by leaf 4", func(w *openedWelcome) { w.info.Signer = 4 }},
		{"without the ratchet tree", func(w *openedWelcome) { w.info.Extensions = nil }},
		{"lacks a capability", func(w *openedWelcome) { w.info.Context.Extensions = wire.Extensions{{Type: 0xff00}} }},
		{"joiner secret", func(w *openedWelcome) { w.secrets.JoinerSecret = nil }},
		{"path secret of 0", func(w *openedWelcome) { w.secrets.PathSecret = []byte{} }},
		{"path secret does not match", func(w *openedWelcome) { w.secrets.PathSecret[0] ^= 1 }},
		{"leaf node's signature", func(w *openedWelcome) { w.nodes[2].Leaf.Credential = nil }},
		{"parent-hash valid", func(w *openedWelcome) { w.nodes[3].Parent.EncryptionKey[0] ^= 1 }},
		{"parent-hash valid", func(w *openedWelcome) { w.nodes[4], w.nodes[6] = w.nodes[6], w.nodes[4] }},
		{"parent-hash valid", func(w *openedWelcome) { w.nodes[5] = w.nodes[1] }},
		{"parent-hash valid", func(w *openedWelcome) { w.nodes[3].Parent.UnmergedLeaves = []uint32{2} }},
		{"out of order", func(w *openedWelcome) { w.nodes[3].Parent.UnmergedLeaves = []uint32{2, 2} }},
		{"no member below", func(w *openedWelcome) { w.nodes[1].Parent.UnmergedLeaves = []uint32{2} }},
		{"but not at node 1", func(w *openedWelcome) { w.nodes[3].Parent.UnmergedLeaves = []uint32{1} }},
		{"wrong type", func(w *openedWelcome) { w.nodes[5] = w.nodes[4] }},
		{"does not end with a node", func(w *openedWelcome) { w.nodes = append(w.nodes, wire.Node{}) }},
		{"more than 1024 members", func(w *openedWelcome) { w.nodes = append(make(wire.RatchetTree, 2*limit.Members), w.nodes[0]) }},
		{"no place", func(w *openedWelcome) { w.nodes = wire.RatchetTree{w.nodes[0]} }},
	})
}
