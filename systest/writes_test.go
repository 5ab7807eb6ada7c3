package systest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

// outcome is the part of any write's result that a repeat must share.
type outcome struct {
	ID                  protocol.ID
	Seq, Token, Version uint64
	Granted, Released   bool
}

func callNamed(s *Session, tool string, args Args) (outcome, error) {
	return Call(s, ipc.Method[ipc.None, outcome](tool), args)
}

func storedCount(n *Net, topics ...string) (count int) {
	for _, topic := range topics {
		count += len(n.Records(n.Phone.BusKeys().Topic(topic)))
	}
	return count
}

func TestEveryKindOfWriteLandsOnceUnderItsKey(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, web := studio.Editor("api"), n.Device("laptop").Editor("web")
	parent, key := Must(web.Post("work", "who takes it?"))(t).ID, Args{"topic": "work", "key": "k"}
	version := Do(web, ipc.BusStatePut, Args{"topic": "work", "key": "old", "value": 1, "if_version": 0}).Version
	api.Take(Args{"topic": "work", "name": "spare"})
	covered := map[string]bool{}
	for i, w := range []struct {
		tool        string
		args, other Args
	}{
		{"bus_claim", task, Args{"ttl_seconds": 20}},
		{"bus_renew", task, Args{"ttl_seconds": 400}},
		{"bus_post", fencedPost, Args{"topic": "elsewhere"}},
		{"bus_post", Args{"to_session": "web", "content": "psst"}, Args{"to_session": "api"}},
		{"bus_reply", Args{"message_id": parent, "content": "me"}, Args{"data": Args{"a": 1}}},
		{"bus_ack", Args{"message_id": parent}, Args{"state": "delivered"}},
		{"bus_state_put", key.With(Args{"value": 1, "if_version": 0, "fence": "task"}), Args{"value": 2}},
		{"bus_state_delete", key.With(Args{"key": "old", "if_version": version}), Args{"key": "k"}},
		{"bus_handoff", task.With(Args{"to_session": "web"}), Args{"note": "yours"}},
		{"bus_release", task.With(Args{"name": "spare"}), Args{"name": "task"}},
	} {
		args, before := w.args.With(Args{"idempotency_key": i}), storedCount(n, "work", bus.Direct)
		first := Must(callNamed(api, w.tool, args))(t)
		Equal(t, Must(callNamed(api, w.tool, args))(t), first)
		studio.Stop()
		n.RestartOperator()
		studio.Start()
		Equal(t, Must(callNamed(api, w.tool, args))(t), first)
		Refused(t, Failure(callNamed(api, w.tool, args.With(w.other))), fault.IdempotencyConflict)
		Equal(t, storedCount(n, "work", "elsewhere", bus.Direct), before+1)
		covered[w.tool] = true
	}
	for _, tool := range tools.Table {
		if tool.Writes && tool.Family() == "bus" && !covered[tool.Name] {
			t.Errorf("%s was not repeated", tool.Name)
		}
	}
	// A write that landed under its fence stays landed. A claim that has ended is not granted again.
	Do(api, ipc.BusPost, fencedPost.With(Args{"idempotency_key": 2}))
	Refused(t, Failure(Call(api, ipc.BusClaim, task.With(Args{"idempotency_key": 0}))), fault.FencingStale)
}

func TestBadInputIsRefusedWithItsCauseAndWritesNothing(t *testing.T) {
	t.Parallel()
	n := New(t)
	api := n.Device("studio").Editor("api")
	long := func(size int) string { return strings.Repeat("x", size) }
	nested := func(depth int) json.RawMessage {
		return json.RawMessage(strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth))
	}
	post, put := Args{"topic": "work", "content": "hello"}, Args{"topic": "work", "key": "k", "value": 1, "if_version": 0}
	for _, c := range []struct {
		tool  string
		args  Args
		code  fault.Code
		cause string
	}{
		{"bus_post", post.With(Args{"topic": "two words"}), fault.Invalid, "not a topic's name"},
		{"bus_post", post.With(Args{"topic": bus.Directory}), fault.Invalid, "not a topic's name"},
		{"bus_post", post.With(Args{"topic": long(64)}), fault.Invalid, "not a topic's name"},
		{"bus_post", post.With(Args{"to_session": "api"}), fault.Invalid, "not both"},
		{"bus_post", Args{"to_session": "a/b", "content": "hello"}, fault.Invalid, "not a session's name"},
		{"bus_post", Args{"to_session": "api", "content": "hello", "fence": "task"}, fault.Invalid, "no topic"},
		{"bus_post", post.With(Args{"content": " \n"}), fault.Invalid, "content"},
		{"bus_post", post.With(Args{"content": long(protocol.MaxContent + 1)}), fault.TooLarge, "content is 16385 bytes"},
		{"bus_post", post.With(Args{"content": long(ipc.MaxCall)}), fault.TooLarge, "limit"},
		{"bus_post", post.With(Args{"data": Args{"a": long(protocol.MaxContent)}}), fault.TooLarge, "data is"},
		{"bus_post", post.With(Args{"data": []int{1}}), fault.Invalid, "data must be a JSON object"},
		{"bus_post", post.With(Args{"data": nested(bus.MaxJSONDepth + 1)}), fault.TooLarge, "nested"},
		{"bus_post", post.With(Args{"data": string(nested(20_000))}), fault.TooLarge, "nested"},
		{"bus_post", post.With(Args{"data_schema": long(201)}), fault.Invalid, "data_schema"},
		{"bus_post", post.With(Args{"idempotency_key": long(201)}), fault.TooLarge, "idempotency key"},
		{"bus_post", post.With(Args{"colour": "red"}), fault.Invalid, `no argument "colour"`},
		{"bus_post", Args{"topic": "work"}, fault.Invalid, "needs the argument content"},
		{"bus_reply", Args{"message_id": "nonsense", "content": "hello"}, fault.Invalid, "nonsense"},
		{"bus_ack", Args{"message_id": protocol.ID{1}}, fault.NotFound, "no message"},
		{"bus_ack", Args{"message_id": protocol.ID{1}, "state": "seen"}, fault.Invalid, "handled, delivered"},
		{"bus_claim", task.With(Args{"name": " "}), fault.Invalid, "claim's name"},
		{"bus_claim", task.With(Args{"name": "a\x1b[2J"}), fault.Invalid, "claim's name"},
		{"bus_claim", task.With(Args{"ttl_seconds": 9}), fault.Invalid, "from 10 to 3600"},
		{"bus_claim", task.With(Args{"ttl_seconds": 1<<32 + 60}), fault.Invalid, "from 10 to 3600"},
		{"bus_claim", task.With(Args{"wait_seconds": 3601}), fault.Invalid, "wait_seconds"},
		{"bus_claim", task.With(Args{"paths": []string{""}}), fault.Invalid, "empty"},
		{"bus_claim", task.With(Args{"paths": []string{strings.Repeat("a/", 40)}}), fault.TooLarge, "levels"},
		{"bus_state_put", put.With(Args{"key": "a\nb"}), fault.Invalid, "key"},
		{"bus_state_put", put.With(Args{"value": long(protocol.MaxValue - 1)}), fault.TooLarge, "value is 65537 bytes"},
		{"bus_state_put", put.With(Args{"value": nested(bus.MaxJSONDepth + 1)}), fault.TooLarge, "nested"},
		{"bus_state_put", put.With(Args{"if_version": -1}), fault.Invalid, "if_version"},
		{"bus_state_put", put.With(Args{"if_version": nil}), fault.Invalid, "needs the argument if_version"},
		{"bus_read", Args{"limit": 101}, fault.Invalid, "from 1 to 100"},
		{"bus_topic_policy", Args{"topic": "work", "retention_hours": 721}, fault.Invalid, "from 1 to 720"},
	} {
		_, err := callNamed(api, c.tool, c.args)
		if err == nil || !fault.Is(err, c.code) || !strings.Contains(err.Error(), c.cause) || len(err.Error()) > 300 {
			t.Errorf("%s: want %s and %q, got %.400v", c.tool, c.code, c.cause, err)
		}
	}
	Equal(t, storedCount(n, "work", bus.Direct), 0)
	Equal(t, len(Must(n.Phone.OpenRequests(n.Ctx()))(t)), 0)

	// The limits themselves fit, also together.
	largest := Args{"content": long(protocol.MaxContent), "data": Args{"a": long(protocol.MaxContent - 8)}}
	Do(api, ipc.BusPost, largest.With(Args{"to_session": "api"}))
	Do(api, ipc.BusPost, post.With(Args{"data": nested(bus.MaxJSONDepth)}))
	Do(api, ipc.BusStatePut, put.With(Args{"value": long(protocol.MaxValue - 2)}))
}

func TestStateKeepsValuesAsGivenAndNeverRepeatsAVersion(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, web := n.Device("studio").Editor("api"), n.Device("laptop").Editor("web")
	key, highest := Args{"topic": "work", "key": "Plan"}, uint64(0)
	for _, value := range []string{`{"z":1.0,"a":12345678901234567890123,"z":"<é\u0000>"}`, `null`, `""`, `"{\"a\":1}"`, `false`} {
		version := Do(api, ipc.BusStatePut, key.With(Args{"value": json.RawMessage(value), "if_version": 0})).Version
		got := Do(web, ipc.BusStateGet, key)
		Same[any](t, []any{string(got.Value), got.Version, got.Writer, version > highest}, value, version, "api", true)
		Equal(t, Do(web, ipc.BusStateGet, key.With(Args{"key": "plan"})).Version, 0)
		Same(t, Do(web, ipc.BusStateList, Args{"topic": "work"}).Entries, got.Entry)
		Refused(t, Failure(Call(web, ipc.BusStateDelete, key.With(Args{"if_version": highest}))), fault.StateVersionConflict)
		Do(web, ipc.BusStateDelete, key.With(Args{"if_version": version}))
		highest = version
	}
	Same(t, Do(api, ipc.BusStateList, Args{"topic": "work"}).Entries)
}

func TestTheOperatorsFilesHoldNothingOfASealedTopic(t *testing.T) {
	t.Parallel()
	n := New(t)
	api := n.Device("studio").Session(ipc.Hello{SessionName: "hush-session", Label: "hush-label", Topics: []string{"hush-followed"}}, Patience)
	n.Device("laptop").Editor("hush-receiver")
	claim := Args{"topic": "hush-topic", "name": "hush-claim", "paths": []string{"hush-folder/hush-file"}}
	api.Take(claim)
	posted := Do(api, ipc.BusPost, Args{
		"topic": "hush-topic", "content": "hush-content", "data": Args{"hush-field": 1}, "data_schema": "hush-schema", "fence": "hush-claim", "idempotency_key": "hush-once",
	})
	Do(api, ipc.BusAck, Args{"message_id": posted.ID, "note": "hush-note"})
	Do(api, ipc.BusPost, Args{"to_session": "hush-receiver", "content": "hush-direct"})
	Do(api, ipc.BusStatePut, Args{"topic": "hush-topic", "key": "hush-key", "value": "hush-value", "if_version": 0})
	Do(api, ipc.BusHandoff, Args{"topic": "hush-topic", "name": "hush-claim", "to_session": "hush-receiver", "note": "hush-note"})
	Do(api, ipc.BusClaim, claim.With(Args{"wait_seconds": 0.05}))
	Must(n.Phone.Approve(n.Ctx(), Do(api, ipc.BusTopicPolicy, Args{"topic": "hush-topic", "retention_hours": 1}).Code))(t)
	Equal(t, n.OperatorHolds("hush"), false)
	awaitPruning(n, "hush-topic", 2)
	n.StopOperator()
	Equal(t, n.OperatorHolds("hush"), false)
	Equal(t, n.OperatorHolds("studio"), true)
}
