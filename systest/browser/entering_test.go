package browser

import (
	"strings"
	"testing"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
)

func TestTheAppCreatesAnAirdressAndAnotherRecoversIt(t *testing.T) {
	t.Parallel()
	n := New(t)
	first, setup := fresh(t), Must(n.Operator.Invite())(t)
	first.fill("Sign-in link or setup link", setup[:len(setup)-3])
	first.tap("Continue")
	first.see("The link is cut short or mistyped.")
	first.fill("Sign-in link or setup link", " '"+setup+"' ")
	first.tap("Continue")
	code := first.text(".spelled")
	first.fill("Name of the airdress", "work")
	first.shot("create")
	first.tap("I have saved the recovery code", "Create", "Bus", "general")
	first.fill("Post to #general", "Written before the phone was lost.")
	first.tap("Send")
	first.see("Written before the phone was lost.")

	first.tap("Back", "Devices", "Add a device")
	first.see("airdress auth login '" + n.Relay.URL + "/signin#")
	first.shot("invite")
	first.tap("Close", "Browser on "+await[string](first, "the system", "() => /Mac|Linux/.exec(navigator.userAgent)[0]"))
	first.see("work", n.Relay.URL)
	first.shot("settings")

	second := fresh(t)
	second.tap("Use a recovery code")
	second.fill("Recovery code", roster.NewRoot().RecoveryCode())
	second.fill("Operator's address", n.Relay.URL+"/")
	second.tap("Recover")
	second.see("serves no airdress that has this recovery code")
	second.shot("recover")
	second.fill("Recovery code", strings.ToLower(strings.Join(strings.Fields(code), " ")))
	second.tap("Recover", "Bus")
	second.see("Written before the phone was lost.")

	first.see("This phone is revoked")
	first.shot("revoked")
	first.tap("Remove it from this browser", "Remove")
	first.see("Your agents, in your pocket")
	Equal(t, await[string](first, "the storage", stored), "0 rows, no key")
}

// stored describes what the app keeps in IndexedDB.
const stored = `async () => {
	const done = (request) => new Promise((resolve) => request.onsuccess = () => resolve(request.result));
	const reading = (await done(indexedDB.open("airdress /"))).transaction(["rows", "own"]);
	const [rows, secret] = await Promise.all([done(reading.objectStore("rows").getAll()), done(reading.objectStore("own").get("secret"))]);
	if (!secret) return rows.length + " rows, no key";
	const readable = rows.some((row) => /pocket|Plans|127\.0\.0\.1/.test(new TextDecoder().decode(row.value)));
	return (readable ? "plain" : "sealed") + " rows, " + await crypto.subtle.exportKey("raw", secret.key).then(() => "key exported", () => "key stays");
}`

func TestADeclinedPhoneStartsOverAndTwoTabsTakeTurns(t *testing.T) {
	t.Parallel()
	n := New(t)
	p, spent := fresh(t), Must(n.Phone.Link(n.Ctx()))(t)
	code := p.ask(spent, "pocket")
	Must(n.Phone.Decline(n.Ctx(), code))(t)
	p.see("A phone declined the request.")
	p.tap("Start over", "Remove")
	p.fill("Sign-in link or setup link", spent)
	p.tap("Continue", "Pair")
	p.see("this sign-in link has been used")

	// As a camera opens it.
	p.visit("about:blank")
	p.visit(Must(phone.LinkInApp(Must(n.Phone.Link(n.Ctx()))(t), p.server.URL))(t))
	p.fill("Name of this phone", "pocket")
	Equal(t, await[string](p, "the address", "() => location.href"), p.server.URL+"/")
	p.shot("pair")
	p.tap("Pair")
	Check(t, code.UnmarshalText([]byte(p.text(".spelled"))))
	Must(n.Phone.Approve(n.Ctx(), code))(t)
	p.tap("Keep both")
	plans := n.Conversation("Plans")
	n.Say(plans, "one")
	p.see("You: one")

	other := p.newTab()
	other.visit(p.server.URL)
	other.see("Open in another tab")
	other.shot("elsewhere")
	other.tap("Use it here")
	p.see("Open in another tab")
	n.Say(plans, "two")
	other.see("You: two")
	p.tap("Use it here", "Plans")
	p.fill("Message", "three")
	p.tap("Send")
	Eventually(t, "the first tab's message", func() bool { return len(Must(n.Phone.Chat.Last(plans, 0))(t).Messages) == 3 })
	p.see("one", "two")
	Equal(t, await[string](p, "the storage", stored), "sealed rows, key stays")
}
