package browser

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

// talk has the other phone say some messages while the app is closed, and then opens it again.
func talk(p *page, n *Net, title string, count int) {
	id := n.Conversation(title)
	p.see(title)
	p.visit("about:blank")
	say := func(text string) error {
		_, err := n.Phone.Chat.Send(p.t.Context(), id, protocol.ID{}, chat.Draft{Text: text})
		return err
	}
	Check(p.t, say("The first of "+title))
	var saying errgroup.Group
	saying.SetLimit(32)
	for i := range count - 2 {
		saying.Go(func() error { return say(fmt.Sprint("Message ", i)) })
	}
	Check(p.t, saying.Wait())
	Check(p.t, say("The last of "+title))
	p.visit(p.server.URL)
	p.see("The last of " + title)
}

const countShown = `() => document.querySelectorAll(".message").length`

func TestALongChatOpensAtItsEndAndScrollsBackWhole(t *testing.T) {
	t.Parallel()
	const count = 150
	n := New(t)
	p := paired(t, n)
	talk(p, n, "Long", count)
	p.tap("Long")
	if shown := await[int](p, "the messages", countShown); shown > 40 {
		t.Errorf("it drew %d messages to open the chat", shown)
	}
	await[bool](p, "the last to be in sight", `() => [...document.querySelectorAll(".message")].pop().getBoundingClientRect().bottom < innerHeight`)
	await[bool](p, "the first", `() => (document.querySelector("[role=log]").scrollTop = 0, document.body.innerText.includes("The first of Long"))`)
	Equal(t, await[int](p, "the messages", countShown), count)
}

// BenchmarkOpeningAChat reports the time from following a chat's link until its messages are in the page.
func BenchmarkOpeningAChat(b *testing.B) {
	const open = `async (title) => {
		location.hash = "#/chats";
		while (document.querySelector(".message")) await new Promise(requestAnimationFrame);
		const began = performance.now();
		[...document.querySelectorAll("a.row")].find((row) => row.textContent.includes(title)).click();
		await new Promise((resolve) => new MutationObserver((_, observer) => {
			if (document.querySelector(".message")) resolve(observer.disconnect());
		}).observe(document.body, {childList: true, subtree: true}));
		return performance.now() - began;
	}`
	n := New(b)
	p := paired(b, n)
	for _, count := range []int{40, 10_000} {
		title := fmt.Sprint(count, " messages")
		talk(p, n, title, count)
		b.Run(title, func(b *testing.B) {
			total := 0.0
			for b.Loop() {
				total += await[float64](p, "the chat", open, title)
			}
			b.ReportMetric(total/float64(b.N), "ms/open")
		})
		p.tap("Back")
	}
}
