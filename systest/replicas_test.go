package systest

import (
	"bufio"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/link"
	"github.com/airdress/airdress/internal/member"
	"github.com/airdress/airdress/internal/paging"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/protocol"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/testnet/testpostgres"
	"github.com/airdress/airdress/ipc"
	"github.com/airdress/airdress/operator"
	"github.com/airdress/airdress/operator/store/postgres"
)

func TestReplicas(t *testing.T) {
	t.Parallel()
	cluster := testpostgres.Start(t)
	for name, test := range map[string]func(*testing.T, string){
		"pass on records, requests and presence":    replicasPassThingsOn,
		"refuse a copy that is connected elsewhere": replicasRefuseACopy,
		"keep every rule when all hints are lost":   replicasNeedNoHints,
		"time leases by the database's clock":       replicasShareAClock,
		"lose nothing when either is killed":        replicasSurviveKills,
		"carry on from an SQLite operator":          replicasCarryOnFromSQLite,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, cluster.NewDatabase(t))
		})
	}
}

// shadow makes new sessions of a database call the test's own function in place of PostgreSQL's.
func shadow(t *testing.T, database, function string) {
	testpostgres.Run(t, database, `CREATE FUNCTION public.`+function)
	name := testpostgres.Run(t, database, `SELECT current_database()`)[0][0]
	testpostgres.Run(t, database, fmt.Sprintf(`ALTER DATABASE %s SET search_path = public, pg_catalog`, name))
}

// greet connects to a replica with a machine's token, and with a key if there is one.
func greet(m *Machine, replica Replica, key ed25519.PrivateKey, pushed func(*protocol.Frame) error) *link.Conn {
	n, t := m.Net, m.Net.T
	conn := Must(link.Dial(n.Ctx(), link.Endpoint{URL: "http://" + replica.Address}, pushed))(t)
	t.Cleanup(conn.Close)
	hello := protocol.Hello{Airdress: m.Profile.Airdress, Token: m.Profile.Token}
	if key != nil {
		hello.Key, hello.Signature = key.Public().(ed25519.PublicKey), ed25519.Sign(key, conn.Challenge.Statement(hello.Airdress))
	}
	Must(link.Call(n.Ctx(), conn, protocol.OpHello, hello))(t)
	return conn
}

func ignore(*protocol.Frame) error { return nil }

func replicasPassThingsOn(t *testing.T, database string) {
	n := NewOn(t, database)
	studio, laptop := n.Device("studio").Via(n.Replicas[0]), n.Device("laptop").Via(n.Replicas[1])
	api, web := studio.Editor("api", "work"), laptop.Editor("web", "work")
	Must(api.Post("work", "there"))(t)
	Equal(t, NextPush[bus.Item](t, web, ipc.PushItem).Content, "there")
	Must(web.Post("work", "and back"))(t)
	Equal(t, NextPush[bus.Item](t, api, ipc.PushItem).Content, "and back")

	Equal(t, len(Do(api, ipc.BusSessions, nil).Sessions), 2)
	watcher := greet(studio, n.Replicas[0], nil, ignore)
	online := func() int { return len(Must(link.Call(n.Ctx(), watcher, protocol.OpOnline, protocol.None{}))(t)) }
	n.Phone.Close()
	Eventually(t, "the phone to leave", func() bool { return online() == 2 })
	laptop.Stop()
	Eventually(t, "the laptop to leave", func() bool { return online() == 1 })
	laptop.Start()
	Eventually(t, "the laptop to return", func() bool { return online() == 2 })

	var noted atomic.Bool
	follower := greet(studio, n.Replicas[0], nil, func(f *protocol.Frame) error {
		noted.CompareAndSwap(false, f.RequestsChanged)
		return nil
	})
	Must(link.Call(n.Ctx(), follower, protocol.OpFollow, protocol.Follow{}))(t)
	Do(laptop.Command("web"), ipc.BusTopicPolicy, Args{"topic": "work", "retention_hours": 100})
	Eventually(t, "word of the request", noted.Load)

	// A replica that is gone takes its devices with it, though their rows stay.
	Check(t, n.Replicas[1].Close())
	n.Replicas = n.Replicas[:1]
	Eventually(t, "the other replica's device to leave", func() bool { return online() == 1 })
}

func replicasRefuseACopy(t *testing.T, database string) {
	n := NewOn(t, database)
	studio := n.Device("studio").Via(n.Replicas[0])
	Must(studio.Command("api").Post("work", "first"))(t)

	// The copy is as new as its original, so that only the connection gives it away.
	twin := *studio
	twin.Host, twin.Home = nil, studio.Home+"-twin"
	Check(t, exec.Command("cp", "-Rp", studio.Home, twin.Home).Run())
	twin.Folder.Dir, twin.Folder.SignIns = profile.Under(twin.Home).Agent, profile.Under(twin.Home).SignIns
	t.Cleanup(twin.Stop)
	err := Failure(twin.Via(n.Replicas[1]).Command("api").Post("work", "from the copy"))
	Refused(t, err, fault.CounterStale)
	Must(studio.Command("api").Post("work", "second"))(t)
	Same(t, studio.Command("api").History("work"), "first", "second")
}

func replicasNeedNoHints(t *testing.T, database string) {
	n := NewOn(t, database)
	studio, laptop := n.Device("studio"), n.Device("laptop")
	n.StopOperator()
	shadow(t, database, `pg_notify(text, text) RETURNS void LANGUAGE sql AS ''`)
	n.StartOperator()
	n.OnlyFirstReplica()
	api, web := studio.Via(n.Replicas[0]).Command("api"), laptop.Via(n.Replicas[1]).Command("web")

	// Each replica's readings and ledger go out of date in turn.
	lock, version := Args{"topic": "work", "name": "lock"}, uint64(0)
	for i := range 6 {
		writer, reader := []*Session{api, web}[i%2], []*Session{web, api}[i%2]
		token := writer.Take(lock)
		Equal(t, Do(reader, ipc.BusClaim, lock).Granted, false)
		version = Do(writer, ipc.BusStatePut, Args{"topic": "work", "key": "k", "value": i, "if_version": version}).Version
		Equal(t, Do(reader, ipc.BusStateGet, Args{"topic": "work", "key": "k"}).Version, version)
		Equal(t, token < version, true)
		Do(writer, ipc.BusRelease, lock)
	}

	// Nothing more is taken from a connection once its device has another.
	_, key, err := ed25519.GenerateKey(nil)
	Check(t, err)
	first := greet(studio, n.Replicas[1], key, ignore)
	greet(studio, n.Replicas[0], key, ignore)
	Refused(t, Failure(link.Call(n.Ctx(), first, protocol.OpSync, protocol.None{})), fault.Unreachable)

	// The phone halts the laptop on the other replica, and no roster entry says so yet.
	Must(member.Call(n.Ctx(), n.Phone.Member, protocol.OpHalt, Must(n.Phone.Roster().Find("laptop"))(t).ID))(t)
	Must(api.Post("work", "not for the laptop"))(t)
	Refused(t, Failure(web.Post("work", "too late")), fault.Suspended)
	laptop.Stop()
	probe := laptop.Probe()
	Same(t, Contents(Must(probe.Bus.Read("probe", "work", 0, paging.Unlimited()))(t)))
	Same(t, api.History("work"), "not for the laptop")
}

func replicasShareAClock(t *testing.T, database string) {
	testpostgres.Run(t, database, `CREATE TABLE clock AS SELECT interval '0' AS ahead`)
	shadow(t, database, `clock_timestamp() RETURNS timestamptz LANGUAGE sql AS 'SELECT pg_catalog.clock_timestamp() + ahead FROM clock'`)
	setAhead := func(d time.Duration) { testpostgres.Run(t, database, `UPDATE clock SET ahead = $1`, d) }
	n := NewOn(t, database)
	studio, laptop := n.Device("studio").Via(n.Replicas[0]), n.Device("laptop").Via(n.Replicas[1])
	api, web := studio.Command("api"), laptop.Command("web")
	lock := Args{"topic": "work", "name": "lock", "ttl_seconds": 120}
	api.Take(lock)
	Equal(t, Do(web, ipc.BusClaim, lock).Granted, false)
	setAhead(3 * time.Minute)
	web.Take(lock)

	setAhead(0)
	for _, replica := range n.Replicas {
		status := Must(link.Call(n.Ctx(), greet(studio, replica, nil, ignore), protocol.OpSync, protocol.None{}))(t)
		Equal(t, status.Now.Sub(protocol.At(time.Now())) > 2*time.Minute, true)
	}
}

// replicaProcess is `airdress operator serve`, run until it is killed or the test ends.
type replicaProcess struct {
	*exec.Cmd
	address string
}

func serveReplica(n *Net) (p replicaProcess, err error) {
	p.Cmd = exec.Command("airdress", "operator", "serve", "--listen", "127.0.0.1:0", "-o", "json")
	p.Env = []string{"AIRDRESS_DATABASE=" + n.Database}
	output, err := p.StdoutPipe()
	if err == nil {
		err = p.Start()
	}
	if err != nil {
		return p, err
	}
	n.T.Cleanup(p.kill)
	var ready struct{ URL string }
	err = json.NewDecoder(bufio.NewReader(output)).Decode(&ready)
	p.address = strings.TrimPrefix(ready.URL, "http://")
	return p, err
}

func (p replicaProcess) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

// checkUnderLoad is the linearizability check, while each device also posts. Every post that was acknowledged must be there once.
func checkUnderLoad(t *testing.T, sessions []*Session, machines []*Machine, every int64, disturb func()) {
	var posting sync.WaitGroup
	var over atomic.Bool
	stop := func() {
		over.Store(true)
		posting.Wait()
	}
	defer stop()
	acknowledged := make([][]string, len(machines))
	for i, m := range machines {
		poster := m.Command("poster")
		posting.Go(func() {
			for ; !over.Load(); time.Sleep(20 * time.Millisecond) {
				text := fmt.Sprint(m.Name, " ", len(acknowledged[i]))
				if _, err := poster.Post("posts", text); err != nil {
					t.Errorf("%s: %v", text, err)
					return
				}
				acknowledged[i] = append(acknowledged[i], text)
			}
		})
	}
	var one sync.Mutex
	checkLinearizable(t, sessions, every, func() {
		one.Lock()
		defer one.Unlock()
		disturb()
	})
	stop()
	want := slices.Sorted(slices.Values(slices.Concat(acknowledged...)))
	// A new device has nothing but what the database holds.
	for _, m := range append(machines, machines[0].Net.Device("newcomer")) {
		reader := m.Command("reader")
		Same(t, slices.Sorted(slices.Values(Contents(bus.Page{Items: reader.Items("posts")}))), want...)
		Same(t, Do(reader, ipc.Whoami, nil).Alerts)
	}
}

func replicasSurviveKills(t *testing.T, database string) {
	n := NewOn(t, database)
	sessions, machines := crowd(n, 8)
	n.StopOperator()
	replicas := []replicaProcess{Must(serveReplica(n))(t), Must(serveReplica(n))(t)}
	n.Relay.Point(replicas[0].address, replicas[1].address)
	kills := 0
	checkUnderLoad(t, sessions, machines, 150, func() {
		victim := kills % 2
		kills++
		replicas[victim].kill()
		n.Relay.Balance(replicas[1-victim].address)
		var err error
		if replicas[victim], err = serveReplica(n); err != nil {
			t.Errorf("a replica did not start: %v", err)
		}
		// All devices have gone to the survivor, and now spread over both again.
		n.Relay.Point(replicas[0].address, replicas[1].address)
	})
	Equal(t, kills, 4)
}

func TestACrashOfPostgreSQLLosesNothing(t *testing.T) {
	t.Parallel()
	cluster := testpostgres.Start(t)
	database := cluster.NewDatabase(t)
	// Left to these, PostgreSQL would acknowledge writes that its crash then loses.
	careless := []string{"synchronous_commit=off", "wal_writer_delay=10s"}
	cluster.Crash()
	cluster.Resume(careless...)
	n := NewOn(t, database)
	sessions, machines := crowd(n, 8)
	for i, m := range machines {
		m.Via(n.Replicas[i%2])
	}
	checkUnderLoad(t, sessions, machines, 250, func() {
		cluster.Crash()
		cluster.Resume(careless...)
	})
}

func replicasCarryOnFromSQLite(t *testing.T, database string) {
	n := NewOn(t, "")
	studio := n.Device("studio")
	api, talk := studio.Command("api"), n.Conversation("Talk", "studio")
	Must(api.Post("plans", "before"))(t)
	Must(api.Send(talk, "before"))(t)
	token := api.Take(task)

	move := func() error {
		db := Must(postgres.Open(n.Ctx(), database))(t)
		defer db.Close()
		return Failure(operator.Move(n.Ctx(), n.DataDir, db))
	}
	Refused(t, move(), fault.Refused) // while it is serving
	n.StopOperator()
	Check(t, move())
	Refused(t, Failure(operator.Open(n.Ctx(), operator.Config{DataDir: n.DataDir})), fault.Refused)
	Check(t, os.Remove(filepath.Join(n.DataDir, "moved-to-postgresql")))
	Refused(t, move(), fault.Refused) // into a database that is in use

	n.Database = database
	n.StartOperator()
	web := n.Device("laptop").Command("web")
	Must(api.Post("plans", "after"))(t)
	Must(api.Post("new", "after"))(t)
	n.Say(talk, "after")
	Same(t, web.History("plans"), "before", "after")
	Same(t, api.Transcript(talk), "before", "after")
	Equal(t, Do(web, ipc.BusClaims, task).Claims[0].Token, token)
	Same(t, Do(api, ipc.Whoami, nil).Alerts)
}
