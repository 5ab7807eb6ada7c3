package contacts

import (
	"bytes"
	"crypto/ed25519"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/e2ee"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/secret"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
	"github.com/airdress/airdress/operator/store"
)

func newKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(secret.New().Reveal()) }

// forgedListing is what an operator could serve for one of its handles, with a key of its own.
func forgedListing(s *Site, handle contact.Handle) []byte {
	key := newKey()
	return Must((&contact.Listing{
		DID: contact.DIDOf(key.Public().(ed25519.PublicKey)), RelayURL: s.PublicURL, Profile: contact.SignProfile(key, handle, contact.Persona{}, protocol.At(s.Now())),
	}).Encode())(s.T)
}

// deliver hands a site's operator a delivery, as anyone may.
func deliver(s *Site, d contact.Delivery) (int, contact.Receipt) {
	response := Must(http.Post(s.Relay.URL+contact.DeliveryPath, "application/cbor", bytes.NewReader(protocol.Encode(d))))(s.T) //nolint:bodyclose // it is, below
	defer response.Body.Close()
	receipt, _ := protocol.Decode[contact.Receipt](Must(io.ReadAll(response.Body))(s.T))
	return response.StatusCode, receipt
}

// knockOf returns a knock by a key that was made for it, and that claims a handle.
func knockOf(from *Site, claims contact.Handle, to *Agent) contact.Delivery {
	return invitedKnockOf(from, claims, to, protocol.Hash{})
}

func invitedKnockOf(from *Site, claims contact.Handle, to *Agent, invite protocol.Hash) contact.Delivery {
	key, now := newKey(), protocol.At(to.Site.Now())
	knock := contact.Knock{Line: protocol.NewID(now), To: to.DID, At: now, Invite: invite, Relay: from.PublicURL, Profile: contact.SignProfile(key, claims, contact.Persona{}, now)}
	return contact.Delivery{Line: knock.Line, To: to.DID, Pass: secret.New(), Letters: []contact.Letter{{Seq: 1, Body: knock.Sign(key)}}}
}

func TestALetterThatAnOperatorChangesDropsOrRenumbersEndsTheConversation(t *testing.T) {
	_, a, b := twoSites(t)
	ghost, pool := a.Agent("ghost"), b.Agent("pool")
	for _, c := range []struct {
		why    string
		meddle func(*contact.Delivery)
	}{
		{"did not verify", func(d *contact.Delivery) { d.Letters[0].Body[len(d.Letters[0].Body)-1] ^= 1 }},
		{"was lost", func(d *contact.Delivery) { d.Letters = d.Letters[1:] }},
		{"did not verify", func(d *contact.Delivery) { d.Letters[0].Body, d.Letters[1].Body = d.Letters[1].Body, d.Letters[0].Body }},
	} {
		ghost.Befriend(pool)
		Eventually(t, "quiet", func() bool { return a.Rows("letters") == 0 })
		b.Intercept(onDelivery(func(d *contact.Delivery) bool {
			both := len(d.Letters) == 2
			if both {
				c.meddle(d)
			}
			return both
		}))
		ghost.Tell(pool, "do not", "deploy")
		card := pool.Await(ghost, contact.Ended)
		says(t, card.Why, c.why)
		says(t, pool.Alerts(), c.why)
		Equal(t, card.Conversation, protocol.LogID{}) // nothing was ever shown
		b.Intercept(nil)
		ghost.Await(pool, contact.Ended)
	}
}

func TestAWelcomeFromAnotherKeyIsRefused(t *testing.T) {
	_, a, b := twoSites(t)
	ghost, pool := a.Agent("ghost"), b.Agent("pool")
	// The operator answers the knock itself, with a group of its own.
	var knocked atomic.Pointer[contact.Delivery]
	b.Intercept(onDelivery(func(d *contact.Delivery) bool { return !knocked.CompareAndSwap(nil, d) }))
	ghost.Knock(string(pool.Handle))
	pool.Asked(ghost.DID, contact.ToAccept)
	d := knocked.Load()
	knock := Must(contact.OpenKnock(d.Letters[0].Body, d.Line, pool.DID, protocol.At(b.Now())))(t)
	g := Must(e2ee.Create(e2ee.SuiteHybrid, e2ee.NewIdentity([]byte(pool.DID.String()), secret.New()), protocol.Statement("contact group", d.Line[:])))(t)
	_, _, welcome, err := g.Commit(e2ee.Change{Add: [][]byte{knock.KeyPackage}}, AnyLeaf)
	Check(t, err)
	deliver(a, contact.Delivery{Line: d.Line, To: ghost.DID, Pass: d.Pass, Letters: []contact.Letter{{Seq: 1, Body: welcome}}})
	says(t, ghost.Await(pool, contact.Ended).Why, "did not verify")
}

func TestAnOperatorCannotConsentForAPhone(t *testing.T) {
	_, a, b := twoSites(t)
	ghost, pool := a.Agent("ghost"), b.Agent("pool")
	ghost.Knock(string(pool.Handle))
	code, db := pool.Asked(ghost.DID, contact.ToAccept).Code, b.OpenStore()
	defer db.Close()
	key := Must(db.Airdress(b.Root.Airdress()))(t).Key
	Check(t, db.Update(func(q store.Queries) error {
		Check(t, q.SetAnswer(key, protocol.Answer{Code: code, Allow: true, Phone: b.Phone.ID(), Roster: b.Phone.Roster().Head(), Signature: make([]byte, 64)}))
		return q.SetRequestState(key, code, protocol.Approved)
	}))
	pool.Await(ghost, "")
	says(t, pool.Alerts(), "no phone in good standing signed")
	ghost.Await(pool, contact.Ended)
}

func TestStrangersCostTheOwnerABoundedNumberOfRequests(t *testing.T) {
	_, a, b := twoSites(t)
	ghost, pool, hidden := a.Agent("ghost"), b.Agent("pool"), b.Unlisted("hidden")
	_, receipt := deliver(b, knockOf(a, "", hidden))
	Equal(t, receipt.Ended, contact.Closed)

	// One that claims another's handle is dropped unseen.
	impostor := knockOf(a, ghost.Handle, pool)
	deliver(b, impostor)
	Eventually(t, "the impostor to be turned away", func() bool {
		_, receipt := deliver(b, impostor)
		return receipt.Ended == contact.Closed
	})
	b.AwaitRequests(0)

	var last contact.Delivery
	for range contact.MaxKnocks {
		last = knockOf(a, "", pool)
		last.Letters = append(last.Letters, contact.Letter{Seq: 2, Body: []byte("more than a knock")})
		_, receipt := deliver(b, last)
		Equal(t, receipt, contact.Receipt{Stored: 1})
	}
	busy, _ := deliver(b, knockOf(a, "", pool))
	Equal(t, busy, http.StatusTooManyRequests)
	last.Pass = secret.New()
	_, receipt = deliver(b, last)
	Equal(t, receipt, contact.Receipt{Ended: contact.Closed})
	b.AwaitRequests(contact.MaxKnocks)

	// An invite gets past them, and after a week they are gone.
	ghost.Knock(Must(Call(pool.Session, ipc.ContactsInvite, nil))(t).Link)
	b.Approve(pool.Asked(ghost.DID, contact.ToAccept).Code)
	pool.Await(ghost, contact.Active)
	b.Advance(contact.LineMemory + time.Hour)
	b.StopOperator()
	b.StartOperator()
	Eventually(t, "the sweep", func() bool {
		return b.Rows("lines") == 1 && len(Must(Call(pool.Session, ipc.ContactsList, nil))(t).Contacts) == 1
	})
}
