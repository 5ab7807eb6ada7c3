package e2ee

import (
	"bytes"
	"errors"
	"strconv"
	"testing"

	"github.com/airdress/airdress/e2ee/internal/ciphersuite"
	"github.com/airdress/airdress/e2ee/internal/codec"
	"github.com/airdress/airdress/e2ee/internal/limit"
	"github.com/airdress/airdress/e2ee/internal/schedule"
	"github.com/airdress/airdress/e2ee/internal/wire"
)

// Each test here is named for a fault that other MLS clients have shipped.

func TestSavedStateCannotDecryptMessagesAlreadyRead(t *testing.T) {
	alice, bob := pair(t)
	suite := alice.reveal().epoch.suite
	oldInit := bytes.Clone(alice.reveal().epoch.secrets.Init)
	staged, commit, _ := alice.propose(t, Change{})

	// The secrets from the root of the secret tree down to Alice's first two messages.
	fresh := codec.Encode(codec.Func(func(c *codec.Codec) {
		schedule.CodeSecretTree(c, suite, &staged.reveal().framer.ratchets)
	}))
	encryption := fresh[len(fresh)-1-suite.SecretSize() : len(fresh)-1]
	leaf := suite.ExpandWithLabel(encryption, "tree", []byte("left"), suite.SecretSize())
	first := suite.DeriveSecret(leaf, "application")
	second := suite.ExpandWithLabel(first, "secret", []byte{0, 0, 0, 0}, suite.SecretSize())
	firstKey, secondKey := suite.MessageKey(first, []byte{0, 0, 0, 0}), suite.MessageKey(second, []byte{0, 0, 0, 1})

	ok(t, alice.Apply(staged))
	bob.follow(t, commit)
	same(t, "an applied commit's blob", staged.Save(), nil)
	same(t, "the epoch blob holds the encryption secret", bytes.Contains(bob.SaveEpoch(), encryption), false)
	epoch := bob.SaveEpoch()
	messages := [][]byte{alice.say("first"), alice.say("second")}
	bob.hears(t, messages[1], "second")
	same(t, "the skipped key is kept", bytes.Contains(bob.SaveRatchets(), firstKey.Key), true)
	bob.hears(t, messages[0], "first")
	sameBytes(t, "epoch blob", bob.SaveEpoch(), epoch)

	for name, secret := range map[string][]byte{
		"init secret": oldInit, "encryption secret": encryption, "leaf secret": leaf,
		"first ratchet secret": first, "second ratchet secret": second, "first key": firstKey.Key, "second key": secondKey.Key,
		"signing key": alice.id.reveal().key.Seed(),
	} {
		if bytes.Contains(alice.saved(), secret) || bytes.Contains(bob.saved(), secret) {
			t.Errorf("the %s is still saved", name)
		}
	}
	for _, message := range messages {
		bob.restored().ignores(t, message, ErrConsumed)
	}
}

func TestSavedStateDropsReplacedPrivateKeys(t *testing.T) {
	alice, bob := pair(t)
	root := bytes.Clone(bob.reveal().epoch.keys[1])
	same(t, "the root's key is saved", bytes.Contains(bob.saved(), root), true)
	alice.commit(t, Change{}, []*client{bob})
	same(t, "the root's old key is saved", bytes.Contains(bob.saved(), root), false)
	bob.commit(t, Change{}, []*client{alice})
	same(t, "the key package's key is saved", bytes.Contains(bob.saved(), bob.kp.reveal().leafKey), false)
}

func TestCredentialsAreCheckedOnJoinAndOnLaterCommits(t *testing.T) {
	alice, bob := pair(t)
	carol := newClient(alice.Suite(), "carol")
	_, commit, welcome := alice.propose(t, Change{}, carol)
	carol.join(t, welcome)

	for name, c := range map[string]struct {
		run  func(CredentialCheck) error
		want []Member
	}{
		"Commit": {func(check CredentialCheck) error {
			_, _, _, err := alice.Commit(Change{Add: [][]byte{carol.kp.Public()}}, check)
			return err
		}, []Member{alice.Self(), carol.Self()}},
		"Stage": {func(check CredentialCheck) error {
			return errorOf(bob.Stage(commit, check))
		}, []Member{alice.Self(), carol.Self()}},
		"Join": {func(check CredentialCheck) error {
			_, _, err := Join(carol.id, welcome, carol.kp, check)
			return err
		}, carol.Members()},
	} {
		t.Run(name, func(t *testing.T) {
			var seen []Member
			ok(t, c.run(func(m Member) error {
				seen = append(seen, m)
				return nil
			}))
			same(t, "checked", seen, c.want)

			revoked := errors.New("revoked")
			err := c.run(func(m Member) error { return map[uint32]error{2: revoked}[m.Leaf] })
			refused(t, err, ErrCredential)
			refused(t, err, revoked)
			refused(t, c.run(nil), ErrCredential)
		})
	}
}

func TestAfterARestoreReplaysFailAndOutOfOrderMessagesPass(t *testing.T) {
	alice, bob := pair(t)
	oldSkipped, oldRead, oldUnread := alice.say("a"), alice.say("b"), alice.say("c")
	bob.hears(t, oldRead, "b")
	alice.commit(t, Change{}, []*client{bob})
	skipped, read := alice.say("d"), alice.say("e")
	bob.hears(t, read, "e")

	bob = bob.restored()
	bob.ignores(t, oldRead, ErrConsumed)
	bob.ignores(t, read, ErrConsumed)
	bob.hears(t, oldSkipped, "a")
	bob.hears(t, oldUnread, "c")
	bob.hears(t, skipped, "d")
	bob.hears(t, alice.restored().say("f"), "f")
}

func TestPendingCommitSurvivesACrashAndBringsNoUsedKeyBack(t *testing.T) {
	alice, bob := pair(t)
	staged, commit, _ := alice.propose(t, Change{})
	pending := staged.Save()
	meanwhile := bob.say("meanwhile")
	alice.hears(t, meanwhile, "meanwhile")
	sameBytes(t, "pending commit", staged.Save(), pending)

	alice = alice.restored()
	ok(t, alice.Apply(must(RestoreStagedCommit(pending))))
	alice.ignores(t, meanwhile, ErrConsumed)
	bob.follow(t, commit)
	agree(t, alice, bob)
}

func TestGenerationJumpsAndSkippedKeysAreBounded(t *testing.T) {
	alice, bob := pair(t)
	var messages [][]byte
	for i := range limit.GenerationJump + 2 {
		messages = append(messages, alice.say(strconv.Itoa(i)))
	}
	hear := func(i int) { bob.hears(t, messages[i], strconv.Itoa(i)) }
	bob.ignores(t, messages[limit.GenerationJump+1], ErrTooFarAhead)
	hear(limit.GenerationJump)
	hear(limit.GenerationJump - limit.SkippedKeys)
	bob.ignores(t, messages[limit.GenerationJump-limit.SkippedKeys-1], ErrConsumed)
	hear(limit.GenerationJump + 1)

	for _, generation := range []uint32{300_000, 1<<32 - 1} {
		bob.ignores(t, alice.withSenderData(t, messages[0], func(s *wire.SenderData) { s.Generation = generation }), ErrTooFarAhead)
	}
}

func TestUndecryptableMessageBurnsNoKey(t *testing.T) {
	alice, bob := pair(t)
	messages := [][]byte{alice.say("0"), alice.say("1"), alice.say("2"), alice.say("3")}
	// A ratchet that has not started, a skipped key, and a jump.
	for _, i := range []int{1, 0, 3} {
		damaged := bytes.Clone(messages[i])
		damaged[len(damaged)-1] ^= 1
		bob.ignores(t, damaged, ErrInvalid)
		bob.hears(t, messages[i], strconv.Itoa(i))
	}
}

func TestRemovedAndReaddedDeviceStartsAfresh(t *testing.T) {
	alice, bob := pair(t)
	old := alice.say("old")
	again := &client{id: bob.id, kp: must(NewKeyPackage(bob.Suite(), bob.id))}
	alice.commit(t, Change{Remove: []uint32{1}}, []*client{bob}, again)
	same(t, "leaf", again.Self(), bob.Self())
	same(t, "the old state is removed", bob.Removed(), true)
	again.ignores(t, old, ErrWrongEpoch)
	agree(t, alice, again)
}

func TestStagedRemovalCannotHitAReusedLeaf(t *testing.T) {
	alice, bob, _ := trio(t)
	stale, staleCommit, _ := alice.propose(t, Change{Remove: []uint32{2}})
	dave := newClient(alice.Suite(), "dave")
	bob.commit(t, Change{Remove: []uint32{2}}, []*client{alice}, dave)
	same(t, "leaf", dave.Self().Leaf, 2)
	refused(t, alice.Apply(stale), ErrWrongEpoch)
	dave.rejects(t, staleCommit, ErrWrongEpoch)
}

func TestLateMessageNamesItsSenderNotTheLeafsNextOwner(t *testing.T) {
	alice, bob := pair(t)
	late := bob.say("late")
	alice.commit(t, Change{Remove: []uint32{1}}, nil, newClient(alice.Suite(), "carol"))
	same(t, "sender", alice.restored().hears(t, late, "late").Sender, bob.Self())
}

func TestMemberCannotSendAsAnother(t *testing.T) {
	alice, bob, carol := trio(t)
	// Carol holds every secret of the epoch, and lacks only Alice's signing key.
	forger := carol.restored()
	forger.reveal().framers[0].self = 0
	bob.ignores(t, forger.say("forged"), ErrInvalid)
	bob.hears(t, alice.say("real"), "real")

	_, commit, _ := alice.propose(t, Change{})
	refusedFor(t, errorOf(bob.Stage(forger.resign(t, commit, func(*wire.Content) {}), anybody)), "signature")
	bob.ignores(t, carol.withSenderData(t, carol.say("x"), func(s *wire.SenderData) { s.Leaf = 3 }), ErrInvalid)
}

func TestMessageCannotBeFiledUnderAnotherGroup(t *testing.T) {
	alice, bob := pair(t)
	namesake, _ := pair(t)
	other := &client{Group: must(Create(alice.Suite(), alice.id, []byte("other")))}
	bob.ignores(t, other.say("hi"), ErrWrongGroup)
	bob.ignores(t, namesake.say("hi"), ErrInvalid)
	_, commit, _ := other.propose(t, Change{})
	bob.rejects(t, commit, ErrWrongGroup)
}

func TestPaddingMustBeZero(t *testing.T) {
	alice, bob := pair(t)
	padded := func(padding ...byte) []byte {
		f, keys := alice.reveal().framers[0], alice.restored().reveal().framers[0].ratchets
		private := decode[wire.Message](t, alice.say("hi")).Private
		var from wire.SenderData
		ok(t, f.suite.Open(f.senderDataKey(private), private.SenderDataAAD(), private.EncryptedSenderData, &from))
		ok(t, keys.Use(from.Leaf, from.Generation, func(key ciphersuite.MessageKey) error {
			content := wire.Content{Type: private.Type}
			key = guarded(key, from)
			err := f.suite.Open(key, private.ContentAAD(), private.Ciphertext, codec.Func(content.Private))
			private.Ciphertext = f.suite.Seal(key, private.ContentAAD(), append(codec.Encode(codec.Func(content.Private)), padding...))
			return err
		}))
		return codec.Encode(&wire.Message{Format: wire.FormatPrivate, Private: private})
	}
	bob.hears(t, padded(0, 0, 0), "hi")
	bob.ignores(t, padded(0, 1, 0), ErrMalformed)
}

func TestLostRatchetStateDoesNotRepeatANonce(t *testing.T) {
	alice, _ := pair(t)
	ciphertext := func() []byte { return decode[wire.Message](t, alice.restored().say("same")).Private.Ciphertext }
	same(t, "ciphertexts are equal", bytes.Equal(ciphertext(), ciphertext()), false)
}
