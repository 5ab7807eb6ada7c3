package contacts

import (
	"testing"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestAskingAgainEscapesNoComparisonOfDigits(t *testing.T) {
	_, a, b := twoSites(t)
	ghost, pool := a.Agent("ghost"), b.Agent("pool")
	a.Approve(Must(Call(ghost.Session, ipc.ContactsAdd, Args{"who": pool.Handle, "require_sas": true}))(t).Code)
	b.Approve(pool.Asked(ghost.DID, contact.ToAccept).Code)
	ghost.Asked(pool.DID, contact.ToCompare)

	// Someone in between sees that the digits will differ, and starts over without them.
	Must(Call(pool.Session, ipc.ContactsRemove, Args{"who": "ghost"}))(t)
	ghost.Await(pool, contact.Ended)
	pool.Knock(string(ghost.Handle))
	a.Approve(ghost.Asked(pool.DID, contact.ToAccept).Code)
	Eventually(t, "the line to open", func() bool { return ghost.Card(pool).Digits != "" })
	Refused(t, Failure(ghost.Send(ghost.Await(pool, contact.Comparing).Conversation, "too early")), fault.PendingAdd)
	a.Approve(ghost.Asked(pool.DID, contact.ToCompare).Code)
	b.Approve(pool.Asked(ghost.DID, contact.ToCompare).Code)
	pool.Await(ghost, contact.Active)

	// Once they have matched, the pin is good for later lines.
	Must(a.Phone.Disconnect(a.Ctx(), "ghost", "pool"))(t)
	ghost.Await(pool, contact.Ended)
	pool.Await(ghost, contact.Ended)
	ghost.Befriend(pool)
}

func TestABackdatedKnockRevivesNoInvite(t *testing.T) {
	_, a, b := twoSites(t)
	ghost, pool := a.Unlisted("ghost"), b.Agent("pool")
	link := Must(Call(pool.Session, ipc.ContactsInvite, Args{"ttl_seconds": 3600}))(t).Link
	b.Advance(48 * time.Hour)
	ghost.Knock(link) // by its clock, the link still works
	Equal(t, pool.Asked(ghost.DID, contact.ToAccept).Contact.Peer.Verified, contact.Unverified)
}

func TestAChangedKeyIsFoundUnaskedAndWarnedOfIfTheOldOneAsksAgain(t *testing.T) {
	w, ghost, pool := twoContacts(t)
	w.DNS.SetTXT("_wire.a.test", ghost.Handle.Record(contact.DID(protocol.NewID(1))))
	// Nobody lists or looks up anything.
	pool.Stop()
	pool.Site.Advance(contact.HandleRecheck)
	ghost.Site.Advance(contact.HandleRecheck)
	pool.Start()
	pool.Asked(ghost.DID, contact.ToResume)
	Must(Call(ghost.Session, ipc.ContactsRemove, Args{"who": "pool"}))(t)
	pool.Await(ghost, contact.Ended)
	ghost.Knock(string(pool.Handle))
	says(t, pool.Asked(ghost.DID, contact.ToAccept).Asks, "names another key")
}
