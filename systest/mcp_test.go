package systest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/testneed"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

func TestTheOfficialClientCallsEveryToolAndGetsAPush(t *testing.T) {
	t.Parallel()
	script := testneed.NodeScript(t, "testdata/mcpclient/client.js")
	n := New(t)
	d := deskAt(t, n.Device("studio"))
	ended := d.run("", "node", script, n.Conversation("Talk", "studio").String())
	if ended.status != 0 || len(strings.Fields(ended.stdout)) != len(Must(tools.Choose(""))(t)) {
		t.Fatalf("%+v", ended)
	}
}

type listedTool struct {
	Name        string
	InputSchema struct {
		Type       string
		Properties map[string]map[string]any
	}
}

func (s *stdioServer) catalogue() (listed []listedTool, encoded json.RawMessage) {
	encoded = s.answer(s.ask("tools/list", Args{}))
	return decoded[struct{ Tools []listedTool }](s.t, encoded).Tools, encoded
}

func TestTheCatalogueIsSmallAndFlatAndCannotApprove(t *testing.T) {
	t.Parallel()
	d := deskAt(t, New(t).SignedIn("studio"))
	listed, encoded := d.serve().catalogue()
	if t.Logf("%d tools, %d bytes", len(listed), len(encoded)); len(listed) > 30 || len(encoded) > 20_000 {
		t.Fail()
	}
	says(t, string(encoded), `"inbox"`, "!team_")
	for _, group := range tools.Groups() { // some editors have taken no more than 40
		if count := len(Must(tools.Choose("default," + group))(t)); group != "all" && count > 40 {
			t.Errorf("the default and %s are %d tools", group, count)
		}
	}
	listed, encoded = d.serve("--tools", "all").catalogue()
	if t.Logf("in all %d tools, %d bytes", len(listed), len(encoded)); len(listed) != len(tools.Table) || len(encoded) > 30_000 {
		t.Fail()
	}
	says(t, string(encoded), "!anyOf", "!oneOf", "!allOf", "!$ref", "!additionalProperties", "!outputSchema", "!null")
	for _, tool := range listed {
		says(t, tool.Name, "!approv")
		Equal(t, tool.InputSchema.Type, "object")
		for name, property := range tool.InputSchema.Properties {
			_, typed := property["type"].(string)
			if !typed && name != "value" || property["properties"] != nil {
				t.Errorf("%s of %s is not flat: %v", name, tool.Name, property)
			}
		}
	}
}

func TestFlagsRemoveToolsAndRefuseThemByName(t *testing.T) {
	t.Parallel()
	d := deskAt(t, New(t).Device("studio"))
	for _, c := range []struct {
		flags      []string
		kept, gone string
	}{
		{[]string{"--read-only"}, "bus_read bus_wait bus_topic_policy chat_read", "bus_post bus_claim bus_state_put chat_send chat_device_join"},
		{[]string{"--chat", "false"}, "bus_post", "chat_read chat_send chat_conversations"},
		{[]string{"--tools", " Claims, bus-read "}, "whoami bus_read bus_claim bus_claims bus_handoff", "bus_post bus_state_get chat_read"},
	} {
		s := d.serve(c.flags...)
		listed, _ := s.catalogue()
		for _, name := range strings.Fields(c.kept + " " + c.gone) {
			gone := slices.Contains(strings.Fields(c.gone), name)
			if slices.ContainsFunc(listed, func(tool listedTool) bool { return tool.Name == name }) == gone {
				t.Errorf("%v lists %s wrongly", c.flags, name)
			}
			if gone {
				says(t, s.refusal(name, nil, fault.NotEnabled).Message, name, c.flags[0])
			}
		}
	}
	d.serve("--read-only").refusal("bus_topic_policy", Args{"topic": "general", "visibility": "open"}, fault.NotEnabled)
	says(t, d.run("", "airdress", "mcp", "serve", "--tools", "bus_pots").stderr, `no tool or group "bus_pots"`)
}

func TestValuesThatArriveAsStringsAreCoerced(t *testing.T) {
	t.Parallel()
	s := deskAt(t, New(t).Device("studio")).serve()
	use(s, ipc.BusPost, Args{"topic": "plans", "content": "x", "data": `{"a":1}`})
	Equal(t, string(use(s, ipc.BusRead, Args{"topic": "plans", "limit": "1"}).Items[0].Data), `{"a":1}`)
	use(s, ipc.BusClaim, Args{"topic": "plans", "name": "x", "paths": `["a","b"]`, "ttl_seconds": "60"})
	Same(t, use(s, ipc.BusClaims, Args{"topic": "plans"}).Claims[0].Paths, "a", "b")
	Equal(t, use(s, ipc.BusTopicPolicy, Args{"topic": "plans", "require_device_signature": "false"}).Pending, true)
	s.refusal("bus_read", Args{"limit": "many"}, fault.Invalid)
}

func TestNoDoorsErrorRepeatsATokenThatWasTypedInTheWrongPlace(t *testing.T) {
	t.Parallel()
	studio := New(t).Device("studio")
	body := strings.Repeat("Qm4Zr8Tk2Wv6Yb1Nc5Hd9Jf3Lg7Ps0Xa", 3)
	token, s := "sk-ant-api03-"+body, deskAt(t, studio).serve()
	socket := Must(ipc.Dial(t.Context(), studio.Host.Socket, ipc.Hello{SessionName: "script"}, nil))(t)
	defer socket.Close()
	withholds := func(text string) { t.Helper(); says(t, strings.ToLower(text), "[a", "!"+strings.ToLower(body[:12])) }
	for tool, args := range map[string]Args{
		"bus_post": {"to_session": token, "content": "hello"}, "bus_read": {"topic": token}, "bus_thread": {"message_id": token}, "bus_topics": {token: 1},
	} {
		withholds(s.refusal(tool, args, fault.Invalid).Message)
		withholds(Failure(socket.CallRaw(t.Context(), tool, args)).Error())
	}
	withholds(Failure(socket.CallRaw(t.Context(), token, nil)).Error())
}

func TestAWaitBlocksNothingAndConsumesNothingOnceCancelled(t *testing.T) {
	t.Parallel()
	if ipc.DefaultWait >= 50*time.Second {
		t.Error("the default wait outlives editors' time-outs")
	}
	studio := New(t).Device("studio")
	s := deskAt(t, studio).serve("--session-name", "api", "-v")
	waiting := s.start("bus_wait", nil)
	Eventually(t, "the wait to begin", func() bool { return use(s, ipc.Whoami, nil).OnBus })
	s.send(Args{"method": "notifications/cancelled", "params": Args{"requestId": waiting}})
	s.answer(waiting)
	s.name() // the host has seen the cancellation, which went first
	tell(t, studio.Editor("web"), "api", "still there")
	Same(t, Contents(use(s, ipc.BusRead, nil).Page), "still there")
}

func TestAPageEndsBySizeAndItsCursorLosesNothing(t *testing.T) {
	t.Parallel()
	studio := New(t).Device("studio")
	s, web := deskAt(t, studio).serve("--bus", "true"), studio.Editor("web")
	name, long := s.name(), strings.Repeat("x", 15_000)
	for _, mark := range []string{"a", "b", "c"} {
		tell(t, web, name, mark+long)
	}
	Equal(t, use(s, ipc.BusTopics, nil).Unread, 3)
	for i, mark := range []string{"a", "b", "c"} {
		page := use(s, ipc.BusRead, nil)
		Equal(t, slices.Equal(Contents(page.Page), []string{mark + long}), true)
		Equal(t, page.Unread, 2-i)
	}
}

func TestAnEditorThatIsKilledIsOffTheBusWithItsClaimsReleased(t *testing.T) {
	t.Parallel()
	n := New(t)
	d, web := deskAt(t, n.Device("studio")), n.Device("laptop").Editor("web")
	// An editor's death either takes its server along, or just ends that one's input.
	for _, kill := range []func(*stdioServer) error{
		func(s *stdioServer) error { return s.Process.Kill() }, func(s *stdioServer) error { return s.input.Close() },
	} {
		s := d.serve("--bus", "true")
		Equal(t, use(s, ipc.BusClaim, Args{"topic": "plans", "name": "schema"}).Granted, true)
		s.start("bus_wait", Args{"topic": "quiet"})
		Eventually(t, "the wait to begin", func() bool { return slices.Contains(use(s, ipc.Whoami, nil).Topics, "quiet") })
		Equal(t, len(sessionNames(t, web)), 2)

		killed := time.Now()
		Check(t, kill(s))
		Eventually(t, "the session to go", func() bool { return len(sessionNames(t, web)) == 1 })
		Equal(t, len(Must(Call(web, ipc.BusClaims, Args{"topic": "plans"}))(t).Claims), 0)
		s.hangUp()
		if took := time.Since(killed); took > 2*time.Second {
			t.Errorf("it took %v", took)
		}
	}
}

func TestARestartedEditorHasItsNameAndItsMail(t *testing.T) {
	t.Parallel()
	studio := New(t).Device("My Shop (v2)")
	d := deskAt(t, studio)
	first := d.serve("--bus", "true")
	self := use(first, ipc.Whoami, nil)
	second := d.serve("--bus", "true")
	if !regexp.MustCompile(`^my-shop-v2-[a-z]+$`).MatchString(self.SessionName) || second.name() == self.SessionName {
		t.Fatalf("the names are %s and %s", self.SessionName, second.name())
	}
	says(t, self.SessionLabel, " · My Shop (v2)")
	Check(t, first.Process.Kill())
	first.hangUp()
	use(second, ipc.BusPost, Args{"to_session": self.SessionName, "content": "while you were away"})
	again := d.serve("--bus", "true")
	Equal(t, again.name(), self.SessionName)
	Same(t, Contents(use(again, ipc.BusRead, nil).Page), "while you were away")
}

func TestAServerOutlastsItsHostAndJoinsWhenOneAppears(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, web := n.Device("studio"), n.Device("laptop").Editor("web")
	studio.Stop()
	s := deskAt(t, studio).serve("--bus", "true", "--session-name", "api", "--timeout", "1")
	says(t, s.refusal("bus_read", nil, fault.Unreachable).Hint, "airdress-agent device serve")
	for _, text := range []string{"through the first host", "through the second"} {
		studio.Start()
		Eventually(t, "the session to join by itself", func() bool { return len(sessionNames(t, web)) == 2 })
		tell(t, web, "api", text)
		says(t, s.push().Content, text)
		studio.Stop()
		Eventually(t, "the session to go", func() bool { return len(sessionNames(t, web)) == 1 })
	}
}

func TestAServerStaysUpWithoutAUsableFolder(t *testing.T) {
	t.Parallel()
	d := deskAt(t, New(t).SignedIn("studio"))
	listed, _ := d.serve("--state-dir", filepath.Join(os.DevNull, "state")).catalogue()
	Equal(t, len(listed), len(Must(tools.Choose(""))(t)))
}
