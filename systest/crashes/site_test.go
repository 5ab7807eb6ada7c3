package crashes

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/airdress/airdress/internal/cli/agent"
	"github.com/airdress/airdress/internal/cli/client"
	"github.com/airdress/airdress/internal/protocol"
	"github.com/airdress/airdress/internal/testkeyring"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

func TestMain(m *testing.M) {
	binary := func(main func([]string) int) func() { return func() { os.Exit(main(os.Args)) } }
	testscript.Main(m, map[string]func(){"airdress": binary(client.Main), "airdress-agent": binary(agent.Main)})
}

// command returns one of our binaries, to be run in a home folder.
func command(home string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(testkeyring.NoService(), "HOME="+home, "AIRDRESS_KEYSTORE=file", "AIRDRESS_MCP_NO_HOST_SPAWN=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

// process is a child of the test, which ends with it.
type process struct {
	*exec.Cmd
	t     *testing.T
	ended chan struct{}

	mu   sync.Mutex // guards said
	said bytes.Buffer
}

func start(t *testing.T, home string, args ...string) *process {
	p := &process{Cmd: command(home, args...), t: t, ended: make(chan struct{})}
	p.Stdout, p.Stderr = p, p
	Check(t, p.Start())
	go func() {
		_ = p.Wait()
		close(p.ended)
	}()
	t.Cleanup(func() { p.kill() })
	return p
}

func (p *process) Write(output []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.said.Write(output)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.said.String()
}

// kill sends SIGKILL, and reports whether that is what ended the process.
func (p *process) kill() bool {
	_ = p.Process.Kill()
	return p.status() < 0
}

// status waits for the end. It is negative after a signal.
func (p *process) status() int {
	<-p.ended
	return p.ProcessState.ExitCode()
}

func (p *process) await(words string) *process {
	p.t.Helper()
	defer func() {
		if !strings.Contains(p.output(), words) {
			p.t.Logf("%v said:\n%s", p.Args, p.output())
		}
	}()
	Eventually(p.t, words, func() bool { return strings.Contains(p.output(), words) })
	return p
}

// field returns a field of the first JSON line that has it.
func (p *process) field(name string) string {
	for lines := bufio.NewScanner(strings.NewReader(p.output())); lines.Scan(); {
		var object map[string]any
		if json.Unmarshal(lines.Bytes(), &object) == nil && object[name] != nil {
			return fmt.Sprint(object[name])
		}
	}
	return ""
}

// serve runs a machine's host as a process.
func serve(t *testing.T, m *Machine) *process {
	m.Stop()
	return start(t, m.Home, "airdress-agent", "device", "serve")
}

// serveOperator runs the operator as a process, behind the relay.
func serveOperator(t *testing.T, n *Net) *process {
	n.StopOperator()
	p := start(t, filepath.Dir(n.DataDir), append([]string{"airdress", "operator", "serve", "--listen", "127.0.0.1:0", "-o", "json"}, n.DataFlags()...)...)
	n.Relay.Point(strings.TrimPrefix(p.await(`"ready"`).field("url"), "http://"))
	return p
}

// wholeTranscript returns the texts of all that a session can read of a conversation.
func wholeTranscript(t *testing.T, s *Session, conversation protocol.LogID) (texts []string) {
	t.Helper()
	for cursor, more := "0", true; more; {
		page := Do(s, ipc.ChatRead, Args{"conversation_id": conversation, "cursor": cursor, "limit": 100}).Page
		Same(t, page.Unverified)
		texts, cursor, more = append(texts, Texts(page)...), page.NextCursor, page.More
	}
	return texts
}

func wholeHistory(s *Session, topic string) (contents []string) {
	for _, item := range s.Items(topic) {
		contents = append(contents, item.Content)
	}
	return contents
}

func alerts(s *Session) []string { return Do(s, ipc.Whoami, nil).Alerts }
