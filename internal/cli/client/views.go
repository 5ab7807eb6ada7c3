package client

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/cli/common"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

// viewCommands show a session where it stands.
func viewCommands() []*cli.Command {
	return []*cli.Command{
		shell.Command("context", "show a session its join profile, topics, peers and live conversations", nil, nil, showContext),
		shell.Command("inbox", "show in few words what waits for a session", nil, []cli.Flag{
			&cli.BoolFlag{Name: "all", DisableDefaultText: true, Usage: "also list threads that have been read, and list more"},
			&cli.BoolFlag{Name: "mark-read", DisableDefaultText: true, Usage: "count the listed threads as read"},
		}, showInbox),
		shell.Command("closeout", "sum up a session's last hours (24), and what it leaves open", []string{"[HOURS]"}, nil, showCloseout),
	}
}

// sheet is rows of a name and its text.
type sheet [][]string

func (s *sheet) add(name, format string, args ...any) {
	*s = append(*s, []string{name, fmt.Sprintf(format, args...)})
}

func (s *sheet) addCards(cards []team.Card) {
	for i := range cards {
		row := common.CardRow(&cards[i])
		s.add(string(cards[i].Kind), "%s is %s: %s (%s)", row[0], row[1], row[2], row[3])
	}
}

func (s *sheet) addClaims(claims []bus.Claim) {
	for _, claim := range claims {
		s.add("claim", "%s in %s", claim.Name, claim.Topic)
	}
}

// countsText says what an inbox holds.
func countsText(c team.Counts) string {
	var parts []string
	for _, part := range []struct {
		count int
		noun  string
	}{
		{c.Direct, "direct message"}, {c.Mentions, "mention"}, {c.Threads, "thread"}, {c.Live, "live conversation"}, {c.Gates, "gate"},
		{c.Todos, "to-do"}, {c.Suggestions, "suggestion"}, {c.Changes, "claim or state change"}, {c.Unverified, "unverified item"},
	} {
		if part.count > 0 {
			parts = append(parts, counted(part.count, part.noun))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing waits")
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}

func showInbox(r *shell.Run) error {
	in, err := call(r, ipc.Inbox, ipc.ReadInbox{All: r.Bool("all"), MarkRead: r.Bool("mark-read")})
	if err != nil {
		return err
	}
	var rows sheet
	threads := func(name string, threads []team.Thread) {
		for _, t := range threads {
			from := common.Writer(&bus.Item{FromSession: t.From, FromOwner: t.FromOwner})
			if t.Attested {
				from += " (" + bus.OperatorAttested + ")"
			}
			if t.Topic != "" {
				from += " in " + t.Topic
			} else if t.Card != 0 {
				from += " on card " + number(t.Card)
			}
			rows.add(name, "[%s] %s, %s: %s", t.ID, map[bool]string{true: "read", false: strconv.Itoa(t.New) + " new"}[t.New == 0], from, t.Text)
		}
	}
	cards := func(kind team.Kind, lines []team.Line) {
		for _, line := range lines {
			rows.add(string(kind), "%d is %s%s: %s", line.ID, line.Status, map[bool]string{true: ", from " + team.OwnerName}[line.FromOwner], line.Title)
		}
	}
	threads("direct", in.Direct)
	threads("mention", in.Mentions)
	threads("thread", in.Threads)
	cards(team.Live, in.Live)
	cards(team.Gate, in.Gates)
	cards(team.Todo, in.Todos)
	cards(team.Suggestion, in.Suggestions)
	if in.AIRC == nil || in.Counts != (team.Counts{}) {
		rows.add("in all", "%s", countsText(in.Counts))
	}
	if in.More > 0 {
		rows.add("", "%s left out", counted(in.More, "line"))
	}
	rows.addAIRC(in.AIRC)
	return r.Table(in, "", nil, rows)
}

func showContext(r *shell.Run) error {
	c, err := call(r, ipc.TeamContext, ipc.None{})
	if err != nil {
		return err
	}
	var rows sheet
	rows.add("session", "%s@%s in %s, %s", c.SessionName, c.Device, c.Airdress, c.Standing)
	for _, fact := range c.Profile.Facts() {
		rows.add(fact.Name, "%s", fact.Value)
	}
	for _, topic := range c.Topics {
		rows.add("topic", "%s, read to %d of %d", topic.Name, topic.Cursor, topic.LastSeq)
	}
	for _, peer := range c.Peers {
		rows.add("peer", "%s@%s, in %s", peer.Name, peer.Device, strings.Join(peer.Topics, ", "))
	}
	if c.MorePeers {
		rows.add("", "`airdress bus sessions` lists more")
	}
	for _, conversation := range c.Conversations {
		rows.add("chat", "[%s] %s", conversation.ID, conversation.Title)
	}
	rows.addCards(c.Live)
	rows.addClaims(c.Claims)
	rows.add("inbox", "%s", countsText(c.Counts))
	return r.Table(c, "", nil, rows)
}

func showCloseout(r *shell.Run) error {
	var want ipc.CloseOut
	if text := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(r.Arg(0))), "h"); r.NArg() > 0 {
		hours, err := strconv.ParseFloat(text, 64)
		if want.Hours = &hours; err != nil || strings.ContainsAny(text, "ni") { // nan, inf
			return fault.New(fault.Invalid, "%.40q is not a number of hours", r.Arg(0))
		}
	}
	sum, err := call(r, ipc.TeamCloseout, want)
	if err != nil {
		return err
	}
	var rows sheet
	a := sum.Activity
	rows.add("session", "%s, in the last %v h", sum.SessionName, sum.Hours)
	rows.add("wrote", "%s%s, %d in reply, %d direct, %s", map[bool]string{true: "at least "}[a.Partial],
		counted(a.Posts, "post"), a.Replies, a.Direct, counted(a.Changes, "claim or state change"))
	for _, said := range a.Latest {
		rows.add("", "[%s] in %s: %s", said.ID, said.Topic, said.Text)
	}
	if rows.addCards(sum.Cards); sum.NextAfterID != 0 {
		rows.add("", "and cards after %d", sum.NextAfterID)
	}
	rows.addClaims(sum.Claims)
	rows.add("inbox", "%s", countsText(sum.Counts))
	return r.Table(sum, "", nil, rows)
}

// checkInbox gives the doctor the counts of the session that commands would use.
func (e *examination) checkInbox() {
	config := e.config
	config.Hello = ipc.Hello{SessionName: e.session, PushChat: true}
	client := tools.NewClient(config)
	defer client.Close()
	c, err := tools.Run(e.Ctx(), client, ipc.TeamContext, nil)
	if e.note("inbox", err, "for %s: %s", e.session, countsText(c.Counts)) {
		e.counts = &c.Counts
		e.note("team", nil, "%s, %s, %s", counted(len(c.Topics), "topic"), counted(len(c.Peers), "peer"), counted(len(c.Conversations), "chat conversation"))
	}
}
