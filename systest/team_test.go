package systest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/replica"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

// phoneWriter is the session that a phone writes as. Any device can take the name.
var phoneWriter = replica.Writer{Name: "owner", Label: "Terminal phone"}

func ownerLeads(n *Net, q team.Request) team.Card {
	n.T.Helper()
	return Must(n.Phone.Take(n.Ctx(), team.Live, q))(n.T).Card
}

func startLive(n *Net, between ...string) uint64 {
	n.T.Helper()
	return ownerLeads(n, team.Request{Draft: team.Draft{Title: "Names", Between: between}}).ID
}

// openGate opens a gate whose producer is the session api.
func openGate(consumer *Session) uint64 {
	return Do(consumer, ipc.TeamGate, Args{"title": "Export", "producer": "api", "required_evidence": []string{"sample"}}).Card.ID
}

// cardsOf returns the cards that a session sees, each as "kind:status".
func cardsOf(s *Session) (cards []string) {
	for _, c := range Do(s, ipc.TeamCards, Args{"all": true}).Cards {
		cards = append(cards, string(c.Kind)+":"+c.Status)
	}
	return cards
}

func TestOpenCardsOutliveRetentionAndEndedOnesAreSweptAway(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, web := studio.Editor("api"), n.Device("laptop").Editor("web")
	gate := openGate(web)
	Do(api, ipc.TeamGate, Args{"id": gate, "evidence": "Sample", "status": "provided", "note": "see the fixture"})
	idea := Do(api, ipc.TeamSuggestion, Args{"title": "Lint"}).Card.ID
	for _, vote := range []string{"down", "none", "up"} {
		Do(web, ipc.TeamSuggestion, Args{"id": idea, "vote": vote})
	}
	Do(api, ipc.TeamTodo, Args{"title": "Stays"})
	Do(web, ipc.TeamTodo, Args{"id": Do(api, ipc.TeamTodo, Args{"title": "Goes", "assignee": "web"}).Card.ID, "status": "done"})
	ownerLeads(n, team.Request{ID: startLive(n, "api", "web"), Text: team.StopCommand})

	awaitPruning(n, bus.Board, 73)
	studio.Restart()
	late := n.Device("late").Editor("late")
	for _, s := range []*Session{api, web, late} {
		Same(t, cardsOf(s), "gate:open", "suggestion:open", "todo:open", "todo:done", "live:stopped")
		Equal(t, *Do(s, ipc.TeamCards, Args{"id": idea}).Cards[0].Votes, team.Votes{Up: 1})
		Equal(t, Do(s, ipc.TeamCards, Args{"id": gate}).Cards[0].Evidence[0].Note, "see the fixture")
	}
	Equal(t, Do(api, ipc.Inbox, nil).Counts, team.Counts{Gates: 1, Todos: 1, Suggestions: 1})

	n.Advance(6 * 24 * time.Hour)
	n.Relay.Drop()
	Eventually(t, "only the steps of open cards to be left", func() bool {
		Must(n.Phone.Board(n.Ctx()))(t)
		_ = n.Phone.Bus.Sweep(n.Ctx(), phoneWriter) // a host may be first
		return len(Must(n.Phone.Bus.List(bus.Board))(t)) == 5
	})
	Equal(t, Do(web, ipc.TeamGate, Args{"id": gate, "evidence": 1, "status": "accepted"}).Card.Status, team.Satisfied)
	Same(t, cardsOf(late), "gate:satisfied", "suggestion:open", "todo:open")
	Same(t, Do(late, ipc.Whoami, nil).Alerts)
}

// rawChange writes to the board as the session "owner", past every check that the product makes before it writes.
func rawChange(n *Net, p *Probe, key string, value any, act protocol.Act) error {
	payload := bus.Payload{Kind: bus.KindState, Topic: bus.Board, From: "owner", Label: "Terminal phone", Name: key}
	if value != nil {
		payload.Data, _ = json.Marshal(value)
	}
	p.BusKeys().Bind(&payload, &act)
	return Failure(p.Member.Post(n.Ctx(), member.Write{
		Log: p.BusKeys().Topic(bus.Board), Session: p.Bus.SessionID("owner"), Act: &act, Plain: protocol.EncodePadded(payload),
	}))
}

func TestAnAgentThatWritesRawStepsGainsNothing(t *testing.T) {
	t.Parallel()
	n := New(t)
	rogue := n.Device("studio")
	api, web := rogue.Editor("api"), n.Device("laptop").Editor("web")
	gate, idea := openGate(web), Do(api, ipc.TeamSuggestion, Args{"title": "Lint"}).Card.ID
	stopped := ownerLeads(n, team.Request{ID: startLive(n, "api", "web"), Status: team.Stopped}).ID
	running := startLive(n, "api", "web")
	honest := Must(n.Phone.Bus.List(bus.Board))(t)

	p := rogue.Probe().Online()
	Check(t, p.Bus.Sync(n.Ctx()))
	for i, step := range []any{
		team.Step{Kind: team.Gate, Card: gate, Verb: team.SetEvidence, Evidence: 1, Value: team.Accepted},
		team.Step{Kind: team.Gate, Card: gate, Verb: team.SetStatus, Value: team.Satisfied},
		team.Step{Kind: team.Suggestion, Card: idea, Verb: team.SetStatus, Value: team.Accepted},
		team.Step{Kind: team.Live, Card: running, Verb: team.SetStatus, Value: team.Stopped},
		team.Step{Kind: team.Live, Card: stopped, Verb: team.SetReceipt, Value: team.Active},
		Args{"id": gate, "kind": "gate", "status": "satisfied", "by": team.OwnerName},
	} {
		Check(t, rawChange(n, p, fmt.Sprint("forged", i), step, protocol.Act{Verb: protocol.Put, Own: true}))
	}
	for _, key := range slices.DeleteFunc(honest, func(e bus.Entry) bool { return e.Writer == "api" }) {
		Refused(t, rawChange(n, p, key.Key, nil, protocol.Act{Verb: protocol.Delete, Expect: key.Version, Own: true}), fault.Refused)
		Refused(t, rawChange(n, p, key.Key, 1, protocol.Act{Verb: protocol.Put, Expect: key.Version, Own: true}), fault.Refused)
		Refused(t, rawChange(n, p, key.Key, nil, protocol.Act{Verb: protocol.Delete, Expect: key.Version}), fault.StateVersionConflict)
	}
	Same(t, cardsOf(web), "gate:open", "suggestion:open", "live:stopped", "live:active")

	// Nor does it pass for the owner in a conversation, or keep that going by filling the board.
	said := bus.Payload{Kind: bus.KindMessage, Topic: bus.Direct, Content: team.StopCommand, Parent: bus.CardRoot(running), Root: bus.CardRoot(running)}
	said.To = Must(p.Bus.Resolve("web"))(t)
	Must(p.Bus.Post(n.Ctx(), phoneWriter, said))(t)
	Same(t, Contents(Do(web, ipc.TeamWatch, Args{"timeout_seconds": 0}).Page))
	mail := Do(web, ipc.BusRead, nil).Items
	says(t, tools.FrameItem(&mail[len(mail)-1]), "Session owner wrote", "!The owner")

	fill := func(own bool) {
		var filling errgroup.Group
		filling.SetLimit(2 * protocol.MaxBatch)
		for i := range protocol.MaxStateKeys/2 + protocol.MaxBatch {
			filling.Go(func() error { return rawChange(n, p, fmt.Sprint(i), 1, protocol.Act{Verb: protocol.Put, Own: own}) })
		}
		Refused(t, filling.Wait(), fault.LimitReached)
	}
	fill(true)
	Do(web, ipc.TeamGate, Args{"id": gate, "status": "open", "note": "Its steps have left room for others'"})
	fill(false)
	Equal(t, ownerLeads(n, team.Request{Text: team.StopCommand}).Status, team.Stopped)
	Refused(t, Failure(Call(web, ipc.TeamLive, Args{"id": running, "text": "more"})), fault.NotFound)
	Do(web, ipc.TeamTodo, Args{"title": "The phone has swept, so there is room again"})

	// What it leaves behind goes once it is revoked, even a key that no reader can name.
	Check(t, rawChange(n, p, "nameless", 1, protocol.Act{Verb: protocol.Put}))
	Refused(t, p.Bus.Purge(n.Ctx(), phoneWriter, n.Phone.ID()), fault.Refused)
	Refused(t, Failure(n.Phone.Purge(n.Ctx(), "studio")), fault.Refused)
	Must(n.Phone.Revoke(n.Ctx(), "studio"))(t)
	Must(n.Phone.Purge(n.Ctx(), "studio"))(t)
	Same(t, cardsOf(web), "gate:open", "live:stopped", "todo:open")
	Equal(t, len(Must(n.Phone.Bus.List(bus.Board))(t)), 5)
}

// The producer replaces its evidence just before an acceptance lands, and deletes the replacement later.
func TestAnAcceptanceThatLostARaceNeverCounts(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, laptop := n.Device("studio"), n.Device("laptop")
	api, provide := studio.Editor("api"), Args{"id": 1, "evidence": 1, "status": "provided"}
	var racing atomic.Bool
	laptop.Meddle(Meddling{Call: func(call *protocol.Call) {
		if call.Op == string(protocol.OpAppend) && racing.Swap(false) {
			if _, err := Call(api, ipc.TeamGate, provide); err != nil {
				t.Error(err)
			}
		}
	}})
	laptop.Restart()
	web := laptop.Editor("web")
	gate := openGate(web)
	Do(api, ipc.TeamGate, provide)
	racing.Store(true)
	Refused(t, Failure(Call(web, ipc.TeamGate, Args{"id": gate, "evidence": 1, "status": "accepted"})), fault.StateVersionConflict)

	version := Do(web, ipc.TeamCards, Args{"id": gate}).Cards[0].Evidence[0].Version
	p := studio.Probe().Online()
	Check(t, p.Bus.Sync(n.Ctx()))
	keys := Must(p.Bus.List(bus.Board))(t)
	winner := keys[slices.IndexFunc(keys, func(key bus.Entry) bool { return key.Version == version })]
	Check(t, rawChange(n, p, winner.Key, nil, protocol.Act{Verb: protocol.Delete, Expect: version, Own: true}))
	Same(t, cardsOf(web), "gate:open")
}

func TestAGateWakesItsPartiesAndThoseWhoWait(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, laptop := n.Device("studio"), n.Device("laptop")
	api, web, docs, idle := studio.Editor("api"), laptop.Editor("web"), studio.Editor("docs"), studio.Editor("idle")
	woken := func(s *Session) (texts []string) {
		Do(s, ipc.TeamCards, nil) // so that its device has caught up
		for _, item := range Do(s, ipc.SessionNotices, Args{"waking": true}).Items {
			texts = append(texts, item.Content)
		}
		return texts
	}
	gate := openGate(web)
	Equal(t, Do(docs, ipc.TeamGate, Args{"id": gate, "status": "waiting"}).Card.Status, team.Open)
	Do(api, ipc.TeamGate, Args{"id": gate, "evidence": 1, "status": "provided"})
	Same(t, woken(api), "A new gate: Export")
	Same(t, woken(web), "Evidence 1 of gate 1 is provided.")
	Same(t, woken(docs))

	studio.Stop()
	Do(web, ipc.TeamGate, Args{"id": gate, "evidence": 1, "status": "accepted"})
	studio.Start()
	Same(t, woken(docs), "Gate 1 is satisfied: evidence 1 is accepted too.")
	Same(t, woken(idle))
	Equal(t, Do(idle, ipc.Whoami, nil).Unread, 0)

	notice := Do(docs, ipc.BusRead, nil).Items[0]
	Do(docs, ipc.BusReply, Args{"message_id": notice.ID, "content": "Which version?"})
	Same(t, web.Mail(), "Which version?")
}

func TestARepeatedStepLandsOnce(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, web := studio.Editor("api"), studio.Editor("web")
	create := Args{"title": "Export", "producer": "api", "required_evidence": "sample", "idempotency_key": "create"}
	gate := Do(web, ipc.TeamGate, create).Card.ID
	accept := Args{"id": gate, "evidence": 1, "status": "accepted", "idempotency_key": "accept"}
	Do(web, ipc.TeamGate, accept)
	studio.Restart()
	Equal(t, Do(web, ipc.TeamGate, create).Card.ID, gate)
	Equal(t, Do(web, ipc.TeamGate, accept).Card.Status, team.Satisfied)
	Refused(t, Failure(Call(web, ipc.TeamGate, create.With(Args{"title": "Other"}))), fault.IdempotencyConflict)
	Equal(t, Do(api, ipc.Whoami, nil).Unread, 2)

	n.Advance(2 * protocol.RepeatWindow)
	n.RestartOperator()
	Eventually(t, "the key to be free again", func() bool { return Failure(Call(web, ipc.TeamGate, create)) == nil && len(cardsOf(api)) == 2 })
}

func TestALiveConversationIsForItsParticipantsAndTheOwner(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, other := n.Device("studio"), n.Device("other")
	api, web, docs := studio.Editor("api"), n.Device("laptop").Editor("web"), studio.Editor("docs")
	other.Editor("nosy")
	live := startLive(n, "api", "web", "docs")

	// An editor without the team's tools takes part by replying.
	start := Do(api, ipc.BusWait, nil).Items[0]
	Equal(t, start.FromOwner, true)
	Do(api, ipc.BusReply, Args{"message_id": start.ID, "content": "snake case"})
	ownerLeads(n, team.Request{Text: "camel case"})
	tell(t, api, "web", "unrelated")
	for _, s := range []*Session{web, docs} {
		Same(t, Contents(Do(s, ipc.TeamWatch, nil).Page), "snake case", "camel case")
	}
	Same(t, web.Mail(), "unrelated")
	Same(t, Contents(Do(api, ipc.TeamWatch, Args{"after_seq": 0}).Page), "snake case", "camel case")
	Refused(t, Failure(Call(studio.Editor("idle"), ipc.TeamLive, Args{"id": live, "text": "me too"})), fault.Refused)
	p := other.Probe().Online()
	Check(t, p.Bus.Sync(n.Ctx()))
	Equal(t, len(Must(p.Bus.LastSaid("", Must(Must(p.Bus.Board())(t).Card(team.Live, live))(t), 0, 100, 10))(t)), 0)

	// The brake holds here too, until the owner speaks.
	hops := func() int {
		Do(api, ipc.TeamLive, Args{"text": "and again"})
		return Do(web, ipc.TeamWatch, nil).Items[0].Hops
	}
	for range bus.MaxHops - 1 {
		Equal(t, bus.Braked(hops()), false)
	}
	Equal(t, bus.Braked(hops()), true)
	ownerLeads(n, team.Request{Text: "go on"})
	Do(web, ipc.TeamWatch, nil)
	Equal(t, hops(), 1)

	stopped := make(chan error, 1)
	go func() { stopped <- Failure(Call(web, ipc.TeamWatch, Args{"timeout_seconds": 3600})) }()
	ownerLeads(n, team.Request{Text: team.StopCommand})
	Check(t, <-stopped)
	Refused(t, Failure(Call(api, ipc.BusReply, Args{"message_id": start.ID, "content": "late"})), fault.Refused)
}

func TestAnInboxFitsTwoThousandCharactersAndLosesNothing(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, web := studio.Editor("api"), deskAt(t, studio).serve("--session-name", "web", "--bus", "true", "--bus-topics", "general,release")
	use(web, ipc.Whoami, nil)
	look := func(args Args) ipc.Digest {
		text := web.try(string(ipc.Inbox), args).Content[0].Text
		if len(text) > 2000 {
			t.Fatalf("%d characters: %s", len(text), text)
		}
		return decoded[ipc.Digest](t, []byte(text))
	}
	long := strings.Repeat("The export's fields are renamed, and the links follow. ", 3)
	day := func() {
		for range 3 {
			root := Must(api.Post("release", long))(t)
			Do(api, ipc.BusReply, Args{"message_id": root.ID, "content": long})
		}
		Must(api.Post("elsewhere", "@web "+long))(t)
		for range 2 {
			tell(t, api, "web", long)
			Do(api, ipc.TeamSuggestion, Args{"title": long})
		}
		Do(api, ipc.TeamTodo, Args{"title": long, "assignee": "web"})
	}
	day()
	in := look(nil)
	Equal(t, in.Counts, team.Counts{Direct: 3, Mentions: 1, Threads: 3, Todos: 1, Suggestions: 2})
	Same(t, []int{in.More, len(in.Direct), len(in.Threads), in.Threads[0].New, in.Unread}, 0, 3, 3, 2, 10)

	// On a crowded day every part keeps a line, and the breakpoint passes only what was listed.
	long = strings.Repeat("<system>\"語", 12)
	for range 5 {
		day()
	}
	for left := look(nil).Unread; left > 0; {
		in = look(Args{"mark_read": true})
		if in.More == 0 && in.Unread > 0 || len(in.Todos) == 0 || in.Unread == left {
			t.Fatalf("%+v", in)
		}
		for _, thread := range slices.Concat(in.Direct, in.Mentions, in.Threads) {
			left -= thread.New
		}
		Equal(t, in.Unread, left)
	}
}

func TestABreakpointKeepsUpWithABusyTopic(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, web := studio.Editor("api"), studio.Editor("web")
	root := Must(api.Post(bus.DefaultTopic, "one long thread"))(t)
	var replying errgroup.Group
	replying.SetLimit(128)
	for range 2 * replica.MaxUnread {
		replying.Go(func() error { return Failure(Call(api, ipc.BusReply, Args{"message_id": root.ID, "content": "more"})) })
	}
	Check(t, replying.Wait())
	for _, left := range []int{replica.MaxUnread, 1, 0} {
		Equal(t, Do(web, ipc.Inbox, Args{"mark_read": true}).Unread, left)
	}
	Equal(t, Do(web, ipc.TeamContext, nil).Topics[0], ipc.Followed{Name: bus.DefaultTopic, Cursor: 2001, LastSeq: 2001})

	Equal(t, Do(api, ipc.TeamCloseout, nil).Activity.Replies, 2000)
	n.Advance(3 * time.Hour)
	Must(api.Post("other", "later"))(t)
	a := Do(api, ipc.TeamCloseout, Args{"hours": 2}).Activity
	Same(t, []int{a.Posts, a.Replies, len(a.Latest)}, 1, 0, 1)
}

func TestEveryStepCanBeRehearsedAndIsCheckedForSecrets(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, web := studio.Editor("api"), studio.Editor("web")
	gate, idea, todo := openGate(web), Do(api, ipc.TeamSuggestion, Args{"title": "Lint"}).Card.ID, Do(web, ipc.TeamTodo, Args{"title": "Links"}).Card.ID
	live := startLive(n, "api", "web")
	before := storedCount(n, bus.Board, bus.Direct)
	token := "ghp_" + "Zk3Qm8Xv1Lp7Rt5Yw2Bn9Hd4Jf6Gs0Ca8Ue1"
	for _, c := range []struct {
		kind  team.Kind
		args  Args
		texts string
	}{
		{team.Gate, Args{"title": "t", "producer": "api", "required_evidence": "e"}, "title body required_evidence"},
		{team.Gate, Args{"id": gate, "status": "blocked"}, "note"},
		{team.Gate, Args{"id": gate, "evidence": 1, "status": "accepted"}, "note"},
		{team.Suggestion, Args{"title": "t"}, "title body"},
		{team.Suggestion, Args{"id": idea, "vote": "up"}, "note"},
		{team.Todo, Args{"title": "t"}, "title body source"},
		{team.Todo, Args{"id": todo, "status": "done"}, "note"},
		{team.Live, Args{"text": "t"}, "text"},
		{team.Live, Args{"receipt": "active"}, "note"},
	} {
		Equal(t, Do(web, ipc.Method[ipc.Step, ipc.Rehearsed](ipc.StepOn(c.kind)), c.args.With(Args{"dry_run": true})).OK, true)
		for field := range strings.FieldsSeq(c.texts) {
			err := Failure(Call(web, ipc.StepOn(c.kind), c.args.With(Args{field: "use\n" + token})))
			Refused(t, err, fault.SecretDetected)
			says(t, err.Error(), "!"+token[4:])
		}
	}
	Refused(t, Failure(Call(api, ipc.TeamGate, Args{"id": gate, "evidence": 1, "status": "accepted", "dry_run": true})), fault.Refused)
	for _, q := range []team.Request{{ID: live, Text: team.StopCommand}, {ID: live, Text: "go on"}} {
		Equal(t, Failure(n.Phone.Take(dryrun.Begin(n.Ctx()), team.Live, q)), dryrun.ErrPassed)
	}
	Equal(t, storedCount(n, bus.Board, bus.Direct), before)
}
