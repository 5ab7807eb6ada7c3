package browser

import (
	"fmt"
	"testing"

	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestTheOwnerJudgesCardsAndLeadsALiveConversation(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, web := studio.Editor("api"), n.Device("laptop").Editor("web")
	p := paired(t, n)
	p.tap("Team")
	p.see("Nothing on the board")
	p.shot("team empty")
	read := func(id uint64) team.Card { return Do(web, ipc.TeamCards, Args{"id": id}).Cards[0] }

	const markup = `<img src=x onerror="document.title='x'">`
	gate := Do(web, ipc.TeamGate, Args{
		"title": "Export contract", "body": "The links need the **final** field set.", "producer": "api", "required_evidence": []string{"Sample payload", "Acceptance note"},
	}).Card.ID
	idea := Do(studio.Editor("owner"), ipc.TeamSuggestion, Args{"title": "Add a topic for lessons", "body": markup, "category": "topic"}).Card.ID
	Do(web, ipc.TeamSuggestion, Args{"id": idea, "vote": "up"})
	provide := func(note string) {
		Do(api, ipc.TeamGate, Args{"id": gate, "evidence": 1, "status": "provided", "note": note})
	}
	provide("See `samples/export.json`")
	p.see("WAITING FOR YOU", "1 up, 0 down", "0 of 2 accepted")
	Equal(t, p.text(`.tabs [aria-current] .badge`), "1")

	// Evidence is rejected with a note, provided again and accepted.
	p.tap("Export contract")
	p.see("Provided by api on studio", "samples/export.json")
	p.shot("gate")
	p.tap("Reject Sample payload")
	p.fill("Note, if you like", "It lacks the links")
	p.tap("Reject")
	p.see("Rejected by you")
	Equal(t, read(gate).Evidence[0].Remark, "It lacks the links")
	mail := Do(api, ipc.BusRead, nil).Items
	Do(api, ipc.BusReply, Args{"message_id": mail[len(mail)-1].ID, "content": "Which links do you mean?"})
	p.see("Which links do you mean?")
	provide("Now with links")
	p.see("Now with links")
	p.tap("Accept Sample payload")
	p.see("Accepted by you")
	Equal(t, read(gate).Status, team.Open)
	p.tap("Accept Acceptance note")
	p.see("Satisfied")
	Equal(t, read(gate).Status, team.Satisfied)

	// A session called owner is not "You", and its text stays text.
	p.tap("Back", "Add a topic for lessons")
	Equal(t, p.text(".words .prose"), markup)
	Equal(t, p.text(".words bdi"), "owner on studio")
	p.shot("suggestion")
	p.tap("Defer")
	p.fill("Note, if you like", "After the release")
	p.tap("Defer")
	p.see("Deferred", "Note from you")
	Equal(t, fmt.Sprint(read(idea).Status, ", ", read(idea).NoteBy), "deferred, the owner")

	p.tap("Back", "New", "To-do")
	p.fill("What is to be done?", "Wire the links")
	p.fill("For which session?", "nobody")
	p.tap("Add")
	p.see("No session is called nobody")
	p.fill("For which session?", " Web ")
	p.tap("Add")
	p.see("web on laptop")
	todo := Do(web, ipc.Inbox, nil).Todos[0]
	Equal(t, todo.FromOwner, true)
	p.tap("Mark as done")
	p.see("Open it again")
	Equal(t, read(todo.ID).Status, team.Done)

	p.tap("Back", "New", "Live conversation")
	p.fill("What should they settle?", "Field names of the export")
	p.tap("api on studio", "web on laptop")
	p.shot("new live")
	p.tap("Start")
	p.see("Nothing said yet")
	Do(api, ipc.TeamLive, Args{"text": "I propose `snake_case`."})
	Do(web, ipc.TeamLive, Args{"text": "stop conversation"})
	Do(web, ipc.TeamLive, Args{"receipt": "waiting_on_peer", "note": "The client uses camel case"})
	p.see("I propose snake_case.", "The client uses camel case")
	Equal(t, p.text(".message .sender"), "api on studio")
	Do(api, ipc.TeamWatch, nil)
	p.fill("Steer the conversation", "Use camel case.")
	p.tap("Send")
	steered := Do(api, ipc.TeamWatch, nil).Items[0]
	Equal(t, steered.Content, "Use camel case.")
	Equal(t, steered.FromOwner, true)
	for _, s := range []*Session{api, web} {
		Do(s, ipc.TeamLive, Args{"receipt": "settled_by_agent", "note": "Camel case it is"})
	}
	p.see("The agents ask you to stop")
	p.shot("live")
	p.tap("Back")
	p.see("ENDED THIS WEEK")
	p.shot("team")
	p.tap("Field names of the export", "Stop", "Stop it")
	p.see("This conversation is stopped.")
	Refused(t, Failure(Call(api, ipc.TeamLive, Args{"text": "One more thing"})), fault.Refused)

	// The typed command stops one too, and a long one is read back to its start.
	p.tap("Back")
	again := Must(n.Phone.Take(n.Ctx(), team.Live, team.Request{Draft: team.Draft{Title: "Paging", Between: []string{"api", "web"}}}))(t).Card.ID
	for i := range 45 {
		Do(api, ipc.TeamLive, Args{"text": fmt.Sprintf("Point %d.", i)})
	}
	p.tap("Paging")
	p.see("Point 44.")
	await[bool](p, "the first message", `() => (document.querySelector(".earlier:not([hidden])")?.click(), document.body.innerText.includes("Point 0."))`)
	p.fill("Steer the conversation", "Stop conversation.")
	p.tap("Send")
	p.see("This conversation is stopped.")
	Equal(t, read(again).Status, team.Stopped)
}
