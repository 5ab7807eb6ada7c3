package roster

import (
	"cmp"
	"crypto/ed25519"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
)

// Prompt is what a Permission request encloses: one use of one tool.
type Prompt struct {
	Session string `cbor:"1,keyasint"`
	Tool    string `cbor:"2,keyasint"`
	// Dir is the folder in which the agent works.
	Dir string `cbor:"3,keyasint,omitempty"`
	// Input is the tool's whole input, a JSON object. It is never cut: one that cannot be
	// sent is left out, and Omitted is its length. Such a prompt can only be declined.
	Input   string `cbor:"4,keyasint,omitempty"`
	Omitted int    `cbor:"5,keyasint,omitempty"`
}

// Check refuses a prompt that is malformed or too large.
func (p *Prompt) Check() error {
	err := cmp.Or(
		protocol.CheckLabel("the session's name", p.Session), protocol.CheckLabel("the tool's name", p.Tool),
		protocol.CheckSize("the folder's path", len(p.Dir), protocol.MaxPromptDir), protocol.CheckSize("the tool's input", len(p.Input), protocol.MaxPrompt),
	)
	switch {
	case err != nil:
		return err
	case !utf8.ValidString(p.Input) || !utf8.ValidString(p.Dir):
		return fault.New(fault.Invalid, "the prompt is not UTF-8 text")
	case p.Omitted > 0 && p.Input == "", p.Omitted == 0 && strings.HasPrefix(p.Input, "{") && json.Valid([]byte(p.Input)):
		return nil
	}
	return fault.New(fault.Invalid, "a tool's input must be one JSON object")
}

// answerStatement binds an answer to every byte of one request, and not only to its code.
func (r *Roster) answerStatement(q *Request, answer protocol.Answer) []byte {
	answer.Signature = nil
	return protocol.Statement("answer", slices.Concat(r.airdress[:], q.Hash[:], protocol.Encode(answer)))
}

// Answer returns a phone's signed answer to a Permission, Handle or Contact request.
func (r *Roster) Answer(q *Request, allow bool, key ed25519.PrivateKey) protocol.Answer {
	answer := protocol.Answer{Code: q.Code, Allow: allow, Phone: protocol.DeviceID(key.Public().(ed25519.PublicKey)), Roster: r.Head()}
	answer.Signature = ed25519.Sign(key, r.answerStatement(q, answer))
	return answer
}

// CheckAnswer accepts only the answer to this very prompt, in its time, of a phone that is in good standing now.
func (r *Roster) CheckAnswer(q *Request, answer protocol.Answer, now protocol.Time) error {
	if !q.Kind.answered() || answer.Code != q.Code || !r.IsPhone(answer.Phone) ||
		!ed25519.Verify(r.devices[answer.Phone].Key, r.answerStatement(q, answer), answer.Signature) {
		return refuse("no phone signed the answer to prompt %s", q.Code)
	}
	if standing := r.Standing(answer.Phone, now); !standing.Good() {
		return fault.New(fault.Refused, "the phone that answered is %s", standing)
	}
	return cmp.Or(r.Includes(answer.Roster), r.Grantable(q, now))
}
