package team

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/protocol"
)

// An inbox's lines take at most so many bytes of JSON. The smaller leaves room, within 2,000, for the rest of a tool's result.
const (
	compactRoom = 1600
	wideRoom    = 16_000
	excerptLen  = 60
)

// Inbox is what waits for a session, in few words.
type Inbox struct {
	// Direct also has the steps, hand-offs and replies that are for the session.
	Direct      []Thread `json:"direct,omitempty"`
	Mentions    []Thread `json:"mentions,omitempty"`
	Threads     []Thread `json:"threads,omitempty"`
	Live        []Line   `json:"live,omitempty"`
	Gates       []Line   `json:"gates,omitempty"`
	Todos       []Line   `json:"todos,omitempty"`
	Suggestions []Line   `json:"suggestions,omitempty"`
	// Counts covers what is not listed too, and More is how many lines there was no room for.
	Counts Counts `json:"counts"`
	More   int    `json:"more,omitempty"`

	// Listed is the unread items that it covers.
	Listed []*bus.Item `json:"-"`
}

// Counts is the size of each part of an inbox: unread items, and cards that have not ended.
type Counts struct {
	Direct      int `json:"direct"`
	Mentions    int `json:"mentions"`
	Threads     int `json:"threads"`
	Live        int `json:"live"`
	Gates       int `json:"gates"`
	Todos       int `json:"todos"`
	Suggestions int `json:"suggestions"`
	// Changes counts unread changes of claims and state, and Unverified items that failed verification.
	Changes    int `json:"changes,omitempty"`
	Unverified int `json:"unverified,omitempty"`
}

// Thread is a thread's news, with the start of one message.
type Thread struct {
	// ID, From, FromOwner and Text are that message's.
	ID        protocol.ID `json:"id"`
	Topic     string      `json:"topic,omitempty"`
	Card      uint64      `json:"card_id,omitempty"`
	From      string      `json:"from"`
	FromOwner bool        `json:"from_owner,omitempty"`
	// Attested means that only the operator vouches for it.
	Attested bool   `json:"operator_attested,omitempty"`
	Text     string `json:"text"`
	New      int    `json:"new"`

	last   time.Time
	unread []*bus.Item
}

// Line is a card in an inbox.
type Line struct {
	ID        uint64 `json:"id"`
	Status    string `json:"status"`
	Title     string `json:"title"`
	FromOwner bool   `json:"from_owner,omitempty"`
}

func excerpt(text string) string {
	text = strings.ToValidUTF8(text[:min(len(text), 16*excerptLen)], "")
	runes := []rune(protocol.Printable(protocol.CleanLabel(text)))
	if len(runes) > excerptLen {
		return string(runes[:excerptLen-1]) + "…"
	}
	return string(runes)
}

// threads gathers items by their thread, or by their card.
type threads map[protocol.ID]*Thread

func (all threads) add(item *bus.Item, unread bool) {
	root := item.Root
	if item.Card != 0 {
		root = bus.CardRoot(item.Card)
	}
	t := all[root]
	if t == nil {
		t = &Thread{}
		all[root] = t
	}
	// A thread is known by its first news, and a card by its last. The owner's word goes before either.
	if t.last.IsZero() || unread && (item.FromOwner || item.Card != 0 && !t.FromOwner) {
		t.ID, t.Card, t.From, t.FromOwner, t.Attested = item.ID, item.Card, item.FromSession, item.FromOwner, item.SignedBy != bus.DeviceSigned
		if t.Text = excerpt(cmp.Or(item.Content, item.Name)); !strings.HasPrefix(item.Topic, "#") {
			t.Topic = item.Topic
		}
	}
	if item.SentAt.After(t.last) {
		t.last = item.SentAt
	}
	if unread {
		t.New, t.unread = t.New+1, append(t.unread, item)
	}
}

// sorted puts threads with news first, and then the latest first.
func (all threads) sorted() (list []Thread) {
	for _, t := range all {
		list = append(list, *t)
	}
	slices.SortFunc(list, func(a, b Thread) int {
		return cmp.Or(min(b.New, 1)-min(a.New, 1), b.last.Compare(a.last), slices.Compare(b.ID[:], a.ID[:]))
	})
	return list
}

// Sum returns a session's inbox from its unread items, oldest first, and the board's cards.
// A wide inbox also lists the threads of earlier items, and has more room.
func Sum(self bus.Address, unread bus.Page, cards []*Card, wide bool, earlier []bus.Item) Inbox {
	in := Inbox{Counts: Counts{Unverified: len(unread.Unverified)}}
	direct, mentions, rest := threads{}, threads{}, threads{}
	part := func(item *bus.Item) (threads, *int) {
		switch {
		case item.IsFor(self) || item.Topic == bus.Direct:
			return direct, &in.Counts.Direct
		case slices.Contains(item.Mentions, self.Name):
			return mentions, &in.Counts.Mentions
		}
		return rest, new(int)
	}
	for i := range unread.Items {
		if item := &unread.Items[i]; item.IsMail() {
			into, count := part(item)
			into.add(item, true)
			*count++
		} else {
			in.Counts.Changes, in.Listed = in.Counts.Changes+1, append(in.Listed, item)
		}
	}
	in.Counts.Threads = len(rest)
	for i := range earlier {
		if into, _ := part(&earlier[i]); earlier[i].IsMail() {
			into.add(&earlier[i], false)
		}
	}
	in.Direct, in.Mentions, in.Threads = direct.sorted(), mentions.sorted(), rest.sorted()
	in.addCards(self, cards)
	in.fit(map[bool]int{false: compactRoom, true: wideRoom}[wide])
	for _, t := range slices.Concat(in.Direct, in.Mentions, in.Threads) {
		in.Listed = append(in.Listed, t.unread...)
	}
	return in
}

// addCards lists, newest first, the open suggestions and the session's own cards.
func (in *Inbox) addCards(self bus.Address, cards []*Card) {
	for _, c := range slices.Backward(cards) {
		line := Line{ID: c.ID, Status: c.Status, Title: excerpt(c.Title), FromOwner: c.By.Address == TheOwner}
		switch {
		case c.Ended():
		case c.Kind == Live && c.Involves(self):
			in.Live = append(in.Live, line)
		case c.Kind == Gate && c.Involves(self):
			in.Gates = append(in.Gates, line)
		case c.Kind == Todo && among(self, c.Assignee):
			in.Todos = append(in.Todos, line)
		case c.Kind == Suggestion && c.Status == Open:
			in.Suggestions = append(in.Suggestions, line)
		}
	}
	in.Counts.Live, in.Counts.Gates, in.Counts.Todos, in.Counts.Suggestions = len(in.Live), len(in.Gates), len(in.Todos), len(in.Suggestions)
}

// fit cuts the parts down to some room. They take a line in turn, so that a crowded one hides no other.
func (in *Inbox) fit(room int) {
	for row, taken := 0, true; taken; row++ {
		taken = slices.Contains([]bool{
			keep(&in.Direct, row, &room, &in.More), keep(&in.Live, row, &room, &in.More), keep(&in.Mentions, row, &room, &in.More),
			keep(&in.Gates, row, &room, &in.More), keep(&in.Todos, row, &room, &in.More), keep(&in.Threads, row, &room, &in.More),
			keep(&in.Suggestions, row, &room, &in.More),
		}, true)
	}
}

// keep takes room for one line of a part, or else ends the part there.
func keep[T any](part *[]T, row int, room, more *int) bool {
	if row >= len(*part) {
		return false
	}
	encoded, _ := json.Marshal((*part)[row]) // plain values
	if len(encoded) >= *room {
		*part, *more = (*part)[:row], *more+len(*part)-row
		return false
	}
	*room -= len(encoded) + 1
	return true
}
