package e2ee

import (
	"bytes"
	"slices"
	"testing"
)

// entrance is a way for untrusted bytes to come in, with a sample that it accepts.
type entrance struct {
	name   string
	valid  []byte
	accept func([]byte) error
	saved  bool // the bytes end in a checksum
}

// entrances lead into a group with a past epoch and a skipped key.
// Those for saved state go on to use what they restore.
func entrances(t tester, suite Suite) []entrance {
	t.Helper()
	members := newGroup(t, suite, 3)
	alice, bob, dave := members[0], members[1], newClient(suite, "dave")
	members[2].commit(t, Change{}, members)
	message := must(alice.Protect([]byte("skipped"), []byte("header")))
	bob.hears(t, alice.say("read"), "read")
	_, commit, welcome := alice.propose(t, Change{Remove: []uint32{2}, AuthenticatedData: []byte("header")}, dave)
	epoch, ratchets := bob.SaveEpoch(), bob.SaveRatchets()

	join := func(welcome []byte, kp *KeyPackageSecrets) error {
		_, _, err := Join(dave.id, welcome, kp, anybody)
		return err
	}
	use := func(g *Group, err error) error {
		if err == nil {
			_, _ = g.Unprotect(message)
			_, _ = g.Protect(nil, nil)
			_, _ = g.Stage(commit, anybody)
			_, _, _, _ = g.Commit(Change{Add: [][]byte{dave.kp.Public()}}, anybody)
		}
		return err
	}
	return []entrance{
		{"message", message, func(b []byte) error { return errorOf(bob.restored().Unprotect(b)) }, false},
		{"commit", commit, func(b []byte) error { return errorOf(bob.Stage(b, anybody)) }, false},
		{"welcome", welcome, func(b []byte) error { return join(b, dave.kp) }, false},
		{"key package", dave.kp.Public(), func(b []byte) error { return errorOf(InspectKeyPackage(suite, b)) }, false},
		{"saved epoch", epoch, func(b []byte) error { return use(Restore(bob.id, b, ratchets)) }, true},
		{"saved ratchets", ratchets, func(b []byte) error { return use(Restore(bob.id, epoch, b)) }, true},
		{"saved key package", dave.kp.Save(), func(b []byte) error {
			kp, err := RestoreKeyPackage(b)
			if err == nil {
				_ = join(welcome, kp)
			}
			return err
		}, true},
		{"saved commit", must(bob.Stage(commit, anybody)).Save(), func(b []byte) error {
			staged, err := RestoreStagedCommit(b)
			if err != nil {
				return err
			}
			g := bob.restored().Group
			return use(g, g.Apply(staged))
		}, true},
	}
}

func TestOneBadByteIsRefusedAndNeverPanics(t *testing.T) {
	for suite, stride := range map[Suite]int{SuiteX25519AES128: 1, SuiteHybrid: 37} {
		for _, e := range entrances(t, suite) {
			ok(t, e.accept(e.valid))
			for i := 0; i < len(e.valid); i += stride {
				flipped := bytes.Clone(e.valid)
				flipped[i] ^= 1 << (i % 8)
				for how, input := range map[string][]byte{
					"flipped": flipped, "cut": e.valid[:i], "inserted": slices.Insert(bytes.Clone(e.valid), i+1, 0),
				} {
					if e.accept(input) == nil {
						t.Errorf("suite %#04x accepts a %s with byte %d %s", suite, e.name, i, how)
					}
				}
			}
		}
	}
}
