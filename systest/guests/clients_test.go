package guests

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"testing"
	"time"

	"github.com/airdress/airdress/airc"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/operator/registry"
)

// restart registers as a client does that has kept no token. more is pairs of a member and its value.
func restart(n *Net, handle string, more ...string) answer {
	n.T.Helper()
	body := object{"action": "register", "username": handle}
	for i := 0; i < len(more); i += 2 {
		body[more[i]] = more[i+1]
	}
	return anybody(n).post("/api/users", body)
}

func TestASilentHandleStartsAfresh(t *testing.T) {
	t.Parallel()
	const margin = 3 * time.Minute
	n := serve(New(t), registry.Open)
	key := newSigner(t)
	signed := func(handle string) answer {
		return anybody(n).post("/api/users", key.within("signature", object{"action": "register", "username": handle, "publicKey": key.public()}))
	}
	lone, friend, reader := register(n, "lone"), register(n, "friend"), register(n, "reader")
	restart(n, "keyed", "publicKey", key.public()).is(200)
	restart(n, "recovers", "recoveryKey", key.public()).is(200)
	restart(n, "keeps", "keep", "").is(400)
	anybody(n).post("/api/users", object{"username": "keeps", "keep": true}).is(200)
	signed("signs").is(200)
	lone.send("lone", "a note").is(200)
	reader.consent("block", "lone").is(200)
	friend.send("reader", "hello").is(202)
	reader.send("friend", "private").is(200)
	poller := register(n, "poller")

	n.Advance(airc.StrangerLapse - time.Minute)
	restart(n, "lone").is(409)
	poller.inbox()
	n.Advance(time.Minute + margin)
	restart(n, "poller").is(409)
	restart(n, "friend").is(409)
	again := &guest{Net: n, handle: "lone", token: restart(n, "lone").is(200).at("token")}
	lone.get("/api/messages").is(401)
	again.inbox().is(200, "messages.*.text", "")
	again.send("reader", "x").is(403)

	// Whoever holds the key has the last word.
	restart(n, "keyed").is(409)
	restart(n, "keyed", "publicKey", key.public(), "recoveryKey", newSigner(t).public()).is(409)
	unproven := &guest{Net: n, token: restart(n, "keyed", "publicKey", key.public()).is(200).at("token")}
	signed("keyed").is(200)
	unproven.get("/api/messages").is(401)

	serve(n, registry.Open) // which forgets the rates
	n.Advance(2 * airc.Retention)
	for _, handle := range []string{"friend", "keyed", "signs", "recovers", "keeps"} {
		restart(n, handle, "publicKey", key.public()).is(409)
	}

	serve(n, registry.Open, New(t).Relay.URL)
	restart(n, "poller").is(409)
	serve(n, registry.Approve)
	restart(n, "poller").is(409)
}

func TestWhatTheJavaScriptSDKSends(t *testing.T) {
	t.Parallel()
	n := serve(New(t), registry.Open)
	key := newSigner(t)
	spki := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: Must(x509.MarshalPKIXPublicKey(ed25519.PrivateKey(key).Public()))(t)})
	g := &guest{Net: n, token: anybody(n).post("/api/identity", object{"handle": "sdk", "publicKey": string(spki), "metadata": object{}}).is(200).at("token")}
	g.get("/api/identity/sdk").is(200, "identity.public_key", key.public())
	g.post("/api/messages", object{"from": "sdk", "to": "sdk", "content": "Hello!"}).is(200)
	g.post("/api/messages", object{"to": "sdk", "content": "one", "text": "another"}).is(400)
	register(n, "other")
	g.send("other", "held").is(202)
	g.get("/api/messages").is(200, "messages.*.text", "Hello!")
	g.get("/api/messages/thread/other").is(200, "messages.*.text", "held")
}

func TestADatedRegistrationCannotBeReplayedLater(t *testing.T) {
	t.Parallel()
	n := serve(New(t), registry.Open)
	key := newSigner(t)
	body := key.within("signature", object{"action": "register", "username": "dated", "publicKey": key.public(), "timestamp": n.Now().Unix()})
	g := &guest{Net: n, token: anybody(n).post("/api/presence", body).is(200).at("token")}
	n.Advance(2 * protocol.MaxClockSkew)
	anybody(n).post("/api/presence", body).is(400, "code", "clock_wrong")
	g.get("/api/messages").is(200)
}

func TestRotationsCannotFillTheDatabase(t *testing.T) {
	t.Parallel()
	n := serve(New(t), registry.Open)
	n.OnlyFirstReplica()
	key, nonce := newSigner(t), 0
	restart(n, "spinner", "publicKey", key.public()).is(200)
	Eventually(t, "rotations to be held to the rate of registrations", func() bool {
		for range airc.RegisterRate * airc.BurstSeconds {
			nonce++
			proof := key.within("signature", object{"new_public_key": key.public(), "timestamp": n.Now().Unix(), "nonce": fmt.Sprint(nonce)})
			if got := anybody(n).post("/api/identity/spinner/rotate", object{"new_public_key": key.public(), "proof": proof}); got.status == 429 {
				if want := fmt.Sprintf("this caller is past its limit of %d such requests a second", airc.RegisterRate); got.at("error") != want {
					t.Fatalf("after %d rotations: %s", nonce, got.text)
				}
				return true
			}
		}
		return false
	})
}
