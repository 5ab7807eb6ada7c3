package browser

import (
	"bufio"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestTheOwnerApprovesChatsAndRevokes(t *testing.T) {
	t.Parallel()
	const away = protocol.ApprovalTerm - 48*time.Hour
	n := NewAgo(t, away)
	veteran := n.Device("veteran")
	veteran.Stop()
	n.Advance(away)
	p := fresh(t)
	p.see("Your agents, in your pocket")
	p.shot("welcome")
	code := p.ask(Must(n.Phone.Link(n.Ctx()))(t), "pocket")
	p.shot("waiting")
	p.reload() // as a phone does while its owner is at the terminal
	p.see("Waiting for approval")
	Must(n.Phone.Approve(n.Ctx(), code))(t)
	p.see("This phone is paired")
	p.shot("retire")
	p.tap("Keep both")
	p.see("No chats yet")
	p.shot("no chats")

	// A real join, whose code is the one on the screen.
	m := n.SignedIn("studio")
	join := commandAt(t, m.Home, "airdress-agent", "device", "join", "-o", "json", "--harness", "claude-code", "--device-label-template", "studio")
	events := bufio.NewReader(Must(join.StdoutPipe())(t))
	Check(t, join.Start())
	var pending struct{ Code protocol.Code }
	Check(t, json.Unmarshal(Must(events.ReadBytes('\n'))(t), &pending))
	p.tap("Requests")
	p.see("studio", "claude-code")
	Equal(t, strings.Join(strings.Fields(p.text(".spelled")), "-"), pending.Code.String())
	p.shot("request")
	p.tap("Approve")
	p.see("Approved")
	Must(events.ReadBytes('\n'))(t)
	Check(t, join.Wait())
	m.Start()
	tool := editor(t, m, "api")
	tool("bus_sessions", nil)

	p.tap("Chats", "Start a chat")
	p.fill("Title", "Release 2.4")
	p.shot("new chat")
	p.tap("Start", "Add an agent")
	p.see("studio")
	p.shot("members")
	p.tap("Add studio")
	p.see("Remove")
	p.tap("Back")
	p.fill("Message", "Is the migration safe to run twice?")
	p.tap("Send")
	p.see("Is the migration safe to run twice?")
	id := Must(n.Phone.FindConversation("Release 2.4"))(t).ID
	Eventually(t, "the question", func() bool {
		return strings.Contains(tool("chat_read", Args{"conversation_id": id}), "safe to run twice")
	})
	Check(t, n.Phone.Chat.Sync(n.Ctx()))
	asked := Must(n.Phone.Chat.Last(id, 1))(t)
	tool("chat_send", Args{"conversation_id": id, "reply_to": asked.Messages[0].ID,
		"text": "It is **now**. The index was the only part that failed:\n```sql\nCREATE INDEX IF NOT EXISTS orders_due\n  ON orders (due_at);\n```\nI ran `make migrate` twice on a copy."})
	Equal(t, p.text(".bubble pre"), "CREATE INDEX IF NOT EXISTS orders_due\n  ON orders (due_at);")
	Equal(t, p.text(".message:not(.mine) .sender"), "api on studio")
	Equal(t, p.text(".bubble .quote span"), "Is the migration safe to run twice?")
	p.tap("Reply")
	p.fill("Message", "Good. Ship it.")
	p.shot("chat")
	p.tap("Send")
	Eventually(t, "the reply", func() bool { return strings.Contains(tool("chat_read", Args{"conversation_id": id}), "Ship it") })

	// What cannot be sent stays in the box.
	tooLong := strings.Repeat("x", protocol.MaxContent+1)
	p.fill("Message", tooLong)
	p.tap("Send")
	p.see("Not sent.")
	p.shot("not sent")
	Equal(t, await[string](p, "the draft", `() => document.querySelector("textarea").value`), tooLong)

	// An agent's text stays text.
	const markup = `<img src=x onerror="document.title='x'"><a href="https://example.org">link</a>`
	p.tap("Back")
	tool("chat_send", Args{"conversation_id": id, "text": markup})
	Equal(t, strings.Fields(p.text(".row .badge"))[0], "1")
	p.shot("chats")
	p.tap("Release 2.4")
	await[bool](p, "the markup as text", `(markup) => [...document.querySelectorAll(".prose")].some((one) => one.textContent === markup && !one.querySelector("img, a"))`, markup)

	// With neither the operator nor the app's server, it still opens and shows the chat.
	await[bool](p, "the service worker", "() => Boolean(navigator.serviceWorker.controller)")
	n.StopOperator()
	p.server.Close()
	p.see("Offline")
	p.reload()
	p.see("Offline", "Good. Ship it.")
	p.shot("offline")
	n.StartOperator()
	p.gone("Offline")
	p.fill("Message", "Still there?")
	p.tap("Send")
	Eventually(t, "the message after the restart", func() bool { return strings.Contains(tool("chat_read", Args{"conversation_id": id}), "Still there?") })

	p.tap("Members", "Remove studio")
	Eventually(t, "the unassignment", func() bool { return len(Must(n.Phone.FindConversation("Release 2.4"))(t).Members) == 2 })
	p.tap("Back")
	p.see("No agent would read this")
	p.tap("Back", "Devices")
	p.see("Online")
	p.shot("devices")
	p.tap("studio", "Suspend")
	p.see("Suspended", "Last active")
	p.shot("device")
	session := m.Command("script")
	Refused(t, Failure(Call(session, ipc.BusClaims, Args{"topic": "general"})), fault.Suspended)
	p.tap("Resume")
	p.see("Approved")
	p.tap("Revoke")
	p.shot("revoke")
	p.tap("Revoke for good")
	p.see("Revoked")
	Eventually(t, "the revocation", func() bool { return m.Host.Status(n.Ctx()).Standing == roster.Revoked })

	// A machine near the end of its term asks by itself.
	p.tap("Back")
	p.see("Renewal due")
	p.tap("Requests")
	veteran.Start()
	p.see("veteran", "Asks for 30 more days")
	p.shot("renewal")
	p.tap("Approve")
	Eventually(t, "the renewal", func() bool { return veteran.Host.Status(n.Ctx()).Standing == roster.Approved })
	p.tap("Devices")
	p.gone("Renewal due")

	var request struct{ ID protocol.Code }
	Check(t, json.Unmarshal(Must(commandAt(t, veteran.Home, "airdress", "chat", "assign", id.String(), "veteran", "-o", "json").Output())(t), &request))
	p.tap("Requests")
	p.see(`Asks to be in the conversation "Release 2.4"`, request.ID.String())
	p.shot("assignment")
	p.tap("Approve")
	await[bool](p, "the outcome", `(code) => document.getElementById(code).querySelector(".outcome.good") !== null`, request.ID)
	p.tap("Chats", "Release 2.4")
	p.fill("Message", "Welcome back.")
	p.tap("Send")
	reader := veteran.Command("reader")
	Eventually(t, "the welcome", func() bool {
		page, err := Call(reader, ipc.ChatRead, Args{"conversation_id": id})
		return err == nil && len(page.Messages) == 1 && page.Messages[0].Text == "Welcome back."
	})
}
