package keys

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/vault"
	"github.com/airdress/airdress/ipc"
	"github.com/airdress/airdress/operator"
)

func limit(n *Net, limits operator.Limits) {
	n.T.Helper()
	n.Limits = limits
	n.RestartOperator()
	Must(n.Phone.Sync(n.Ctx()))(n.T)
}

func refusedWith(t *testing.T, err error, code fault.Code, words string) {
	t.Helper()
	if Refused(t, err, code); !strings.Contains(err.Error(), words) {
		t.Fatalf("the refusal does not say %q: %v", words, err)
	}
}

// bare returns a socket that has read its challenge, and has said hello if it is given a machine.
func bare(n *Net, as *Machine) *websocket.Conn {
	t := n.T
	t.Helper()
	socket, _, err := websocket.Dial(n.Ctx(), n.Relay.URL+protocol.Path, nil) //nolint:bodyclose // the library closes it
	Check(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })
	_, _, err = socket.Read(n.Ctx())
	if Check(t, err); as != nil {
		hello := protocol.CallOf[protocol.Hello]{Number: 1, Op: string(protocol.OpHello), Arguments: protocol.Hello{Airdress: as.Profile.Airdress, Token: as.Profile.Token}}
		Check(t, socket.Write(n.Ctx(), websocket.MessageBinary, protocol.Encode(hello)))
		_, _, err = socket.Read(n.Ctx())
		Check(t, err)
	}
	return socket
}

func TestAFrameTooLargeOrTooDeepEndsItsConnectionWithTheReason(t *testing.T) {
	t.Parallel()
	n := New(t)
	ci := n.SignedIn("ci")
	const arrayOfOne = 0x81
	deep := protocol.Encode(protocol.CallOf[int]{Number: 2, Op: "sync"})
	deep = append(append(deep[:len(deep)-1], bytes.Repeat([]byte{arrayOfOne}, 13)...), 0)
	for name, c := range map[string]struct {
		as    *Machine
		frame []byte
		want  websocket.StatusCode
	}{
		"a first frame": {nil, make([]byte, protocol.MaxHello+1), websocket.StatusMessageTooBig},
		"a later frame": {ci, make([]byte, protocol.MaxFrame+1), websocket.StatusMessageTooBig},
		"nesting":       {ci, deep, websocket.StatusInvalidFramePayloadData},
	} {
		socket := bare(n, c.as)
		_ = socket.Write(n.Ctx(), websocket.MessageBinary, c.frame) // the operator may hang up first
		if _, _, err := socket.Read(n.Ctx()); websocket.CloseStatus(err) != c.want {
			t.Errorf("%s: the connection ended with %v", name, err)
		}
	}
	Must(n.Phone.Sync(n.Ctx()))(t)
}

func TestConnectionsPastALimitAreRefusedUntilOneEnds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		limits operator.Limits
		known  bool
		code   fault.Code
	}{
		"operator":  {operator.Limits{Connections: 2}, true, fault.Unreachable},
		"strangers": {operator.Limits{Strangers: 1}, false, fault.Unreachable},
		"airdress":  {operator.Limits{AirdressConnections: 2}, true, fault.LimitReached},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := New(t)
			ci := n.SignedIn("ci")
			limit(n, c.limits)
			last := bare(n, map[bool]*Machine{true: ci}[c.known])
			connect := func() error {
				session, err := link.OpenSignIn(n.Ctx(), ci.Profile.Endpoint, ci.Profile.Pass)
				if err == nil {
					session.Close()
				}
				return err
			}
			refusedWith(t, connect(), c.code, "its limit of")
			Must(n.Phone.Sync(n.Ctx()))(t)
			Check(t, last.CloseNow())
			Eventually(t, "room", func() bool { return connect() == nil })
		})
	}
}

func TestSignInsCannotCrowdOutADeviceOrARecovery(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	studio.Stop()
	limit(n, operator.Limits{AirdressConnections: 2})
	studio.SignIn()
	studio.Start()
	Must(studio.Editor("api").Post("plans", "hello"))(t)
	Same(t, recoverPhone(n), "phone")
}

func TestOpenJoinRequestsAreBoundedForEachSignIn(t *testing.T) {
	t.Parallel()
	n := New(t)
	ci := n.SignedIn("ci")
	ask := func() (protocol.Code, error) {
		another := *ci
		another.Folder.Dir = t.TempDir() + "/agent"
		lock, how := another.Lock()
		d := Must(lock.Open(n.Ctx(), how))(t)
		defer d.Close()
		d.Start()
		return d.AskForApproval(n.Ctx(), "ci", "", Patience)
	}
	var code protocol.Code
	for range protocol.MaxOpenRequests {
		code = Must(ask())(t)
	}
	refusedWith(t, Failure(ask()), fault.LimitReached, "32 requests from here")
	n.Device("studio")
	Must(n.Phone.Decline(n.Ctx(), code))(t)
	Must(ask())(t)
}

func TestACallerPastItsRateSlowsNobodyElse(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.Device("studio")
	probe := studio.Probe()
	limit(n, operator.Limits{DeviceRate: 1, GuestRate: 1})
	guest := studio.SignIn()
	probe.Online()
	for _, call := range []func() error{
		func() error { return Failure(link.Call(n.Ctx(), guest.Conn, protocol.OpSync, protocol.None{})) },
		func() error { return Failure(member.Call(n.Ctx(), probe.Member, protocol.OpSync, protocol.None{})) },
	} {
		var err error
		for i := 0; err == nil && i < 2*protocol.MaxBatch; i++ {
			err = call()
		}
		refusedWith(t, err, fault.LimitReached, "1 calls and items a second")
	}
	Must(n.Phone.Revoke(n.Ctx(), "studio"))(t)
}

var filler = strings.Repeat("x", protocol.MaxContent)

func TestAFullAirdressRefusesContentUntilItIsPruned(t *testing.T) {
	t.Parallel()
	n := New(t)
	api, talk := n.Device("studio").Editor("api", "plans"), n.Conversation("Talk", "studio")
	n.Device("laptop").Stop()
	limit(n, operator.Limits{StorageBytes: 1 << 20})
	fill := func() (stored int) {
		for ; stored < 100; stored++ {
			if _, err := api.Post("plans", filler); err != nil {
				refusedWith(t, err, fault.LimitReached, "1 MiB of storage")
				return stored
			}
		}
		t.Fatal("the limit does not hold")
		return 0
	}
	api.Take(Args{"topic": "plans", "name": "deploy"})
	first := fill()
	Refused(t, Failure(api.Send(talk, filler)), fault.LimitReached)
	n.RestartOperator()
	Equal(t, fill(), 0)

	// Even far past the limit, a claim is released and a device revoked.
	limit(n, operator.Limits{StorageBytes: 1})
	Refused(t, Failure(api.Post("plans", "x")), fault.LimitReached)
	Do(api, ipc.BusRenew, Args{"topic": "plans", "name": "deploy"})
	Do(api, ipc.BusRelease, Args{"topic": "plans", "name": "deploy"})
	Must(n.Phone.Revoke(n.Ctx(), "laptop"))(t)
	limit(n, operator.Limits{StorageBytes: 1 << 20})

	n.Advance(protocol.DefaultRetention + day)
	n.Relay.Drop()
	Eventually(t, "a checkpoint", func() bool { return n.Pruned(n.Phone.BusKeys().Topic("plans")) > 0 })
	if again := fill(); again < first-2 {
		t.Fatalf("there was room for %d messages, and after pruning for %d", first, again)
	}
}

// stalled returns a device that is connected, and takes in nothing more until resume is called.
func stalled(m *Machine) (p *Probe, resume func()) {
	var disk sync.Mutex
	p = m.Probe()
	p.Disk.Intercept = func(changes []vault.Row, durability vault.Durability) error {
		disk.Lock()
		defer disk.Unlock()
		return p.Disk.File.Commit(changes, durability)
	}
	Check(m.Net.T, p.Online().Bus.Sync(m.Net.Ctx()))
	disk.Lock()
	resume = sync.OnceFunc(disk.Unlock)
	m.Net.T.Cleanup(resume)
	return p, resume
}

// repeat makes many writes at once.
func repeat(tb testing.TB, count int, write func() error) {
	tb.Helper()
	var writing errgroup.Group
	writing.SetLimit(32)
	for range count {
		writing.Go(write)
	}
	Check(tb, writing.Wait())
}

func flood(tb testing.TB, s *Session, count int) {
	tb.Helper()
	repeat(tb, count, func() error { return Failure(s.Post("plans", filler)) })
}

func TestAReaderThatStopsHoldsNobodyUpAndMissesNothing(t *testing.T) {
	t.Parallel()
	n := New(t)
	api := n.Device("studio").Editor("api")
	reader, resume := stalled(n.Device("drawer"))
	const count = 2000 // 32 MiB: more than the sockets and the operator's queue hold
	flood(t, api, count)
	log := n.Phone.BusKeys().Topic("plans")
	resume()
	Check(t, reader.Bus.Sync(n.Ctx()))
	Equal(t, reader.Head(log), count)
	Equal(t, len(reader.Alerts()), 0)
}

// BenchmarkStalledReader reports the heap that is in use after 128 MiB have passed a reader by.
func BenchmarkStalledReader(b *testing.B) {
	for _, readers := range []int{0, 1, 4} {
		b.Run(fmt.Sprint(readers), func(b *testing.B) {
			n := New(b)
			api := n.Device("studio").Editor("api")
			for i := range readers {
				stalled(n.Device(fmt.Sprint("drawer", i)))
			}
			for b.Loop() {
				flood(b, api, 8192)
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.GC() // the second empties the pools
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc>>20), "heap-MiB")
		})
	}
}
