package contacts

import (
	"testing"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// shutOut checks that the operator refuses all that a changed client could try with an agent's key.
func shutOut(t *testing.T, a *Agent, why fault.Code) {
	t.Helper()
	p, ctx := a.Probe(), a.Site.Ctx()
	p.Start()
	for _, err := range []error{
		Failure(member.Call(ctx, p.Member, contact.OpCollect, nil)), Failure(member.Call(ctx, p.Member, contact.OpPost, contact.Post{})),
		Failure(member.Call(ctx, p.Member, contact.OpPublish, nil)), Failure(member.Call(ctx, p.Member, contact.OpInvite, contact.Invite{})),
		Failure(member.Call(ctx, p.Member, contact.OpHangUp, contact.HangUp{Device: p.ID()})),
	} {
		Refused(t, err, why)
	}
	p.Close()
	a.Start()
}

func TestASuspendedDeviceExchangesNoLettersUntilItIsResumed(t *testing.T) {
	_, ghost, pool := twoContacts(t)
	a, conversation := ghost.Site, ghost.Card(pool).Conversation
	Must(a.Phone.Suspend(a.Ctx(), "ghost"))(t)
	Refused(t, Failure(ghost.Send(conversation, "let me out")), fault.Suspended)
	Refused(t, Failure(Call(ghost.Session, ipc.ContactsProfile, Args{"field": "motto", "value": "let me out"})), fault.Suspended)
	pool.Tell(ghost, "meanwhile")
	Eventually(t, "the letter to wait", func() bool { return a.Rows("letters") > 0 })
	shutOut(t, ghost, fault.Suspended)

	Must(a.Phone.Resume(a.Ctx(), "ghost"))(t)
	ghost.Hears(pool, "meanwhile")
	ghost.Tell(pool, "back")
	pool.Hears(ghost, "meanwhile", "back")
}

func TestAnExpiredDeviceExchangesNoLettersUntilItIsRenewed(t *testing.T) {
	_, ghost, pool := twoContacts(t)
	a, b, conversation := ghost.Site, pool.Site, ghost.Card(pool).Conversation
	ghost.Stop()
	pool.Tell(ghost, "meanwhile")
	Eventually(t, "the letter to wait", func() bool { return a.Rows("letters") > 0 })
	a.Advance(protocol.ApprovalTerm + time.Hour)
	b.Advance(protocol.ApprovalTerm + time.Hour)
	shutOut(t, ghost, fault.Expired)
	Refused(t, Failure(ghost.Send(conversation, "let me out")), fault.Expired)

	a.Approve(ghost.Ask())
	b.Approve(pool.Ask())
	ghost.Hears(pool, "meanwhile")
	ghost.Tell(pool, "back")
	pool.Hears(ghost, "meanwhile", "back")
}

func TestTheLastMessagesAreShownThoughTheEndComesWithThem(t *testing.T) {
	_, ghost, pool := twoContacts(t)
	pool.Stop()
	ghost.Tell(pool, "last", "words")
	Must(Call(ghost.Session, ipc.ContactsRemove, Args{"who": "pool"}))(t)
	db := pool.Site.OpenStore()
	defer db.Close()
	key := Must(db.Airdress(pool.Site.Root.Airdress()))(t).Key
	Eventually(t, "the news to cross", func() bool { return Must(db.Lines(key, protocol.ID(pool.DID)))(t)[0].Ended != "" })
	pool.Start()
	Equal(t, pool.Await(ghost, contact.Ended).Conversation != protocol.LogID{}, true)
	pool.Hears(ghost, "last", "words")
}
