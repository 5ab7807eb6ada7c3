package systest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/airdress/airdress/internal/cli/agent"
	"github.com/airdress/airdress/internal/cli/client"
	"github.com/airdress/airdress/internal/profile"
	"github.com/airdress/airdress/internal/testkeyring"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/internal/testnet/testpostgres"
	"github.com/airdress/airdress/ipc"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"airdress":       func() { os.Exit(client.Main(os.Args)) },
		"airdress-agent": func() { os.Exit(agent.Main(os.Args)) },
	})
}

// TestScripts runs testdata/scripts. A script starts on a machine called owner,
// with no keyring and with AIRDRESS_KEYSTORE=file. Beside testscript's own, it has
// the commands of scriptCommands. AIRDRESS_DATABASE is the suite's, and a script that is about SQLite empties it.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "scripts"), RequireExplicitExec: true, Cmds: commands(),
		Setup: func(env *testscript.Env) error {
			// Not under $WORK, whose long name would push every socket out to /tmp.
			homes, err := os.MkdirTemp("", "homes")
			env.Defer(func() { _ = os.RemoveAll(homes) })
			env.Vars = append(env.Vars, testkeyring.NoService()...)
			env.Vars = append(env.Vars, "HOMES="+homes, "HOME="+filepath.Join(homes, "owner"), "AIRDRESS_KEYSTORE=file", "AIRDRESS_MCP_NO_HOST_SPAWN=1", "GORACE=atexit_sleep_ms=0")
			env.Setenv("AIRDRESS_DATABASE", testpostgres.Suite().NewDatabase(env.T().(testing.TB)))
			env.Values[scriptKey{}] = &script{t: env.T().(testing.TB), processes: map[string]*process{}}
			return err
		},
	})
}

// scriptCommands holds each command under its usage.
var scriptCommands = map[string]func(*script, []string){
	"found [FLAG...]":                 (*script).found,
	"on MACHINE":                      (*script).on,
	"signin MACHINE":                  (*script).signIn,
	"join MACHINE":                    (*script).join,
	"device MACHINE":                  (*script).device,
	"fails STATUS MESSAGE COMMAND...": (*script).fails,
	"capture VARIABLE REGEXP":         (*script).capture,
	"repeat VARIABLE COUNT":           func(s *script, a []string) { s.Setenv(a[0], strings.Repeat("x", s.number(a[1]))) },
	"start NAME COMMAND...":           func(s *script, a []string) { s.start(a[0], false, a[1:]...) },
	"terminal NAME COMMAND...":        func(s *script, a []string) { s.start(a[0], true, a[1:]...) },
	"await NAME REGEXP [VARIABLE]":    (*script).await,
	"type NAME LINE":                  func(s *script, a []string) { s.process(a[0]).typeLine(a[1]) },
	"hangup NAME":                     func(s *script, a []string) { s.Check(s.process(a[0]).input.Close()) },
	"interrupt NAME":                  func(s *script, a []string) { s.Check(s.process(a[0]).Process.Signal(os.Interrupt)) },
	"crash NAME":                      func(s *script, a []string) { s.process(a[0]).kill() },
	"ends NAME STATUS":                (*script).ends,
	"editor NAME [FLAG...]":           (*script).editor,
	"call EDITOR TOOL JSON":           (*script).call,
	"database VARIABLE":               func(s *script, a []string) { s.Setenv(a[0], testpostgres.Start(s.t).NewDatabase(s.t)) },
	"keyring ACTION [COUNT]":          (*script).useKeyring,
	"copy FROM TO":                    func(s *script, a []string) { s.Check(os.CopyFS(a[1], os.DirFS(a[0]))) },
	"lacks FOLDER TEXT":               (*script).lacks,
	"certificate":                     (*script).certificate,
	"terminate NAME":                  func(s *script, a []string) { s.Check(s.process(a[0]).Process.Signal(syscall.SIGTERM)) },
	"freeze NAME":                     func(s *script, a []string) { s.Check(s.process(a[0]).Process.Signal(syscall.SIGSTOP)) },
	"thaw NAME":                       func(s *script, a []string) { s.Check(s.process(a[0]).Process.Signal(syscall.SIGCONT)) },
	"port VARIABLE":                   func(s *script, a []string) { s.Setenv(a[0], freePort()) },
	"get URL STATUS [GONE]":           (*script).get,
	"nginx PORT OPERATOR_PORT":        (*script).nginx,
	"pebble PORT LIFETIME":            (*script).pebble,
	"secretless FILE TEXT...":         (*script).secretless,
}

// script is one running script.
type script struct {
	*testscript.TestScript
	t         testing.TB
	processes map[string]*process
	keyring   *testkeyring.Service
	calls     int
}

func commands() map[string]func(*testscript.TestScript, bool, []string) {
	all := map[string]func(*testscript.TestScript, bool, []string){}
	for usage, run := range scriptCommands {
		words := strings.Fields(usage)
		all[words[0]] = func(ts *testscript.TestScript, negated bool, args []string) {
			tooMany := len(args) >= len(words) && !strings.Contains(usage, "...")
			if negated || tooMany || len(args) < len(words)-1-strings.Count(usage, "[") {
				ts.Fatalf("usage: %s", usage)
			}
			s := ts.Value(scriptKey{}).(*script)
			s.TestScript = ts
			run(s, args)
		}
	}
	return all
}

type scriptKey struct{}

func (s *script) number(text string) int {
	n, err := strconv.Atoi(text)
	s.Check(err)
	return n
}

// on makes later commands run on a machine, which has a home of its own.
func (s *script) on(args []string) {
	home := filepath.Join(s.Getenv("HOMES"), args[0])
	s.Setenv("HOME", home)
	s.Setenv("STATE", profile.Under(home).Agent)
	s.Defer(func() {
		if sockets, err := ipc.SocketDir(profile.Under(home).Agent); err == nil {
			_ = os.RemoveAll(sockets)
		}
	})
}

// found starts the process "operator" on the machine owner, which it leaves
// current, and creates the airdress "home" there. $URL, $ADDRESS and $DATA are the operator's.
func (s *script) found(flags []string) {
	s.on([]string{"owner"})
	s.Setenv("DATA", profile.Under(s.Getenv("HOME")).Operator)
	s.start("operator", false, append([]string{"airdress", "operator", "serve", "--listen", "127.0.0.1:0"}, flags...)...)
	s.await([]string{"operator", `Serving at (\S+)\n`, "URL"})
	s.Setenv("ADDRESS", s.Getenv("URL")[strings.LastIndex(s.Getenv("URL"), "/")+1:])
	s.await([]string{"operator", `'(\S+)'`, "SETUP"})
	s.asOwner("init", s.Getenv("SETUP"))
}

// asOwner runs a phone command, whichever machine is current.
func (s *script) asOwner(args ...string) {
	defer s.Setenv("HOME", s.Getenv("HOME"))
	s.Setenv("HOME", filepath.Join(s.Getenv("HOMES"), "owner"))
	s.Check(s.Exec("airdress-agent", append([]string{"phone"}, args...)...))
}

// signIn moves to a machine and signs it in.
func (s *script) signIn(args []string) {
	s.on(args)
	s.asOwner("link")
	s.capture([]string{"LINK", `login '(\S+)'`})
	s.Check(s.Exec("airdress", "auth", "login", s.Getenv("LINK")))
}

// join is signIn, and then has the phone approve a device that is labelled as the machine is called.
func (s *script) join(args []string) {
	s.signIn(args)
	s.start("join", false, "airdress-agent", "device", "join", "--device-label-template", args[0])
	s.await([]string{"join", `approve (\S+)\s`, "CODE"})
	s.asOwner("approve", s.Getenv("CODE"))
	s.ends([]string{"join", "0"})
}

// device is join, and then runs the host as a process with the machine's name.
func (s *script) device(args []string) {
	s.join(args)
	s.start(args[0], false, "airdress-agent", "device", "serve")
	s.await([]string{args[0], "is ready"})
}

// fails runs a command that must print nothing but one sentence and one hint, and end with a status.
func (s *script) fails(args []string) {
	exit, _ := errors.AsType[*exec.ExitError](s.Exec(args[2], args[3:]...))
	if exit == nil || exit.ExitCode() != s.number(args[0]) {
		s.Fatalf("it ended with %v, not with status %s", exit, args[0])
	}
	if want := `\Aerror: [^\n]*` + args[1] + `[^\n]*\nhint: [^\n]+\n\z`; s.ReadFile("stdout") != "" || !regexp.MustCompile(want).MatchString(s.ReadFile("stderr")) {
		s.Fatalf("its output is not just %#q", want)
	}
}

// capture sets a variable to the first group of a match in standard output.
func (s *script) capture(args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(s.ReadFile("stdout"))
	if match == nil {
		s.Fatalf("no match for %#q in stdout", args[1])
	}
	s.Setenv(args[0], match[1])
}

// editor starts an MCP session that has the process's name.
func (s *script) editor(args []string) {
	s.start(args[0], false, append([]string{"airdress", "mcp", "serve", "--session-name"}, args...)...)
	s.request(args[0], "initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	s.process(args[0]).typeLine(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	s.request(args[0], "tools/call", `{"name":"whoami"}`)
}

// call calls a tool, and puts its structured result in standard output.
func (s *script) call(args []string) {
	var answer struct {
		Result struct{ StructuredContent json.RawMessage }
	}
	s.Check(json.Unmarshal([]byte(s.request(args[0], "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, args[1], args[2]))), &answer))
	fmt.Fprintf(s.Stdout(), "%s\n", answer.Result.StructuredContent)
}

func (s *script) request(editor, method, params string) string {
	s.calls++
	p := s.process(editor)
	p.typeLine(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, s.calls, method, params))
	return p.take(fmt.Sprintf(`(?m)^(.*"id":%d,.*)\n`, s.calls))
}

// useKeyring gives later commands a new, real Secret Service ("new"), none
// ("absent") or the last one again ("back"), or acts on that one.
func (s *script) useKeyring(args []string) {
	var env []string
	switch args[0] {
	case "new":
		s.keyring = testkeyring.Start(s.t)
		env = s.keyring.Env()
	case "back":
		env = s.keyring.Env()
	case "absent":
		env = testkeyring.NoService()
	case "lock":
		s.keyring.Lock(s.t)
	case "unlock":
		s.keyring.Restart(s.t)
	case "holds":
		if entries := s.keyring.Entries(s.t); entries != s.number(args[1]) {
			s.Fatalf("it holds %d entries", entries)
		}
	default:
		s.Fatalf("the actions are new, back, absent, lock, unlock and holds")
	}
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		s.Setenv(name, value)
	}
}

func (s *script) lacks(args []string) {
	if database := s.Getenv("AIRDRESS_DATABASE"); database != "" && args[0] == s.Getenv("DATA") {
		if testpostgres.Holds(s.t, database, args[1]) {
			s.Fatalf("the database holds it")
		}
	} else if FilesHold(s.t, args[0], args[1]) {
		s.Fatalf("a file there holds it")
	}
}

// certificate writes a self-signed certificate for 127.0.0.1 to cert.pem, and its key to key.pem.
func (s *script) certificate([]string) {
	public, key, err := ed25519.GenerateKey(nil)
	s.Check(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	for name, block := range map[string]*pem.Block{
		"cert.pem": {Type: "CERTIFICATE", Bytes: Must(x509.CreateCertificate(rand.Reader, template, template, public, key))(s.t)},
		"key.pem":  {Type: "PRIVATE KEY", Bytes: Must(x509.MarshalPKCS8PrivateKey(key))(s.t)},
	} {
		s.Check(os.WriteFile(s.MkAbs(name), pem.EncodeToMemory(block), 0o600))
	}
}
