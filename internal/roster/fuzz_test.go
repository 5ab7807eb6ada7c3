package roster_test

import (
	"bytes"
	"crypto/ed25519"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
)

// fixedParty is the same in every run, so that a saved input can name it.
func fixedParty(role roster.Role, label string) *party {
	p, seed := newParty(role, label), protocol.Sum(label)
	p.key = ed25519.NewKeyFromSeed(seed[:])
	p.Key = p.key.Public().(ed25519.PublicKey)
	p.id = protocol.DeviceID(p.Key)
	return p
}

var member, outsider = fixedParty(roster.Agent, "member"), fixedParty(roster.Agent, "outsider")

func withMember(t *testing.T) *world {
	w := found(t)
	Check(t, w.enter(w.phone, roster.Admit, member))
	return w
}

// FuzzEntries has each party sign any body. An outsider changes nothing, and an agent can only leave.
func FuzzEntries(f *testing.F) {
	for action := range roster.Resume + 2 {
		f.Add(protocol.Encode(roster.Entry{Action: action, At: start, Card: &outsider.Card, Device: member.id}))
		f.Add(protocol.Encode(roster.Entry{Action: action, Cutoffs: map[protocol.LogID]uint64{protocol.BusGroupLog: 1}}))
	}
	var w *world
	f.Fuzz(func(t *testing.T, body []byte) {
		if w == nil {
			w = withMember(t)
		}
		for _, by := range []*party{w.phone, member, outsider} {
			h := protocol.Header{Airdress: w.Airdress(), Log: protocol.RosterLog, Kind: protocol.KindEntry, Device: by.id, Roster: w.Head()}
			next, entry, err := w.Extend(&protocol.Sign(by.key, protocol.Unsigned{Header: h, Body: body})[0])
			Equal(t, w.Standing(member.id, start), roster.Approved)
			Equal(t, len(w.Devices()), 2)
			if err != nil {
				continue
			}
			Equal(t, by == w.phone || by == member && entry.Action == roster.Revoke && entry.Subject() == member.id, true)
			Check(t, next.Includes(w.Head()))
			if entry.Action != roster.Onboard {
				Check(t, next.Device(entry.Subject()).Check())
			}
		}
	})
}

// FuzzRequests checks that only an assignment can be asked for in another device's name.
func FuzzRequests(f *testing.F) {
	for _, kind := range []roster.RequestKind{roster.Join, roster.PhoneJoin, roster.Renewal, roster.Assignment, roster.PolicyChange, roster.Permission} {
		for _, p := range []*party{member, outsider} {
			f.Add(protocol.Encode(roster.Request{
				Kind: kind, Expires: start + 1, Device: p.id, Card: &p.Card,
				Conversation: protocol.LogID{byte(protocol.ConversationKind)}, Topic: &roster.TopicChange{Log: protocol.LogID{byte(protocol.TopicKind)}},
			}))
		}
		f.Add(protocol.Encode(roster.Request{Kind: kind, Device: member.id}))
	}
	var w *world
	f.Fuzz(func(t *testing.T, body []byte) {
		if w == nil {
			w = withMember(t)
		}
		airdress := w.Airdress()
		for _, by := range []*party{member, outsider} {
			signature := ed25519.Sign(by.key, protocol.Statement("request", append(airdress[:], body...)))
			q, err := w.OpenRequest(protocol.SignedRequest{Body: body, Signature: signature})
			if err != nil {
				continue
			}
			Equal(t, q.Device == by.id || q.Kind == roster.Assignment, true)
			Equal(t, q.Code, protocol.RequestCode(airdress, body))
			Equal(t, protocol.IsOneLine(q.Card.Label), true)
			if w.Grantable(q, start) == nil {
				Equal(t, q.Kind.Admits(), q.Device != member.id)
			}
		}
	})
}

func FuzzRecoveryCodes(f *testing.F) {
	code := protocol.Spell(bytes.Repeat([]byte{0x21}, 32))
	f.Add(code)
	f.Add(strings.ToLower(strings.ReplaceAll(code, "-", " \r\n")))
	f.Add(code[:20])
	f.Fuzz(func(t *testing.T, text string) {
		if root, err := roster.ParseRecoveryCode(text); err == nil {
			Equal(t, Must(roster.ParseRecoveryCode(root.RecoveryCode()))(t).Airdress(), root.Airdress())
		} else {
			Equal(t, err.Error(), Failure(roster.ParseRecoveryCode("")).Error()) // so it quotes nothing of the secret
		}
	})
}
