package ipc_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airdress/airdress/internal/fault"
	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

type words struct {
	Text string `json:"text"`
}

const echo, block ipc.Method[words, words] = "echo", "block"

// echoer answers echo at once, and block when it is cancelled. It tells events what happens to it.
type echoer struct {
	peer   *ipc.Peer
	events chan string
}

func (e echoer) Call(ctx context.Context, method string, params json.RawMessage) (any, error) {
	switch method {
	case string(ipc.MethodHello):
		return ipc.Welcome{Version: ipc.Version}, nil
	case string(echo):
		return ipc.Params[words](params)
	case "push":
		push, err := ipc.NewPush("pushed", params)
		e.peer.Notify(push)
		return ipc.None{}, err
	case string(block):
		e.events <- "blocked"
		<-ctx.Done()
		e.events <- "cancelled"
		return nil, ctx.Err()
	}
	return nil, ipc.ErrNoMethod
}

func (e echoer) Close() { e.events <- "closed" }

type served struct {
	*ipc.Server
	t         *testing.T
	dir, path string
	events    chan string
}

// stateDir returns a state folder, and removes its socket folder afterwards wherever that is.
func stateDir(t testing.TB, name string) string {
	dir := filepath.Join(t.TempDir(), name)
	sockets := Must(ipc.SocketDir(dir))(t)
	t.Cleanup(func() { Check(t, os.RemoveAll(sockets)) })
	return dir
}

func serve(t *testing.T, dir string) *served {
	s := &served{t: t, dir: dir, path: Must(ipc.SocketPath(dir, "0123456789abcdef"))(t), events: make(chan string, 16)}
	s.Server = Must(ipc.Serve(t.Context(), s.path, slog.New(slog.DiscardHandler), func(p *ipc.Peer) ipc.Handler { return echoer{p, s.events} }))(t)
	t.Cleanup(s.Close)
	return s
}

func (s *served) dial() *ipc.Client {
	c := Must(ipc.Dial(s.t.Context(), s.path, ipc.Hello{}, nil))(s.t)
	s.t.Cleanup(c.Close)
	return c
}

func (s *served) sees(events ...string) {
	s.t.Helper()
	for _, want := range events {
		select {
		case got := <-s.events:
			Equal(s.t, got, want)
		case <-time.After(Patience):
			s.t.Fatalf("the handler was never %s", want)
		}
	}
}

// blocked starts a call that waits, and returns where its error will come.
func (s *served) blocked(ctx context.Context, c *ipc.Client) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- Failure(ipc.Call(ctx, c, block, words{})) }()
	s.sees("blocked")
	return ended
}

func TestAWaitingCallBlocksNoOtherAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	s := serve(t, stateDir(t, "s"))
	c := s.dial()
	ctx, cancel := context.WithCancel(t.Context())
	ended := s.blocked(ctx, c)
	var calling sync.WaitGroup
	for i := range 300 {
		calling.Go(func() {
			said := words{strings.Repeat("<\n", i)}
			if got, err := ipc.Call(t.Context(), c, echo, said); got != said {
				t.Errorf("call %d got another's answer: %v", i, err)
			}
		})
	}
	calling.Wait()
	cancel()
	Equal(t, <-ended, context.Canceled)
	s.sees("cancelled")
	Must(ipc.Call(t.Context(), c, echo, words{}))(t)
}

func TestEitherEndsClosingEndsTheCalls(t *testing.T) {
	t.Parallel()
	s := serve(t, stateDir(t, "s"))
	for _, end := range []func(*ipc.Client){(*ipc.Client).Close, func(*ipc.Client) { s.Close() }} {
		c := s.dial()
		ended := s.blocked(t.Context(), c)
		end(c)
		s.sees("cancelled", "closed")
		Equal[error](t, <-ended, ipc.ErrNoHost)
	}
	Equal[error](t, Failure(ipc.Dial(t.Context(), s.path, ipc.Hello{}, nil)), ipc.ErrNoHost)
}

func TestABadLineIsAnsweredAndTheConnectionLives(t *testing.T) {
	t.Parallel()
	s := serve(t, stateDir(t, "s"))
	conn := Must(net.Dial("unix", s.path))(t)
	defer conn.Close()
	Check(t, conn.SetDeadline(time.Now().Add(Patience)))
	answers := bufio.NewReader(conn)
	const call = `{"jsonrpc":"2.0","id":"a","method":"echo","params":{"text":"hi"}}`
	longest := call + strings.Repeat(" ", ipc.MaxCall-len(call)-1)
	for _, c := range []struct{ line, want string }{
		{longest + " ", `"id":null,.*"too_large"`},
		{longest, `^{"jsonrpc":"2.0","id":"a","result":{"text":"hi"}}`},
		{"not JSON", `"id":null,"error":{"code":-32700`},
		{`{"id":1,"method":"sign"}`, `"id":1,"error":{"code":-32601`},
		{`{"id":2,"method":"echo","params":{"text":7}}`, `-32602.*text.* has the wrong type`},
		{`{"id":3,"method":"echo","params":{"txet":""}}`, `-32602.*there is no argument`},
		{`{"method":"push","params":[1]}`, `^{"jsonrpc":"2.0","method":"pushed","params":\[1\]}`},
		{"\r\n" + call + "\r", `"id":"a","result"`},
	} {
		Must(io.WriteString(conn, c.line+"\n"))(t)
		if answer := Must(answers.ReadString('\n'))(t); !regexp.MustCompile(c.want).MatchString(answer) {
			t.Errorf("%.60q got %q", c.line, answer)
		}
	}
	Refused(t, Failure(ipc.Call(t.Context(), s.dial(), echo, words{longest})), fault.TooLarge)
}

func TestTheSocketIsPrivateAndFitsHoweverLongTheFolder(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"s", strings.Repeat("long", 50)} {
		dir := stateDir(t, name)
		Check(t, os.WriteFile(Must(ipc.SocketPath(dir, "0123456789abcdef"))(t), []byte("stale"), 0o600))
		s := serve(t, dir)
		s.dial()
		Equal(t, len(s.path) <= 103, true)
		Equal(t, Must(os.Stat(s.path))(t).Mode().Perm(), 0o600)
		Equal(t, Must(os.Stat(filepath.Dir(s.path)))(t).Mode().Perm(), 0o700)

		alias := filepath.Join(t.TempDir(), "alias")
		Check(t, os.Symlink(dir, alias))
		Equal(t, Must(ipc.SocketDir(alias))(t), filepath.Dir(s.path))
	}
}

func TestASocketFolderThatIsOpenOrALinkIsRefused(t *testing.T) {
	t.Parallel()
	dir := stateDir(t, "s")
	sockets := Must(ipc.SocketDir(dir))(t)
	Check(t, os.Chmod(sockets, 0o750))
	Refused(t, Failure(ipc.SocketDir(dir)), fault.Refused)
	Check(t, errors.Join(os.Remove(sockets), os.Symlink(dir, sockets)))
	Refused(t, Failure(ipc.SocketDir(dir)), fault.Refused)
}

func TestAwaitNoticesAHostThatStartsLater(t *testing.T) {
	t.Parallel()
	dir := stateDir(t, "s")
	path, tries, found := Must(ipc.SocketPath(dir, "0123456789abcdef"))(t), make(chan struct{}, 64), make(chan error)
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	go func() {
		found <- ipc.Await(ctx, dir, func() error {
			c, err := ipc.Dial(ctx, path, ipc.Hello{}, nil)
			if tries <- struct{}{}; err == nil {
				c.Close()
			}
			return err
		})
	}()
	// The second try is the one made with the watch in place.
	<-tries
	<-tries
	serve(t, dir)
	Check(t, <-found)
}
