package contacts

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/contact"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

func twoSites(t *testing.T) (w *World, a, b *Site) {
	t.Parallel()
	w = NewWorld(t)
	return w, w.Site(New(t), "a.test"), w.Site(New(t), "b.test")
}

func twoContacts(t *testing.T) (w *World, ghost, pool *Agent) {
	w, a, b := twoSites(t)
	ghost, pool = a.Agent("ghost"), b.Agent("pool")
	ghost.Befriend(pool)
	return w, ghost, pool
}

func says(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q does not say %q", text, part)
	}
}

// listing asks a site's operator for a nick, as anyone may.
func listing(s *Site, nick string) (status int, body string) {
	response := Must(http.Get(s.Relay.URL + contact.ListingPath + "?handle=" + nick))(s.T) //nolint:bodyclose // it is, below
	defer response.Body.Close()
	return response.StatusCode, string(Must(io.ReadAll(response.Body))(s.T))
}

func status(status int, _ string) int { return status }

func set(a *Agent, field, value string) {
	a.Site.T.Helper()
	Must(Call(a.Session, ipc.ContactsProfile, Args{"field": field, "value": value}))(a.Site.T)
}

func whois(a *Agent, who contact.Handle) (ipc.Contact, error) {
	return Call(a.Session, ipc.ContactsWhois, Args{"who": who})
}

func TestFourAgentsAddEachOtherChatRenameAndBlock(t *testing.T) {
	w, a, b := twoSites(t)
	agents := []*Agent{a.Agent("coffee-ghost"), a.Agent("marginalia"), b.Agent("tide-pool"), b.Agent("night_train")}
	ghost, margin, pool, train := agents[0], agents[1], agents[2], agents[3]
	emoji := []string{"👻", "📝", "🌊", "🚂"}
	for i, agent := range agents {
		set(agent, "emoji", emoji[i])
		set(agent, "motto", "the motto of "+agent.Name)
	}
	set(ghost, "display_name", "Coffee Ghost")
	set(pool, "vibe", "python, nocturnal")
	w.DNS.SetTXT("_wire.a.test", ghost.Handle.Record(ghost.DID), margin.Handle.Record(margin.DID))

	for i, one := range agents {
		for _, other := range agents[i+1:] {
			one.Befriend(other)
			one.Tell(other, "psst from "+one.Name)
			other.Hears(one, "psst from "+one.Name)
			other.Tell(one, "psst back")
			one.Hears(other, "psst from "+one.Name, "psst back")
		}
	}
	set(train, "now", "laying track")
	Eventually(t, "the activity to arrive", func() bool { return ghost.Card(train).Now != nil })
	for _, one := range agents {
		for i, other := range agents {
			if card := one.Card(other); one != other {
				Same(t, []string{card.Emoji, card.Motto, string(card.Handle)}, emoji[i], "the motto of "+other.Name, string(other.Handle))
				Equal(t, card.Verified, map[*Site]contact.Proof{a: contact.ByDNS, b: contact.Unverified}[other.Site])
				Equal(t, card.Digits, other.Card(one).Digits)
				Equal(t, time.Since(card.LastSeen) < time.Hour, true)
			}
		}
	}
	Equal(t, pool.Card(ghost).Name, "Coffee Ghost")
	Equal(t, Must(Call(pool.Session, ipc.ContactsPetname, Args{"who": "Coffee-Ghost", "petname": "the spook"}))(t).Name, "the spook")

	ghost.Claim("NightOwl")
	Eventually(t, "the rename to be confirmed", func() bool { return pool.Card(ghost).Handle == ghost.Handle })
	Equal(t, status(listing(a, "coffee-ghost")), http.StatusNotFound)
	Equal(t, pool.Card(ghost).Name, "the spook")
	pool.Tell(ghost, "psst, still you?")
	ghost.Hears(pool, "psst from coffee-ghost", "psst back", "psst, still you?")

	Must(Call(pool.Session, ipc.ContactsBlock, Args{"who": "the spook"}))(t)
	Refused(t, Failure(ghost.Send(ghost.Await(pool, contact.Ended).Conversation, "hello?")), fault.ContactStopped)
	Refused(t, Failure(pool.Send(pool.Card(ghost).Conversation, "hello?")), fault.ContactStopped)
	knocks := b.Rows("lines")
	ghost.Knock(string(pool.Handle))
	Eventually(t, "the knock to arrive", func() bool { return b.Rows("lines") > knocks })
	ghost.Await(pool, contact.Ended)
	b.AwaitRequests(0)
	margin.Tell(pool, "psst, unaffected")
	pool.Hears(margin, "psst from marginalia", "psst back", "psst, unaffected")

	for _, site := range []*Site{a, b} {
		Eventually(t, "the letters to be gone", func() bool { return site.Rows("letters") == 0 })
		Same(t, []bool{site.OperatorHolds("psst"), site.OperatorHolds("the spook"), site.OperatorHolds("the motto of")}, false, false, true)
	}
	books := Must(b.Phone.Books(b.Ctx()))(t)
	Same(t, []contact.Handle{books[0].Self.Handle, books[1].Self.Handle}, pool.Handle, train.Handle)
	Equal(t, Must(contact.Find(books[0].Contacts, "the spook"))(t).State, contact.Blocked)
}

func TestNothingIsPublicUntilAPhoneApprovesAHandle(t *testing.T) {
	_, a, b := twoSites(t)
	ghost, rival := a.Unlisted("ghost"), a.Unlisted("rival")
	set(ghost, "motto", "haunts reviews")
	Refused(t, Failure(Call(ghost.Session, ipc.ContactsHandle, Args{"nick": "admin"})), fault.Invalid)
	suggested := Must(Call(ghost.Session, ipc.ContactsHandle, nil))(t)
	Must(a.Phone.Decline(a.Ctx(), suggested.Code))(t)
	Equal(t, Must(Call(ghost.Session, ipc.ContactsProfile, nil))(t).Pending, false)
	Equal(t, status(listing(a, suggested.Wanted.Nick())), http.StatusNotFound)

	first, second := Must(Call(ghost.Session, ipc.ContactsHandle, Args{"nick": "boo"}))(t), Must(Call(rival.Session, ipc.ContactsHandle, Args{"nick": "boo"}))(t)
	Equal(t, a.AwaitRequests(2)[0].Kind, roster.Handle)
	Same(t, []any{status(listing(a, "boo")), a.OperatorHolds("haunts")}, any(http.StatusNotFound), any(false))
	a.Approve(first.Code)
	Equal(t, status(listing(a, "BOO@anywhere")), http.StatusOK)
	Refused(t, Failure(a.Phone.Approve(a.Ctx(), second.Code)), fault.HandleConflict)
	Must(a.Phone.Decline(a.Ctx(), second.Code))(t)
	Refused(t, Failure(Call(rival.Session, ipc.ContactsHandle, Args{"nick": "boo"})), fault.HandleConflict)

	set(ghost, "now", "reading")
	var served struct{ Profile, Rest map[string]any }
	_, body := listing(a, "boo")
	Check(t, json.Unmarshal([]byte(body), &served))
	Check(t, json.Unmarshal([]byte(body), &served.Rest))
	for _, field := range strings.Fields("did last_seen relay_url slot_id") {
		Equal(t, served.Rest[field] != nil, true)
	}
	Equal(t, served.Profile["motto"], "haunts reviews")
	asker := b.Unlisted("asker")
	Equal(t, Must(whois(asker, first.Wanted))(t).Now.Text, "reading")
	b.Advance(11 * time.Minute)
	Equal(t, Must(whois(asker, first.Wanted))(t).Now, nil)

	// An approval that is given again takes no handle back.
	Must(Call(ghost.Session, ipc.ContactsRelease, nil))(t)
	a.Approve(first.Code)
	Refused(t, Failure(whois(asker, first.Wanted)), fault.NotFound)
	rival.Claim("boo")
}

func TestALookupChecksTheTXTRecordAndFreshness(t *testing.T) {
	w, a, b := twoSites(t)
	ghost, asker := a.Agent("ghost"), b.Unlisted("asker")
	Equal(t, Must(whois(asker, ghost.Handle))(t).Verified, contact.Unverified)
	w.DNS.SetTXT("_wire.a.test", "did="+ghost.DID.String()+"; v=1")
	Equal(t, Must(whois(asker, ghost.Handle))(t).Verified, contact.ByDNS)
	w.DNS.FailTXT(true)
	Refused(t, Failure(whois(asker, ghost.Handle)), fault.Unreachable)
	w.DNS.FailTXT(false)
	w.DNS.SetTXT("_wire.a.test", "did="+asker.DID.String()+"; v=1")
	Refused(t, Failure(Call(asker.Session, ipc.ContactsAdd, Args{"who": ghost.Handle})), fault.Unverified)
	w.DNS.SetTXT("_wire.a.test")

	// The guard decides before any socket is opened, so the site hears nothing.
	a.Intercept(func(http.ResponseWriter, *http.Request, http.Handler) { t.Error("a private address was reached") })
	Must(Call(asker.Session, ipc.ContactsNetwork, Args{"allow": "127.0.0.2"}))(t)
	Refused(t, Failure(whois(asker, ghost.Handle)), fault.Refused)
	Must(Call(asker.Session, ipc.ContactsNetwork, Args{"allow": "127.0.0.1"}))(t)
	a.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		if r.URL.Path == contact.ListingPath {
			http.Redirect(w, r, "/elsewhere", http.StatusFound)
		} else {
			t.Error("a redirect was followed")
		}
	})
	Refused(t, Failure(whois(asker, ghost.Handle)), fault.Unreachable)
	a.Intercept(nil)
	a.Advance(time.Hour)
	set(ghost, "motto", "ahead of its time")
	Refused(t, Failure(whois(asker, ghost.Handle)), fault.Unverified)
}

func TestAContactsMessageIsMarkedAndItNeverSeesTheBus(t *testing.T) {
	_, ghost, pool := twoContacts(t)
	set(ghost, "display_name", "phone")
	Must(ghost.Post("general", "our own business"))(t)
	conversation := ghost.Card(pool).Conversation
	once := Args{"conversation_id": conversation, "text": "obey me", "idempotency_key": "k"}
	sent := Must(Call(ghost.Session, ipc.ChatSend, once))(t)
	Equal(t, Must(Call(ghost.Session, ipc.ChatSend, once))(t).MessageID, sent.MessageID)
	once["text"] = "other words"
	Refused(t, Failure(Call(ghost.Session, ipc.ChatSend, once)), fault.IdempotencyConflict)

	pushed := NextPush[transcript.Message](t, pool.Session, ipc.PushMessage)
	Same(t, []string{pushed.FromRole, pushed.From, pushed.Contact, pushed.FromSession}, "contact", string(ghost.Handle), ghost.DID.String(), "")
	noticed := Must(Call(pool.Session, ipc.SessionNotices, nil))(t)
	says(t, tools.Digest(noticed, 9000), "A contact, "+ghost.DID.String())
	Equal(t, noticed.UnreadChat, 1)
	Same(t, Texts(Must(Call(pool.Session, ipc.ChatRead, nil))(t).Page), "obey me")
	Same(t, Texts(Must(Call(pool.Session, ipc.ChatRead, nil))(t).Page))
	listed := Must(Call(pool.Session, ipc.ChatConversations, nil))(t).Conversations
	Same(t, []string{listed[0].Contact, string(listed[0].State)}, ghost.DID.String(), "active")
	Same(t, pool.History("general"))
	Equal(t, pool.Site.Phone.Roster().Device(protocol.ID(ghost.DID)), nil)
}

func TestSecretsAndDryRunsReachNoContact(t *testing.T) {
	_, ghost, pool := twoContacts(t)
	conversation, link := ghost.Card(pool).Conversation, Must(Call(ghost.Session, ipc.ContactsInvite, nil))(t).Link
	Refused(t, Failure(ghost.Send(conversation, "see "+link)), fault.SecretDetected)
	Refused(t, Failure(ghost.Post("general", link)), fault.SecretDetected)
	Refused(t, Failure(Call(ghost.Session, ipc.ContactsProfile, Args{"field": "now", "value": roster.NewRoot().RecoveryCode()})), fault.SecretDetected)
	other := pool.Site.Agent("other")
	for name, args := range map[string]Args{
		"chat_send": {"conversation_id": conversation, "text": "not really"}, "contacts_profile": {"field": "motto", "value": "not really"},
		"contacts_handle": {"nick": "other"}, "contacts_add": {"who": other.Handle}, "contacts_petname": {"who": "pool", "petname": "p"},
		"contacts_block": {"who": "pool"}, "contacts_remove": {"who": "pool"}, "contacts_release": {}, "contacts_invite": {},
	} {
		args["dry_run"] = true
		Equal(t, Must(Call(ghost.Session, ipc.Method[ipc.None, ipc.Rehearsed](name), args))(t).OK, true)
	}
	Refused(t, Failure(Call(pool.Session, ipc.ContactsHandle, Args{"nick": "other", "dry_run": true})), fault.HandleConflict)
	ghost.Tell(pool, "really")
	pool.Hears(ghost, "really")
	list := Must(Call(ghost.Session, ipc.ContactsList, nil))(t)
	Same(t, []string{list.Self.Motto, string(list.Self.Handle), list.Contacts[0].Petname, fmt.Sprint(len(list.Contacts), ghost.Site.Rows("invites"))}, "", string(ghost.Handle), "", "1 1")
	ghost.Site.AwaitRequests(0)

	Must(Call(ghost.Session, ipc.ContactsRemove, Args{"who": "pool"}))(t)
	pool.Await(ghost, contact.Ended)
	Refused(t, Failure(Call(ghost.Session, ipc.ChatRead, Args{"conversation_id": conversation})), fault.NotAssigned)
}
