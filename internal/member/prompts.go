package member

import (
	"context"
	"time"

	"github.com/airdress/airdress/internal/dryrun"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// AskPermission sends a prompt to the phones, and returns the answer that one of them signed for
// it. That is nil if the prompt ran out or was closed without one. If ctx ends, it withdraws the prompt.
func (m *Member) AskPermission(ctx context.Context, prompt roster.Prompt, wait time.Duration) (answer *protocol.Answer, err error) {
	if err := prompt.Check(); err != nil {
		return nil, err
	}
	wait = min(wait, protocol.PromptLife)
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	now := m.Now()
	q, err := m.sealPrompt(waiting, roster.Request{Kind: roster.Permission, Nonce: protocol.NewID(now), Expires: now.Add(wait), Device: m.id}, prompt)
	if err != nil {
		return nil, err
	}
	signed := q.Sign(m.self.Airdress, m.signingKey())
	// The answer is held to the bytes that were made here, and never to the operator's copy of them.
	asked, err := m.Roster().OpenRequest(signed)
	if err != nil {
		return nil, err
	}
	if _, err = Call(waiting, m, protocol.OpAsk, signed); err == nil {
		err = m.Await(waiting, func() (bool, error) {
			filed, err := m.Request(waiting, asked.Code)
			answer = filed.Answer
			return filed.State != protocol.Open, err
		})
	}
	switch {
	case err == nil && answer != nil:
		return m.believe(asked, *answer)
	case err == nil, ctx.Err() == nil && waiting.Err() != nil:
		return nil, nil
	}
	m.withdraw(ctx, asked.Code)
	return nil, err
}

// sealPrompt first catches up, so that a phone which has been revoked gets no key, and a new one does.
func (m *Member) sealPrompt(ctx context.Context, q roster.Request, prompt roster.Prompt) (roster.Request, error) {
	_, err := m.Sync(ctx)
	if err == nil {
		err = m.Standing().Err()
	}
	if err == nil {
		err = m.encloseOnBus(&q, prompt)
	}
	return q, err
}

func (m *Member) believe(asked *roster.Request, answer protocol.Answer) (*protocol.Answer, error) {
	err := m.Roster().CheckAnswer(asked, answer, m.Now())
	if err == nil {
		return &answer, nil
	}
	if fault.Is(err, fault.Unverified, fault.OperatorDishonest) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.raise("the operator's answer to a permission prompt was refused: " + err.Error())
	}
	return nil, err
}

// PromptOf returns the prompt that a Permission request encloses for this phone.
func (m *Member) PromptOf(q *roster.Request) (roster.Prompt, error) {
	return disclose[roster.Prompt](m, q)
}

// AnswerPrompt signs this phone's answer to a Permission request, and hands it in.
func (m *Member) AnswerPrompt(ctx context.Context, q *roster.Request, allow bool) error {
	if err := m.Roster().Grantable(q, m.Now()); err != nil {
		return err
	}
	answer := protocol.Answer{Code: q.Code, Allow: allow, Phone: m.id}
	if !dryrun.On(ctx) { // or the operator could use it
		answer = m.Roster().Answer(q, allow, m.signingKey())
	}
	_, err := Enact(ctx, m, protocol.OpAnswer, answer)
	return err
}
