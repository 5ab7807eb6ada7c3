package registry

import (
	"cmp"
	"strings"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/operator/store"
)

// strangers is how clients are told the zero Consent.
const strangers airc.Consent = "none"

// setConsent changes only where the token's own handle stands. Most clients name that as from, and the other party
// as to or handle. Some answer a request in its own direction, from whoever asked.
func (c *call) setConsent() (reply, error) {
	var q struct {
		Action  string `json:"action"`
		Type    string `json:"type"`
		From    string `json:"from"`
		To      string `json:"to"`
		Handle  string `json:"handle"`
		Message string `json:"message"`
	}
	if err := cmp.Or(c.actAs(), c.parse(&q), c.admitted()); err != nil {
		return reply{}, err
	}
	action := strings.ToLower(strings.TrimSpace(cmp.Or(q.Action, q.Type)))
	if action != "request" && q.Handle == "" && c.actAs(q.To) == nil && c.wasAskedBy(q.From) {
		q.From, q.To = q.To, q.From
	}
	peer, err := c.address(cmp.Or(q.Handle, q.To))
	_, signatureErr := c.signedBy(c.me.Profile.Key)
	if err := cmp.Or(c.actAs(q.From), err, signatureErr); err != nil {
		return reply{}, err
	}
	consent := map[string]airc.Consent{"request": airc.Pending, "accept": airc.Accepted, "unblock": strangers, "block": airc.Blocked}[action]
	if consent == "" {
		return reply{}, fault.New(fault.Invalid, "the action is %.40q", action).WithHint("it is request, accept, block or unblock")
	}
	note := airc.OneLine(q.Message)
	err = c.changeAsMe(func(tx *Tx, me *store.Registrant) (err error) {
		switch {
		case consent == strangers:
			err = tx.q.Unblock(me.Handle, peer)
		case consent != airc.Pending:
			err = tx.Decide(me.Handle, peer, consent)
		case peer.Registry() != "": // only a message reaches another registry
			_, err = tx.post(&airc.Message{ID: newMessageID(), From: me.Handle, To: peer, Content: airc.Content{Type: "consent:request", Text: cmp.Or(note, "May we talk?")}})
		default:
			consent, err = tx.request(me.Handle, peer, note)
		}
		return err
	})
	if err != nil {
		return reply{}, err
	}
	return ok(object{"from": c.me.Handle, "to": peer, "status": consent})
}

// wasAskedBy reports whether a peer has asked for the caller's consent, or written to it.
func (c *call) wasAskedBy(text string) bool {
	peer, err := c.address(text)
	mine, mineErr := c.Store.Peer(c.me.Handle, peer)
	theirs, theirErr := c.Store.Peer(peer, c.me.Handle)
	return cmp.Or(err, mineErr, theirErr) == nil && (mine.Consent == airc.Pending || mine.Consent == airc.Blocked || theirs.Consent == airc.Accepted)
}

// listConsent returns who waits for the caller, or with from and to whether the first may write to the second.
func (c *call) listConsent() (reply, error) {
	if err := c.admitted(c.FormValue("user")); err != nil {
		return reply{}, err
	} else if c.FormValue("from") != "" && c.FormValue("to") != "" {
		return c.consentOfPair()
	} else if err := c.actAs(c.FormValue("to")); err != nil {
		return reply{}, err
	}
	peers, err := c.Store.PendingPeers(c.me.Handle, airc.MaxPending)
	if err != nil {
		return reply{}, err
	}
	pending := []object{}
	for _, p := range peers {
		pending = append(pending, object{"from": p.Address, "message": p.Note, "created_at": timestamp(p.Since)})
	}
	return ok(object{"pending": pending})
}

func (c *call) consentOfPair() (reply, error) {
	from, err := c.address(c.FormValue("from"))
	to, toErr := c.address(c.FormValue("to"))
	if err := cmp.Or(err, toErr); err != nil {
		return reply{}, err
	} else if from != c.me.Handle && to != c.me.Handle {
		return reply{}, fault.New(fault.Refused, "%s is neither of the two", c.me.Handle).WithHint("ask only about yourself")
	}
	theirs, err := c.Store.Peer(to, from)
	if err != nil {
		return reply{}, err
	} else if to.Registry() != "" {
		theirs.Consent = "unknown"
	}
	return ok(object{"from": from, "to": to, "status": cmp.Or(theirs.Consent, strangers)})
}
