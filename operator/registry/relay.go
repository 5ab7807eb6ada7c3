package registry

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// A relay always sends the oldest message that is queued for its registry, and moves it on only after an answer. The
// other side stores an id once. So replicas that relay at the same time deliver each message once, and in order.
const (
	// The pause after a failure doubles between these.
	shortestRetry = 250 * time.Millisecond
	longestRetry  = time.Minute
	signatureName = "origin_registry_signature"
)

// envelope is a message between registries. Its signature covers all its other members.
type envelope struct {
	letter
	Origin      string `json:"origin_registry"`
	Destination string `json:"destination_registry"`
	ID          string `json:"message_id"`
	Timestamp   string `json:"timestamp"`
	Signature   string `json:"origin_registry_signature,omitempty"`
}

func (p *peer) rouse() {
	select {
	case p.queued <- struct{}{}:
	default:
	}
}

func (p *peer) keepRelaying() {
	for pause := time.Duration(0); p.life.Err() == nil; {
		// A replica that stopped may have left some.
		wait, queued := longestRetry, p.queued
		switch sent, err := p.relayNext(); {
		case err != nil:
			if pause == 0 && p.life.Err() == nil {
				p.Log.Warn("messages wait for another AIRC registry", "registry", p.name, "error", err)
			}
			pause = min(max(2*pause, shortestRetry), longestRetry)
			wait, queued = pause, nil
		case sent:
			pause = 0
			continue
		}
		select {
		case <-queued:
			// The transaction that roused it has ended once a later one has.
			_ = p.update(p.life, func(*Tx) error { return nil })
		case <-time.After(wait):
		case <-p.life.Done():
		}
	}
}

// relayNext reports whether it settled a message. An error is worth another try.
func (p *peer) relayNext() (bool, error) {
	m, err := p.Store.NextToRelay(p.name)
	if m == nil {
		return false, err
	}
	failure := fmt.Sprintf("%s could not be reached within %v hours", p.name, airc.RelayLife.Hours())
	if p.now().Sub(m.At) < airc.RelayLife {
		if failure, err = p.carry(m); err != nil {
			return false, err
		}
	}
	return true, p.update(p.life, func(tx *Tx) error { return tx.settle(m, failure) })
}

// carry hands a message over. It returns why that was refused for good, if it was.
func (p *peer) carry(m *airc.Message) (failure string, err error) {
	found, err := p.discovery.await(p.life)
	if err != nil {
		return "", err
	}
	c := m.Content
	e := envelope{
		letter: letter{From: string(m.From), To: string(m.To.Handle()), Body: c.Text, Type: c.Type, Payload: c.Payload, ReplyTo: c.ReplyTo},
		Origin: p.Registry.name, Destination: p.name, ID: m.ID, Timestamp: timestamp(m.At),
	}
	if e.Signature, err = sign(p.key, encode(e)); err != nil {
		return "it cannot be signed", nil //nolint:nilerr // no later try could sign it
	}
	answer, err := p.client.Do(p.life, http.MethodPost, p.url+found.relayPath, http.Header{"Content-Type": {"application/json"}}, encode(e))
	if err != nil {
		return "", err
	}
	var said struct {
		Success *bool  `json:"success"`
		Error   string `json:"error"`
		Message any    `json:"message"`
	}
	// Only a registry's own word counts, and not that of a proxy in front of it.
	switch spoke := json.Unmarshal(answer.Body, &said) == nil && said.Success != nil; {
	case spoke && *said.Success && answer.Status/100 == 2:
		return "", nil
	case spoke && answer.Status/100 == 4 && answer.Status != http.StatusTooManyRequests:
		words, _ := said.Message.(string)
		return airc.OneLine(p.name + " refused it: " + cmp.Or(words, said.Error)), nil
	}
	return "", fmt.Errorf("it answered with HTTP status %d", answer.Status)
}

// settle notes what became of a queued message, unless another replica has.
func (tx *Tx) settle(sent *airc.Message, failure string) error {
	m, err := tx.q.Message(sent.From, sent.ID)
	if m == nil || m.Status != airc.Queued {
		return err
	}
	if m.Status = airc.Relayed; failure != "" {
		m.Status, m.Failure = airc.Failed, failure
		if m.At, err = tx.stamp(); err == nil {
			err = tx.tell(m.From)
		}
	}
	return cmp.Or(err, tx.q.SaveMessage(m))
}

// takeRelayed answers in the words that registries use between them.
func (c *call) takeRelayed() (reply, error) {
	p, err := c.openEnvelope()
	if err == nil {
		out := reply{status: http.StatusCreated, fields: object{
			"message":        object{"id": p.ID, "from": p.From, "to": p.To, "thread_id": airc.ThreadID(p.From, p.To), "federated": true, "created_at": timestamp(p.At)},
			"pendingConsent": p.Status == airc.Held, "deduplicated": p.repeat,
		}}
		if p.repeat {
			out.status = http.StatusOK
		}
		return out, nil
	}
	out := c.refusal(err)
	out.fields["message"] = out.fields["error"]
	if word, known := map[fault.Code]string{
		fault.NotEnabled: "FEDERATION_BLOCKED", fault.Unverified: "INVALID_REGISTRY_SIGNATURE", fault.Unreachable: "FEDERATION_UNAVAILABLE",
		fault.NotFound: "REMOTE_IDENTITY_NOT_FOUND", fault.Refused: "REMOTE_CONSENT_BLOCKED", fault.PendingAdd: "REMOTE_CONSENT_REQUIRED",
	}[fault.From(err).Code]; known {
		out.fields["error"] = word
	}
	return out, nil
}

// openEnvelope stores a message that a registry on the allow-list has signed for this one.
func (c *call) openEnvelope() (*posting, error) {
	var e envelope
	if err := c.parse(&e); err != nil {
		return nil, err
	}
	origin, err := c.peer(e.Origin)
	if err != nil {
		return nil, err
	}
	c.pause()
	found, err := origin.discovery.await(c.ctx)
	if err == nil {
		c.pause, err = c.reading.enter(c.ctx)
	}
	if err != nil {
		c.pause = func() {}
		return nil, err
	}
	if e.Destination != c.name || verify(found.key, without(c.body, signatureName), e.Signature) != nil {
		return nil, fault.New(fault.Unverified, "%s did not sign the envelope for %s", origin.name, c.name).
			WithHint("sign it, with destination_registry, under the public_key of %s", discoveryPath)
	}
	from, fromErr := airc.ParseHandle(e.From)
	to, toErr := airc.ParseHandle(e.To)
	content, contentErr := e.content()
	var stored *posting
	// An envelope is too old to be taken long before its id is forgotten.
	err = cmp.Or(fromErr, toErr, contentErr, airc.CheckWord("the message_id", cmp.Or(e.ID, " ")),
		c.checkFresh([]byte(strconv.Quote(e.Timestamp)), airc.RelayLife+protocol.MaxClockSkew))
	if err == nil {
		err = c.change(func(tx *Tx) (err error) {
			stored, err = tx.post(&airc.Message{ID: e.ID, From: from.At(origin.name), To: to, Content: content})
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return stored, nil
}
