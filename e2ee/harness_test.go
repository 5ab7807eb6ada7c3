package e2ee

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/airdress/airdress/internal/secret"
)

// tester is what testing.T, testing.B, testing.F and rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// must is for steps that a test relies on but is not about.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func ok(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

func refused(t tester, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func same[T any](t tester, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func sameBytes(t tester, what string, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Fatalf("%s: got %.64x, want %.64x", what, got, want)
	}
}

func anybody(Member) error { return nil }

// client is an identity and, once it has joined, its view of a group.
type client struct {
	*Group
	id Identity
	kp *KeyPackageSecrets
}

func newClient(suite Suite, name string) *client {
	id := NewIdentity([]byte(name), secret.New())
	return &client{id: id, kp: must(NewKeyPackage(suite, id))}
}

// newGroup returns the members of a group at epoch 1, in order of leaf.
func newGroup(t tester, suite Suite, size int) []*client {
	t.Helper()
	var clients []*client
	for i := range size {
		clients = append(clients, newClient(suite, fmt.Sprint("member ", i)))
	}
	clients[0].Group = must(Create(suite, clients[0].id, []byte("group")))
	clients[0].commit(t, Change{}, nil, clients[1:]...)
	return clients
}

func pair(t tester) (alice, bob *client) {
	t.Helper()
	clients := newGroup(t, SuiteX25519ChaCha, 2)
	return clients[0], clients[1]
}

func trio(t tester) (alice, bob, carol *client) {
	t.Helper()
	clients := newGroup(t, SuiteX25519ChaCha, 3)
	return clients[0], clients[1], clients[2]
}

// propose builds a commit that also adds the newcomers, and applies nothing.
func (c *client) propose(t tester, change Change, newcomers ...*client) (staged *StagedCommit, commit, welcome []byte) {
	t.Helper()
	for _, n := range newcomers {
		change.Add = append(change.Add, n.kp.Public())
	}
	staged, commit, welcome, err := c.Commit(change, anybody)
	ok(t, err)
	return staged, commit, welcome
}

// commit takes c, the other members and the newcomers to the next epoch.
func (c *client) commit(t tester, change Change, members []*client, newcomers ...*client) {
	t.Helper()
	staged, commit, welcome := c.propose(t, change, newcomers...)
	ok(t, c.Apply(staged))
	for _, m := range members {
		if m != c {
			m.follow(t, commit)
		}
	}
	for _, n := range newcomers {
		same(t, "inviter", n.join(t, welcome), c.Self())
	}
}

func (c *client) follow(t tester, commit []byte) {
	t.Helper()
	staged, err := c.Stage(commit, anybody)
	ok(t, err)
	ok(t, c.Apply(staged))
}

func (c *client) join(t tester, welcome []byte) (inviter Member) {
	t.Helper()
	var err error
	c.Group, inviter, err = Join(c.id, welcome, c.kp, anybody)
	ok(t, err)
	return inviter
}

// restored returns what c would be after a restart.
func (c *client) restored() *client {
	return &client{must(Restore(c.id, c.SaveEpoch(), c.SaveRatchets())), c.id, c.kp}
}

func (c *client) saved() []byte { return slices.Concat(c.SaveEpoch(), c.SaveRatchets()) }

func (c *client) say(text string) []byte { return must(c.Protect([]byte(text), nil)) }

func (c *client) hears(t tester, message []byte, text string) Message {
	t.Helper()
	got, err := c.Unprotect(message)
	ok(t, err)
	same(t, "plaintext", string(got.Plaintext), text)
	return got
}

// ignores checks that a message is refused and changes nothing.
func (c *client) ignores(t tester, message []byte, want error) {
	t.Helper()
	before := c.saved()
	_, err := c.Unprotect(message)
	refused(t, err, want)
	sameBytes(t, "state after a refused message", c.saved(), before)
}

// rejects checks that a commit is refused and changes nothing.
func (c *client) rejects(t tester, commit []byte, want error) {
	t.Helper()
	before := c.saved()
	_, err := c.Stage(commit, anybody)
	refused(t, err, want)
	sameBytes(t, "state after a refused commit", c.saved(), before)
}

// agree checks that the clients are in one epoch, and that each can reach the others.
func agree(t tester, clients ...*client) {
	t.Helper()
	for _, c := range clients {
		same(t, "members", c.Members(), clients[0].Members())
		sameBytes(t, "epoch authenticator", c.EpochAuthenticator(), clients[0].EpochAuthenticator())
		message := c.say("hello")
		for _, other := range clients {
			if other != c {
				same(t, "sender", other.hears(t, message, "hello").Sender, c.Self())
			}
		}
	}
}
