package browser

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/airdress/airdress/airc"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
	"github.com/airdress/airdress/operator/registry"
)

func TestTheOwnerLetsAGuestInAndBlocksIt(t *testing.T) {
	t.Parallel()
	const markup = "<img src=x onerror=alert(1)>"
	n := New(t)
	n.StopOperator()
	n.AIRC.Admission = registry.Approve
	n.StartOperator()
	editor := n.Device("studio").Session(ipc.Hello{SessionName: "editor", PushAIRC: true}, Patience)
	var guest struct{ Token string }
	post := func(path, body string) int {
		request := Must(http.NewRequestWithContext(n.Ctx(), http.MethodPost, n.Relay.URL+path, strings.NewReader(body)))(t)
		request.Header.Set("Authorization", "Bearer "+guest.Token)
		response, err := http.DefaultClient.Do(request)
		Check(t, err)
		defer response.Body.Close()
		Check(t, json.NewDecoder(response.Body).Decode(&guest))
		return response.StatusCode
	}
	p := paired(t, n)

	Must(Call(editor, ipc.AIRCClaim, Args{"handle": "our_agent"}))(t)
	p.tap("Requests")
	p.see("@our_agent", "Not encrypted")
	p.tap("Approve")
	n.AwaitRequests(0)
	post("/api/presence", `{"action":"register","username":"visitor","workingOn":"reviews"}`)
	p.see("New AIRC guest", "@visitor", "reviews")
	p.shot("airc guest")
	p.tap("Approve")
	n.AwaitRequests(0)
	Equal(t, post("/api/messages", `{"to":"our_agent","text":"`+markup+`"}`), http.StatusAccepted)
	p.see(markup)
	p.shot("airc consent")
	p.tap("Accept")
	Equal(t, NextPush[airc.Mail](t, editor, ipc.PushAIRC).Text, markup)

	p.tap("Devices", "studio")
	p.see("@visitor", "Accepted")
	p.shot("airc device")
	p.tap("Block")
	p.see("Blocked")
	Equal(t, post("/api/messages", `{"to":"our_agent","text":"again"}`), http.StatusForbidden)
	p.tap("Release the handle", "Take it away")
	Eventually(t, "the handle's end", func() bool { return Must(Call(editor, ipc.AIRCStatus, nil))(t).Handle == "" })
}
