package systest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

func direct(to, content string) Args { return Args{"to_session": to, "content": content} }

func TestADirectMessageWaitsForItsSession(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, laptop := n.Device("studio"), n.Device("laptop")
	api := studio.Editor("api")
	laptop.Editor("web").Close()
	laptop.Stop()
	Do(api, ipc.BusPost, direct(" @Web", "while you were out"))
	Refused(t, Failure(Call(api, ipc.BusPost, direct("new", "hello"))), fault.NoSessionNamed)
	Refused(t, Failure(Call(api, ipc.BusPost, direct("new@nowhere", "hello"))), fault.NoSessionNamed)
	Do(api, ipc.BusPost, direct("new@Laptop", "before you began"))

	namesake := studio.Editor("web")
	_, err := Call(api, ipc.BusPost, direct("web", "which?"))
	Refused(t, err, fault.SessionNameAmbiguous)
	Equal(t, fault.From(err).Hint, "write one of: web@laptop, web@studio")
	Do(api, ipc.BusPost, direct("web@studio", "next door"))

	laptop.Start()
	Same(t, laptop.Editor("web").Mail(), "while you were out")
	Same(t, laptop.Editor("new").Mail(), "before you began")
	Same(t, namesake.Mail(), "next door")

	Must(n.Phone.Revoke(n.Ctx(), "laptop"))(t)
	Do(api, ipc.BusPost, direct("web", "now there is one"))
	Same(t, namesake.Mail(), "now there is one")
}

func TestADirectMessageIsReadByItsTwoSessionsAndThePhone(t *testing.T) {
	t.Parallel()
	n := New(t)
	laptop, third := n.Device("laptop"), n.Device("third")
	api, web := n.Device("studio").Editor("api"), laptop.Editor("web")
	sent := Do(api, ipc.BusPost, direct("web", "the password, @nosy"))
	Do(web, ipc.BusReply, Args{"message_id": sent.ID, "content": "the answer"})
	Do(api, ipc.BusReply, Args{"message_id": sent.ID, "content": "the afterthought"})
	all := []string{"the password, @nosy", "the answer", "the afterthought"}
	Same(t, api.Mail(), "the answer")
	Same(t, web.Mail(), "the afterthought")
	Same(t, Contents(Do(web, ipc.BusThread, Args{"message_id": sent.ID}).Page), all...)
	Check(t, n.Phone.Bus.Sync(n.Ctx()))
	Same(t, Contents(Must(n.Phone.Bus.Read(replica.Everyone, bus.Direct, 0, paging.Unlimited()))(t)), all...)

	for _, nosy := range []*Session{laptop.Editor("nosy"), third.Editor("web")} {
		Same(t, nosy.Mail())
		Same(t, nosy.History(bus.Direct))
		Same(t, Contents(Do(nosy, ipc.BusSearch, Args{"query": "the"}).Page))
		Refused(t, Failure(Call(nosy, ipc.BusThread, Args{"message_id": sent.ID})), fault.NotFound)
	}
	// The bus's keys open the envelope, which names the writer, and no more.
	probe := third.Probe().Online()
	Same(t, probe.Opens(probe.BusKeys().Topic(bus.Direct), append(all, "boxed")...), "boxed")
	record := n.Records(probe.BusKeys().Topic(bus.Direct))[0]
	outer := Must(bus.Decode(record.Header, Must(probe.BusKeys().Open(record.Header, record.Item.Body))(t)))(t)
	Equal(t, len(outer.Box.Keys), 3)
	for reader := range outer.Box.Keys {
		Refused(t, Failure(bus.Unbox(outer, record.Header.Device, reader, probe.Pairing)), fault.Unverified)
	}
}

func TestAThreadHoldsItsRepliesAndAcks(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, web := n.Device("studio").Editor("api", "elsewhere"), n.Device("laptop").Editor("web", "plans")
	root := Do(api, ipc.BusPost, Args{"topic": "plans", "content": "root", "data": Args{"pr": 412}, "data_schema": "pr.v1"})
	Must(api.Post("plans", "aside"))(t)
	reply := Do(web, ipc.BusReply, Args{"message_id": root.ID, "content": "reply"})
	Equal(t, reply.Unread, 1)
	Do(web, ipc.BusAck, Args{"message_id": root.ID, "note": "seen"})
	last := Do(web, ipc.BusReply, Args{"message_id": reply.ID, "content": "deeper"})

	thread := Do(api, ipc.BusThread, Args{"message_id": last.ID}).Items
	Equal(t, len(thread), 4)
	Same[any](t, []any{thread[0].ID, string(thread[0].Data), thread[0].DataSchema}, root.ID, `{"pr":412}`, "pr.v1")
	Same[any](t, []any{thread[2].Kind, thread[2].Action, thread[2].Content}, bus.KindAck, bus.Handled, "seen")
	Same(t, []protocol.ID{thread[1].InReplyTo, thread[2].InReplyTo, thread[3].InReplyTo}, root.ID, root.ID, reply.ID)

	// Of all that, only the reply to it reaches a session that does not follow the topic.
	Must(web.Post("plans", "write to me@api.example"))(t)
	Must(web.Post("plans", "look, @API."))(t)
	for _, want := range []string{"reply", "look, @API."} {
		Equal(t, NextPush[bus.Item](t, api, ipc.PushItem).Content, want)
	}
	Equal(t, Do(api, ipc.Whoami, nil).Unread, 2)
	Same(t, api.Mail(), "reply", "look, @API.")

	for range 3 {
		Do(web, ipc.BusReply, Args{"message_id": root.ID, "content": strings.Repeat("x", 9000)})
	}
	first := Do(api, ipc.BusThread, Args{"message_id": root.ID})
	rest := Do(api, ipc.BusThread, Args{"message_id": root.ID, "after_seq": first.NextAfterSeq})
	Same[any](t, []any{len(first.Items), first.More, len(rest.Items), rest.More}, 6, true, 1, false)
}

func TestAWaitReturnsWhatComesAndACancelledOneConsumesNothing(t *testing.T) {
	t.Parallel()
	n := New(t)
	laptop := n.Device("laptop")
	api, web := n.Device("studio").Editor("api"), laptop.Editor("web", "plans")
	Equal(t, len(Do(web, ipc.BusWait, Args{"timeout_seconds": 0.01}).Items), 0)
	// A wait for a new topic shows that it has begun, since its session then follows that topic.
	wait := func(ctx context.Context, topic string) <-chan []string {
		got := make(chan []string, 1)
		go func() {
			page, _ := tools.Run(ctx, web.Client, ipc.BusWait, Args{"topic": topic})
			got <- Contents(page.Page)
		}()
		Eventually(t, "the wait", func() bool { return slices.Contains(Do(web, ipc.Whoami, nil).Topics, topic) })
		return got
	}

	ctx, cancel := context.WithCancel(n.Ctx())
	got := wait(ctx, "first")
	cancel()
	Same(t, <-got)
	Do(web, ipc.Whoami, nil)
	Must(api.Post("first", "kept"))(t)
	Same(t, web.Mail(), "kept")

	got = wait(n.Ctx(), "second")
	Must(api.Post("plans", "another topic"))(t)
	laptop.Restart()
	n.Relay.Drop()
	Must(api.Post("second", "awaited"))(t)
	Same(t, <-got, "awaited")
	Same(t, Contents(Do(web, ipc.BusWait, nil).Page), "another topic")
}

func TestSearchFindsTheNewestItemsWithEveryWord(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, web := n.Device("studio").Editor("api"), n.Device("laptop").Editor("web", "plans")
	Must(api.Post("plans", "Größe of the Migration"))(t)
	flood(t, api, "plans", 600)
	Must(api.Post("ops", "the migration failed"))(t)
	Do(api, ipc.BusPost, Args{"topic": "plans", "content": "retry", "data": Args{"step": "migration"}})
	search := func(args Args) []string { return Contents(Do(web, ipc.BusSearch, args).Page) }
	Same(t, search(Args{"query": "MIGRATION"}), "Größe of the Migration", "the migration failed", "retry")
	Same(t, search(Args{"query": "migration", "limit": 1}), "retry")
	Same(t, search(Args{"query": "migration", "topic": "ops"}), "the migration failed")
	Same(t, search(Args{"query": "migration größe"}), "Größe of the Migration")
	Same(t, search(Args{"query": "migr.*"}))
	Equal(t, Do(web, ipc.BusSearch, Args{"query": "retry"}).Unread, 602)

	Same(t, search(Args{"query": "ops"})) // a topic's name is in every item, and is not searched
	// The length of this text is encoded as a byte that could start a character.
	long := "ÄRGER at 300 \u212a " + strings.Repeat("x", 177)
	Must(api.Post("ops", long))(t)
	Same(t, search(Args{"query": "ärger 300 k"}), long)
	Do(api, ipc.BusPost, Args{"to_session": "web", "content": "a private Aside"})
	Same(t, search(Args{"query": "aside"}), "a private Aside")
	n.SetPolicy("ops", protocol.PolicyChange{RetentionHours: new(720)})
	Equal(t, len(Do(web, ipc.BusSearch, Args{"query": "retention 720"}).Items), 1)
}

func TestUnreadCountsStopAtALimitAndLoseNothing(t *testing.T) {
	t.Parallel()
	const count = replica.MaxUnread + 50
	studio := New(t).Device("studio")
	web := studio.Editor("web", "plans")
	flood(t, studio.Editor("api"), "plans", count)
	studio.Restart()
	for left := count; left > 0; {
		page := Do(web, ipc.BusRead, Args{"limit": paging.MaxLimit})
		Equal(t, page.Items[0].Seq, uint64(count-left+1))
		left -= len(page.Items)
		Equal(t, page.Unread, min(left, replica.MaxUnread))
	}
}

func TestUnreadItemsMatchAModelAcrossRestarts(t *testing.T) {
	t.Parallel()
	n := New(t)
	type reader struct {
		*Session
		name, topic string
		machine     *Machine
		unread      map[protocol.ID]bool
	}
	type message struct {
		ipc.Posted
		from *reader
	}
	studio, laptop := n.Device("studio"), n.Device("laptop")
	readers := []*reader{{name: "a", topic: "red", machine: studio}, {name: "b", topic: "red", machine: laptop}, {name: "c", topic: "blue", machine: laptop}}
	for _, r := range readers {
		r.Session, r.unread = r.machine.Editor(r.name, r.topic), map[protocol.ID]bool{}
	}
	var posts []message
	deliver := func(posted ipc.Posted, from, to *reader) {
		for _, r := range readers {
			if r != from && (r == to || r.topic == posted.Topic) {
				r.unread[posted.ID] = true
			}
		}
		if posted.Topic != bus.Direct {
			posts = append(posts, message{posted, from})
		}
	}
	random := rand.New(rand.NewPCG(7447, 3))
	for step := range 400 {
		r, other, topic := readers[random.IntN(3)], readers[random.IntN(3)], []string{"red", "blue", "green"}[random.IntN(3)]
		switch roll := random.IntN(100); {
		case roll < 25 || len(posts) == 0:
			deliver(Must(r.Post(topic, "plain"))(t), r, nil)
		case roll < 35:
			deliver(Must(r.Post(topic, "for @"+other.name))(t), r, other)
		case roll < 45:
			deliver(Do(r.Session, ipc.BusPost, direct(other.name, "direct")), r, other)
		case roll < 70:
			parent := posts[max(0, len(posts)-1-random.IntN(8))]
			if delete(r.unread, parent.ID); roll < 55 {
				deliver(Do(r.Session, ipc.BusReply, Args{"message_id": parent.ID, "content": "reply"}), r, parent.from)
			} else {
				Do(r.Session, ipc.BusAck, Args{"message_id": parent.ID})
			}
		case roll < 88:
			limit := 1 + random.IntN(6)
			items := Do(r.Session, ipc.BusRead, Args{"limit": limit}).Items
			Equal(t, len(items), min(limit, len(r.unread)))
			for _, item := range items {
				Equal(t, r.unread[item.ID], true)
				delete(r.unread, item.ID)
			}
		case roll < 94:
			r.Close()
			r.Session = r.machine.Editor(r.name)
		case roll < 98:
			r.machine.Restart()
		default:
			n.RestartOperator()
		}
		Equal(t, fmt.Sprint("step ", step, ": ", Do(other.Session, ipc.BusTopics, nil).Unread), fmt.Sprint("step ", step, ": ", len(other.unread)))
	}
}
