package systest

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/chat"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestEveryPartOfAWriteIsCheckedForSecretsUntilTheOwnerSaysOtherwise(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, talk := studio.Editor("api"), n.Conversation("Talk", "studio")
	key, claim := "AKIA"+rand.Text()[:16], Args{"topic": "plans", "name": "migrate"}
	post, state := Args{"topic": "plans", "content": "hello"}, Args{"topic": "plans", "key": "k", "value": 1, "if_version": 0}
	api.Take(claim)
	first := Do(api, ipc.BusPost, post)
	for _, err := range []error{
		Failure(api.Post("plans", key)), Failure(Call(api, ipc.BusPost, Args{"to_session": "api", "content": key})),
		Failure(Call(api, ipc.BusPost, post.With(Args{"data": Args{"env": "id\n" + key}}))), Failure(Call(api, ipc.BusPost, post.With(Args{"data_schema": key}))),
		Failure(Call(api, ipc.BusAck, Args{"message_id": first.ID, "note": key})), Failure(Call(api, ipc.BusClaim, claim.With(Args{"name": key}))),
		Failure(Call(api, ipc.BusHandoff, claim.With(Args{"to_session": "api", "note": key}))),
		Failure(Call(api, ipc.BusStatePut, state.With(Args{"key": key}))), Failure(Call(api, ipc.BusStatePut, state.With(Args{"value": []string{key}}))),
		Failure(studio.Host.Join(n.Ctx(), ipc.Join{Profile: roster.Profile{Notes: key}})),
		Failure(Call(api, ipc.TeamSubscriptions, Args{"follow": "ghp_" + strings.ToLower(key+key)})),
		Failure(n.Phone.StartConversation(n.Ctx(), key)), Failure(api.Send(talk, key)), Failure(n.Phone.Chat.Send(n.Ctx(), talk, protocol.ID{}, chat.Draft{Text: key})),
	} {
		if Refused(t, err, fault.SecretDetected); strings.Contains(strings.ToUpper(err.Error()+fault.From(err).Hint), key[4:12]) {
			t.Fatalf("the refusal repeats the secret: %v", err)
		}
	}
	Equal(t, len(n.Records(n.Phone.BusKeys().Topic("plans"))), 2)
	Same(t, subscriptionsOf(api, nil), "general:chosen")

	Check(t, n.Phone.CheckSecrets(n.Ctx(), false))
	Same(t, Do(api, ipc.BusTopics, nil).PolicyWarnings, "the owner has switched the secret check off")
	Must(api.Post("plans", key))(t)
	Must(api.Send(talk, key))(t)
	Must(n.Device("late").Command("web").Post("plans", key))(t)
	Check(t, n.Phone.CheckSecrets(n.Ctx(), true))
	Same(t, Do(api, ipc.BusTopics, nil).PolicyWarnings)
	Refused(t, Failure(api.Post("plans", key)), fault.SecretDetected)
}

func subscriptionsOf(s *Session, change Args) (all []string) {
	for _, one := range Do(s, ipc.TeamSubscriptions, change).Subscriptions {
		all = append(all, fmt.Sprint(one.Topic, ":", one.Tie))
	}
	return all
}

func TestTheOwnersSubscriptionsHoldForEverySession(t *testing.T) {
	t.Parallel()
	n := New(t)
	subscribe := func(topic string, tie bus.Tie, agents ...string) {
		Must(n.Phone.Subscribe(n.Ctx(), topic, tie, agents))(t)
	}
	studio := n.Device("studio")
	api, away := studio.Editor("api", "plans"), studio.Editor("away", "plans")
	away.Close()
	subscribe("announcements", bus.Mandatory)
	subscribe("lessons", bus.Default)
	subscribe("confidential", bus.Mandatory)
	n.Restrict("confidential")
	Equal(t, n.OperatorHolds("announcements"), false)

	laptop := n.SignedIn("laptop")
	code := laptop.Ask()
	Must(n.Phone.ApproveFollowing(n.Ctx(), code, []string{"oncall"}))(t)
	web := laptop.Editor("web", "ui")
	Same(t, subscriptionsOf(web, nil), "announcements:mandatory", "lessons:default", "oncall:permanent", "ui:chosen")

	// An editor that makes no call is subscribed too, and a name that was away misses nothing.
	Eventually(t, "api's announcement", func() bool {
		return fmt.Sprint(Do(web, ipc.BusSessions, nil).Sessions[0].Topics) == "[announcements lessons plans]"
	})
	for _, topic := range []string{"announcements", "lessons", "oncall"} {
		Must(web.Post(topic, "in "+topic))(t)
	}
	Equal(t, NextPush[bus.Item](t, api, ipc.PushItem).Content, "in announcements")
	Same(t, studio.Editor("away", "plans").Mail(), "in announcements", "in lessons")

	for _, topic := range []string{"announcements", "oncall"} {
		Refused(t, Failure(Call(web, ipc.TeamSubscriptions, Args{"leave": topic})), fault.Refused)
	}
	Same(t, subscriptionsOf(api, Args{"leave": "lessons", "follow": "ui"}), "announcements:mandatory", "plans:chosen", "ui:chosen")
	Same(t, api.Mail(), "in announcements")
	api.Close()
	studio.Restart()
	Must(n.Phone.Unsubscribe(n.Ctx(), "announcements", nil))(t)
	Same(t, subscriptionsOf(studio.Command("api"), nil), "plans:chosen", "ui:chosen")
	subscribe("lessons", bus.Mandatory)
	Same(t, subscriptionsOf(studio.Command("api"), nil), "lessons:mandatory", "plans:chosen", "ui:chosen")
}
