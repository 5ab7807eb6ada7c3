package registry

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// letter is the part of a body that says what a message holds.
type letter struct {
	From    string          `json:"from"`
	To      string          `json:"to"`
	Text    string          `json:"text,omitempty"`
	Body    string          `json:"body"`
	Content string          `json:"content,omitempty"`
	Type    string          `json:"type,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
	ReplyTo string          `json:"reply_to,omitempty"`
}

func (l *letter) content() (airc.Content, error) {
	content := airc.Content{Text: cmp.Or(l.Text, l.Body, l.Content), Type: l.Type, ReplyTo: l.ReplyTo}
	if l.Payload != nil && string(l.Payload) != "null" {
		content.Payload = encode(l.Payload)
	}
	if cmp.Or(l.Body, content.Text) != content.Text || cmp.Or(l.Content, content.Text) != content.Text {
		return content, fault.New(fault.Invalid, "text, body and content are names for one thing, and they differ").WithHint("send only one")
	}
	return content, content.Check()
}

func newMessageID() string { return "msg_" + strings.ToLower(rand.Text()) }

// show returns a message under every name that some client reads.
func show(m *airc.Message) object {
	shown := object{
		"id": m.ID, "from": m.From, "to": m.To, "text": m.Content.Text, "body": m.Content.Text, "type": cmp.Or(m.Content.Type, "text"),
		"payload": m.Content.Payload, "reply_to": nil, "thread_id": airc.ThreadID(m.From, m.To), "created_at": timestamp(m.At), "timestamp": m.At,
		"status": m.Status, "signed": m.Signed, "federated": m.From.Registry()+m.To.Registry() != "",
	}
	if m.Content.ReplyTo != "" {
		shown["reply_to"] = m.Content.ReplyTo
	}
	if m.Failure != "" {
		shown["failure"] = m.Failure
	}
	return shown
}

func (c *call) sendMessage() (reply, error) {
	var q struct {
		letter
		ID        string          `json:"id"`
		Nonce     string          `json:"nonce"`
		Timestamp json.RawMessage `json:"timestamp"`
	}
	if err := cmp.Or(c.actAs(), c.parse(&q), c.admitted(q.From)); err != nil {
		return reply{}, err
	}
	to, toErr := c.address(q.To)
	content, contentErr := q.content()
	signed, err := c.signedAt(c.me.Profile.Key, q.Timestamp)
	if err := cmp.Or(toErr, contentErr, err); err != nil {
		return reply{}, err
	}
	m := &airc.Message{ID: newMessageID(), From: c.me.Handle, To: to, Content: content, Signed: signed}
	if chosen := cmp.Or(q.ID, q.Nonce); chosen != "" {
		// A sender's own id makes a repeat land once. It is not shown, or it could pass for another sender's.
		m.ID = "msg_" + protocol.Sum("airc id", []byte(string(m.From.At(c.name))+" "+chosen)).String()[:32]
	}
	return c.postAsMe(m)
}

func (c *call) postAsMe(m *airc.Message) (reply, error) {
	var p *posting
	err := c.changeAsMe(func(tx *Tx, _ *store.Registrant) (err error) {
		p, err = tx.post(m)
		return err
	})
	if err != nil {
		return reply{}, err
	}
	out := reply{status: http.StatusOK, fields: object{
		"messageId": p.ID, "id": p.ID, "thread_id": airc.ThreadID(p.From, p.To), "status": p.Status, "message": show(p.Message),
		"pendingConsent": p.Status == airc.Held, "deduplicated": p.repeat,
	}}
	if p.Status == airc.Held || p.Status == airc.Queued {
		out.status = http.StatusAccepted
	}
	return out, nil
}

// readMessages consumes nothing. Without since it returns the newest page.
func (c *call) readMessages() (reply, error) {
	if err := c.actAs(c.FormValue("user"), c.FormValue("to")); err != nil {
		return reply{}, err
	} else if c.me.Tenure == store.Waiting {
		return waiting(c.me, object{"messages": []object{}, "threads": []object{}})
	}
	since, err := parseTime("since", c.FormValue("since"))
	var with airc.Address
	if text := cmp.Or(c.PathValue("handle"), c.FormValue("with")); err == nil && text != "" {
		with, err = c.address(text)
	}
	if err != nil {
		return reply{}, err
	}
	var page []airc.Message
	switch {
	case with != "":
		page, err = c.Store.Thread(c.me.Handle, with, since)
	case since == 0:
		page, err = c.Store.LatestInTray(c.me.Handle)
	default:
		page, err = c.Store.Tray(c.me.Handle, since)
	}
	if err != nil {
		return reply{}, err
	} else if since == 0 {
		slices.Reverse(page)
	}
	// A bot answers whatever is in messages, so its own that failed are listed apart.
	messages, failed := []object{}, []object{}
	for i := range page {
		if since = page[i].At; page[i].Status == airc.Failed && with == "" {
			failed = append(failed, show(&page[i]))
		} else {
			messages = append(messages, show(&page[i]))
		}
	}
	threads, err := c.threads()
	if err != nil {
		return reply{}, err
	}
	return ok(object{"messages": messages, "undelivered": failed, "threads": threads, "next_since": since})
}

func (c *call) threads() ([]object, error) {
	peers, err := c.Store.Peers(c.me.Handle, airc.MaxListed)
	threads := []object{}
	for _, p := range peers {
		if c.now().Sub(p.Last) < airc.Retention {
			threads = append(threads, object{"id": airc.ThreadID(c.me.Handle, p.Address), "with": p.Address, "last_message": object{"created_at": timestamp(p.Last)}})
		}
	}
	return threads, err
}
