package e2ee

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/airdress/airdress/e2ee/internal/limit"
	"github.com/airdress/airdress/internal/secret"
)

func TestEverySuiteAddsUpdatesAndRemoves(t *testing.T) {
	for _, suite := range suites {
		t.Run(fmt.Sprintf("%#04x", suite.ID), func(t *testing.T) {
			members := newGroup(t, Suite(suite.ID), 5)
			agree(t, members...)
			members[3].commit(t, Change{}, members)
			members[1].commit(t, Change{Remove: []uint32{3, 4}}, members)
			agree(t, members[0].restored(), members[1], members[2])
			same(t, "suite", members[0].Suite(), Suite(suite.ID))
			same(t, "epoch", members[0].Epoch(), 3)
			same(t, "group ID", string(members[2].ID()), "group")
		})
	}
}

func TestStagedCommitDescribesTheNextEpoch(t *testing.T) {
	alice, bob, carol := trio(t)
	dave := newClient(alice.Suite(), "dave")
	own, commit, welcome := alice.propose(t, Change{Remove: []uint32{2}, AuthenticatedData: []byte("why")}, dave)
	same(t, "refs", must(WelcomeRefs(welcome)), [][]byte{dave.kp.Ref()})
	dave.join(t, welcome)

	theirs, removal := must(bob.Stage(commit, anybody)), must(carol.Stage(commit, anybody))
	for i, original := range []*StagedCommit{own, theirs, removal} {
		for _, s := range []*StagedCommit{original, must(RestoreStagedCommit(original.Save()))} {
			same(t, "sender", s.Sender(), alice.Self())
			same(t, "added", s.Added(), []Member{dave.Self()})
			same(t, "removed", s.Removed(), []Member{carol.Self()})
			same(t, "members", s.Members(), dave.Members())
			same(t, "data", string(s.AuthenticatedData()), "why")
			same(t, "epoch", s.Epoch(), 2)
			same(t, "removes self", s.RemovesSelf(), i == 2)
			same(t, "shares the export", bytes.Equal(s.Export("bus", nil, 32), dave.Export("bus", nil, 32)), i != 2)
		}
	}
}

func TestCommitAndStageLeaveTheGroupUnchanged(t *testing.T) {
	alice, bob, carol := trio(t)
	before := [][]byte{alice.saved(), bob.saved()}
	_, commit, _ := alice.propose(t, Change{Remove: []uint32{2}}, newClient(alice.Suite(), "dave"))
	must(bob.Stage(commit, anybody))
	same(t, "state", [][]byte{alice.saved(), bob.saved()}, before)
	alice.rejects(t, commit, ErrOwnMessage)
	carol.commit(t, Change{}, []*client{alice, bob})
	agree(t, alice, bob, carol)
}

func TestApplyRefusesACommitStagedElsewhere(t *testing.T) {
	alice, bob := pair(t)
	staged, _, _ := alice.propose(t, Change{})
	namesake, _ := pair(t)
	refused(t, namesake.Apply(staged), ErrWrongEpoch)
	refused(t, bob.Apply(staged), ErrWrongEpoch)
	refused(t, must(Create(alice.Suite(), alice.id, []byte("other"))).Apply(staged), ErrWrongGroup)

	twin := alice.restored()
	ok(t, alice.Apply(staged))
	refused(t, alice.Apply(staged), ErrWrongEpoch)
	refused(t, twin.Apply(staged), ErrWrongEpoch)
}

func TestRemovedMemberKeepsNoKeys(t *testing.T) {
	alice, bob := pair(t)
	late := alice.say("late")
	alice.commit(t, Change{Remove: []uint32{1}}, []*client{bob})
	staged, commit, _ := alice.propose(t, Change{})
	for _, c := range []*client{bob, bob.restored()} {
		c.ignores(t, late, ErrRemoved)
		c.rejects(t, commit, ErrRemoved)
		refused(t, c.Apply(staged), ErrRemoved)
		_, err := c.Protect(nil, nil)
		refused(t, err, ErrRemoved)
		_, _, _, err = c.Commit(Change{}, anybody)
		refused(t, err, ErrRemoved)
		same(t, "secrets", [][]byte{c.Export("bus", nil, 32), c.EpochAuthenticator()}, [][]byte{nil, nil})
	}
}

func TestMessagesOutsideTheKeptEpochsAreRefused(t *testing.T) {
	alice, bob := pair(t)
	first, second := alice.say("first"), alice.say("second")
	alice.ignores(t, first, ErrOwnMessage)
	for range limit.PastEpochs {
		alice.commit(t, Change{}, []*client{bob})
	}
	same(t, "epoch", bob.hears(t, first, "first").Epoch, 1)

	carol := newClient(alice.Suite(), "carol")
	alice.commit(t, Change{}, []*client{bob}, carol)
	bob.ignores(t, second, ErrWrongEpoch)
	carol.ignores(t, second, ErrWrongEpoch)
	alice.commit(t, Change{}, nil)
	bob.ignores(t, alice.say("early"), ErrWrongEpoch)
}

func TestRestoreRefusesWhatDoesNotBelongTogether(t *testing.T) {
	alice, bob := pair(t)
	namesake, _ := pair(t)
	old := alice.restored()
	alice.commit(t, Change{}, []*client{bob})
	for _, other := range []*client{bob, namesake, old} {
		_, err := Restore(alice.id, alice.SaveEpoch(), other.SaveRatchets())
		refused(t, err, ErrMismatch)
	}
	for _, id := range []Identity{bob.id, namesake.id, {}} {
		_, err := Restore(id, alice.SaveEpoch(), alice.SaveRatchets())
		refused(t, err, ErrMismatch)
	}
	_, err := Restore(alice.id, alice.SaveRatchets(), alice.SaveEpoch())
	refused(t, err, ErrMalformed)
}

func TestJoinNeedsTheInvitedKeyPackageAndItsIdentity(t *testing.T) {
	alice, bob := pair(t)
	carol := newClient(alice.Suite(), "carol")
	_, _, welcome := alice.propose(t, Change{}, carol)
	_, _, err := Join(bob.id, welcome, carol.kp, anybody)
	refused(t, err, ErrMismatch)
	for _, kp := range []*KeyPackageSecrets{nil, must(NewKeyPackage(alice.Suite(), carol.id))} {
		_, _, err = Join(carol.id, welcome, kp, anybody)
		refused(t, err, ErrNotInvited)
	}
	carol.kp = must(RestoreKeyPackage(carol.kp.Save()))
	same(t, "inviter", carol.join(t, welcome), alice.Self())
}

func TestReturnedValuesAreCopies(t *testing.T) {
	alice, bob := pair(t)
	before := bob.SaveEpoch()
	for _, m := range append(bob.Members(), bob.Self(), bob.hears(t, alice.say("hi"), "hi").Sender) {
		clear(m.Credential)
		clear(m.SignatureKey)
	}
	clear(bob.ID())
	clear(bob.EpochAuthenticator())
	sameBytes(t, "epoch", bob.SaveEpoch(), before)
	agree(t, alice, bob)
}

func TestArgumentsOutOfRangeAreRefused(t *testing.T) {
	alice, _ := pair(t)
	_, err := alice.Protect(make([]byte, limit.PayloadBytes), []byte{0})
	refused(t, err, ErrLimit)
	alice.ignores(t, make([]byte, limit.MessageBytes+1), ErrLimit)
	_, err = NewKeyPackage(alice.Suite(), NewIdentity(make([]byte, limit.LeafBytes), secret.New()))
	refused(t, err, ErrLimit)
	_, err = Create(2, alice.id, nil)
	refused(t, err, ErrUnsupported)
	_, err = Create(SuiteHybrid, NewIdentity(nil, secret.Key{}), nil)
	refused(t, err, ErrMismatch)
	same(t, "exports", [][]byte{alice.Export("", nil, -1), alice.Export("", nil, 1<<16+32)}, [][]byte{nil, nil})
}
