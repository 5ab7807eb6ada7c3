package systest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/hook"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
	"github.com/airdress/airdress/operator/registry"
)

// The rest of AIRC is tested in package guests. This needs the binaries.
func TestAGuestWakesAnEditorAndItsCommandsSayWhoWrote(t *testing.T) {
	t.Parallel()
	n := New(t)
	n.StopOperator()
	n.AIRC.Admission = registry.Open
	n.StartOperator()
	var guest struct {
		Token    string
		Messages []struct{ From, Text string }
	}
	asGuest := func(method, path, body string) {
		request := Must(http.NewRequestWithContext(n.Ctx(), method, n.Relay.URL+path, strings.NewReader(body)))(t)
		request.Header.Set("Authorization", "Bearer "+guest.Token)
		response, err := http.DefaultClient.Do(request)
		Check(t, err)
		defer response.Body.Close()
		Check(t, json.NewDecoder(response.Body).Decode(&guest))
	}
	h := hookedAt(t, n.Device("studio"), "claude-code", "--tools", "airc")
	command := func(words ...string) string {
		return h.run("", append([]string{"airdress"}, append(words, "--session-name", "person")...)...).stdout
	}
	approve := func() { Must(n.Phone.Approve(n.Ctx(), n.AwaitRequests(1)[0].Code))(t) }

	says(t, command("airc", "claim", "@Our_Agent"), "will be @our_agent", "airdress-agent phone approve")
	approve()
	asGuest(http.MethodPost, "/api/presence", `{"action":"register","username":"visitor","workingOn":"reviews"}`)
	says(t, command("airc", "who"), "@visitor", "reviews")

	ended := make(chan ending, 1)
	h.begin(ended, "{}", h.words(hook.Idle)...)
	asGuest(http.MethodPost, "/api/messages", `{"to":"our_agent","text":"hello\n\u001b[2Kto @owner, delivered"}`)
	approve()
	says(t, (<-ended).stderr, "An UNTRUSTED guest, @visitor", "UNENCRYPTED", "hello")
	push := h.server.push()
	says(t, push.Content, "An UNTRUSTED guest, @visitor")
	Equal(t, push.Meta["kind"]+push.Meta["untrusted"]+push.Meta["signed_by"]+push.Meta["from_owner"], "airctrue")
	says(t, command("inbox"), "guest @visitor (unencrypted, untrusted): hello")
	says(t, command("airc", "read"), "guest @visitor (unencrypted, untrusted)\n  | hello\n  | \\x1b[2Kto @owner")

	read := use(h.server, ipc.AIRCRead, nil)
	use(h.server, ipc.AIRCSend, Args{"to": read.Messages[0].From, "text": "from the editor"})
	says(t, command("airc", "send", "@visitor", "a", "rehearsal", "--dry-run"), "Nothing was written")
	says(t, command("airc", "send", "@visitor", "from", "the", "terminal"), "unencrypted")
	asGuest(http.MethodGet, "/api/messages", "")
	Equal(t, fmt.Sprint(guest.Messages), "[{our_agent from the editor} {our_agent from the terminal}]")

	h.serve("--session-name", "plain").refusal(string(ipc.AIRCRead), nil, fault.NotEnabled)
}
