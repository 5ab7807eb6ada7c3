package systest

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/device"
	"github.com/airdress/airdress/device/host"
	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func sessionNames(t *testing.T, s *Session) (names []string) {
	t.Helper()
	for _, listed := range Must(Call(s, ipc.BusSessions, nil))(t).Sessions {
		names = append(names, listed.Name)
	}
	return names
}

func TestSessionsAreListedWhileTheyLast(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, web := n.Device("studio").Editor("api", "plans"), n.Device("laptop").Editor("web", "plans")
	Same(t, sessionNames(t, api), "api", "web")
	web.Close()
	Eventually(t, "the closed session to go", func() bool { return len(sessionNames(t, api)) == 1 })
}

func TestALaterDeviceReadsTheHistoryOfEveryEpoch(t *testing.T) {
	t.Parallel()
	n := New(t)
	api := n.Device("studio").Editor("api", "plans")
	Must(api.Post("plans", "first"))(t)
	n.Device("laptop")
	Must(api.Post("plans", "second"))(t)
	Same(t, n.Device("ci").Editor("job", "plans").History("plans"), "first", "second")
}

func TestAPushMarksNothingAsRead(t *testing.T) {
	t.Parallel()
	n := New(t)
	laptop := n.Device("laptop")
	api, web := n.Device("studio").Editor("api", "plans"), laptop.Editor("web", "plans")
	Must(api.Post("plans", "Thursday"))(t)
	NextPush[bus.Item](t, web, ipc.PushItem)
	web.Close()

	unread := func(s *Session) []string { return Contents(Must(Call(s, ipc.BusRead, nil))(t).Page) }
	web = laptop.Editor("web", "plans")
	Same(t, unread(web), "Thursday")
	Same(t, unread(web))
	Same(t, unread(api))
}

func TestARepeatedWriteLandsOnce(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, talk := studio.Editor("api", "plans"), n.Conversation("Talk", "studio")
	post := Args{"topic": "plans", "content": "Thursday", "idempotency_key": "a"}
	send := Args{"conversation_id": talk, "text": "done", "idempotency_key": "b"}
	posted, sent := Must(Call(api, ipc.BusPost, post))(t), Must(Call(api, ipc.ChatSend, send))(t)

	// Neither a new epoch, a new host nor a new operator makes it forget.
	n.Device("laptop")
	studio.Stop()
	n.StopOperator()
	n.StartOperator()
	studio.Start()
	again := Must(Call(api, ipc.BusPost, post))(t)
	Equal(t, again.ID, posted.ID)
	Equal(t, again.Seq, posted.Seq)
	Equal(t, Must(Call(api, ipc.ChatSend, send))(t).MessageID, sent.MessageID)

	post["content"], send["text"] = "Friday", "not done"
	Refused(t, Failure(Call(api, ipc.BusPost, post)), fault.IdempotencyConflict)
	Refused(t, Failure(Call(api, ipc.ChatSend, send)), fault.IdempotencyConflict)
	Same(t, api.Transcript(talk), "done")

	// A key belongs to its session.
	Must(Call(studio.Editor("web", "plans"), ipc.BusPost, post))(t)
	Same(t, api.History("plans"), "Thursday", "Friday")
}

func TestWritesLandOnceAndInOrderWhileConnectionsBreak(t *testing.T) {
	t.Parallel()
	const writers, each = 4, 10
	n := New(t)
	studio, web := n.Device("studio"), n.Device("laptop").Editor("web", "plans")
	var writing sync.WaitGroup
	for w := range writers {
		s := studio.Editor(fmt.Sprint("writer-", w), "plans")
		writing.Go(func() {
			for i := range each {
				if i == 2*w+1 {
					n.Relay.Drop()
				}
				if _, err := s.Post("plans", fmt.Sprint(w, i)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writing.Wait()
	history, next := web.History("plans"), make([]int, writers)
	Equal(t, len(history), writers*each)
	for _, content := range history {
		w := int(content[0] - '0')
		Equal(t, content, fmt.Sprint(w, next[w]))
		Equal(t, NextPush[bus.Item](t, web, ipc.PushItem).Content, content)
		next[w]++
	}
}

func TestAStandbyHostTakesOver(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, web := studio.Editor("api", "plans"), n.Device("laptop").Editor("web", "plans")
	Must(api.Post("plans", "through the first host"))(t)

	how, ctx := device.Opening{Secret: Must(studio.Folder.NewSecret(n.Ctx()))(t)}, n.Ctx()
	Equal(t, Must(studio.Folder.TryLock(studio.Profile))(t), nil)
	var standby *host.Host
	started := make(chan error)
	go func() {
		lock, err := studio.Folder.Lock(ctx, studio.Profile)
		if err == nil {
			standby, err = host.Start(ctx, lock, how)
		}
		started <- err
	}()
	studio.Stop()
	_, err := api.Post("plans", "through the second")
	Check(t, errors.Join(err, <-started))
	studio.Host = standby

	Same(t, web.History("plans"), "through the first host", "through the second")
	Same(t, sessionNames(t, web), "api", "web")
}
