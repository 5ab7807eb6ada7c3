package systest

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestARenewalIsRetriedThroughABlipAndALossIsTold(t *testing.T) {
	t.Parallel()
	n := New(t)
	api := n.Device("studio").Editor("api")
	grant := Must(Call(api, ipc.BusClaim, Args{"topic": "plans", "name": "schema", "ttl_seconds": 10}))(t)
	n.StopOperator()
	Eventually(t, "the renewal to be overdue", func() bool { return time.Until(grant.ExpiresAt) < 6*time.Second })
	n.StartOperator()
	Eventually(t, "the renewal", func() bool {
		held := Must(Call(api, ipc.BusClaims, Args{"topic": "plans"}))(t)
		Equal(t, len(held.Claims), 1)
		Equal(t, held.Claims[0].Token, grant.Token)
		return held.Claims[0].ExpiresAt.After(grant.ExpiresAt)
	})

	n.StopOperator()
	n.Advance(time.Minute)
	Equal(t, NextPush[ipc.Holding](t, api, ipc.PushLost).Token, grant.Token)
	Equal(t, len(Must(Call(api, ipc.SessionNotices, Args{"waking": true}))(t).Lost), 1)
}

func TestAfterASleepAHalfOpenLinkIsNoticedAndCaughtUpWith(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio, web := n.Device("studio"), n.Device("laptop").Editor("web")
	var deaf atomic.Bool
	studio.Stop()
	studio.Meddle(Meddling{
		Call: func(call *protocol.Call) { deaf.CompareAndSwap(call.Op == string(protocol.OpHello), false) },
		Frame: func(frame protocol.Frame) []protocol.Frame {
			if deaf.Load() {
				return nil
			}
			return []protocol.Frame{frame}
		},
	})
	studio.Start()
	t.Cleanup(studio.Stop)
	api, schema := studio.Editor("api"), Args{"topic": "plans", "name": "schema"}
	token := Must(Call(api, ipc.BusClaim, schema))(t).Token

	deaf.Store(true)
	n.Advance(time.Hour)
	Equal(t, Must(Call(web, ipc.BusClaim, schema))(t).Granted, true)
	tell(t, web, "api", "while you slept")
	Same(t, Contents(Must(Call(api, ipc.BusRead, nil))(t).Page), "while you slept")
	Equal(t, NextPush[ipc.Holding](t, api, ipc.PushLost).Token, token)
	Refused(t, Failure(Call(api, ipc.BusPost, Args{"topic": "plans", "content": "late", "fence": "schema"})), fault.FencingStale)
}

func TestAfterRestartsASessionIsListedOnceWithTheSameID(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api := studio.Editor("api")
	ids := func() (ids []protocol.ID) {
		for _, listed := range Must(Call(api, ipc.BusSessions, nil))(t).Sessions {
			ids = append(ids, listed.ID)
		}
		return ids
	}
	id := ids()[0]
	for range 3 {
		n.StopOperator()
		n.StartOperator()
		Same(t, ids(), id)
		studio.Stop()
		studio.Start()
		Same(t, ids(), id)
	}
}

func TestDoctorNamesAWrongClockAndABrake(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	d, api := deskAt(t, studio), studio.Editor("api")
	last := Must(api.Post("plans", "done"))(t)
	for range bus.MaxHops {
		last = Must(Call(api, ipc.BusReply, Args{"message_id": last.ID, "content": "thanks"}))(t)
	}
	says(t, d.run("", "airdress", "doctor", "-o", "json").stdout, `"status":"warn","detail":"session api`, `"ok":true`)
	n.Advance(time.Hour)
	ended := d.run("", "airdress", "doctor", "-o", "json")
	says(t, ended.stdout, `"name":"clock","status":"fail"`, `"fix":"set both clocks right`, `"ok":false`)
	Equal(t, ended.status, 3)
}
