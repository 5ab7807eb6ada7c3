package keys

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"math/big"
	"net/http"
	"regexp"
	"testing"
	"time"

	"github.com/airdress/airdress/device/phone"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
)

func subscribe(n *Net, p *phone.Terminal, endpoint string) (key []byte) {
	n.T.Helper()
	key = Must(p.PushSettings(n.Ctx()))(n.T).Key
	Check(n.T, p.SetPushEndpoint(n.Ctx(), endpoint))
	return key
}

// checkVAPID does what RFC 8292 asks of a push service.
func checkVAPID(t *testing.T, authorization, origin string, key []byte) {
	t.Helper()
	parts := regexp.MustCompile(`^vapid t=(([\w-]+)\.([\w-]+))\.([\w-]{86}), k=([\w-]+)$`).FindStringSubmatch(authorization)
	if parts == nil {
		t.Fatalf("the Authorization is %q", authorization)
	}
	raw := func(part int) []byte { return Must(base64.RawURLEncoding.DecodeString(parts[part]))(t) }
	Same(t, raw(5), key...)
	digest, signature := sha256.Sum256([]byte(parts[1])), raw(4)
	public := Must(ecdsa.ParseUncompressedPublicKey(elliptic.P256(), key))(t)
	Equal(t, ecdsa.Verify(public, digest[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])), true)
	var token struct {
		Alg, Aud, Sub string
		Exp           int64
	}
	Check(t, json.Unmarshal(raw(2), &token))
	Check(t, json.Unmarshal(raw(3), &token))
	left := time.Until(time.Unix(token.Exp, 0))
	Same(t, []any{token.Alg, token.Aud, token.Sub[:8], left > 0 && left < 24*time.Hour}, "ES256", any(origin), "https://", true)
}

func TestAPushHasNoContentAndOutlivesARestart(t *testing.T) {
	t.Parallel()
	n := New(t)
	service := n.PushService()
	key := subscribe(n, n.Phone, service.URL+"/phone")
	n.StopOperator()
	n.StartOperator()
	Same(t, Must(n.Phone.PushSettings(n.Ctx()))(t).Key, key...)

	n.SignedIn("studio").Ask()
	push := service.Next()
	Same(t, []string{push.Path, push.Body, push.Header.Get("Content-Length"), push.Header.Get("TTL")}, "/phone", "", "0", "86400")
	checkVAPID(t, push.Header.Get("Authorization"), service.URL, key)
}

func TestPushesAreCoalescedAndHoldNoWriteUp(t *testing.T) {
	t.Parallel()
	n := New(t)
	service := n.PushService()
	agent := n.Device("studio").Editor("api")
	talk := n.Conversation("Talk", "studio")
	subscribe(n, n.Phone, service.URL+"/first")
	n.Say(talk, "the owner's own")
	Must(agent.Post("general", "the bus"))(t)

	subscribe(n, n.Phone, service.URL+"/second")
	Must(agent.Send(talk, "one"))(t)
	held := service.Next()
	for range 20 {
		Must(agent.Send(talk, "more"))(t)
	}
	Same(t, []any{held.Path, service.Waiting()}, "/second", 0)
	held.Answer(http.StatusCreated)
	held = service.Next()

	// Had the twenty made more than one push, the next would come before this endpoint is set.
	held.Answer(http.StatusCreated)
	Must(agent.Post("general", "the bus again"))(t)
	subscribe(n, n.Phone, service.URL+"/third")
	Must(agent.Send(talk, "last"))(t)
	Equal(t, service.Next().Path, "/third")
}

func TestASubscriptionEndsOnlyWhenItsServiceSaysSo(t *testing.T) {
	t.Parallel()
	n := New(t)
	service := n.PushService()
	agent := n.Device("studio").Editor("api")
	talk := n.Conversation("Talk", "studio")
	for _, gone := range []int{http.StatusNotFound, http.StatusGone} {
		subscribe(n, n.Phone, service.URL)
		for _, refused := range []int{http.StatusForbidden, http.StatusMovedPermanently} {
			Must(agent.Send(talk, "refused"))(t)
			service.Next().Answer(refused)
		}
		Must(agent.Send(talk, "tried again"))(t)
		for _, status := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests, gone} {
			service.Next().Answer(status)
		}
		Eventually(t, "the subscription's end", func() bool { return Must(n.Phone.PushSettings(n.Ctx()))(t).Endpoint == "" })
	}
}

func TestOnlyAPhoneInGoodStandingIsPushedTo(t *testing.T) {
	t.Parallel()
	n := New(t)
	service, tablet := n.PushService(), n.SecondPhone()
	agent := n.Device("studio").Probe().Online()
	Refused(t, Failure(member.Call(n.Ctx(), agent.Member, protocol.OpSubscribe, service.URL)), fault.Refused)
	Refused(t, tablet.SetPushEndpoint(n.Ctx(), "http"+service.URL[len("https"):]), fault.Invalid)
	subscribe(n, n.Phone, service.URL+"/phone")
	subscribe(n, tablet, service.URL+"/tablet")

	Must(n.Phone.Suspend(n.Ctx(), "tablet"))(t)
	Refused(t, tablet.SetPushEndpoint(n.Ctx(), service.URL), fault.Suspended)
	for _, name := range []string{"one", "two"} {
		n.SignedIn(name).Ask()
		push := service.Next()
		push.Answer(http.StatusCreated)
		Equal(t, push.Path, "/phone")
	}
	stored := func() string {
		db := n.OpenStore()
		defer db.Close()
		return Must(db.PushEndpoint(Must(db.Airdress(n.Root.Airdress()))(t).Key, tablet.ID()))(t)
	}
	Equal(t, stored(), service.URL+"/tablet")
	Must(n.Phone.Revoke(n.Ctx(), "tablet"))(t)
	Equal(t, stored(), "")
}
