package restores

import (
	"testing"

	"github.com/airdress/airdress/bus/team"
	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestCardsGoBackToTheBackupAndCarryOn(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	api, web := studio.Editor("api"), studio.Editor("web")
	gate := Do(web, ipc.TeamGate, Args{"title": "Export", "producer": "api", "required_evidence": "sample"}).Card.ID
	Must(web.Post("general", "before"))(t)
	backup := n.Backup()
	lost := Do(web, ipc.TeamTodo, Args{"title": "Lost"}).Card.ID
	n.Restore(backup)
	carryOn(n, studio)

	Refused(t, Failure(Call(web, ipc.TeamCards, Args{"id": lost})), fault.NotFound)
	Do(api, ipc.TeamGate, Args{"id": gate, "evidence": 1, "status": "provided"})
	Equal(t, Do(web, ipc.TeamGate, Args{"id": gate, "evidence": 1, "status": "accepted"}).Card.Status, team.Satisfied)
	Must(n.Phone.Take(n.Ctx(), team.Live, team.Request{Draft: team.Draft{Title: "Names", Between: []string{"api", "web"}}}))(t)
	Do(api, ipc.TeamLive, Args{"text": "after"})
	Same(t, Contents(Do(web, ipc.TeamWatch, nil).Page), "after")
	activity := Do(web, ipc.TeamCloseout, nil).Activity
	Equal(t, activity.Posts, 1)
	Equal(t, activity.Partial, false)
}
