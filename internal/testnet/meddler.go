package testnet

import (
	"context"
	"net/http"
	"net/http/httptest"

	"github.com/coder/websocket"

	"github.com/airdress/airdress/internal/protocol"
)

// Meddling is what a faulty operator or network does to one machine's traffic. Either func may be nil.
type Meddling struct {
	// Call sees each call before the operator does, and may hold it up.
	Call func(*protocol.Call)
	// Frame returns what the machine gets in place of a frame.
	Frame func(protocol.Frame) []protocol.Frame
}

// Meddle sends the machine's later hosts and probes through a meddler, until undo is called.
func (m *Machine) Meddle(how Meddling) (undo func()) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		near, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer near.CloseNow()                                                          //nolint:errcheck // it is over either way
		far, _, err := websocket.Dial(r.Context(), m.Net.Relay.URL+protocol.Path, nil) //nolint:bodyclose // the library closes it
		if err != nil {
			return
		}
		go pass(r.Context(), near, far, how.call)
		pass(r.Context(), far, near, how.frame)
	}))
	m.Net.T.Cleanup(server.Close)
	m.Folder.Override.URL = server.URL
	return func() { m.Folder.Override.URL = "" }
}

func (how Meddling) call(encoded []byte) [][]byte {
	if call, err := protocol.Decode[protocol.Call](encoded); err == nil && how.Call != nil {
		how.Call(&call)
	}
	return [][]byte{encoded}
}

func (how Meddling) frame(encoded []byte) (instead [][]byte) {
	frame, err := protocol.Decode[protocol.Frame](encoded)
	if err != nil || how.Frame == nil { // the challenge is no Frame
		return [][]byte{encoded}
	}
	for _, changed := range how.Frame(frame) {
		instead = append(instead, protocol.Encode(changed))
	}
	return instead
}

// pass copies messages until from ends, and then ends to.
func pass(ctx context.Context, from, to *websocket.Conn, change func([]byte) [][]byte) {
	defer to.CloseNow() //nolint:errcheck // it is over either way
	from.SetReadLimit(protocol.MaxFrame)
	for {
		kind, message, err := from.Read(ctx)
		if err != nil {
			return
		}
		for _, changed := range change(message) {
			_ = to.Write(ctx, kind, changed) // the other direction notices
		}
	}
}
