package ipc_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"log/slog"
	"net"
	"testing"
	"time"

	. "github.com/airdress/airdress/internal/testnet"
	"github.com/airdress/airdress/ipc"
)

// FuzzLines checks that every answer is one line of JSON, and that a connection outlives any input.
func FuzzLines(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"echo","params":{"text":"a"}}`, `{"id":"x","method":"echo","params":{"text":1,"other":2}}`,
		`{"method":"push","params":[1]}`, `{"id":2,"method":"hello"}` + "\r\n\n[", "{\"id\":\"\xff\"}", "null",
	} {
		f.Add([]byte(seed))
	}
	path := Must(ipc.SocketPath(stateDir(f, "state"), "0123456789abcdef"))(f)
	server := Must(ipc.Serve(f.Context(), path, slog.New(slog.DiscardHandler), func(p *ipc.Peer) ipc.Handler {
		return echoer{p, make(chan string, 1<<10)}
	}))(f)
	f.Cleanup(server.Close)
	const last = `"after the input"`
	f.Fuzz(func(t *testing.T, input []byte) {
		conn := Must(net.Dial("unix", path))(t)
		defer conn.Close()
		Check(t, conn.SetDeadline(time.Now().Add(Patience)))
		Must(conn.Write(append(bytes.Clone(input), "\n"+`{"method":"hello","id":`+last+"}\n"...)))(t)
		var answer struct {
			JSONRPC string
			ID      json.RawMessage
		}
		for lines := bufio.NewReader(conn); string(answer.ID) != last; {
			answer.JSONRPC = ""
			Check(t, json.Unmarshal(Must(lines.ReadBytes('\n'))(t), &answer))
			Equal(t, answer.JSONRPC, "2.0")
		}
	})
}
