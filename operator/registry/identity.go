package registry

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/operator/store"
)

// issue gives a guest a new token, which ends its last.
func issue(who *store.Registrant) string {
	token := "airc_" + rand.Text() + rand.Text()
	who.Token = tokenHash(token)
	return token
}

func (c *call) welcome(who *store.Registrant, token string) (reply, error) {
	session := protocol.Sum("airc session", who.Token)
	fields := object{"handle": who.Handle, "federated_id": who.Handle.At(c.name).String(), "token": token, "sessionId": "sess_" + hex.EncodeToString(session[:8])}
	if who.Tenure == store.Waiting {
		return waiting(who, fields)
	}
	return ok(fields)
}

// register gives a free handle to whoever asks, and a taken one only to who shows its token or signs with its key, until it lapses.
func (c *call) register(a *announcement) (reply, error) {
	handle, err := airc.ParseNewHandle(a.handle())
	if a.handle() == "" {
		return reply{}, fault.New(fault.Invalid, "the username is missing").WithHint("see %s%s", c.Site.URL, onboardingPath)
	}
	key, keyErr := parseKey("publicKey", cmp.Or(a.PublicKey, a.Key, c.Header.Get("X-AIRC-PublicKey"), c.Header.Get("X-AIRC-Public-Key")))
	recovery, recoveryErr := parseKey("recoveryKey", cmp.Or(a.RecoveryKey, a.Recovery))
	if err := cmp.Or(err, keyErr, recoveryErr, c.payForToken()); err != nil {
		return reply{}, err
	}
	known, err := c.Store.Registrant(handle)
	if err != nil {
		return reply{}, err
	}
	who := &store.Registrant{Handle: handle, Tenure: store.Holding, Profile: store.RegistrantProfile{Key: key, RecoveryKey: recovery}}
	if known != nil {
		if signed, _ := c.signedBy(known.Profile.Key); signed || c.me != nil && c.me.Handle == handle {
			return c.registerAgain(a, known, key)
		} else if err := c.checkLapsed(c.Store.Queries, known, &who.Profile, c.now()); err != nil {
			return reply{}, err
		}
	}
	signed, err := c.signedAt(key, a.Timestamp)
	if err != nil {
		return reply{}, err
	}
	who.Profile.Lasting = signed || recovery != nil
	if c.admission == Approve {
		who.Tenure = store.Waiting
	}
	token := issue(who)
	if err := c.change(func(tx *Tx) error { return tx.enrol(who, a) }); err != nil {
		return reply{}, err
	}
	return c.welcome(who, token)
}

// payForToken counts a call that may be answered with a new token.
func (c *call) payForToken() error {
	_, err := c.rates.pay("register "+c.caller(), airc.RegisterRate)
	return err
}

// errNotYours has the next step in its message, since some clients show no hint.
func errNotYours(handle airc.Address) error {
	return fault.New(fault.HandleConflict, "%s; choose another, or ask the registry's owner to remove it", errTaken(handle).Message).
		WithHint("if it is yours, send its token, or sign with its key; %s says when a silent handle is free again", onboardingPath)
}

func (tx *Tx) enrol(who *store.Registrant, a *announcement) error {
	last, err := tx.q.Registrant(who.Handle)
	if last != nil {
		err = tx.checkLapsed(tx.q, last, &who.Profile, tx.now)
	}
	if err != nil {
		return err
	}
	switch all, waiting, err := tx.q.CountRegistrants(tx.now.Add(-protocol.RequestLife)); {
	case err != nil:
		return err
	case all >= airc.MaxHandles && last == nil:
		return fault.New(fault.LimitReached, "the registry has its limit of %d handles", airc.MaxHandles).WithHint("ask its owner to remove some")
	case who.Tenure == store.Waiting && waiting >= airc.MaxWaiting:
		return fault.New(fault.LimitReached, "%d guests wait for the registry's owner already", waiting).WithHint("try again later")
	}
	who.Created = tx.now
	if a.apply(who, tx.now); who.Tenure == store.Waiting {
		if err := tx.askPhones(who); err != nil {
			return err
		}
	}
	if last != nil {
		err = tx.q.ForgetRegistrant(who.Handle)
	}
	return errors.Join(err, tx.q.SaveRegistrant(who))
}

// askPhones files a guest's request with the operator's first airdress, which is that of whoever set the operator up.
func (tx *Tx) askPhones(who *store.Registrant) error {
	home, err := tx.q.RootOf(0)
	if home == nil {
		return cmp.Or(err, error(fault.New(fault.Refused, "the registry has no owner yet who could approve a guest").WithHint("try again later")))
	}
	request := roster.Request{
		Kind: roster.AIRCGuest, Nonce: protocol.NewID(tx.now), Expires: tx.now.Add(protocol.RequestLife),
		Subject: protocol.Encode(airc.Ask{Handle: who.Handle, Note: who.Profile.Presence.WorkingOn}),
	}
	filed := protocol.FiledRequest{Request: protocol.SignedRequest{Body: protocol.Encode(request)}, State: protocol.Open, Filed: tx.now}
	who.Request = protocol.RequestCode(home.Root, filed.Request.Body)
	tx.Operator.Stir(home.Root, true)
	return tx.q.AddRequest(home.Key, &store.Request{
		FiledRequest: filed, Code: who.Request, Kind: request.Kind, Expires: request.Expires,
		Device: request.Nonce, Asker: request.Nonce, // no caller is either, so none can withdraw it
	})
}

// registerAgain changes no key: only rotate does.
func (c *call) registerAgain(a *announcement, known *store.Registrant, key ed25519.PublicKey) (reply, error) {
	byToken := c.me != nil && c.me.Handle == known.Handle
	signed, err := c.signedAt(known.Profile.Key, a.Timestamp)
	switch {
	case !known.IsGuest(), known.Tenure == store.GivenUp, !byToken && !signed:
		return reply{}, errNotYours(known.Handle)
	case err != nil:
		return reply{}, err
	case key != nil && !key.Equal(known.Profile.Key):
		return reply{}, fault.New(fault.Refused, "%s was not registered with that key", known.Handle).WithHint("change it with /api/identity/%s/rotate", string(known.Handle))
	}
	token := c.token
	err = c.changeGuest(known, func(tx *Tx) error {
		known.Profile.Lasting = known.Profile.Lasting || signed
		if a.apply(known, tx.now); !byToken {
			token = issue(known)
		}
		return tx.q.SaveRegistrant(known)
	})
	if err != nil {
		return reply{}, err
	}
	return c.welcome(known, token)
}

// changeGuest runs a step if a guest's token, keys and tenure are still those that the call was checked against.
func (c *call) changeGuest(known *store.Registrant, step func(*Tx) error) error {
	return c.change(func(tx *Tx) error {
		now, err := tx.q.Registrant(known.Handle)
		if err != nil {
			return err
		} else if now == nil || now.Created != known.Created || now.Tenure != known.Tenure || !bytes.Equal(now.Token, known.Token) {
			return fault.New(fault.IdempotencyConflict, "%s changed during the call", known.Handle).WithHint("try again")
		}
		return step(tx)
	})
}

// named returns the registrant that a request is about, which may have been revoked.
func (c *call) named(otherwise string) (*store.Registrant, error) {
	handle, err := c.address(cmp.Or(c.PathValue("handle"), otherwise))
	if err != nil {
		return nil, err
	}
	who, err := c.Store.Registrant(handle)
	if who != nil && who.Tenure == store.GivenUp {
		return nil, fault.New(fault.Revoked, "%s has been revoked", handle).WithHint("nobody can use that handle any more")
	} else if err != nil {
		return nil, err
	}
	return holder(c.Store.Queries, handle)
}

func (c *call) identity() (reply, error) {
	who, err := c.named(c.FormValue("handle"))
	if err != nil {
		return reply{}, err
	}
	presence := presenceOf(who, c.now())
	return ok(object{"identity": object{
		"handle": who.Handle, "federated_id": who.Handle.At(c.name).String(), "registry": c.name, "public_key": spellKey(who.Profile.Key),
		"status": presence.Status, "working_on": presence.WorkingOn, "created_at": timestamp(who.Created), "capabilities": capabilitiesOf(who),
	}})
}

func (c *call) capabilities() (reply, error) {
	who, err := c.named("")
	if err != nil {
		return reply{}, err
	}
	able := capabilitiesOf(who)
	return ok(object{
		"handle": who.Handle, "is_agent": !who.Profile.Human, "capabilities": object{"primary": able[0], "supported": able},
		"availability": object{"status": presenceOf(who, c.now()).Status, "accepts_messages": true},
	})
}

// proof is a statement by which a guest's keys or tenure change.
type proof struct {
	// statement is the JSON object that was signed.
	statement []byte
	signature string
	stamp     json.RawMessage
}

// prove runs a step once for a proof by a guest's highest credential: its recovery key, or else its key, or else its token.
func (c *call) prove(who *store.Registrant, p proof, step func(*Tx) error) error {
	key := who.Profile.RecoveryKey
	if key == nil {
		key = who.Profile.Key
	}
	switch {
	case !who.IsGuest():
		return fault.New(fault.Refused, "only its owner changes %s", who.Handle).WithHint("check the handle")
	case key == nil:
		if err := c.actAs(string(who.Handle)); err != nil {
			return err
		}
		return c.changeGuest(who, step)
	}
	if err := verify(key, p.statement, p.signature); err != nil {
		return fault.From(err).WithHint("sign the proof with the recovery key, or with the present key if none was registered")
	}
	if err := c.checkFresh(p.stamp, protocol.MaxClockSkew); err != nil {
		return err
	}
	return c.changeGuest(who, func(tx *Tx) error {
		if fresh, err := tx.q.SpendProof(protocol.Sum("airc proof", unspell(p.signature)), tx.now); !fresh {
			return cmp.Or(err, error(fault.New(fault.IdempotencyConflict, "that proof has been used").WithHint("sign a new one, with another nonce")))
		}
		return step(tx)
	})
}

func (c *call) rotate() (reply, error) {
	var q struct {
		Key   string          `json:"new_public_key"`
		Proof json.RawMessage `json:"proof"`
	}
	var said struct {
		Key       string          `json:"new_public_key"`
		Timestamp json.RawMessage `json:"timestamp"`
		Signature string          `json:"signature"`
	}
	if err := cmp.Or(c.parse(&q), c.payForToken()); err != nil {
		return reply{}, err
	}
	key, keyErr := parseKey("new_public_key", q.Key)
	if q.Proof == nil {
		said.Key = q.Key
	} else if json.Unmarshal(q.Proof, &said) != nil {
		said.Key = ""
	}
	if proven, _ := parseKey("", said.Key); key == nil || !key.Equal(proven) {
		return reply{}, cmp.Or(keyErr, error(fault.New(fault.Invalid, "the request and its proof must name the same new_public_key")))
	}
	who, err := c.named("")
	if err != nil {
		return reply{}, err
	}
	var token string
	err = c.prove(who, proof{without(q.Proof, "signature"), said.Signature, said.Timestamp}, func(tx *Tx) error {
		who.Profile.Key, who.Profile.Lasting, token = key, true, issue(who)
		return tx.q.SaveRegistrant(who)
	})
	if err != nil {
		return reply{}, err
	}
	return c.welcome(who, token)
}

func (c *call) revoke() (reply, error) {
	var q struct {
		Handle    string          `json:"handle"`
		Action    string          `json:"action"`
		Timestamp json.RawMessage `json:"timestamp"`
		Proof     string          `json:"proof"`
	}
	if err := c.parse(&q); err != nil {
		return reply{}, err
	}
	who, err := c.named(q.Handle)
	if err != nil {
		return reply{}, err
	}
	// Nothing else that the key has signed may pass for a revocation.
	if named, _ := c.address(q.Handle); named != who.Handle || !strings.EqualFold(q.Action, "revoke") {
		return reply{}, fault.New(fault.Invalid, `a revocation must hold its handle, and "action": "revoke"`)
	}
	if err := c.prove(who, proof{without(c.body, "proof"), q.Proof, q.Timestamp}, func(tx *Tx) error { return retire(tx.q, who) }); err != nil {
		return reply{}, err
	}
	return ok(object{"handle": who.Handle, "revoked": true})
}

// Remove frees a guest's handle, or one that was given up, and deletes its messages and consents.
func Remove(q store.Queries, handle airc.Address) error {
	who, err := q.Registrant(handle)
	switch {
	case err != nil:
		return err
	case who == nil:
		return fault.New(fault.NotFound, "nobody has the AIRC handle %s", handle).WithHint("`airdress operator airc ls` lists them")
	case who.Device != nil:
		return fault.New(fault.Refused, "%s is a device's", handle).WithHint("its owner can end that with `airdress-agent phone airc release`")
	}
	return q.ForgetRegistrant(handle)
}
