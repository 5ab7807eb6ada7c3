package e2ee

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"testing"

	"github.com/airdress/airdress/internal/testneed"
)

// tsSuites names the suites as ts-mls does. It has the hybrid at 0x0054, and is told to use our code point.
var tsSuites = map[Suite]string{
	SuiteX25519ChaCha: "MLS_128_DHKEMX25519_CHACHA20POLY1305_SHA256_Ed25519",
	SuiteHybrid:       "MLS_256_XWING_CHACHA20POLY1305_SHA512_Ed25519",
}

const tsName = "ts-mls"

type tsRequest struct {
	Op     string   `json:"op"`
	Data   []byte   `json:"data,omitempty"`
	Add    [][]byte `json:"add,omitempty"`
	Remove []uint32 `json:"remove,omitempty"`
}

type tsAnswer struct {
	Data, Welcome, Authenticator []byte
	Removed                      bool
}

// tsPeer is a member that ts-mls plays, in a process of its own.
type tsPeer struct {
	t        *testing.T
	requests *json.Encoder
	answers  *json.Decoder
}

func newTSPeer(t *testing.T, suite Suite) *tsPeer {
	node := exec.Command("node", testneed.NodeScript(t, "testdata/tsmls/peer.js"), tsSuites[suite], fmt.Sprint(uint16(suite)), tsName)
	node.Stderr = t.Output()
	input, output := must(node.StdinPipe()), must(node.StdoutPipe())
	ok(t, node.Start())
	t.Cleanup(func() {
		ok(t, input.Close())
		ok(t, node.Wait())
	})
	return &tsPeer{t, json.NewEncoder(input), json.NewDecoder(output)}
}

func (p *tsPeer) ask(request tsRequest) (answer tsAnswer) {
	p.t.Helper()
	ok(p.t, p.requests.Encode(request))
	ok(p.t, p.answers.Decode(&answer))
	return answer
}

func (p *tsPeer) do(op string, data []byte) tsAnswer {
	p.t.Helper()
	return p.ask(tsRequest{Op: op, Data: data})
}

// agrees checks that the peer and our members have the same secrets, and read each other's messages.
func (p *tsPeer) agrees(members ...*client) {
	t := p.t
	t.Helper()
	secrets, message := p.do("export", []byte("context")), p.do("protect", []byte("from there")).Data
	for _, c := range members {
		sameBytes(t, "exported secret", secrets.Data, c.Export("interop", []byte("context"), 48))
		sameBytes(t, "epoch authenticator", secrets.Authenticator, c.EpochAuthenticator())
		heard := c.hears(t, message, "from there")
		same(t, "sender", string(heard.Sender.Credential), tsName)
		same(t, "authenticated data", string(heard.AuthenticatedData), "header")
		same(t, "plaintext", string(p.do("process", must(c.Protect([]byte("from here"), []byte("header")))).Data), "from here")
	}
}

// commits has the peer remove leaves and add newcomers. The members are those who stay.
func (p *tsPeer) commits(remove []uint32, members []*client, newcomers ...*client) (commit []byte) {
	p.t.Helper()
	request := tsRequest{Op: "commit", Remove: remove}
	for _, n := range newcomers {
		request.Add = append(request.Add, n.kp.Public())
	}
	made := p.ask(request)
	for _, c := range members {
		c.follow(p.t, made.Data)
	}
	for _, n := range newcomers {
		same(p.t, "inviter", string(n.join(p.t, made.Welcome).Credential), tsName)
	}
	p.agrees(append(newcomers, members...)...)
	return made.Data
}

// follows is commits with the first of the members as the committer.
func (p *tsPeer) follows(remove []uint32, members []*client, newcomers ...*client) {
	p.t.Helper()
	staged, commit, welcome := members[0].propose(p.t, Change{Remove: remove, AuthenticatedData: []byte("header")}, newcomers...)
	ok(p.t, members[0].Apply(staged))
	same(p.t, "removed", p.do("process", commit).Removed, false)
	for _, c := range members[1:] {
		c.follow(p.t, commit)
	}
	for _, n := range newcomers {
		n.join(p.t, welcome)
	}
	p.agrees(append(newcomers, members...)...)
}

func TestAGroupIsSharedWithTSMLS(t *testing.T) {
	for suite := range tsSuites {
		for _, creator := range []string{"e2ee", tsName} {
			t.Run(fmt.Sprintf("suite %#04x created by %s", uint16(suite), creator), func(t *testing.T) {
				t.Parallel()
				peer := newTSPeer(t, suite)
				alice, bob, carol, dave := newClient(suite, "alice"), newClient(suite, "bob"), newClient(suite, "carol"), newClient(suite, "dave")
				peerLeaf := uint32(0)
				if creator == tsName {
					peer.do("create", []byte("group"))
					peer.commits(nil, nil, alice)
				} else {
					alice.Group, peerLeaf = must(Create(suite, alice.id, []byte("group"))), 1
					staged, _, welcome := alice.propose(t, Change{Add: [][]byte{peer.do("keyPackage", nil).Data}})
					ok(t, alice.Apply(staged))
					peer.do("join", welcome)
					peer.agrees(alice)
				}

				// Each side adds, updates its keys and removes.
				peer.commits(nil, []*client{alice}, bob, carol)
				peer.follows(nil, []*client{alice, bob, carol}, dave)
				peer.commits(nil, []*client{alice, bob, carol, dave})
				peer.follows(nil, []*client{dave, alice, bob, carol})
				bob.follow(t, peer.commits([]uint32{bob.Self().Leaf}, []*client{alice, carol, dave}))
				same(t, "bob is removed", bob.Removed(), true)
				peer.follows([]uint32{dave.Self().Leaf}, []*client{carol, alice})

				_, commit, _ := alice.propose(t, Change{Remove: []uint32{peerLeaf}})
				same(t, "the peer is removed", peer.do("process", commit).Removed, true)
			})
		}
	}
}
