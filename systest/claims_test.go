package systest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

var (
	task       = Args{"topic": "work", "name": "task"}
	fencedPost = Args{"topic": "work", "content": "done", "fence": "task"}
)

// acts returns the operator's records of the topic "work" that have a verb.
func acts(n *Net, verb protocol.Verb) []Stored {
	return slices.DeleteFunc(n.Records(n.Phone.BusKeys().Topic("work")), func(r Stored) bool { return !r.Header.Does(verb) })
}

func TestAClaimThatRanOutFencesEveryWrite(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, web := n.Device("studio").Command("api"), n.Device("laptop").Command("web")
	first := api.Take(task)
	posted := Do(api, ipc.BusPost, fencedPost)
	refused := Do(web, ipc.BusClaim, Args{"topic": " Work", "name": "TASK "})
	Same[any](t, []any{refused.Granted, refused.HeldBy, refused.HolderDevice, refused.Token}, false, "api", "studio", uint64(0))

	n.Advance(protocol.DefaultTTL * time.Second)
	Same(t, api.Holders("work"))
	Refused(t, Failure(Call(api, ipc.BusPost, fencedPost)), fault.FencingStale)
	Equal(t, web.Take(task) > first, true)
	key := Args{"topic": "work", "key": "k", "if_version": 0, "fence": "task"}
	for _, err := range []error{
		Failure(Call(api, ipc.BusPost, fencedPost)),
		Failure(Call(api, ipc.BusReply, Args{"message_id": posted.ID, "content": "and", "fence": "task"})),
		Failure(Call(api, ipc.BusStatePut, key.With(Args{"value": 1}))), Failure(Call(api, ipc.BusStateDelete, key)),
		Failure(Call(api, ipc.BusRenew, task)), Failure(Call(api, ipc.BusRelease, task)),
		Failure(Call(api, ipc.BusHandoff, task.With(Args{"to_session": "api"}))),
	} {
		Refused(t, err, fault.FencingStale)
	}
	Same(t, web.History("work"), "done")
	Same(t, api.Holders("work"), "task:web")
}

func TestAClaimBelongsToOneEditorOfAName(t *testing.T) {
	t.Parallel()
	studio := New(t).Device("studio")
	one, other, command := studio.Editor("api"), studio.Editor("api"), studio.Command("api")
	Equal(t, one.Take(task), one.Take(task))
	for _, s := range []*Session{other, command} {
		Equal(t, Do(s, ipc.BusClaim, task).Granted, false)
		Refused(t, Failure(Call(s, ipc.BusPost, fencedPost)), fault.FencingStale)
	}
	Do(one, ipc.BusRelease, task)
	command.Take(task)
	Equal(t, Do(studio.Command("api"), ipc.BusClaim, task).Granted, false)
	Do(studio.Command("api"), ipc.BusPost, fencedPost)
}

func TestTheHostRenewsAtAThirdAcrossATakeoverAndReleasesAtTheEnd(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, laptop := n.Device("studio"), n.Device("laptop")
	api, web, brief := studio.Editor("api"), laptop.Editor("web"), Args{"ttl_seconds": protocol.MinTTL}
	token := api.Take(task.With(brief))
	studio.Command("script").Take(brief.With(Args{"topic": "work", "name": "unkept"}))
	api.Take(brief.With(Args{"topic": "work", "name": "handed"}))
	Do(api, ipc.BusHandoff, Args{"topic": "work", "name": "handed", "to_session": "web"})

	studio.Restart()
	Equal(t, Do(api, ipc.Whoami, nil).Claims[0].Token, token)
	Eventually(t, "two renewals", func() bool { return len(acts(n, protocol.Renew)) >= 2 })
	if after := acts(n, protocol.Renew)[0].At.Sub(acts(n, protocol.Claim)[0].At); after < 3*time.Second {
		t.Errorf("a lease of 10 s was renewed after %v", after)
	}
	n.Advance(7 * time.Second)
	Same(t, web.Holders("work"), "handed:web", "task:api")
	Equal(t, Do(api, ipc.BusPost, fencedPost).LostClaims == nil, true)

	api.Close()
	Eventually(t, "the release", func() bool { return len(acts(n, protocol.Release)) == 1 })
	Same(t, web.Holders("work"), "handed:web")
}

func TestASessionIsToldOfAClaimThatItLost(t *testing.T) {
	t.Parallel()
	expire := func(n *Net, rival *Session) {
		n.Advance(protocol.DefaultTTL * time.Second)
		rival.Take(task)
	}
	for name, lose := range map[string]func(studio *Machine, rival *Session){
		"to another":                    func(studio *Machine, rival *Session) { expire(studio.Net, rival) },
		"to another editor of its name": func(studio *Machine, _ *Session) { expire(studio.Net, studio.Editor("api")) },
		"while it had no host": func(studio *Machine, rival *Session) {
			studio.Stop()
			expire(studio.Net, rival)
			studio.Start()
		},
	} {
		for _, handed := range []bool{false, true} {
			t.Run(map[bool]string{false: "taken and lost ", true: "handed and lost "}[handed]+name, func(t *testing.T) {
				t.Parallel()
				n := New(t)
				studio := n.Device("studio")
				api, web := studio.Editor("api"), n.Device("laptop").Editor("web")
				held := ipc.Holding{ClaimName: ipc.ClaimName{Topic: "work", Name: "task"}}
				if handed {
					web.Take(task)
					held.Token = Do(web, ipc.BusHandoff, task.With(Args{"to_session": "api"})).Token
					NextPush[bus.Item](t, api, ipc.PushItem)
				} else {
					held.Token = api.Take(task)
				}
				lose(studio, web)
				Same(t, Do(api, ipc.BusClaims, task).LostClaims, held)
				Equal(t, NextPush[ipc.Holding](t, api, ipc.PushLost), held)
				Same(t, Do(api, ipc.BusClaims, task).LostClaims)
			})
		}
	}
}

func TestAHandOffMovesTheClaimAtOnce(t *testing.T) {
	t.Parallel()
	n := New(t)
	laptop := n.Device("laptop")
	api, web, twin := n.Device("studio").Editor("api"), laptop.Editor("web"), laptop.Editor("web")
	first := api.Take(task.With(Args{"paths": []string{"src"}}))
	Refused(t, Failure(Call(api, ipc.BusHandoff, task.With(Args{"to_session": "nobody"}))), fault.NoSessionNamed)
	handed := Do(api, ipc.BusHandoff, task.With(Args{"to_session": "web", "note": "tests are left"}))
	Do(web, ipc.BusPost, fencedPost)
	Refused(t, Failure(Call(api, ipc.BusPost, fencedPost)), fault.FencingStale)

	claim, told := Do(web, ipc.BusClaims, task).Claims[0], Do(web, ipc.BusRead, nil).Items[0]
	Same[any](t, []any{handed.Token > first, claim.Token, claim.Yours, claim.Paths[0]}, true, handed.Token, true, "src")
	Same[any](t, []any{told.Kind, told.Name, told.Content}, bus.KindHandoff, "task", "tests are left")
	Same(t, Do(api, ipc.Whoami, nil).LostClaims)

	// It is the name's, until one of its editors takes it. The paths stay covered.
	Equal(t, twin.Take(task), handed.Token)
	Equal(t, NextPush[ipc.Holding](t, web, ipc.PushLost).Token, handed.Token)
	Equal(t, Do(api, ipc.BusClaim, Args{"topic": "work", "name": "other", "paths": []string{"src/a.go"}}).ConflictsWith, "task")
}

func TestWaitersGetAClaimInTheOrderOfTheirComing(t *testing.T) {
	t.Parallel()
	n := New(t)
	sessions, machines := crowd(n, 6)
	holder, quitter, late := sessions[0], 2, sessions[5]
	holder.Take(task)
	granted := make(chan int, len(sessions))
	quitting, quit := context.WithCancel(n.Ctx())
	defer quit()
	for i := 1; i <= 4; i++ {
		ctx := n.Ctx()
		if i == quitter {
			ctx = quitting
		}
		go func() {
			if grant, _ := tools.Run(ctx, sessions[i].Client, ipc.BusClaim, task.With(Args{"wait_seconds": Patience.Seconds()})); grant.Granted {
				granted <- i
			} else if i != quitter {
				granted <- -i
			}
		}()
		Eventually(t, "a ticket", func() bool { return len(acts(n, protocol.Queue)) >= i })
	}
	quit()
	Eventually(t, "the ticket's return", func() bool { return len(acts(n, protocol.Unqueue)) == 1 })
	n.RestartOperator()
	machines[1].Restart()
	for _, next := range []int{1, 3, 4} {
		Do(holder, ipc.BusRelease, task)
		Equal(t, Do(late, ipc.BusClaim, task).Granted, false)
		Equal(t, <-granted, next)
		holder = sessions[next]
	}
	Equal(t, Do(late, ipc.BusClaim, task.With(Args{"wait_seconds": 0.05})).HeldBy, "s4")
	Do(holder, ipc.BusRelease, task)
	sessions[0].Take(task)
}

func TestAWaiterGetsAClaimThatRunsOut(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	web := studio.Editor("web")
	studio.Command("api").Take(task)
	n.Advance(protocol.DefaultTTL*time.Second - time.Second/2)
	web.Take(task.With(Args{"wait_seconds": Patience.Seconds()}))
}
