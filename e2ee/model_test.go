package e2ee

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/airdress/airdress/e2ee/internal/limit"
)

// TestMain fixes rapid's seed and effort. Flags on the command line override both.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "9420", "rapid.checks": "25", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// model predicts who is at which leaf, and who can read which message.
type model struct {
	leaves map[uint32]*client
	mail   []*letter
	names  int
}

// letter is one message on its way to one member.
type letter struct {
	to      *client
	message []byte
	want    Message
	read    bool
}

func TestModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{leaves: map[uint32]*client{}}
		for _, c := range newGroup(t, SuiteX25519AES128, rapid.IntRange(1, 6).Draw(t, "size")) {
			m.leaves[c.Self().Leaf] = c
		}
		t.Repeat(map[string]func(*rapid.T){
			"commit": m.commit, "send": m.send, "deliver": m.deliver, "restart": m.restart, "": m.check,
		})
		agree(t, m.members()...)
	})
}

func (m *model) members() []*client {
	var members []*client
	for _, leaf := range slices.Sorted(maps.Keys(m.leaves)) {
		members = append(members, m.leaves[leaf])
	}
	return members
}

func (m *model) pick(t *rapid.T) *client {
	return m.members()[rapid.IntRange(0, len(m.leaves)-1).Draw(t, "member")]
}

func (m *model) commit(t *rapid.T) {
	committer, before := m.pick(t), m.members()
	var change Change
	var newcomers []*client
	for _, c := range before {
		if c == committer {
			continue
		}
		switch rapid.SampledFrom([]string{"stay", "stay", "stay", "stay", "leave", "rejoin"}).Draw(t, "fate") {
		case "stay":
			continue
		case "rejoin":
			newcomers = append(newcomers, &client{id: c.id, kp: must(NewKeyPackage(c.Suite(), c.id))})
		}
		change.Remove = append(change.Remove, c.Self().Leaf)
		delete(m.leaves, c.Self().Leaf)
	}
	for range rapid.IntRange(0, min(3, 12-len(before))).Draw(t, "adds") {
		m.names++
		newcomers = append(newcomers, newClient(committer.Suite(), fmt.Sprint("newcomer ", m.names)))
	}
	var free uint32
	for _, n := range newcomers {
		for m.leaves[free] != nil {
			free++
		}
		m.leaves[free] = n
	}
	committer.commit(t, change, before, newcomers...)
	for _, c := range before {
		same(t, "removed", c.Removed(), slices.Contains(change.Remove, c.Self().Leaf))
	}
}

func (m *model) send(t *rapid.T) {
	from := m.pick(t)
	for range rapid.IntRange(1, 3).Draw(t, "messages") {
		want := Message{from.Self(), from.Epoch(), fmt.Append(nil, "text ", len(m.mail)), []byte("header")}
		message := must(from.Protect(want.Plaintext, want.AuthenticatedData))
		for _, to := range m.members() {
			if to != from {
				m.mail = append(m.mail, &letter{to: to, message: message, want: want})
			}
		}
	}
}

func (m *model) deliver(t *rapid.T) {
	if len(m.mail) == 0 {
		t.Skip("no mail")
	}
	for _, age := range rapid.SliceOfN(rapid.IntRange(1, len(m.mail)), 1, 8).Draw(t, "letters") {
		switch l := m.mail[len(m.mail)-age]; {
		case l.to.Removed():
			l.to.ignores(t, l.message, ErrRemoved)
		case l.to.Epoch()-l.want.Epoch > limit.PastEpochs:
			l.to.ignores(t, l.message, ErrWrongEpoch)
		case l.read:
			l.to.ignores(t, l.message, ErrConsumed)
		default:
			same(t, "message", l.to.hears(t, l.message, string(l.want.Plaintext)), l.want)
			l.read = true
		}
	}
}

func (m *model) restart(t *rapid.T) {
	c := m.pick(t)
	before := c.saved()
	c.Group = c.restored().Group
	sameBytes(t, "restored state", c.saved(), before)
}

func (m *model) check(t *rapid.T) {
	var want []Member
	for leaf, c := range m.leaves {
		same(t, "leaf", c.Self().Leaf, leaf)
	}
	members := m.members()
	for _, c := range members {
		want = append(want, c.Self())
	}
	for _, c := range members {
		same(t, "members", c.Members(), want)
		sameBytes(t, "export", c.Export("model", nil, 32), members[0].Export("model", nil, 32))
	}
}
