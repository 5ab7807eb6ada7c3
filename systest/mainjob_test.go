package systest

import (
	"testing"

	"github.com/airdress/airdress/bus"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestAPostReachesAnotherMachine(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, web := n.Device("studio").Editor("api", "plans"), n.Device("laptop").Editor("web", "plans")

	posted := Must(Call(api, ipc.BusPost, Args{"topic": "plans", "content": "Thursday"}))(t)
	pushed := NextPush[bus.Item](t, web, ipc.PushItem)
	if pushed.ID != posted.ID || pushed.Content != "Thursday" || pushed.FromSession != "api" || pushed.FromDevice != "studio" {
		t.Fatalf("posted %+v, and %+v was pushed", posted, pushed)
	}
}
