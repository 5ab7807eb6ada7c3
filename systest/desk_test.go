package systest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/fault"
	"github.com/airdress/airdress/internal/testkeyring"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// desk runs the binaries on a machine, with as little environment as the strictest editor leaves them.
// The test's own process is the editor that starts the servers and the hooks.
type desk struct {
	*Machine
	t *testing.T
	// spawning lets the binaries start a host.
	spawning bool
	env      []string
}

func deskAt(t *testing.T, m *Machine) *desk {
	binaries := filepath.Dir(Must(exec.LookPath("airdress"))(t))
	return &desk{Machine: m, t: t, env: append(testkeyring.NoService(), "HOME="+m.Home, "PATH="+binaries+":/usr/bin:/bin", "GORACE=atexit_sleep_ms=0")}
}

func (d *desk) command(words ...string) *exec.Cmd {
	command := exec.CommandContext(d.Net.Ctx(), words[0], words[1:]...)
	command.Dir, command.Env = d.Home, append(slices.Clip(d.env), fmt.Sprint("AIRDRESS_MCP_NO_HOST_SPAWN=", !d.spawning))
	return command
}

// ending is how a command ended.
type ending struct {
	stdout, stderr string
	status         int
}

// begin starts a command, and sends its ending to a channel with room for it.
func (d *desk) begin(to chan<- ending, input string, words ...string) {
	var stdout, stderr strings.Builder
	command := d.command(words...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(input), &stdout, &stderr
	Check(d.t, command.Start())
	go func() {
		_ = command.Wait() // the status says it
		to <- ending{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
	}()
}

func (d *desk) run(input string, words ...string) ending {
	ended := make(chan ending, 1)
	d.begin(ended, input, words...)
	return <-ended
}

// stdioServer is a running `airdress mcp serve`.
type stdioServer struct {
	*exec.Cmd
	t      *testing.T
	input  io.WriteCloser
	lines  chan []byte
	calls  int
	unread []rpcLine
}

type rpcLine struct {
	ID             int
	Method         string
	Params, Result json.RawMessage
}

// serve starts a server, and returns after the handshake.
func (d *desk) serve(flags ...string) *stdioServer {
	return d.launch(append([]string{"airdress", "mcp", "serve"}, flags...)...).greet("test")
}

func (d *desk) launch(words ...string) *stdioServer {
	s := &stdioServer{Cmd: d.command(words...), t: d.t, lines: make(chan []byte, 1<<10)}
	s.input = Must(s.StdinPipe())(d.t)
	output := bufio.NewReader(Must(s.StdoutPipe())(d.t))
	Check(d.t, s.Start())
	go func() {
		defer close(s.lines)
		for line, err := output.ReadBytes('\n'); err == nil; line, err = output.ReadBytes('\n') {
			s.lines <- line
		}
	}()
	d.t.Cleanup(s.hangUp)
	return s
}

// hangUp ends the server's input, and waits for its end.
func (s *stdioServer) hangUp() {
	_ = s.input.Close()
	_ = s.Wait()
}

func (s *stdioServer) greet(client string) *stdioServer {
	s.answer(s.ask("initialize", Args{"protocolVersion": "2025-06-18", "capabilities": Args{}, "clientInfo": Args{"name": client, "version": "1"}}))
	s.send(Args{"method": "notifications/initialized"})
	return s
}

func (s *stdioServer) send(message Args) {
	message["jsonrpc"] = "2.0"
	Check(s.t, json.NewEncoder(s.input).Encode(message))
}

func (s *stdioServer) ask(method string, params Args) (id int) {
	s.calls++
	s.send(Args{"id": s.calls, "method": method, "params": params})
	return s.calls
}

// next returns the first line with an id that has not been taken. Notifications have id 0. Any line but JSON fails the test.
func (s *stdioServer) next(id int) rpcLine {
	s.t.Helper()
	for {
		if i := slices.IndexFunc(s.unread, func(l rpcLine) bool { return l.ID == id }); i >= 0 {
			line := s.unread[i]
			s.unread = slices.Delete(s.unread, i, i+1)
			return line
		}
		select {
		case line := <-s.lines:
			s.unread = append(s.unread, decoded[rpcLine](s.t, line))
		case <-time.After(Patience):
			s.t.Fatalf("the server sent nothing with id %d", id)
		}
	}
}

func (s *stdioServer) answer(id int) json.RawMessage { return s.next(id).Result }

type channelPush struct {
	Content string
	Meta    map[string]string
}

func (s *stdioServer) push() channelPush { return decoded[channelPush](s.t, s.next(0).Params) }

type toolAnswer struct {
	IsError           bool
	StructuredContent json.RawMessage
	Content           []struct{ Text string }
}

func (s *stdioServer) start(tool string, args Args) (id int) {
	return s.ask("tools/call", Args{"name": tool, "arguments": args})
}

func (s *stdioServer) try(tool string, args Args) toolAnswer {
	s.t.Helper()
	return decoded[toolAnswer](s.t, s.answer(s.start(tool, args)))
}

// refusal calls a tool that must fail with a code.
func (s *stdioServer) refusal(tool string, args Args, code fault.Code) fault.Error {
	s.t.Helper()
	answer := s.try(tool, args)
	why := decoded[fault.Error](s.t, answer.StructuredContent)
	if !answer.IsError || why.Code != code {
		s.t.Fatalf("%s gave %s, not %s", tool, answer.StructuredContent, code)
	}
	return why
}

// use calls a tool that must succeed.
func use[P, R any](s *stdioServer, method ipc.Method[P, R], args Args) R {
	s.t.Helper()
	answer := s.try(string(method), args)
	if answer.IsError {
		s.t.Fatalf("%s: %s", method, answer.StructuredContent)
	}
	return decoded[R](s.t, answer.StructuredContent)
}

// name returns the session's name, once it is on the bus if it asked to be.
func (s *stdioServer) name() string { return use(s, ipc.Whoami, nil).SessionName }

func decoded[T any](t *testing.T, encoded []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(encoded, &value); err != nil {
		t.Fatalf("%v in %q", err, encoded)
	}
	return value
}

// says fails the test unless text holds each part, and none of those that start with "!".
func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if words, unwanted := strings.CutPrefix(part, "!"); strings.Contains(text, words) == unwanted {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func tell(t *testing.T, from *Session, to, content string) {
	t.Helper()
	Must(Call(from, ipc.BusPost, Args{"to_session": to, "content": content}))(t)
}
