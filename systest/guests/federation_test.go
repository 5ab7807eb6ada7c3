package guests

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airdress/airdress/airc"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/operator/registry"
)

func TestRelayedMessagesOutlastOutagesInOrder(t *testing.T) {
	t.Parallel()
	a, b := federated(t)
	alice, bob := register(a, "alice"), register(b, "bob")
	bob.consent("accept", "alice@"+nameOf(a)).is(200)
	b.StopOperator()
	for i := range 6 {
		alice.send("bob@"+nameOf(b), fmt.Sprint(i)).is(202)
	}
	alice.send("nobody@"+nameOf(b), "lost").is(202)
	serve(a, registry.Open, b.Relay.URL)
	b.StartOperator()
	alice.awaits("/api/messages", "undelivered.*.text", "lost")
	bob.inbox().is(200, "messages.*.text", "0,1,2,3,4,5")
	alice.get("/api/messages?with=bob@"+nameOf(b)).is(200, "messages.5.status", "relayed")

	b.StopOperator()
	alice.send("bob@"+nameOf(b), "late").is(202)
	a.Advance(airc.RelayLife)
	alice.awaits("/api/messages", "undelivered.*.text", "lost,late")
}

// other is a registry that a test plays. It takes each envelope, and loses its answer the first time.
type other struct {
	*httptest.Server
	key signer

	mu    sync.Mutex
	taken [][]byte
}

func newOther(t *testing.T) *other {
	o := &other{key: newSigner(t)}
	o.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/own/relay" {
			fmt.Fprintf(w, `{"public_key":%q,"federation":{"relay_endpoint":"https://elsewhere.invalid/own/relay"}}`, o.key.public())
			return
		}
		body, _ := io.ReadAll(r.Body)
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.taken = append(o.taken, body); len(o.taken) == 1 {
			http.Error(w, "a proxy's page", http.StatusNotFound)
			return
		}
		fmt.Fprint(w, `{"success":true}`)
	}))
	t.Cleanup(o.Close)
	return o
}

func TestEnvelopesAreSignedAndLandOnce(t *testing.T) {
	t.Parallel()
	listed, unlisted := newOther(t), newOther(t)
	n := serve(New(t), registry.Open, listed.URL)
	origin := strings.TrimPrefix(listed.URL, "http://")
	bob := register(n, "bob")
	envelope := func(by signer, changes object) object {
		e := object{
			"origin_registry": origin, "destination_registry": nameOf(n), "from": "carol", "to": "bob", "body": "hello",
			"message_id": "m1", "timestamp": n.Now().UTC().Format(time.RFC3339),
		}
		for name, value := range changes {
			e[name] = value
		}
		return by.within("origin_registry_signature", e)
	}
	relay := func(e object) answer { return anybody(n).post("/api/federation/relay", e) }

	relay(envelope(unlisted.key, object{"origin_registry": strings.TrimPrefix(unlisted.URL, "http://")})).is(403, "error", "FEDERATION_BLOCKED")
	relay(envelope(unlisted.key, nil)).is(401, "error", "INVALID_REGISTRY_SIGNATURE")
	relay(envelope(listed.key, object{"destination_registry": "third.example"})).is(401)
	relay(envelope(listed.key, object{"from": "carol@third.example"})).is(400)
	relay(envelope(listed.key, object{"to": "bob@" + origin})).is(400)
	relay(envelope(listed.key, object{"timestamp": n.Now().Add(-2 * airc.RelayLife).UTC().Format(time.RFC3339)})).is(400)
	relay(envelope(listed.key, object{"to": "nobody"})).is(404, "error", "REMOTE_IDENTITY_NOT_FOUND")
	altered := envelope(listed.key, nil)
	altered["body"] = "altered"
	relay(altered).is(401)
	delete(altered, "origin_registry_signature")
	relay(altered).is(401)

	good := envelope(listed.key, nil)
	relay(good).is(201, "pendingConsent", "true")
	relay(good).is(200, "deduplicated", "true")
	bob.consent("accept", "carol@"+origin).is(200)
	relay(good).is(200, "deduplicated", "true")
	bob.inbox().is(200, "messages.*.text", "hello", "messages.0.from", "carol@"+origin)

	bob.send("carol@"+origin, "back").is(202)
	bob.awaits("/api/messages?with=carol@"+origin, "messages.1.status", "relayed")
	listed.mu.Lock()
	defer listed.mu.Unlock()
	if len(listed.taken) < 2 || !bytes.Equal(listed.taken[0], listed.taken[1]) {
		t.Errorf("the other registry got %q, and should have got one envelope again", listed.taken)
	}
	bob.consent("block", "carol@"+origin).is(200)
	relay(envelope(listed.key, object{"message_id": "m2"})).is(403, "error", "REMOTE_CONSENT_BLOCKED")
}
