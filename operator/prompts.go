package operator

import (
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
)

// answer closes a permission prompt, or a request about a handle, a contact or a guest, with the first answer that comes. A repeat of that one changes nothing.
func (c call) answer(answer protocol.Answer) (none protocol.None, err error) {
	filed, err := c.request(answer.Code)
	switch {
	case err != nil:
		return none, err
	case answer.Phone != c.device:
		return none, fault.New(fault.Refused, "a phone answers only for itself")
	case filed.Answer != nil && filed.Answer.Phone == answer.Phone && filed.Answer.Allow == answer.Allow:
		return none, nil
	case filed.State != protocol.Open:
		return none, roster.Closed(filed.Code, filed.State)
	}
	request, err := c.roster.OpenRequest(filed.Request)
	if err == nil && !c.trial { // whose answer is not signed
		err = c.roster.CheckAnswer(request, answer, c.now)
	}
	if err == nil && answer.Allow && request.Kind == roster.Handle {
		err = c.grantHandle(request)
	} else if err == nil && answer.Allow && request.Kind.OfAIRC() {
		err = c.grantAIRC(request)
	}
	if err == nil && !c.trial {
		err = c.q.SetAnswer(c.Key, answer)
	}
	if err != nil || c.trial {
		return none, err
	}
	return none, c.close(filed, answer.State())
}
