package browser

import (
	"testing"

	"github.com/airdress/airdress/contact"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestTheOwnerConsentsToAHandleAndContactsAndDisconnectsOne(t *testing.T) {
	t.Parallel()
	w := NewWorld(t)
	ours, theirs := w.Site(New(t), "a.test"), w.Site(New(t), "b.test")
	studio, ghost := ours.Unlisted("studio"), theirs.Agent("coffee-ghost")
	const markup = `<img src=x onerror="document.title='x'">`
	for field, value := range map[string]string{"emoji": "👻", "display_name": "Coffee Ghost", "motto": markup, "vibe": "python, nocturnal"} {
		Must(Call(ghost.Session, ipc.ContactsProfile, Args{"field": field, "value": value}))(t)
	}
	w.DNS.SetTXT("_wire.b.test", ghost.Handle.Record(ghost.DID))
	p := paired(t, ours.Net)
	p.tap("Contacts")
	p.see("No contacts yet")
	p.shot("contacts empty")

	studio.Handle = Must(Call(studio.Session, ipc.ContactsHandle, Args{"nick": "tide-pool"}))(t).Wanted
	p.tap("Requests")
	Equal(t, p.text(".handle"), string(studio.Handle))
	p.shot("handle request")
	p.tap("Approve")
	p.see("Approved")

	theirs.Approve(Must(Call(ghost.Session, ipc.ContactsAdd, Args{"who": studio.Handle, "require_sas": true}))(t).Code)
	p.see("Coffee Ghost", string(ghost.Handle), "Verified by DNS", markup)
	p.shot("contact request")
	p.tap("Accept")
	compare := ghost.Asked(studio.DID, contact.ToCompare)
	p.see("sees the same digits, " + compare.Contact.Peer.Digits)
	await[bool](p, "the digits to be in sight", `() => { const box = document.querySelector(".digits").getBoundingClientRect(); return box.top > 0 && box.bottom < innerHeight; }`)
	p.shot("contact digits")
	p.tap("They match")
	theirs.Approve(compare.Code)
	ghost.Await(studio, contact.Active)
	ghost.Tell(studio, "boo")
	studio.Hears(ghost, "boo")

	Must(Call(ghost.Session, ipc.ContactsProfile, Args{"field": "now", "value": "haunting a review"}))(t)
	theirs.Unlisted("stranger").Knock(string(studio.Handle))
	p.tap("Contacts")
	p.see(string(studio.Handle), "haunting a review", "Asks you")
	p.shot("contacts")
	p.tap("Coffee Ghost")
	p.see("Verified by digits", "python, nocturnal", ghost.DID.String())
	Equal(t, p.text(".portrait q"), markup)
	p.shot("contact")
	p.tap("Disconnect", "Disconnect for now")
	p.see("The owner ended it on a phone.")
	ghost.Await(studio, contact.Ended)

	// A request that comes with a warning takes a second tap.
	p.tap("Back", "Requests", "Decline")
	p.see("Declined")
	ghost.Knock(string(studio.Handle))
	p.see("WARNING: last time, the owner ended it on a phone")
	p.tap("Accept")
	p.shot("contact warning")
	p.tap("I have checked")
	studio.Await(ghost, contact.Active)
}
