package crashes

import (
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/testnet/testpostgres"
	"github.com/airdress/airdress/ipc"
)

// fillDisk makes every write of the process to a file fail, until makeRoom is called.
func (p *process) fillDisk() (makeRoom func()) {
	var usual unix.Rlimit
	Check(p.t, unix.Prlimit(p.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual))
	Check(p.t, unix.Prlimit(p.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: usual.Max}, nil))
	return func() { Check(p.t, unix.Prlimit(p.Process.Pid, unix.RLIMIT_FSIZE, &usual, nil)) }
}

func TestAnOperatorWithAFullDiskAcknowledgesNothingAndRecovers(t *testing.T) {
	if testpostgres.Suite() != "" {
		t.Skip("a replica writes no file")
	}
	n, studio, talk := chatting(t)
	operator, api := serveOperator(t, n), studio.Command("api")
	Must(api.Post("plans", "before"))(t)

	makeRoom := operator.fillDisk()
	hasty := studio.Session(ipc.Hello{SessionName: "api", Detached: true}, 500*time.Millisecond)
	post := Args{"topic": "plans", "content": "during", "idempotency_key": "one"}
	Refused(t, Failure(Call(hasty, ipc.BusPost, post)), fault.OutcomeUnknown, fault.Unreachable)
	message := Args{"conversation_id": talk, "text": "second", "idempotency_key": "two"}
	Refused(t, Failure(Call(hasty, ipc.ChatSend, message)), fault.OutcomeUnknown, fault.Unreachable)
	operator.await("a transaction failed")

	makeRoom()
	Do(api, ipc.BusPost, post)
	Do(api, ipc.ChatSend, message)
	Equal(t, operator.kill(), true)
	n.StartOperator()
	Same(t, api.History("plans"), "before", "during")
	Same(t, alerts(api))
	ownerReads(t, n, talk, "first", "second")
}

func TestAHostWithAFullDiskStopsSaysWhyAndLosesNothing(t *testing.T) {
	n, studio, talk := chatting(t)
	host, api := serve(t, studio), studio.Command("api")
	Must(api.Post("plans", "before"))(t)

	host.fillDisk()
	n.Say(talk, "second")
	Equal(t, host.await("free space").status(), 1)

	serve(t, studio)
	say(t, studio, talk, "third")
	Same(t, api.History("plans"), "before")
	Same(t, wholeTranscript(t, api, talk), "first", "second", "third")
	Same(t, alerts(api))
	ownerReads(t, n, talk, "first", "second", "third")
}
