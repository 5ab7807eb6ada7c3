package guests

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
	"github.com/airdress/airdress/operator/registry"
)

type object = map[string]any

// serve restarts an operator as a registry.
func serve(n *Net, admission registry.Admission, peers ...string) *Net {
	n.StopOperator()
	n.AIRC = registry.Config{Admission: admission, Peers: peers}
	n.StartOperator()
	return n
}

func federated(t *testing.T) (a, b *Net) {
	a, b = New(t), New(t)
	return serve(a, registry.Open, b.Relay.URL), serve(b, registry.Open, a.Relay.URL)
}

func nameOf(n *Net) string { return strings.TrimPrefix(n.Relay.URL, "http://") }

// guest is a client that knows only HTTP. Each call is a connection of its own, so that replicas take turns.
type guest struct {
	*Net
	handle, token string
}

type answer struct {
	t      testing.TB
	status int
	header http.Header
	text   string
}

func (g *guest) do(method, path string, body any, header ...string) answer {
	t := g.T
	t.Helper()
	text, raw := body.(string)
	if !raw && body != nil {
		text = string(Must(json.Marshal(body))(t))
	}
	request := Must(http.NewRequestWithContext(g.Ctx(), method, g.Relay.URL+path, strings.NewReader(text)))(t)
	if request.Close = true; g.token != "" {
		request.Header.Set("Authorization", "Bearer "+g.token)
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	Check(t, err)
	defer response.Body.Close()
	return answer{t: t, status: response.StatusCode, header: response.Header, text: string(Must(io.ReadAll(response.Body))(t))}
}

func (g *guest) get(path string) answer {
	g.T.Helper()
	return g.do(http.MethodGet, path, nil)
}

func (g *guest) post(path string, body any, header ...string) answer {
	g.T.Helper()
	return g.do(http.MethodPost, path, body, header...)
}

func (g *guest) send(to, text string) answer {
	g.T.Helper()
	return g.post("/api/messages", object{"from": g.handle, "to": to, "text": text})
}

func (g *guest) consent(action, peer string) answer {
	g.T.Helper()
	return g.post("/api/consent", object{"action": action, "from": g.handle, "handle": peer})
}

func (g *guest) inbox() answer {
	g.T.Helper()
	return g.get("/api/messages?user=" + g.handle).is(200)
}

// awaits polls until a field of a path's answer is as wanted.
func (g *guest) awaits(path, field, want string) {
	g.T.Helper()
	Eventually(g.T, fmt.Sprintf("%s of %s to be %q", field, path, want), func() bool {
		got := g.get(path)
		if got.status == 200 && got.at(field) == want {
			return true
		}
		time.Sleep(100 * time.Millisecond) // to stay within a guest's rate
		return false
	})
}

func anybody(n *Net) *guest { return &guest{Net: n} }

func register(n *Net, handle string) *guest {
	n.T.Helper()
	got := anybody(n).post("/api/presence", object{"action": "register", "username": handle, "workingOn": "tests", "status": "available"}).is(200)
	return &guest{Net: n, handle: handle, token: got.at("token")}
}

// is checks the status, and then pairs of a field and its value.
func (a answer) is(status int, fields ...string) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("status %d, want %d: %s", a.status, status, a.text)
	}
	for i := 0; i < len(fields); i += 2 {
		if got := a.at(fields[i]); got != fields[i+1] {
			a.t.Fatalf("%s is %q, want %q: %s", fields[i], got, fields[i+1], a.text)
		}
	}
	return a
}

// at returns a field such as messages.0.text. For a * it joins all of an array's with commas.
func (a answer) at(path string) string {
	a.t.Helper()
	var value any
	decoder := json.NewDecoder(strings.NewReader(a.text))
	decoder.UseNumber()
	Check(a.t, decoder.Decode(&value))
	return dig(value, strings.Split(path, "."))
}

func dig(value any, path []string) string {
	if len(path) == 0 {
		return fmt.Sprint(value)
	}
	list, isList := value.([]any)
	if !isList {
		members, _ := value.(object)
		return dig(members[path[0]], path[1:])
	}
	var found []string
	for i, one := range list {
		if path[0] == "*" || path[0] == strconv.Itoa(i) {
			found = append(found, dig(one, path[1:]))
		}
	}
	return strings.Join(found, ",")
}

type signer ed25519.PrivateKey

func newSigner(t testing.TB) signer {
	_, key, err := ed25519.GenerateKey(nil)
	Check(t, err)
	return signer(key)
}

func (s signer) public() string {
	return "ed25519:" + base64.StdEncoding.EncodeToString(ed25519.PrivateKey(s).Public().(ed25519.PublicKey))
}

func (s signer) sign(text string) string {
	return base64.StdEncoding.EncodeToString(ed25519.Sign(ed25519.PrivateKey(s), []byte(text)))
}

// within adds a signature to an object of plain ASCII, which encoding/json writes in its canonical form.
func (s signer) within(name string, o object) object {
	text, _ := json.Marshal(o)
	o[name] = s.sign(string(text))
	return o
}

// answerOne has the phone answer the one open request, which must be of a kind.
func answerOne(n *Net, kind roster.RequestKind, approve bool) {
	n.T.Helper()
	q := n.AwaitRequests(1)[0]
	if q.Kind != kind || q.AIRC == nil {
		n.T.Fatalf("the phone is asked %+v, want a %s", q, kind)
	}
	if approve {
		Must(n.Phone.Approve(n.Ctx(), q.Code))(n.T)
	} else {
		Must(n.Phone.Decline(n.Ctx(), q.Code))(n.T)
	}
}

// optIn returns a session with the AIRC tools, on a new device that has a handle.
func optIn(n *Net, handle string) (*Machine, *Session) {
	n.T.Helper()
	m := n.Device("desk-" + strings.ReplaceAll(handle, "_", "-"))
	s := m.Session(ipc.Hello{SessionName: "editor", Join: true, PushBus: true, PushChat: true, PushAIRC: true}, Patience)
	Must(Call(s, ipc.AIRCClaim, Args{"handle": handle}))(n.T)
	answerOne(n, roster.AIRCHandle, true)
	if self := Must(Call(s, ipc.AIRCStatus, nil))(n.T); string(self.Handle) != handle {
		n.T.Fatalf("after the approval the device is %+v", self)
	}
	return m, s
}
