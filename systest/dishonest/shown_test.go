package dishonest

import (
	"bufio"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/airdress/airdress/bus"
	"github.com/airdress/airdress/internal/cli/agent"
	"github.com/airdress/airdress/internal/cli/client"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/testkeyring"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/vault"
	"github.com/airdress/airdress/ipc"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"airdress":       func() { os.Exit(client.Main(os.Args)) },
		"airdress-agent": func() { os.Exit(agent.Main(os.Args)) },
	})
}

func command(m *Machine, words ...string) *exec.Cmd {
	c := exec.CommandContext(m.Net.Ctx(), words[0], words[1:]...)
	c.Dir = m.Home
	c.Env = append(testkeyring.NoService(), "HOME="+m.Home, "PATH="+os.Getenv("PATH"), "AIRDRESS_MCP_NO_HOST_SPAWN=1", "GORACE=atexit_sleep_ms=0")
	return c
}

func run(m *Machine, words ...string) (output string, status int) {
	c := command(m, words...)
	printed, _ := c.CombinedOutput() // the status says it
	return string(printed), c.ProcessState.ExitCode()
}

// watch runs `phone watch` until it has printed some words and then answered a line, and returns all that it printed.
func watch(m *Machine, until string, flags ...string) (printed string) {
	t := m.Net.T
	t.Helper()
	c := command(m, append([]string{"airdress-agent", "phone", "watch"}, flags...)...)
	input, lines := Must(c.StdinPipe())(t), bufio.NewScanner(Must(c.StdoutPipe())(t))
	Check(t, c.Start())
	quit := sync.OnceFunc(func() { Must(fmt.Fprintln(input, "/quit"))(t) })
	for lines.Scan() {
		if printed += lines.Text() + "\n"; strings.Contains(printed, until) {
			quit()
		}
	}
	if err := c.Wait(); err != nil {
		t.Fatalf("%v after:\n%s", err, printed)
	}
	return printed
}

func TestAnAlertReachesTheSessionAndTheOwner(t *testing.T) {
	const alert = `item 2 of topic plans, written by "author", was refused: the item does not decrypt`
	for name, look := range map[string]func(*testing.T, *scene){
		"on the machine": func(t *testing.T, s *scene) {
			s.told(alert)
			for _, words := range [][]string{{"airdress-agent", "device", "status"}, {"airdress", "doctor"}} {
				output, _ := run(s.reader, words...)
				says(t, output, alert)
			}
			output, status := run(s.reader, "airdress-agent", "device", "verify")
			says(t, output, "alert: "+alert, "finding: item 2 of topic plans: it was refused")
			Equal(t, status, 3)
		},
		"phone devices": func(t *testing.T, s *scene) {
			output, status := run(owner(s.Net), "airdress-agent", "phone", "devices")
			says(t, output, alert)
			Equal(t, status, 0)
		},
		"phone watch": func(_ *testing.T, s *scene) { watch(owner(s.Net), alert) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			Check(t, s.author.Forge(protocol.Header{Log: s.plans, Kind: protocol.KindSealed}, Body([]byte("noise"))))
			look(t, s)
		})
	}
}

func TestAFloodOfBadItemsHidesNoOtherAlert(t *testing.T) {
	s := newScene(t)
	forked := s.signed(protocol.Header{Seen: protocol.Head{Seq: 1}}, message("second"))
	s.extend(s.plans, slices.Concat([]protocol.Item{forked}, slices.Repeat(s.items(s.plans), 40))...)
	says(t, Do(s.told("item 42 of topic plans"), ipc.Whoami, nil).Alerts[0], "saw another history")
}

func TestABrokenTopicLeavesTheOwnerInCharge(t *testing.T) {
	const alert = "alert: the operator dropped, reordered or rewrote records of topic plans"
	s := newScene(t)
	Must(s.author.Post("plans", "second"))(t)
	code, records := s.SignedIn("laptop").Ask(), chained(s.Records(s.plans), s.Now())
	s.reader = owner(s.Net)
	s.replace(s.plans, protocol.Frame{Log: s.plans, Records: [][]byte{records[0], records[0]}})
	through := "--operator-url=" + s.reader.Folder.Override.URL

	output, _ := run(s.reader, "airdress-agent", "phone", "devices", through)
	says(t, output, alert, "author")
	if printed := watch(s.reader, code.String(), through); !holds(printed, alert) || holds(printed, "error:") {
		t.Fatalf("it printed:\n%s", printed)
	}
	output, status := run(s.reader, "airdress-agent", "phone", "revoke", "author", "--yes", through)
	says(t, output, "is revoked")
	Equal(t, status, 0)
}

func TestVerifyPassesASoundDevice(t *testing.T) {
	s := newScene(t)
	s.Device("gone").Editor("old", "plans").Take(Args{"topic": "plans", "name": "deploy"})
	Must(s.Phone.Revoke(s.Ctx(), "gone"))(t)
	talk := s.Conversation("Talk", "author")
	for range 2 { // which leaves gaps in what the reader holds
		s.Say(talk, "without the reader")
		Must(s.Phone.Assign(s.Ctx(), talk, "reader"))(t)
		s.Say(talk, "with the reader")
		s.Unassign(talk, "reader")
	}
	s.reader.Start()
	session := s.reader.Command("web")
	Do(session, ipc.BusStatePut, Args{"topic": "plans", "key": "stage", "value": 1, "if_version": 0})
	output, status := run(s.reader, "airdress-agent", "device", "verify")
	if status != 0 || !regexp.MustCompile(`^Checked \d\d records in 5 logs\.\n$`).MatchString(output) {
		t.Fatalf("it ended with %d:\n%s", status, output)
	}

	s.Advance(protocol.DefaultRetention + time.Hour)
	s.Relay.Drop()
	Eventually(t, "a checkpoint", func() bool { return s.Pruned(s.plans) > 0 })
	for _, p := range []*Probe{s.reader.Probe().Online(), s.Device("late").Probe().Online()} {
		Check(t, p.Bus.Sync(s.Ctx()))
		Same(t, Must(p.Audit(s.Ctx()))(t).Findings)
		b := p.Vault().Batch()
		Check(t, vault.Each(p.Vault(), vault.Kept, func(id []byte, _ protocol.Raw) { b.Delete(vault.Kept.Key(id)) }))
		Check(t, b.Commit())
		says(t, fmt.Sprint(Must(p.Audit(s.Ctx()))(t).Findings), "checkpoint names is missing")
	}
}

// storedRun mirrors a row of vault.Records.
type storedRun struct {
	First   uint64 `cbor:"1,keyasint"`
	Entries []struct {
		_             struct{} `cbor:",toarray"`
		Record, Plain []byte
		Problem       string
		Void          bool
	} `cbor:"2,keyasint"`
}

func TestVerifyFindsAChangedRecord(t *testing.T) {
	s := newScene(t)
	Must(s.author.Post("plans", "second"))(t)
	p := s.reader.Probe().Online()
	key := vault.Records.KeyAt(s.plans[:], 2)
	put := s.signed(protocol.Header{Act: &protocol.Act{Verb: protocol.Put, Expect: 7}}, bus.Payload{Kind: bus.KindState, Name: "stage", Data: []byte("1")})
	run, _, err := vault.Get[storedRun](p.Vault(), key)
	Check(t, err)
	for finding, change := range map[string]func(*protocol.Record){
		"body is not the one that was signed": func(r *protocol.Record) { r.Item.Body[0]++ },
		"signature is not its device's":       func(r *protocol.Record) { r.Item.Signature[0]++ },
		"does not follow the one before":      func(r *protocol.Record) { r.Previous[0]++ },
		"do not end at its head":              func(r *protocol.Record) { r.At++ },
		"already holds this item":             func(r *protocol.Record) { r.Item = s.items(s.plans)[0] },
		"its version is 0, not 7":             func(r *protocol.Record) { r.Item = put },
	} {
		record := s.Records(s.plans)[1].Record
		change(&record)
		run.Entries[1].Record = protocol.Encode(record)
		b := p.Vault().Batch()
		b.Put(key, run)
		Check(t, b.Commit())
		says(t, fmt.Sprint(Must(p.Audit(s.Ctx()))(t).Findings), "item 2 of topic plans", finding)
	}
}

func TestEveryTestThatTheDocsNameExists(t *testing.T) {
	t.Parallel()
	module, name := os.DirFS(filepath.Join("..", "..")), regexp.MustCompile(`\b(?:Test|Fuzz)[A-Z]\w+`)
	var sources []byte
	Check(t, fs.WalkDir(module, ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") {
			sources = append(sources, Must(fs.ReadFile(module, path))(t)...)
		}
		return err
	}))
	named := name.FindAllString(string(Must(fs.ReadFile(module, "docs/security.md"))(t)), -1)
	if len(named) == 0 {
		t.Error("docs/security.md names no test")
	}
	for _, test := range named {
		if !bytes.Contains(sources, []byte("\nfunc "+test+"(")) {
			t.Errorf("docs/security.md names %s, which does not exist", test)
		}
	}
}
