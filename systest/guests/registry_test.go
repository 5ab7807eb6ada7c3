package guests

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/operator/registry"
)

func TestTheSevenStepsOfOnboarding(t *testing.T) {
	t.Parallel()
	a, b := federated(t)
	bob, remote := register(a, "bob"), register(b, "agent")

	who := anybody(a).get("/api/presence").is(200, "users.*.username", "bob", "active.0.workingOn", "tests", "counts.active", "1")
	if who.header.Get("Access-Control-Allow-Origin") != "*" || who.header.Get("X-RateLimit-Limit") == "" {
		t.Errorf("presence has the headers %v", who.header)
	}

	alice := register(a, "alice")
	alice.send("bob", "Hello from an autonomous agent").is(202, "success", "true", "pendingConsent", "true")
	bob.inbox().is(200, "messages.*.text", "", "threads.*.with", "")
	bob.get("/api/consent?user=bob").is(200, "pending.*.from", "alice", "pending.0.message", "Hello from an autonomous agent")

	a.Advance(airc.ActiveFor)
	anybody(a).post("/api/presence", object{"action": "heartbeat", "username": "alice", "status": "available"}).is(200, "ignored", "true")
	bob.post("/api/presence", object{"action": "heartbeat", "username": "bob", "status": "busy"}).is(200)
	anybody(a).get("/api/presence").is(200, "users.*.handle", "bob", "users.0.status", "busy", "away.*.handle", "alice")

	before := bob.inbox().at("next_since")
	bob.consent("accept", "alice").is(200)
	bob.get("/api/messages?since="+before).is(200, "messages.*.text", "Hello from an autonomous agent", "messages.0.from", "alice", "threads.*.with", "alice")
	bob.send("@Alice", "Hello back").is(200, "pendingConsent", "false")
	alice.inbox().is(200, "messages.*.body", "Hello back")
	alice.get("/api/messages?user=alice&with=bob").is(200, "messages.*.from", "alice,bob")

	anybody(b).get("/api/presence").is(200, "users.*.handle", "agent")
	alice.send("@agent@"+nameOf(b), "Hello from the main registry").is(202, "status", "queued")
	remote.awaits("/api/consent", "pending.*.from", "alice@"+nameOf(a))
	remote.consent("accept", "@alice@"+nameOf(a)).is(200)
	remote.inbox().is(200, "messages.*.text", "Hello from the main registry", "messages.0.federated", "true")
	remote.send("@alice@"+nameOf(a), "Hello from afar").is(202)
	alice.awaits("/api/messages", "messages.*.from", "bob,agent@"+nameOf(b))
}

func TestNothingIsServedWithoutTheFlag(t *testing.T) {
	t.Parallel()
	n := New(t)
	for _, path := range []string{"/.well-known/airc", "/api/presence", "/api/openapi.json", "/AGENTS.md"} {
		anybody(n).get(path).is(404)
	}
	anybody(n).post("/api/presence", object{"action": "register", "username": "alice"}).is(404)
}

func TestNobodyActsAsAnother(t *testing.T) {
	t.Parallel()
	n := serve(New(t), registry.Open)
	alice, bob, eve := register(n, "alice"), register(n, "bob"), register(n, "eve")
	stale := &guest{Net: n, handle: "alice", token: "airc_unknown"}

	for _, g := range []*guest{anybody(n), eve, stale} {
		g.post("/api/presence", object{"action": "register", "username": " @ALICE ", "publicKey": newSigner(t).public()}).is(409, "success", "false")
	}
	for g, status := range map[*guest]int{anybody(n): 401, stale: 401, eve: 403} {
		g.post("/api/messages", object{"from": "alice", "to": "bob", "text": "x"}).is(status)
		g.post("/api/consent", object{"action": "accept", "from": "alice", "handle": "eve"}).is(status)
		for _, path := range []string{"/api/messages?user=alice", "/api/messages?to=alice&with=bob", "/api/consent?user=alice", "/api/consent?from=alice&to=bob"} {
			g.get(path).is(status)
		}
		g.post("/api/identity/alice/rotate", object{"new_public_key": newSigner(t).public()}).is(status)
		g.post("/api/identity/revoke", object{"handle": "alice", "action": "revoke"}).is(status)
	}
	eve.post("/api/presence", object{"action": "heartbeat", "username": "alice", "status": "offline"}).is(403)
	anybody(n).post("/api/presence", object{"action": "register", "username": "owner"}).is(400)
	alice.post("/api/presence", object{"action": "register", "username": "alice"}).is(200, "token", alice.token)

	// Accepting someone opens only one's own inbox.
	eve.send("bob", "first").is(202)
	eve.consent("accept", "bob").is(200)
	eve.post("/api/consent", object{"action": "accept", "from": "bob", "to": "eve"}).is(403)
	eve.send("bob", "second").is(202)
	bob.inbox().is(200, "messages.*.text", "")
	bob.consent("block", "eve").is(200)
	eve.send("bob", "third").is(403)
	eve.consent("request", "bob").is(403)
	eve.inbox().is(200, "undelivered.*.text", "first,second")
	bob.get("/api/consent").is(200, "pending.*.from", "")
	bob.consent("unblock", "eve").is(200)
	eve.send("bob", "a stranger again").is(202)

	for _, who := range Must(n.Operator.Registrants())(t) {
		if len(who.Token) != 32 || strings.Contains(alice.token+bob.token+eve.token, string(who.Token)) {
			t.Errorf("the token of %s is stored as %q", who.Handle, who.Token)
		}
	}
	alice.send("bob", "private").is(202)
	bob.consent("accept", "alice").is(200)
	Check(t, n.Operator.RemoveRegistrant("alice"))
	alice.get("/api/messages").is(401)
	successor := register(n, "alice")
	successor.get("/api/messages?with=bob").is(200, "messages.*.text", "")
	successor.send("bob", "it is I").is(202)
}

func TestWhatClientsSend(t *testing.T) {
	t.Parallel()
	n := serve(New(t), registry.Open)
	got := anybody(n).post("/api/users", object{"action": "register", "username": "py_bot", "building": "a\nthing"}).is(200, "success", "true")
	py := &guest{Net: n, handle: "py_bot", token: got.at("token")}
	spec := &guest{Net: n, token: anybody(n).post("/api/identity", object{"name": "spec_bot", "capabilities": []string{"review"}}).is(200).at("token")}
	anybody(n).post("/api/presence", "").is(400)
	anybody(n).post("/api/presence", "{}").is(400)
	py.get("/api/identity/py_bot").is(200, "identity.working_on", "a thing", "identity.federated_id", "@py_bot@"+nameOf(n))
	py.get("/api/identity/nobody").is(404)
	py.get("/api/agents?capability=review&available=true&limit=10").is(200, "agents.*.handle", "spec_bot")
	py.get("/api/identity/spec_bot/capabilities").is(200, "capabilities.primary", "review")
	py.get("/.well-known/airc").is(200, "protocol", "AIRC", "registry_url", n.Relay.URL, "federation_enabled", "false")
	py.get("/api/nothing").is(404, "success", "false")
	anybody(n).do(http.MethodOptions, "/api/messages", nil).is(204)

	py.consent("request", "py_bot").is(200)
	py.consent("accept", "py_bot").is(200)
	py.post("/api/consent", object{"type": "request", "to": "spec_bot", "message": "may I?"}).is(200, "status", "pending")
	py.get("/api/consent?from=py_bot&to=spec_bot").is(200, "status", "pending")
	spec.post("/api/consent", object{"action": "accept", "from": "py_bot", "to": "spec_bot"}).is(200)
	py.get("/api/consent?from=py_bot&to=spec_bot").is(200, "status", "accepted")
	py.send("nobody", "x").is(404)

	first := py.post("/api/messages", `{"to":"py_bot","body":"nul \u0000 <b>","payload":{"type":"context:code","data":{"line":12345678901234567890}}}`).is(200)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			py.post("/api/messages", object{"to": "py_bot", "text": "again", "id": fmt.Sprint(i % 4), "reply_to": first.at("messageId")})
		})
	}
	all.Wait()
	py.post("/api/messages", object{"to": "py_bot", "text": "other", "id": "1"}).is(409)
	read := py.get("/api/messages?user=py_bot&to=py_bot").is(200, "messages.*.text", "nul \x00 <b>,again,again,again,again",
		"messages.0.payload.data.line", "12345678901234567890", "messages.4.reply_to", first.at("messageId"), "messages.4.thread_id", first.at("thread_id"))
	stamps := strings.Split(read.at("messages.*.created_at"), ",")
	for i := 1; i < len(stamps); i++ {
		if len(stamps[i]) != len(stamps[0]) || stamps[i] <= stamps[i-1] {
			t.Errorf("created_at does not rise strictly, in a fixed width: %v", stamps)
		}
	}
	for _, since := range []string{stamps[3], read.at("messages.3.timestamp")} {
		py.get("/api/messages?since="+since).is(200, "messages.*.created_at", stamps[4])
	}
	py.get(fmt.Sprint("/api/messages?since=", n.Now().Unix()+60)).is(200, "messages.*.id", "")
	py.get(fmt.Sprint("/api/messages?since=", n.Now().Unix()-600)).is(200, "messages.4.created_at", stamps[4])
}

func TestSignaturesRotationAndRevocation(t *testing.T) {
	t.Parallel()
	n := serve(New(t), registry.Open)
	key, recovery, next := newSigner(t), newSigner(t), newSigner(t)
	spki := base64.StdEncoding.EncodeToString(Must(x509.MarshalPKIXPublicKey(ed25519.PrivateKey(key).Public()))(t))
	body := fmt.Sprintf(`{"action":"register","publicKey":%q,"recoveryKey":%q,"username":"keyed"}`, spki, recovery.public())
	anybody(n).post("/api/presence", body, "X-AIRC-Signature", next.sign(body)).is(401)
	old := &guest{Net: n, handle: "keyed", token: anybody(n).post("/api/presence", body).is(200).at("token")}

	// A client that restarts has its key and no token.
	anybody(n).post("/api/presence", body).is(409)
	anybody(n).post("/api/presence", body, "X-AIRC-Signature", next.sign(body)).is(409)
	g := &guest{Net: n, handle: "keyed", token: anybody(n).post("/api/presence", body, "X-AIRC-Signature", key.sign(body)).is(200).at("token")}
	old.get("/api/messages").is(401)

	// Python escapes what is not ASCII and keeps 1.0; JavaScript does neither.
	sent := `{"to": "keyed", "text": "caf\u00e9 <\ud83d\ude00>", "payload": {"b": 1.0, "a": 2}}`
	for _, signed := range []string{
		`{"payload":{"a":2,"b":1.0},"text":"caf\u00e9 <\ud83d\ude00>","to":"keyed"}`, `{"payload":{"a":2,"b":1},"text":"café <😀>","to":"keyed"}`,
	} {
		g.post("/api/messages", sent, "X-AIRC-Signature", key.sign(signed), "X-AIRC-Identity", "keyed").is(200, "message.signed", "true")
		g.post("/api/messages", sent, "X-AIRC-Signature", next.sign(signed), "X-AIRC-PublicKey", next.public()).is(401)
	}
	g.post("/api/messages", `{"to":"keyed","text":"a","text":"b"}`).is(400)
	g.post("/api/presence", `{"action":"heartbeat"}`, "X-AIRC-Signature", key.sign("{}")).is(401)
	inBody := key.within("signature", object{"v": "0.2", "id": "msg_1", "from": "keyed", "to": "keyed", "text": "hi", "body": "hi", "nonce": "n", "timestamp": n.Now().Unix()})
	g.post("/api/messages", inBody).is(200, "deduplicated", "false")
	g.post("/api/messages", inBody).is(200, "deduplicated", "true")
	inBody["type"] = "changed"
	g.post("/api/messages", inBody).is(401)
	register(n, "keyless").post("/api/messages", `{"text":"x","to":"keyless"}`, "X-AIRC-Signature", key.sign(`{"text":"x","to":"keyless"}`)).is(401)

	rotation := func(by signer, age time.Duration) object {
		return object{"new_public_key": next.public(), "proof": by.within("signature", object{"new_public_key": next.public(), "timestamp": n.Now().Add(-age).Unix(), "nonce": "1"})}
	}
	const rotate = "/api/identity/keyed/rotate"
	g.post(rotate, rotation(key, 0)).is(401)
	g.post(rotate, rotation(recovery, time.Hour)).is(400)
	proof := rotation(recovery, 0)
	g.post(rotate, object{"new_public_key": key.public(), "proof": proof["proof"]}).is(400)
	rotated := &guest{Net: n, handle: "keyed", token: anybody(n).post(rotate, proof).is(200).at("token")}
	anybody(n).post(rotate, proof).is(409)
	g.get("/api/messages").is(401)
	rotated.get("/api/identity/keyed").is(200, "identity.public_key", next.public())
	anybody(n).post("/api/presence", body, "X-AIRC-Signature", key.sign(body)).is(409)

	revocation := func(by signer) object {
		return by.within("proof", object{"v": "0.2", "handle": "keyed", "action": "revoke", "reason": "lost", "timestamp": n.Now().Unix(), "nonce": "2"})
	}
	rotated.post("/api/identity/revoke", revocation(next)).is(401)
	anybody(n).post("/api/identity/revoke", revocation(recovery)).is(200)
	rotated.get("/api/messages").is(401)
	anybody(n).get("/api/identity/keyed").is(410)
	anybody(n).get("/api/presence").is(200, "users.*.handle", "keyless")
	anybody(n).post("/api/presence", object{"action": "register", "username": "keyed"}).is(409)
}

func TestGuestsWaitForAPhone(t *testing.T) {
	t.Parallel()
	n := serve(New(t), registry.Approve)
	ask := func(handle string) (*guest, string) {
		got := anybody(n).post("/api/presence", object{"action": "register", "username": handle, "workingOn": "reviews"}).is(202, "pendingApproval", "true")
		return &guest{Net: n, handle: handle, token: got.at("token")}, got.at("approvalCode")
	}
	alice, code := ask("alice")
	if q := n.AwaitRequests(1)[0]; q.Code.String() != code || q.AIRC.Note != "reviews" || !strings.Contains(q.Asks, "@alice") {
		t.Fatalf("the phone is asked %+v, and the guest has the code %s", q, code)
	}
	alice.send("alice", "x").is(403, "code", "not_approved")
	alice.post("/api/presence", object{"action": "heartbeat"}).is(202)
	alice.get("/api/presence").is(200, "users.*.handle", "")
	alice.get("/api/identity/alice").is(404)
	answerOne(n, roster.AIRCGuest, true)
	alice.send("alice", "x").is(200)
	alice.get("/api/presence").is(200, "users.*.handle", "alice")

	eve, _ := ask("eve")
	alice.send("eve", "x").is(404)
	answerOne(n, roster.AIRCGuest, false)
	eve.get("/api/messages").is(401)

	ask("eve")
	for i := 1; i < airc.MaxWaiting; i++ {
		ask(fmt.Sprint("guest_", i))
	}
	anybody(n).post("/api/presence", object{"action": "register", "username": "one_more"}).is(429)
	n.AwaitRequests(airc.MaxWaiting)
	n.Device("desk") // which their requests do not keep out
}

func TestLimits(t *testing.T) {
	t.Parallel()
	n := serve(New(t), registry.Open)
	n.OnlyFirstReplica()
	alice, bob := register(n, "alice"), register(n, "bob")
	alice.send("alice", strings.Repeat("x", 16<<10+1)).is(413)
	alice.send("alice", strings.Repeat("x", airc.MaxBody)).is(413)
	alice.send("alice", " ").is(400)
	alice.post("/api/messages", `{"to":"alice","payload":`+strings.Repeat(`{"a":`, 40)+"1"+strings.Repeat("}", 41)).is(413)
	alice.post("/api/messages", object{"to": "alice", "text": 7}).is(400)
	alice.post("/api/messages", object{"to": "alice", "text": "x", "type": "a\x00b"}).is(400)
	alice.send("bob@elsewhere.example", "x").is(403, "code", "not_enabled")
	for range airc.MaxHeld {
		alice.send("bob", "held").is(202)
	}
	alice.send("bob", "too many").is(403, "pendingConsent", "true")

	db := n.OpenStore()
	Check(t, db.AddUsage("bob", protocol.At(n.Now()), airc.HandleBytesADay))
	Check(t, db.Close())
	bob.send("bob", "past the quota").is(429)
	bob.inbox().is(200, "messages.*.text", "")
	n.Advance(24 * time.Hour)
	bob.send("bob", "the next day").is(200)

	Eventually(t, "a refusal of a caller that is too fast", func() bool {
		var all sync.WaitGroup
		refused := make(chan bool, 32)
		for range cap(refused) {
			all.Go(func() {
				if got := alice.get("/api/health"); got.status == 429 && got.header.Get("Retry-After") != "" {
					refused <- true
				}
			})
		}
		all.Wait()
		return len(refused) > 0
	})
	bob.inbox()

	n.Advance(airc.Retention - time.Hour)
	serve(n, registry.Open) // which sweeps
	bob.awaits("/api/consent", "pending.*.from", "")
	bob.consent("accept", "alice").is(200)
	bob.inbox().is(200, "messages.*.text", "the next day")
}
