package common

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
)

// Desk is how a binary reaches the team's board: as a session, or as the owner. Both have the same commands, and the board's rules tell them apart.
type Desk struct {
	Select func(*shell.Run, team.Query) (team.Page, error)
	Take   func(*shell.Run, team.Kind, team.Request) (team.Outcome, error)
	// WriteFlags returns the flags that every write has.
	WriteFlags func() []cli.Flag
}

// Groups returns the commands for each kind of card, with any more that only this binary has.
func (d Desk) Groups(more map[team.Kind][]*cli.Command) []*cli.Command {
	group := func(kind team.Kind, usage string, commands ...*cli.Command) *cli.Command {
		return shell.Group(string(kind), usage, slices.Concat(commands, more[kind], []*cli.Command{d.list(kind)})...)
	}
	return []*cli.Command{
		group(team.Gate, "wait for another session's work, against evidence",
			d.Create(team.Gate, "create", "create a gate", func(r *shell.Run, draft *team.Draft) {
				draft.Producer, draft.Consumer, draft.Owner = r.String("producer"), r.String("consumer"), r.String("owner")
				draft.RequiredEvidence = *r.Generic("evidence").(*labels)
			},
				&cli.StringFlag{Name: "producer", Usage: "the `SESSION` that owes the evidence"},
				&cli.StringFlag{Name: "consumer", Usage: "the `SESSION` that is blocked (default: you)"},
				&cli.StringFlag{Name: "owner", Usage: "a further `SESSION` that may accept evidence"},
				&cli.GenericFlag{Name: "evidence", Value: &labels{}, Usage: "the `LABEL` of a thing to be shown; repeat it, or give a JSON array"},
			),
			d.status(team.Gate, "show a gate, or set its status; any session that sets waiting is woken by it"),
			d.Change(team.Gate, "evidence", "provide, accept or reject evidence, named by its number or label",
				[]string{"EVIDENCE", Words(team.Gate, team.SetEvidence), "[NOTE...]"}, func(r *shell.Run, q *team.Request) {
					if q.Evidence, q.Status, q.Note = r.Arg(1), r.Arg(2), Rest(r, 3); r.IsSet("if-version") {
						q.Version = new(r.Uint64("if-version"))
					}
				}, &cli.Uint64Flag{Name: "if-version", DefaultText: "any", Usage: "accept it only if it is still at this `VERSION`"}),
		),
		group(team.Suggestion, "suggest things to the owner, and vote on them",
			d.Create(team.Suggestion, "create", "make a suggestion", func(r *shell.Run, draft *team.Draft) { draft.Category = r.String("category") },
				&cli.StringFlag{Name: "category", Usage: "its `CATEGORY`: feature (the default), approval or topic"}),
			d.Change(team.Suggestion, "vote", "vote on a suggestion, or change your vote", []string{Words(team.Suggestion, team.Vote)},
				func(r *shell.Run, q *team.Request) { q.Vote = r.Arg(1) }),
			d.status(team.Suggestion, "show a suggestion, give the owner's verdict, or withdraw your own"),
		),
		group(team.Todo, "keep track of what a session has to do",
			d.Create(team.Todo, "create", "create a to-do", func(r *shell.Run, draft *team.Draft) {
				draft.Assignee, draft.Source = r.String("assignee"), r.String("source")
			},
				&cli.StringFlag{Name: "assignee", Usage: "the `SESSION` that is to do it, or owner (default: you)"},
				&cli.StringFlag{Name: "source", Usage: "the `ID` of the message or card that it comes from"},
			),
			d.status(team.Todo, "show a to-do, or set its status"),
		),
		group(team.Live, "conversations between agents that the owner starts, steers and stops",
			d.Write(team.Live, "send", "send a message; the owner's \""+team.StopCommand+"\" ends the conversation", []string{"TEXT..."},
				func(r *shell.Run, q *team.Request) (err error) {
					if q.Text = Rest(r, 0); strings.TrimSpace(q.Text) == "" {
						return fault.New(fault.Invalid, "the message is empty")
					}
					q.ID, err = LiveID(r)
					return err
				}, LiveFlag()),
		),
	}
}

// Words returns what a verb may set, as a positional argument's name.
func Words(kind team.Kind, verb team.Verb) string { return strings.Join(team.Values(kind, verb), "|") }

// Rest returns the arguments from one on, as one text.
func Rest(r *shell.Run, from int) string {
	return strings.Join(r.Args().Slice()[min(from, r.NArg()):], " ")
}

// ParseCard reads a card's id.
func ParseCard(text string) (uint64, error) {
	id, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(text), "#"), 10, 53)
	if err != nil || id == 0 {
		return 0, fault.New(fault.Invalid, "%.40q is not an id", text).WithHint("give the number that `list` shows")
	}
	return id, nil
}

// LiveFlag returns the flag that picks a live conversation.
func LiveFlag() cli.Flag {
	return &cli.StringFlag{Name: "id", Usage: "the live conversation's `ID`, if several are running"}
}

// LiveID reads LiveFlag. It is 0 if that is left out.
func LiveID(r *shell.Run) (uint64, error) {
	if r.String("id") == "" {
		return 0, nil
	}
	return ParseCard(r.String("id"))
}

// Write returns a command that makes the request which fill words.
func (d Desk) Write(kind team.Kind, name, usage string, args []string, fill func(*shell.Run, *team.Request) error, flags ...cli.Flag) *cli.Command {
	return shell.Command(name, usage, args, append(flags, d.WriteFlags()...), func(r *shell.Run) error {
		var q team.Request
		if err := fill(r, &q); err != nil {
			return err
		}
		return d.take(r, kind, q)
	})
}

func (d Desk) take(r *shell.Run, kind team.Kind, q team.Request) error {
	if !utf8.ValidString(strings.Join(append([]string{q.Title, q.Body, q.Source, q.Note, q.Text}, q.RequiredEvidence...), " ")) {
		return fault.New(fault.Invalid, "an argument is not UTF-8 text")
	}
	outcome, err := d.Take(r, kind, q)
	switch {
	case errors.Is(err, dryrun.ErrPassed), err == nil && r.Bool(FlagDryRun):
		return PrintPassed(r)
	case err != nil:
		return err
	case outcome.Existing:
		r.Note("It was running already.")
	case q.Text != "" && !outcome.Card.Ended():
		return r.Print(outcome, "Sent.")
	}
	return r.Print(outcome, "%s", CardText(&outcome.Card))
}

// Create is Write for a command that creates a card from a title.
func (d Desk) Create(kind team.Kind, name, usage string, fill func(*shell.Run, *team.Draft), flags ...cli.Flag) *cli.Command {
	return d.Write(kind, name, usage, []string{"TITLE..."}, func(r *shell.Run, q *team.Request) error {
		if q.Title, q.Body = Rest(r, 0), r.String("body"); strings.TrimSpace(q.Title) == "" {
			return fault.New(fault.Invalid, "the title is empty")
		}
		fill(r, &q.Draft)
		return nil
	}, append(flags, &cli.StringFlag{Name: "body", Usage: "more about it, as `TEXT` of up to 4 KiB"})...)
}

// Change is Write for a command whose first argument is a card's id.
func (d Desk) Change(kind team.Kind, name, usage string, args []string, fill func(*shell.Run, *team.Request), flags ...cli.Flag) *cli.Command {
	return d.Write(kind, name, usage, append([]string{"ID"}, args...), func(r *shell.Run, q *team.Request) (err error) {
		q.ID, err = ParseCard(r.Arg(0))
		fill(r, q)
		return err
	}, flags...)
}

func (d Desk) status(kind team.Kind, usage string) *cli.Command {
	args := []string{"ID", "[" + Words(kind, team.SetStatus) + "]", "[NOTE...]"}
	return shell.Command("status", usage, args, d.WriteFlags(), func(r *shell.Run) error {
		id, err := ParseCard(r.Arg(0))
		if err != nil {
			return err
		} else if r.NArg() > 1 {
			return d.take(r, kind, team.Request{ID: id, Status: r.Arg(1), Note: Rest(r, 2)})
		}
		page, err := d.Select(r, team.Query{Kind: kind, ID: id})
		if err != nil {
			return err
		}
		lines := []string{CardText(&page.Cards[0])}
		for i := range page.Replies {
			lines = append(lines, SaidText(&page.Replies[i]))
		}
		return r.Print(struct {
			Card    team.Card  `json:"card"`
			Replies []bus.Item `json:"replies,omitempty"`
		}{page.Cards[0], page.Replies}, "%s", strings.Join(lines, "\n"))
	})
}

func (d Desk) list(kind team.Kind) *cli.Command {
	all := &cli.BoolFlag{Name: "all", DisableDefaultText: true, Usage: "also those that ended in the last week"}
	return shell.Command("list", "list the "+kind.Noun()+"s that have not ended", nil, []cli.Flag{all}, func(r *shell.Run) error {
		whole, rows := team.Page{Cards: []team.Card{}}, [][]string{}
		for q := (team.Query{Kind: kind, All: r.Bool("all")}); ; {
			page, err := d.Select(r, q)
			if err != nil {
				return err
			}
			if whole.Cards, q.AfterID = append(whole.Cards, page.Cards...), page.NextAfterID; q.AfterID == 0 {
				break
			}
		}
		for i := range whole.Cards {
			rows = append(rows, CardRow(&whole.Cards[i]))
		}
		return r.Table(whole, "There is none.", []string{"ID", "STATUS", "TITLE", ""}, rows)
	})
}

// labels is the value of a flag that may be repeated, or hold a JSON array. A comma is part of a label.
type labels []string

func (l *labels) String() string { return strings.Join(*l, ", ") }

func (l *labels) Set(text string) error {
	var many []string
	if json.Unmarshal([]byte(text), &many) != nil {
		many = []string{text}
	}
	*l = append(*l, many...)
	return nil
}
