package systest

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/airdress/airdress/device/host"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/roster"
	"github.com/airdress/airdress/internal/statefile"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/tools"
	"github.com/airdress/airdress/ipc"
)

// spawningDesk stops the machine's host and lets the binaries start one. What they start ends with the test.
func spawningDesk(t *testing.T, m *Machine) *desk {
	m.Stop()
	d := deskAt(t, m)
	d.spawning = true
	t.Cleanup(func() { Eventually(t, "the spawned processes to end", func() bool { return d.killSpawned() == 0 }) })
	return d
}

// spawned returns the processes that were started for this desk's own state folder.
func (d *desk) spawned() (pids []int) {
	for _, entry := range Must(os.ReadDir("/proc"))(d.t) {
		words, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline"))
		if pid, err := strconv.Atoi(entry.Name()); err == nil && slices.Contains(strings.Split(string(words), "\x00"), "--state-dir="+d.Folder.Dir) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (d *desk) killSpawned() int {
	pids := d.spawned()
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may just have ended
	}
	return len(pids)
}

func (d *desk) socket() string { return Must(ipc.SocketPath(d.Folder.Dir, d.Profile.Key()))(d.t) }

func TestTwentyEditorsAtOnceLeaveOneHostAndHaveTwentyNames(t *testing.T) {
	t.Parallel()
	d := spawningDesk(t, New(t).Device("studio"))
	servers, names := make([]*stdioServer, 20), map[string]bool{}
	for i := range servers {
		servers[i] = d.launch("airdress", "mcp", "serve", "--bus", "true", "--timeout", "30")
	}
	for _, s := range servers {
		names[s.greet("test").name()] = true
	}
	Equal(t, len(names), len(servers))
	Equal(t, len(use(servers[0], ipc.BusSessions, Args{"limit": 100}).Sessions), len(servers))
	Eventually(t, "one host to be left", func() bool { return len(d.spawned()) == 1 })
}

func TestASpawnedHostHoldsNothingOfItsEditorsAndComesBack(t *testing.T) {
	t.Parallel()
	n := New(t)
	d, web := spawningDesk(t, n.Device("studio")), n.Device("laptop").Editor("web")
	first := d.serve()
	first.name()
	process := filepath.Join("/proc", strconv.Itoa(d.spawned()[0]))
	for link, want := range map[string]string{"cwd": "/", "fd/0": os.DevNull, "fd/2": filepath.Join(d.Folder.Dir, "host.log")} {
		Equal(t, Must(os.Readlink(filepath.Join(process, link)))(t), want)
	}
	Check(t, first.input.Close())
	Equal(t, len(<-first.lines), 0) // nothing keeps its output open

	s := d.serve("--bus", "true", "--session-name", "api")
	token := use(s, ipc.BusClaim, Args{"topic": "plans", "name": "schema"}).Token
	Equal(t, d.killSpawned(), 1)
	tell(t, web, "api", "after the crash")
	says(t, s.push().Content, "after the crash")
	Equal(t, use(s, ipc.Whoami, nil).Claims[0].Token, token)
}

func TestAChosenHostReplacesASpawnedOne(t *testing.T) {
	t.Parallel()
	d := spawningDesk(t, New(t).Device("studio"))
	s := d.serve("--bus", "true")
	s.name()
	chosen := d.launch("airdress-agent", "device", "serve", "-o", "json")
	t.Cleanup(func() { _ = chosen.Process.Kill() })
	says(t, string(<-chosen.lines), `"standby"`)
	says(t, string(<-chosen.lines), `"ready"`)
	Equal(t, use(s, ipc.Whoami, nil).OnBus, true)
	Eventually(t, "the spawned host to end", func() bool { return len(d.spawned()) == 0 })
}

func TestOnlyANewerReleaseReplacesASpawnedHost(t *testing.T) {
	t.Parallel()
	n := New(t)
	d := spawningDesk(t, n.Device("studio"))
	for _, spawned := range []bool{false, true} {
		lock, how := d.Lock()
		how.Host = ipc.Welcome{Release: "v1.2.0", Spawned: spawned}
		d.Host = Must(host.Start(n.Ctx(), lock, how))(t)
		for _, release := range []string{"v1.1.9", "v1.2.0", "(devel)"} {
			Refused(t, ipc.Retire(n.Ctx(), d.socket(), ipc.Welcome{Release: release, Spawned: true}), fault.Refused)
		}
		if err := ipc.Retire(n.Ctx(), d.socket(), ipc.Welcome{Release: "v1.10.0", Spawned: true}); spawned {
			Check(t, err)
			<-d.Host.Retired()
		} else {
			Refused(t, err, fault.Refused)
		}
		d.Stop()
	}
}

func TestAHostThatWillNotStartIsNotStartedWithoutEnd(t *testing.T) {
	t.Parallel()
	n := New(t)
	studio := n.SignedIn("studio")
	studio.Ask()
	d := spawningDesk(t, studio)
	watcher := Must(statefile.Watch(filepath.Dir(d.socket())))(t)
	defer watcher.Close()
	s := d.serve("--bus", "true")
	starts := 0
	// A loop would start the next within milliseconds.
	for quiet := Patience; quiet > 0 && starts < 2; {
		select {
		case event := <-watcher.Events:
			if event.Name == d.socket() && event.Has(fsnotify.Create) {
				starts, quiet = starts+1, time.Second/2
			}
		case <-time.After(quiet):
			quiet = 0
		}
	}
	Equal(t, starts, 1)
	says(t, s.refusal("bus_read", nil, fault.NotApproved).Hint, "device join")
}

func TestAnEditorJoinsFromInside(t *testing.T) {
	t.Parallel()
	n := New(t)
	d, web := spawningDesk(t, n.SignedIn("studio")), n.Device("laptop").Editor("web")
	says(t, d.serve().refusal(tools.DeviceJoin, nil, fault.NeedsConfirmation).Hint, "in a terminal")

	d.env = append(d.env, "AIRDRESS_KEYSTORE=file")
	s := d.serve("--bus", "true", "--session-name", "api", "--harness", "codex")
	Equal(t, use(s, ipc.Whoami, nil).Standing, roster.NotApproved)
	const join = ipc.Method[ipc.None, struct{ Code protocol.Code }](tools.DeviceJoin)
	code := use(s, join, nil).Code
	Equal(t, use(s, join, nil).Code, code)
	Must(n.Phone.Approve(n.Ctx(), code))(t)
	Eventually(t, "the session to join by itself", func() bool { return len(sessionNames(t, web)) == 2 })
	Eventually(t, "a host to take over from the join", func() bool {
		client, err := ipc.Dial(n.Ctx(), d.socket(), ipc.Hello{}, nil)
		if err == nil {
			defer client.Close()
		}
		return err == nil && client.Host.Spawned
	})
	self := use(s, ipc.Whoami, nil)
	Equal(t, self.Standing, roster.Approved)
	Equal(t, self.Harness, "codex")
	tell(t, web, "api", "welcome")
	says(t, s.push().Content, "welcome")
}
