package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/chat/transcript"
	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/cli/shell"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/protocol"
)

const watchHelp = `/approve CODE, /decline CODE   answer a request
/new TITLE                     start a conversation
/to CONVERSATION               choose where your lines go
/assign DEVICE                 add an agent to that conversation
/help, /quit
Any other line is sent to the conversation.`

// watcher is `phone watch`. It lets go of the vault whenever another phone command wants it.
type watcher struct {
	run   *shell.Run
	lines chan string
	// to is where typed lines go. Only the owner changes it, so that no agent can draw a reply to itself.
	to protocol.LogID
	// shown holds the requests and alerts that have been printed.
	shown map[string]bool
	// trouble is what went wrong in the last look for requests.
	trouble string
	// waiting is the printed requests whose end has not been told.
	waiting []phone.Request
}

func watch(r *shell.Run) error {
	w := &watcher{run: r, lines: make(chan string), shown: map[string]bool{}}
	return w.keepOpen(w.begin, w.attend)
}

func (w *watcher) begin(p *phone.Phone) error {
	r := w.run
	if r.Arg(0) != "" {
		if err := w.choose(p, r.Arg(0)); err != nil {
			return err
		}
	} else if all := p.Conversations(); len(all) == 1 {
		w.to = all[0].ID
	}
	go w.readLines()
	return r.Event("ready", nil, "Watching %q.\n%s", p.Roster().Name(), watchHelp)
}

func (w *watcher) readLines() {
	for {
		line, err := w.run.ReadLine()
		if err != nil && !w.run.Interactive() {
			return // a script may only want the events
		} else if err != nil {
			line = "/quit"
		}
		w.lines <- line
	}
}

func isQuit(line string) bool { return strings.EqualFold(strings.TrimSpace(line), "/quit") }

// attend shows what comes and obeys what is typed, until it must quit or another command wants the vault.
func (w *watcher) attend(holding context.Context, p *phone.Phone) (quit bool, err error) {
	w.report(w.showMessages(p))
	changed, stepped := p.Changed(), p.Bus.TeamChanged()
	w.reportOnce(w.showRequests(holding, p))
	w.report(w.showCards(p))
	for {
		select {
		case <-changed:
			changed = p.Changed()
			w.reportOnce(w.showRequests(holding, p))
		case <-w.nextExpiry(p):
			w.reportOnce(w.showRequests(holding, p))
		case <-stepped:
			stepped = p.Bus.TeamChanged()
			w.report(w.showCards(p))
		case <-p.Heard:
			w.report(w.showMessages(p))
		case line := <-w.lines:
			if isQuit(line) {
				return true, nil
			}
			w.report(w.obey(p, line))
		case <-holding.Done():
			return false, nil
		case <-p.Done():
			return true, p.Err()
		}
	}
}

// nextExpiry signals just after the first of the printed requests has run out, of which the operator says nothing.
func (w *watcher) nextExpiry(p *phone.Phone) <-chan time.Time {
	if len(w.waiting) == 0 {
		return nil
	}
	first := slices.MinFunc(w.waiting, func(a, b phone.Request) int { return a.ExpiresAt.Compare(b.ExpiresAt) })
	return time.After(max(0, first.ExpiresAt.Sub(p.OperatorNow().UTC())) + time.Second)
}

func (w *watcher) report(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		why := fault.From(err)
		_ = w.run.Event("error", map[string]any{"code": why.Code, "message": why.Message, "hint": why.Hint}, "error: %s\nhint: %s", why.Message, why.Hint)
	}
}

// reportOnce is report for what recurs at every look. It leaves out what is shown as an alert.
func (w *watcher) reportOnce(err error) {
	last := w.trouble
	if w.trouble = fmt.Sprint(err); w.trouble != last && !fault.Is(err, fault.OperatorDishonest) {
		w.report(err)
	}
}

func (w *watcher) isNew(key string) bool {
	seen := w.shown[key]
	w.shown[key] = true
	return !seen
}

func (w *watcher) showRequests(holding context.Context, p *phone.Phone) error {
	r := w.run
	for _, alert := range p.Alerts() {
		if w.isNew(alert.Message) {
			w.report(r.Event("alert", map[string]any{"message": alert.Message}, "alert: %s", alert.Message))
		}
	}
	ctx, cancel := context.WithTimeout(holding, r.Timeout)
	defer cancel()
	if _, err := p.TrySync(ctx); fault.Is(err, fault.Unreachable) {
		return nil // it is a change too when the operator is back
	}
	// Following the bus is how the phone comes to raise alerts about it.
	offBus := p.OnBus(ctx)
	open, err := p.OpenRequests(ctx)
	for _, q := range open {
		if w.isNew(q.Code.String()) {
			w.waiting = append(w.waiting, q)
			w.report(r.Event("request", requestFields(q), "%s", announcement(q)))
		}
	}
	if err != nil {
		return err
	}
	w.showClosed(ctx, p, open)
	return cmp.Or(p.Tend(ctx), offBus)
}

// showClosed tells of printed requests that were answered elsewhere, were withdrawn or have run out.
func (w *watcher) showClosed(ctx context.Context, p *phone.Phone, open []phone.Request) {
	w.waiting = slices.DeleteFunc(w.waiting, func(q phone.Request) bool {
		if slices.ContainsFunc(open, func(o phone.Request) bool { return o.Code == q.Code }) {
			return false
		}
		filed, err := p.Request(ctx, q.Code)
		if err != nil || filed.State == protocol.Open {
			return fault.Is(err, fault.NotFound)
		}
		w.report(w.run.Event("closed", map[string]any{"code": q.Code, "state": filed.State}, "%q needs no answer here: %v.", q.Label, p.Closed(filed)))
		return true
	})
}

func (w *watcher) showMessages(p *phone.Phone) error {
	for {
		page, err := p.Chat.TakeUnread("watch", paging.Full())
		for _, m := range page.Messages {
			c, _ := p.Conversation(m.Conversation)
			w.report(w.run.Event("message", map[string]any{"conversation_id": c.ID, "message_id": m.ID, "from": m.From, "text": m.Text},
				"[%s] %s", c.Title, messageLines(transcript.Page{Messages: []transcript.Message{m}})[0]))
		}
		if err != nil || !page.More {
			return err
		}
	}
}

func (w *watcher) choose(p *phone.Phone, name string) error {
	c, err := p.FindConversation(name)
	if err == nil {
		w.to = c.ID
	}
	return err
}

func (w *watcher) obey(p *phone.Phone, line string) (err error) {
	ctx, cancel := w.run.Bounded()
	defer cancel()
	command, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
	switch command = strings.ToLower(command); command {
	case "":
		return nil
	case "/help":
		return w.run.Event("help", nil, "%s", watchHelp)
	case "/approve", "/decline":
		return w.answer(ctx, p, command[1:], rest)
	case "/new":
		var id protocol.LogID
		if id, err = p.StartConversation(ctx, protocol.CleanLabel(rest)); err == nil {
			w.to = id
		}
	case "/to":
		err = w.choose(p, rest)
	default:
		return w.inConversation(ctx, p, command, rest, line)
	}
	if err != nil {
		return err
	}
	c, _ := p.Conversation(w.to)
	return w.run.Event("conversation", map[string]any{"conversation_id": c.ID, "title": c.Title}, "Your lines go to %q.", c.Title)
}

func (w *watcher) answer(ctx context.Context, p *phone.Phone, verb, text string) error {
	code, err := parseCode([]string{text})
	if err != nil {
		return err
	}
	q, err := map[string]func(context.Context, protocol.Code) (phone.Request, error){"approve": p.Approve, "decline": p.Decline}[verb](ctx, code)
	if err != nil {
		return err
	}
	w.waiting = slices.DeleteFunc(w.waiting, func(shown phone.Request) bool { return shown.Code == code })
	return w.run.Event(verb+"d", map[string]any{"code": code}, "%sd: %q asked %s.", verb, q.Label, q.Asks)
}

func (w *watcher) inConversation(ctx context.Context, p *phone.Phone, command, rest, line string) error {
	switch {
	case command != "/assign" && strings.LastIndex(command, "/") == 0:
		return fault.New(fault.Usage, "there is no command %.40s", command).WithHint("these are all:\n%s", watchHelp)
	case w.to == protocol.LogID{}:
		return fault.New(fault.Usage, "no conversation is chosen").WithHint("type /to CONVERSATION, or /new TITLE")
	case command == "/assign":
		agent, err := p.Assign(ctx, w.to, rest)
		if err != nil {
			return err
		}
		return w.run.Event("assigned", map[string]any{"device_id": agent.ID}, "%q is in the conversation from now on.", agent.Label)
	}
	_, err := p.Chat.Send(ctx, w.to, protocol.ID{}, chat.Draft{Text: line})
	if c, known := p.Conversation(w.to); known && err == nil {
		noteIfAlone(w.run, c)
	}
	return err
}
