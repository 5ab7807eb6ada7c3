package registry

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/operator/store"
)

// patience bounds each of a request's three parts: reading it, working on it, and writing its answer.
const patience = 15 * time.Second

// object is a JSON object.
type object map[string]any

// reply is an answer. One that has no page is its fields as JSON, with success.
type reply struct {
	status int
	fields object
	// page is served as its kind.
	page, kind string
}

func ok(fields object) (reply, error) { return reply{status: http.StatusOK, fields: fields}, nil }

// call is one request.
type call struct {
	*Registry
	*http.Request
	ctx    context.Context
	answer http.Header
	body   []byte
	// token is the one that was shown, and me the guest whose it is, if any.
	token string
	me    *store.Registrant
	// pause gives up the call's place among the readers, before it waits for anything.
	pause func()
}

// ServeHTTP implements http.Handler.
func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	h := w.Header()
	// A guest is known by its token and never by a cookie, so any page may call. The
	// phone's app may share this origin, so nothing that a guest wrote may run in it.
	h.Set("Access-Control-Allow-Origin", "*")
	h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	if request.Method == http.MethodOptions {
		h.Set("Access-Control-Allow-Methods", "GET, POST")
		h.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, X-AIRC-Signature, X-AIRC-Identity, X-AIRC-PublicKey, X-AIRC-Public-Key")
		w.WriteHeader(http.StatusNoContent)
		return
	}
	r.mux.ServeHTTP(w, request)
}

func (r *Registry) handler(serve func(*call) (reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		control := http.NewResponseController(w) // the server's own writer has deadlines
		_ = control.SetReadDeadline(time.Now().Add(patience))
		_ = control.SetWriteDeadline(time.Now().Add(3 * patience))
		c := &call{Registry: r, Request: request, answer: w.Header(), pause: func() {}}
		var out reply
		var err error = errBusy
		if from := c.caller(); r.inFlight.enter(from) {
			defer r.inFlight.leave(from)
			request.Body = http.MaxBytesReader(w, request.Body, airc.MaxBody)
			out, err = c.run(serve)
		}
		if err != nil {
			out = c.refusal(err)
		}
		page := []byte(out.page)
		if out.page == "" {
			out.fields["success"] = out.status < http.StatusBadRequest
			page, out.kind = append(encode(out.fields), '\n'), "application/json"
		}
		c.pause()
		c.answer.Set("Content-Type", out.kind+"; charset=utf-8")
		w.WriteHeader(out.status)
		_, _ = w.Write(page)
	}
}

func (c *call) run(serve func(*call) (reply, error)) (out reply, err error) {
	if c.body, err = io.ReadAll(c.Body); errors.As(err, new(*http.MaxBytesError)) {
		return out, fault.New(fault.TooLarge, "the request is longer than the limit of %d bytes", airc.MaxBody).WithHint("send less")
	} else if err != nil {
		return out, fault.New(fault.Invalid, "the request's body did not arrive whole")
	}
	var cancel context.CancelFunc
	c.ctx, cancel = context.WithTimeout(c.Context(), patience)
	defer cancel()
	leave, err := c.reading.enter(c.ctx)
	if err != nil {
		return out, err
	}
	c.pause = leave
	if token, ok := protocol.BearerToken(c.Header.Get("Authorization")); ok {
		c.token = token
		if c.me, err = c.Store.RegistrantWith(tokenHash(c.token)); err != nil {
			return out, err
		}
	}
	who, perSecond := c.caller(), airc.CallerRate
	if c.me != nil {
		who, perSecond = c.me.Handle.String(), airc.HandleRate
	}
	left, err := c.rates.pay(who, perSecond)
	c.answer.Set("X-RateLimit-Limit", strconv.Itoa(perSecond*airc.BurstSeconds))
	c.answer.Set("X-RateLimit-Remaining", strconv.Itoa(left))
	if err != nil {
		return out, err
	}
	defer c.noteUse()
	return serve(c)
}

// caller returns the network address that a request comes from. One IPv6 network counts as one.
func (c *call) caller() string {
	const network = 64
	from, _ := netip.ParseAddrPort(c.RemoteAddr) // all that have none count as one
	address := from.Addr().Unmap()
	prefix, _ := address.Prefix(min(address.BitLen(), network))
	return prefix.String()
}

func tokenHash(token string) []byte {
	sum := protocol.Sum("airc token", []byte(token))
	return sum[:]
}

func statusOf(code fault.Code) int {
	return cmp.Or(map[fault.Code]int{
		fault.Invalid: http.StatusBadRequest, fault.ClockWrong: http.StatusBadRequest,
		fault.NotSignedIn: http.StatusUnauthorized, fault.Unverified: http.StatusUnauthorized,
		fault.Refused: http.StatusForbidden, fault.NotApproved: http.StatusForbidden, fault.NotEnabled: http.StatusForbidden, fault.PendingAdd: http.StatusForbidden,
		fault.NotFound: http.StatusNotFound, fault.Revoked: http.StatusGone,
		fault.HandleConflict: http.StatusConflict, fault.IdempotencyConflict: http.StatusConflict,
		fault.TooLarge: http.StatusRequestEntityTooLarge, fault.LimitReached: http.StatusTooManyRequests, fault.Unreachable: http.StatusBadGateway,
	}[code], http.StatusServiceUnavailable)
}

func (c *call) refusal(err error) reply {
	why := fault.From(err)
	if why.Code == fault.Internal {
		c.Log.Error("an AIRC request failed", "error", err)
		why = errNoAnswer
	}
	out := reply{status: statusOf(why.Code), fields: object{"error": why.Message, "code": why.Code, "hint": why.Hint}}
	switch out.status {
	case http.StatusTooManyRequests:
		c.answer.Set("Retry-After", "1")
	case http.StatusUnauthorized:
		c.answer.Set("WWW-Authenticate", "Bearer")
	}
	if why.Code == fault.PendingAdd {
		out.fields["pendingConsent"] = true
	}
	return out
}

// parse reads the body into the members that a route knows. Others are ignored, as clients expect.
func (c *call) parse(into any) error {
	if err := bus.CheckDepth("the request", c.body); err != nil {
		return err
	}
	err := json.Unmarshal(c.body, into)
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is && wrong.Field != "" {
		return fault.New(fault.Invalid, "%s must not be a JSON %s", wrong.Field, wrong.Value).WithHint("see %s%s", c.Site.URL, descriptionPath)
	} else if err != nil || !utf8.Valid(c.body) {
		return fault.New(fault.Invalid, "the request's body must be one JSON object, in UTF-8").WithHint("see %s%s", c.Site.URL, onboardingPath)
	}
	return checkSignable(c.body)
}

var errNoToken = fault.New(fault.NotSignedIn, "this needs a valid token").WithHint("register, and send its token as Authorization: Bearer TOKEN")

// actAs refuses a call without a token, or that speaks in the name of another handle than its token's.
func (c *call) actAs(names ...string) error {
	if c.me == nil {
		return errNoToken
	}
	for _, name := range append(names, c.Header.Get("X-AIRC-Identity")) {
		if named, _ := c.address(name); name != "" && named != c.me.Handle {
			return fault.New(fault.Refused, "the token is that of %s, and not of %.80q", c.me.Handle, name).WithHint("name only yourself, or leave the name out")
		}
	}
	return nil
}

// admitted is actAs for what a guest may not do while it waits for a phone.
func (c *call) admitted(names ...string) error {
	if err := c.actAs(names...); err != nil || c.me.Tenure == store.Holding {
		return err
	}
	return fault.New(fault.NotApproved, "%s waits for the registry's owner to approve it", c.me.Handle).WithHint("give the owner the code %s", c.me.Request)
}

// waiting answers a guest that waits for a phone, so that a client's loop goes on.
func waiting(who *store.Registrant, fields object) (reply, error) {
	fields["pendingApproval"], fields["approvalCode"] = true, who.Request
	fields["message"] = "The registry's owner must approve this handle. The token works from then on."
	return reply{status: http.StatusAccepted, fields: fields}, nil
}

// signedBy verifies every signature that the request has, and reports whether there was one.
func (c *call) signedBy(key ed25519.PublicKey) (signed bool, err error) {
	var inside struct {
		Signature string `json:"signature"`
	}
	if json.Unmarshal(c.body, &inside) != nil {
		return false, fault.New(fault.Invalid, "the signature must be a string")
	}
	outside := c.Header.Get("X-AIRC-Signature")
	if inside.Signature != "" {
		err = verify(key, without(c.body, "signature"), inside.Signature)
	}
	// Some clients repeat the body's signature in the header.
	if err == nil && outside != "" && outside != inside.Signature {
		err = verify(key, c.body, outside)
	}
	return err == nil && outside+inside.Signature != "", err
}

// signedAt is signedBy that also refuses a signed request whose timestamp, if it has one, is stale.
func (c *call) signedAt(key ed25519.PublicKey, stamp json.RawMessage) (signed bool, err error) {
	if signed, err = c.signedBy(key); signed && stamp != nil {
		err = c.checkFresh(stamp, protocol.MaxClockSkew)
	}
	return signed, err
}

// change makes a change for the call.
func (c *call) change(step func(*Tx) error) error {
	c.pause()
	return c.update(c.ctx, step)
}

// changeAsMe is change for as long as the token holds. The step gets the guest as it is by then.
func (c *call) changeAsMe(step func(*Tx, *store.Registrant) error) error {
	return c.change(func(tx *Tx) error {
		me, err := tx.q.RegistrantWith(c.me.Token)
		if me == nil {
			return cmp.Or(err, error(errNoToken))
		}
		return step(tx, me)
	})
}

// timestamp writes a time in a fixed width, since clients compare such strings.
func timestamp(at protocol.Time) string { return at.UTC().Format("2006-01-02T15:04:05.000Z") }

// parseTime reads seconds or milliseconds since the Unix epoch, or RFC 3339. No text is the zero time.
func parseTime(what, text string) (protocol.Time, error) {
	// As seconds this is in the year 5138, and as milliseconds in 1973.
	const milliseconds, highest = 1e11, 1e15
	text = strings.Trim(text, `" `)
	if slices.Contains([]string{"", "null"}, text) {
		return 0, nil
	} else if at, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+")); err == nil {
		return protocol.At(at), nil
	}
	switch number, err := strconv.ParseFloat(text, 64); {
	case err == nil && number >= 0 && number < milliseconds:
		return protocol.Time(number * 1000), nil
	case err == nil && number >= milliseconds && number < highest:
		return protocol.Time(number), nil
	}
	return 0, fault.New(fault.Invalid, "%s is %.40q, which is no time", what, text).WithHint("give Unix seconds or milliseconds, or a created_at")
}

// checkFresh refuses a signed timestamp that is too far from now.
func (c *call) checkFresh(stamp json.RawMessage, window time.Duration) error {
	at, err := parseTime("the timestamp", string(stamp))
	if err == nil && c.now().Sub(at).Abs() > window {
		return fault.New(fault.ClockWrong, "the timestamp is more than %v from the registry's time, %s", window, timestamp(c.now())).
			WithHint("sign anew, with a clock that is right")
	}
	return err
}
