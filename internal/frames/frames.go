// Package frames moves WebSocket messages with few allocations and system calls.
package frames

import (
	"bytes"
	"context"
	"sync"

	"github.com/coder/websocket"

	"github.com/airdress/airdress/internal/protocol"
)

// buffers is shared, so that an idle connection holds none.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func takeBuffer() *bytes.Buffer {
	buffer := buffers.Get().(*bytes.Buffer)
	buffer.Reset()
	return buffer
}

// Read waits for the next message and decodes it. size is negative if the connection failed, and not the decoding.
func Read[T any](socket *websocket.Conn) (value T, size int, err error) {
	_, message, err := socket.Reader(context.Background())
	if err != nil {
		return value, -1, err
	}
	buffer := takeBuffer()
	defer buffers.Put(buffer)
	if _, err := buffer.ReadFrom(message); err != nil {
		return value, -1, err
	}
	value, err = protocol.Decode[T](buffer.Bytes()) // which copies what it keeps
	return value, buffer.Len(), err
}
