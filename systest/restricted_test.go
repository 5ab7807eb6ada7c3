package systest

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func topicsOf(s *Session) (topics []string) {
	for _, t := range Do(s, ipc.BusTopics, nil).Topics {
		topics = append(topics, fmt.Sprint(t.Name, ":", t.Visibility, *cmp.Or(t.Devices, new([]string))))
	}
	return topics
}

func TestARestrictedTopicIsForItsListAndALateJoinerReadsItAll(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, laptop := n.Device("studio"), n.Device("laptop")
	n.Restrict("work", "studio")
	api, web := studio.Editor("api", "work"), laptop.Editor("web", "work")
	claim := Args{"topic": "work", "name": "migrate"}
	asked := Must(api.Post("work", "@web is not told"))(t)
	Do(api, ipc.BusReply, Args{"message_id": asked.ID, "content": "a reply"})
	api.Take(claim)
	put(api, "schema", 41)

	for _, err := range []error{
		Failure(web.Post("work", "hello")), Failure(Call(web, ipc.BusRead, Args{"topic": "work"})), Failure(Call(web, ipc.BusClaim, claim)),
		Failure(Call(web, ipc.BusStateGet, Args{"topic": "work", "key": "schema"})), Failure(rehearse(web, ipc.BusPost, Args{"topic": "work", "content": "hello"})),
		Failure(Call(api, ipc.BusHandoff, claim.With(Args{"to_session": "web"}))), Failure(Call(api, ipc.BusTopicPolicy, Args{"topic": "work", "visibility": "open"})),
	} {
		Refused(t, err, fault.Restricted)
	}
	Same(t, web.Mail())
	Equal(t, len(Do(web, ipc.BusSearch, Args{"query": "reply"}).Items), 0)
	Same(t, topicsOf(web))
	Same(t, topicsOf(api), "work:restricted[studio]")

	laptop.Stop()
	n.Restrict("work", "laptop")
	laptop.Start()
	Same(t, Contents(Do(web, ipc.BusThread, Args{"message_id": asked.ID}).Page), "@web is not told", "a reply")
	Same(t, web.Holders("work"), "migrate:api")
	Same(t, stateOf(web), "schema=41")
	Refused(t, Failure(Call(api, ipc.BusRenew, claim)), fault.Restricted)

	Must(web.Post("work", "while studio was out"))(t)
	Must(n.Phone.Unrestrict(n.Ctx(), "work"))(t)
	Must(web.Post("work", "for all"))(t)
	Same(t, api.Mail(), "for all")
	for _, s := range []*Session{api, n.Device("late").Command("new")} {
		Same(t, s.History("work"), "@web is not told", "a reply", "while studio was out", "for all")
	}
	for _, m := range []*Machine{studio, laptop} {
		Same(t, Do(m.Command("cli"), ipc.Whoami, nil).Alerts)
	}
}

func TestARestrictedTopicIsPrunedAndKeepsItsState(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, outsider := n.Device("studio").Editor("api", "work"), n.Device("outsider").Command("web")
	n.Restrict("work", "studio")
	put(api, "kept", 1)
	Must(api.Post("work", "old"))(t)
	awaitPruning(n, "work", 73)
	Must(api.Post("work", "new"))(t)
	late := n.Device("late").Command("web")
	Refused(t, Failure(late.Post("work", "hello")), fault.Restricted)
	n.Restrict("work", "studio", "late", "outsider")
	for _, s := range []*Session{late, outsider} {
		Same(t, s.History("work"), "new")
		Same(t, stateOf(s), "kept=1")
		Same(t, Do(s, ipc.Whoami, nil).Alerts)
	}
}
