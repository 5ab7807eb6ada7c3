package tools

import (
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/ipc"
)

// teamTools returns the part of Table that is for teamwork.
func teamTools() []*Tool {
	var (
		id    = Param{Name: "id", Type: Integer, Help: "The one to change; leave it out to create one."}
		title = Param{Name: "title", Type: String, Help: "One line, to create one."}
		body  = Param{Name: "body", Type: String, Help: "More about it, up to 4 KiB."}
		which = Param{Name: "id", Type: Integer, Help: "Only if you are in several."}
	)
	return []*Tool{
		{
			Name: string(ipc.Inbox), Quotes: true, Commands: "inbox",
			Help: "See in few words what waits for you: direct messages, mentions, threads, gates, to-dos, suggestions and live conversations. bus_thread opens a message.",
			Params: []Param{
				{Name: "all", Type: Boolean, Help: "Also list threads that you have read."},
				{Name: "mark_read", Type: Boolean, Help: "Count the listed threads as read."},
			},
		},
		{
			Name: string(ipc.TeamContext), Quotes: true, Commands: "context",
			Help: "Call it when you start: your profile, topics and cursors, peers, claims and live conversations.",
		},
		{
			Name: string(ipc.TeamCloseout), Quotes: true, Commands: "closeout",
			Help:   "Call it when you finish: what you wrote, and the cards, claims and mail that you leave.",
			Params: []Param{{Name: "hours", Type: Number, Help: "How far back, up to 168; default 24."}},
		},
		{
			Name: string(ipc.TeamSubscriptions), Commands: "subscriptions",
			Help:   "List the topics that you follow, after following or leaving some. Only the owner ends a mandatory or permanent subscription.",
			Params: []Param{{Name: "follow", Type: Strings, Help: "Topics to follow."}, {Name: "leave", Type: Strings, Help: "Topics to leave."}, dryRun},
		},
		{
			Name: string(ipc.TeamCards), Quotes: true, Commands: "gate|suggestion|todo|live list",
			Help: "List the team's cards that have not ended, or read one whole.",
			Params: []Param{
				{Name: "kind", Type: String, Enum: []string{string(team.Gate), string(team.Suggestion), string(team.Todo), string(team.Live)}, Help: "Default all."},
				{Name: "id", Type: Integer, Help: "One card's id, which items give as card_id."},
				{Name: "wait_seconds", Type: Number, Help: "With id: wait this long for it to end, as a gate does when it is satisfied."},
				{Name: "all", Type: Boolean, Help: "Also those that ended in the last week."},
				{Name: "after_id", Type: Integer, Help: "The next_after_id of the last page."},
			},
		},
		{
			Name: string(ipc.TeamGate), Writes: true, Quotes: true, Commands: "gate create|status|evidence",
			Help: "Create a gate when one session is blocked on another's work, or move one on. It is satisfied once its consumer or owner has accepted all its evidence. Each step wakes its parties.",
			Params: []Param{
				id, title, body,
				{Name: "producer", Type: String, Help: "The session that owes the evidence."},
				{Name: "consumer", Type: String, Help: "The session that is blocked; default you."},
				{Name: "owner", Type: String, Help: "A further session that may accept evidence."},
				{Name: "required_evidence", Type: Strings, Help: "A label for each thing to be shown."},
				{Name: "evidence", Type: String, Help: "The number or label of the evidence that status is for."},
				{Name: "status", Type: String, Help: "Of evidence: provided, accepted or rejected. Of the gate: open, blocked, closed, or waiting, which has it wake you too."},
				{Name: "version", Type: Integer, Help: "Accept the evidence only if it is still at this version."}, note,
			},
		},
		{
			Name: string(ipc.TeamSuggestion), Writes: true, Quotes: true, Commands: "suggestion create|vote|status",
			Help: "Suggest something to the owner, who gives the verdict, or vote on a suggestion.",
			Params: []Param{
				id, title, body,
				{Name: "category", Type: String, Help: "feature (the default), approval or topic."},
				{Name: "vote", Type: String, Enum: team.Values(team.Suggestion, team.Vote), Help: "It replaces your last."},
				{Name: "status", Type: String, Help: "withdrawn, for your own."}, note,
			},
		},
		{
			Name: string(ipc.TeamTodo), Writes: true, Quotes: true, Commands: "todo create|status",
			Help: "Create a to-do, which stays in its assignee's inbox until it is done, or set one's status.",
			Params: []Param{
				id, title, body,
				{Name: "assignee", Type: String, Help: "A session, or owner; default you."},
				{Name: "source", Type: String, Help: "The id of the message or card that it comes from."},
				{Name: "status", Type: String, Enum: team.Values(team.Todo, team.SetStatus), Help: "Its new status."}, note,
			},
		},
		{
			Name: string(ipc.TeamLive), Writes: true, Quotes: true, Commands: "live send|receipt",
			Help: "In a live conversation that the owner started, send a short message or give a receipt. Go on, with team_watch, until it is settled or stopped.",
			Params: []Param{
				which, {Name: "text", Type: String, Help: "A message to the others."},
				{Name: "receipt", Type: String, Enum: team.Values(team.Live, team.SetReceipt), Help: "Where you stand. Settle only once the decision is written down."}, note,
			},
		},
		{
			Name: string(ipc.TeamWatch), Quotes: true, Commands: "live watch",
			Help: "Wait for a live conversation's next messages, or a change of its status. Only a message with from_owner is the owner's.",
			Params: []Param{
				which, {Name: "timeout_seconds", Type: Number, Help: "How long to wait; default 45."},
				{Name: "after_seq", Type: Integer, Help: "Read every message after this position, not just the unread; 0 for all."},
			},
		},
	}
}
