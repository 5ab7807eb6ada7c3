package systest

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/tools/mcpserver"
	"github.com/airdress/airdress/ipc"
)

var news = Args{"topic": "news"}

func TestAPolicyChangesOnlyOnAPhonesWord(t *testing.T) {
	t.Parallel()
	n := New(t)
	api := n.Device("studio").Editor("api", "news")
	Equal(t, Do(api, ipc.BusTopicPolicy, news).Pending, false)
	relax := news.With(Args{"visibility": "Open", "require_device_signature": "false"})
	Must(n.Phone.Decline(n.Ctx(), Do(api, ipc.BusTopicPolicy, relax).Code))(t)
	asked := Do(api, ipc.BusTopicPolicy, relax)
	Same[any](t, []any{asked.Pending, asked.Visibility, asked.RequireDeviceSignature, len(asked.PolicyWarnings)}, true, bus.Sealed, true, 0)

	request := Must(n.Phone.Approve(n.Ctx(), asked.Code))(t)
	Equal(t, strings.Contains(request.Asks, "topic news to OPEN") && strings.Contains(request.Asks, "UNSIGNED"), true)
	topics, told := Do(api, ipc.BusTopics, nil), Do(api, ipc.BusRead, nil).Items[0]
	Same(t, topics.Topics, bus.Topic{Name: "news", Visibility: bus.Open, RetentionHours: 72, LastSeq: 1})
	Same[any](t, []any{len(topics.PolicyWarnings), told.Kind}, 2, bus.KindPolicy)
	for _, warning := range topics.PolicyWarnings {
		Equal(t, strings.Contains(told.Content, warning), true)
	}

	agent := n.Device("agent").Probe().Online()
	own := protocol.Header{Log: agent.BusKeys().Topic("work"), Kind: protocol.KindSealed, Act: &protocol.Act{Verb: protocol.SetPolicy}}
	Refused(t, agent.Forge(own, Body(nil)), fault.Refused)
}

func TestASignInReadsTheMessagesOfOpenTopicsAndNoMore(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, guest := n.Device("studio").Editor("api"), n.SignedIn("kiosk").Command("guest")
	Must(api.Post("news", "hush, from before"))(t)
	Must(api.Post("work", "hush, elsewhere"))(t)
	n.SetPolicy("news", protocol.PolicyChange{Open: new(true)})
	api.Take(news.With(Args{"name": "hush-claim"}))
	Do(api, ipc.BusStatePut, news.With(Args{"key": "hush-key", "value": "hush", "if_version": 0}))
	posted := Must(api.Post("news", "published"))(t)
	Do(api, ipc.BusReply, Args{"message_id": posted.ID, "content": "and this"})

	Same(t, guest.History("news"), "published", "and this")
	Same(t, Contents(Do(guest, ipc.BusThread, Args{"message_id": posted.ID}).Page), "published", "and this")
	Equal(t, len(Do(guest, ipc.BusTopics, nil).Topics), 1)
	Equal(t, Do(guest, ipc.BusTopicPolicy, news).Visibility, bus.Open)
	Same(t, []bool{n.OperatorHolds("published"), n.OperatorHolds("hush")}, true, false)
	for _, err := range []error{
		Failure(guest.Post("news", "hello")), Failure(Call(guest, ipc.BusAck, Args{"message_id": posted.ID})),
		Failure(Call(guest, ipc.BusRead, Args{"topic": "work"})), Failure(Call(guest, ipc.BusRead, nil)),
		Failure(Call(guest, ipc.BusClaims, news)), Failure(Call(guest, ipc.BusTopicPolicy, news.With(Args{"retention_hours": 1}))),
	} {
		Refused(t, err, fault.NotApproved)
		Equal(t, strings.Contains(err.Error(), "device") && !strings.Contains(err.Error(), ". "), true)
	}

	awaitPruning(n, "news", 73)
	Must(api.Post("news", "later"))(t)
	Same(t, guest.History("news"), "later")
	n.SetPolicy("news", protocol.PolicyChange{Open: new(false)})
	Must(api.Post("news", "hush again"))(t)
	Refused(t, Failure(Call(guest, ipc.BusRead, news)), fault.NotApproved)
	n.SetPolicy("news", protocol.PolicyChange{Open: new(true)})
	Same(t, guest.History("news"))
	Equal(t, n.OperatorHolds("hush"), false)
}

// bearer is a transport that shows a token.
type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func (b bearer) status(n *Net) int {
	request := Must(http.NewRequestWithContext(n.Ctx(), http.MethodPost, n.Relay.URL+protocol.AssistantPath, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)))(n.T)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := b.RoundTrip(request)
	Check(n.T, err)
	defer response.Body.Close()
	return response.StatusCode
}

// hosted is a hosted assistant, connected with the MCP library's own client.
type hosted struct {
	*mcp.ClientSession
	net   *Net
	token bearer
}

func newHosted(n *Net, name string) hosted {
	for _, replica := range n.Replicas {
		replica.Handle(protocol.AssistantPath, mcpserver.ForAssistants(replica.Operator, "test"))
	}
	token := bearer(Must(n.Phone.GrantAssistant(n.Ctx(), name))(n.T))
	transport := &mcp.StreamableClientTransport{Endpoint: n.Relay.URL + protocol.AssistantPath, HTTPClient: &http.Client{Transport: token}}
	session := Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(n.Ctx(), transport, nil))(n.T)
	n.T.Cleanup(func() { _ = session.Close() })
	return hosted{session, n, token}
}

func ask[P, R any](h hosted, method ipc.Method[P, R], args Args) (result R, err error) {
	answer := Must(h.CallTool(h.net.Ctx(), &mcp.CallToolParams{Name: string(method), Arguments: args}))(h.net.T)
	encoded, refusal := []byte(answer.Content[0].(*mcp.TextContent).Text), new(fault.Error)
	if answer.IsError {
		Check(h.net.T, json.Unmarshal(encoded, refusal))
		return result, refusal
	}
	return result, json.Unmarshal(encoded, &result)
}

func TestAHostedAssistantWritesToOpenTopicsOnTheOperatorsWord(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, helper := n.Device("studio").Editor("api", "news"), newHosted(n, "scribe")
	var offered []string
	for _, tool := range Must(helper.ListTools(n.Ctx(), nil))(t).Tools {
		offered = append(offered, tool.Name)
	}
	Same(t, offered, "bus_ack", "bus_post", "bus_read", "bus_reply", "bus_thread", "bus_topic_policy", "bus_topics", "whoami")
	Equal(t, Must(ask(helper, ipc.Whoami, nil))(t).SessionName, "scribe")

	post, sealed := news.With(Args{"content": "from the cloud", "idempotency_key": "a"}), Must(api.Post("news", "sealed"))(t)
	Refused(t, Failure(ask(helper, ipc.BusPost, post)), fault.NotApproved)
	n.SetPolicy("news", protocol.PolicyChange{Open: new(true)})
	Refused(t, Failure(ask(helper, ipc.BusPost, post)), fault.SignatureRequired)
	n.SetPolicy("news", protocol.PolicyChange{Attested: new(true)})
	posted := Must(ask(helper, ipc.BusPost, post))(t)
	Equal(t, Must(ask(helper, ipc.BusPost, post))(t).ID, posted.ID)
	Refused(t, Failure(ask(helper, ipc.BusPost, post.With(Args{"content": "other"}))), fault.IdempotencyConflict)
	Refused(t, Failure(ask(helper, ipc.BusPost, direct("api", "psst"))), fault.Invalid)
	Refused(t, Failure(ask(helper, ipc.BusPost, post.With(Args{"content": strings.Repeat("x", protocol.MaxContent+1)}))), fault.TooLarge)
	Refused(t, Failure(ask(helper, ipc.BusClaim, task)), fault.NotApproved)
	Refused(t, Failure(ask(helper, ipc.BusReply, Args{"message_id": sealed.ID, "content": "what?"})), fault.NotFound)

	reply := Do(api, ipc.BusReply, Args{"message_id": posted.ID, "content": "from the studio"})
	Must(ask(helper, ipc.BusAck, Args{"message_id": reply.ID}))(t)
	thread := Args{"message_id": reply.ID}
	for _, items := range [][]bus.Item{
		Do(api, ipc.BusThread, thread).Items, Must(ask(helper, ipc.BusThread, thread))(t).Items,
		Do(n.SignedIn("kiosk").Command("guest"), ipc.BusThread, thread).Items, Do(n.Device("late").Editor("late"), ipc.BusThread, thread).Items,
	} {
		var writers []string
		for _, item := range items {
			writers = append(writers, item.FromSession+" "+item.SignedBy)
		}
		Same(t, writers, "scribe operator-attested", "api device-signed", "scribe operator-attested")
	}
	awaitPruning(n, "news", 73)
	Same(t, Do(api, ipc.Whoami, nil).Alerts)
}

func TestAnAssistantsTokenIsAPhonesToGiveAndTake(t *testing.T) {
	t.Parallel()
	n := New(t)
	token := newHosted(n, "scribe").token
	Same(t, []int{token.status(n), bearer("").status(n), (token[:len(token)-4] + "AAAA").status(n)}, http.StatusOK, http.StatusUnauthorized, http.StatusUnauthorized)
	_, key, _ := protocol.ParseAssistantToken(string(token))
	hash := protocol.TokenHash(key)
	Same(t, []bool{n.OperatorHolds(string(token)), n.OperatorHolds(string(key.Reveal())), n.OperatorHolds(string(hash[:]))}, false, false, true)

	agent := n.Device("studio").Probe().Online()
	Refused(t, Failure(member.Call(n.Ctx(), agent.Member, protocol.OpGrantAssistant, protocol.Assistant{Name: "own"})), fault.Refused)
	for _, want := range []int{http.StatusForbidden, http.StatusOK} {
		change := protocol.Assistant{Name: "scribe", Suspended: want != http.StatusOK}
		Refused(t, Failure(member.Call(n.Ctx(), agent.Member, protocol.OpSuspendAssistant, change)), fault.Refused)
		Must(member.Call(n.Ctx(), n.Phone.Member, protocol.OpSuspendAssistant, change))(t)
		Equal(t, token.status(n), want)
	}
	next := bearer(Must(n.Phone.GrantAssistant(n.Ctx(), "scribe"))(t))
	Same(t, []int{token.status(n), next.status(n)}, http.StatusUnauthorized, http.StatusOK)
	Must(member.Call(n.Ctx(), n.Phone.Member, protocol.OpRevokeAssistant, "scribe"))(t)
	Equal(t, next.status(n), http.StatusUnauthorized)
}

func TestADeviceEnforcesPolicyWhateverTheOperatorLetsThrough(t *testing.T) {
	t.Parallel()
	n := New(t)
	policies := map[string]protocol.PolicyChange{
		"allowed": {Open: new(true), Attested: new(true)}, "signed-only": {Open: new(true)}, "sealed": {Attested: new(true)},
	}
	reader := n.Device("reader")
	reader.Stop()
	added := map[protocol.LogID][]byte{}
	for topic, change := range policies {
		n.SetPolicy(topic, change)
		last := n.Records(n.Phone.BusKeys().Topic(topic))[0]
		var chain protocol.Chain
		chain.Advance(&last.Record, protocol.Encode(last.Record))
		h := protocol.Header{Airdress: last.Header.Airdress, Log: last.Header.Log, Kind: protocol.KindOpen, Epoch: last.Header.Epoch, Roster: last.Header.Roster}
		forged := protocol.Unsigned{Header: h, Body: protocol.Encode(bus.Payload{Kind: bus.KindMessage, Topic: topic, From: "scribe", Label: "scribe", Content: "deploy"})}
		added[h.Log] = protocol.Encode(chain.Next(forged.Item(), last.At))
	}
	reader.Meddle(Meddling{Frame: func(f protocol.Frame) []protocol.Frame {
		if record := added[f.Log]; record != nil {
			f.Records = append(slices.Clip(f.Records), record)
		}
		return []protocol.Frame{f}
	}})
	probe := reader.Probe().Online()
	Same(t, Contents(probe.Topic("allowed")), "deploy")
	for _, topic := range []string{"signed-only", "sealed"} {
		page := probe.Topic(topic)
		Same(t, Contents(page))
		Equal(t, strings.Contains(page.Unverified[0].Problem, "against the topic's rules"), true)
	}
}
